// One base file or log file of the metadata table, opened as far as lookups need.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/hfile/hfile_reader.h"
#include "metadata/records.h"
#include "storage/storage.h"

namespace parka {

// A base file, or a block of a log.
struct Segment {
  std::string instant;  // empty in a base file
  std::string cancels;  // set in a command block alone
  // Of a data block or a base file.
  std::unique_ptr<const HFileIndex> records;
  std::shared_ptr<const PayloadCodec> codec;
  // Of a delete block, sorted.
  ArrayPtr erased_keys;
  std::vector<std::string_view> erased;

  std::int64_t entries() const { return records ? records->entries() : std::ssize(erased); }
};

// Immutable and thread-safe.
struct StoredFile {
  std::string path;
  FileStatus status;
  BufferPtr content;  // of a small file
  std::vector<Segment> segments;
  // Where bytes that are no block begin, and what is wrong with them.
  std::int64_t damage_offset = 0;
  std::string damage;

  static std::shared_ptr<const StoredFile> Read(const Storage& storage, const std::string& path,
                                                const FileStatus& status);
  std::int64_t bytes() const;  // in memory
};

// The entries of a segment of `file`. `opened` is the file, or null until a run has needed it.
std::unique_ptr<EntryRun> RunOver(const Storage& storage, std::shared_ptr<const StoredFile> file,
                                  const Segment& segment, InputFile& opened);

}  // namespace parka
