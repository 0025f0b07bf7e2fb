#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "format/base_file.h"
#include "format/base_file_format.h"
#include "write/file_filter.h"
#include "write/write_context.h"
#include "write/write_plan.h"

namespace parka {

// Writes row groups to base files of one partition, starting a new file group whenever the bytes
// written reach the target size. It adds the partition path and the file name. Not thread-safe.
class BaseFileWriter {
 public:
  // The target is the table's file size unless one is given.
  BaseFileWriter(WriteContext& context, std::string partition,
                 std::optional<std::int64_t> file_bytes = std::nullopt);

  // Pairs for the footer of each file that is closed from now on.
  void SetLabels(std::map<std::string, std::string> labels) { labels_ = std::move(labels); }
  // Makes the first file that of a new group with this id.
  void Begin(const std::string& file_id);
  // Makes the first file the next version of an existing group. `old_base` is null unless it has
  // every key that the group keeps.
  void Continue(const GroupPlan& plan, const BaseFile* old_base);
  // Has `amend` called once the current file is closed, with its statistics before they are
  // recorded.
  void AfterClosing(std::function<void(WriteStat&)> amend) { file_->amend = std::move(amend); }
  // Rows that must stay in that group, of which `inserts` are new.
  void Keep(EncodedRowGroup group, std::int64_t inserts = 0);
  // New rows, for whichever file has room.
  void Add(EncodedRowGroup group);
  // Closes the current file, if there is one, and records its statistics.
  void Close();

 private:
  void Open(const std::string& file_id, MarkerType type);
  void NoteKeyRange(const EncodedColumn& keys);

  WriteContext& context_;
  const std::string partition_;
  const std::int64_t file_bytes_;
  const std::string id_prefix_;
  int new_groups_ = 0;
  std::map<std::string, std::string> labels_;

  struct OpenFile {
    std::unique_ptr<Splicer> splicer;
    WriteStat stat;
    FileFilter filter;
    std::optional<BloomRecord> old_filter;  // still valid if no key is added
    bool has_key_range = true;
    std::string min_key;
    std::string max_key;
    std::function<void(WriteStat&)> amend;
  };
  std::unique_ptr<OpenFile> file_;
};

}  // namespace parka
