#include "timeline/archive_log.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "format/avro/container.h"
#include "format/avro/schema.h"
#include "format/bytes.h"
#include "format/log_block.h"
#include "format/log_content.h"
#include "timeline/archive_entry.h"

namespace parka::log_archive {
namespace {

constexpr std::string_view kPrefix = ".commits_.archive.";
constexpr const char* kWriteTokenSuffix = "_1-0-1";
// Nothing can be appended to a file, so the last is replaced by a longer one up to this size.
constexpr std::int64_t kSmallFileBytes = std::int64_t{4} << 20;
constexpr size_t kBlockBytes = size_t{512} << 10U;

// 0 for any other file.
std::int64_t NumberOf(std::string_view name) {
  constexpr size_t kDigitsMax = 9;
  if (!name.starts_with(kPrefix)) return 0;
  name.remove_prefix(kPrefix.size());
  const std::string_view digits = name.substr(0, name.find('_'));
  return IsDigits(digits) && digits.size() <= kDigitsMax ? ParseInt(digits).value_or(0) : 0;
}

// Decodes blocks, most of which have the schema of the one before.
class BlockReader {
 public:
  std::vector<ArchiveEntry> Read(const LogBlock& block, const std::string& file) {
    std::vector<ArchiveEntry> entries;
    if (block.type != LogBlockType::kAvroData || !block.content) return entries;
    WithContext(ErrorCode::kCorrupt, Concat(file, ": the block at offset ", block.offset), [&] {
      if (const std::string& text = block.Header(LogHeader::kSchema);
          text.empty() || text != schema_text_) {
        schema_ = avro::Schema(text);
        schema_text_ = text;
      }
      ByteCursor in = ByteCursor::Over(std::string_view(*block.content));
      in.Big<std::uint32_t>();  // every content version has this layout
      for (auto count = in.Big<std::uint32_t>(); count > 0; --count) {
        const std::string_view datum = in.Take(in.Big<std::uint32_t>());
        if (auto entry = ArchiveEntry::Parse(avro::ReadDatum(datum, schema_.root()))) {
          entries.push_back(std::move(*entry));
        }
      }
    });
    return entries;
  }

 private:
  std::string schema_text_;
  avro::Schema schema_;
};

// Visits completed entries back to the first block whose writes are all older than `first`.
void ForEachRecent(const Storage& storage, const std::string& dir, const std::string& first,
                   const std::function<void(const ArchiveEntry&)>& visit) {
  BlockReader reader;
  const std::vector<std::string> names = ListFiles(storage, dir);
  for (const std::string& name : names | std::views::reverse) {
    const std::string path = JoinPath(dir, name);
    const std::vector<LogBlock> blocks = ParseLogFile(storage.Read(path));
    for (const LogBlock& block : blocks | std::views::reverse) {
      std::string newest_write;
      for (const ArchiveEntry& entry : reader.Read(block, storage.Locate(path))) {
        if (entry.file.writes()) newest_write = std::max(newest_write, entry.file.time);
        if (entry.file.completed() && entry.file.time >= first) visit(entry);
      }
      if (!newest_write.empty() && newest_write < first) return;
    }
  }
}

void AppendBlock(std::uint32_t count, std::string_view records, std::string& file) {
  ByteSink content;
  content.AppendBig(kLogContentVersion);
  content.AppendBig(count);
  content.Append(records);
  for (const BufferPtr& piece :
       FrameLogBlock({.type = LogBlockType::kAvroData,
                      .headers = {{LogHeader::kSchema, ArchiveEntrySchema()}},
                      .content = content.Finish()})) {
    file += std::string_view(*piece);
  }
}

// Hudi finds the next block after damage only by searching, so none is put behind any.
bool CanGrow(const BufferPtr& file) {
  return std::ranges::none_of(ParseLogFile(file), [](const LogBlock& block) {
    return block.type == LogBlockType::kCorrupt;
  });
}

}  // namespace

std::vector<std::string> ListFiles(const Storage& storage, const std::string& dir) {
  std::vector<std::string> names;
  for (DirEntry& entry : storage.List(dir)) {
    if (!entry.is_dir && NumberOf(entry.name) > 0) names.push_back(std::move(entry.name));
  }
  std::ranges::sort(names, {}, NumberOf);
  return names;
}

void ForEach(const Storage& storage, const std::string& dir, const ArchiveVisitor& visit) {
  BlockReader reader;
  std::map<std::string, ArchivedAction> started;
  for (const std::string& name : ListFiles(storage, dir)) {
    const std::string path = JoinPath(dir, name);
    for (const LogBlock& block : ParseLogFile(storage.Read(path))) {
      for (const ArchiveEntry& entry : reader.Read(block, storage.Locate(path))) {
        entry.AddTo(started[entry.file.time]);
        if (entry.file.completed()) visit(std::move(started.extract(entry.file.time).mapped()));
      }
    }
  }
}

std::set<std::string> TimesFrom(const Storage& storage, const std::string& dir,
                                const std::string& first) {
  std::set<std::string> times;
  ForEachRecent(storage, dir, first,
                [&](const ArchiveEntry& entry) { times.insert(entry.file.time); });
  return times;
}

std::string ReadMetadata(const Storage& storage, const std::string& dir, const std::string& time) {
  ArchivedAction action;
  ForEachRecent(storage, dir, time, [&](const ArchiveEntry& entry) {
    if (entry.file.time == time) entry.AddTo(action);
  });
  return action.metadata;
}

void Append(Storage& storage, const std::string& dir, const std::vector<ArchivedAction>& actions) {
  const std::vector<std::string> names = ListFiles(storage, dir);
  const std::int64_t last_number = names.empty() ? 0 : NumberOf(names.back());
  std::string path = JoinPath(dir, Concat(kPrefix, last_number + 1, kWriteTokenSuffix));
  std::string file;
  if (!names.empty()) {
    const std::string last = JoinPath(dir, names.back());
    const std::optional<FileStatus> status = storage.Stat(last);
    const BufferPtr stored =
        status && status->size < kSmallFileBytes ? storage.Read(last) : nullptr;
    if (stored && CanGrow(stored)) {
      path = last;
      file = stored->ToString();
    }
  }

  ByteSink records;
  std::uint32_t count = 0;
  for (const ArchivedAction& action : actions) {
    for (const std::string& datum : EncodeArchiveEntries(action)) {
      records.AppendBig(static_cast<std::uint32_t>(datum.size()));
      records.Append(datum);
      ++count;
    }
    if (records.size() < kBlockBytes && &action != &actions.back()) continue;
    AppendBlock(std::exchange(count, 0), records.view(), file);
    records.Truncate(0);
  }
  storage.Put(path, file);
  storage.Sync({dir});
}

}  // namespace parka::log_archive
