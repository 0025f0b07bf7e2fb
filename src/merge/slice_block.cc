#include "merge/slice_block.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "format/log_content.h"
#include "format/log_outline.h"
#include "storage/file_cache.h"

namespace parka {
namespace {

// A smaller file is as quick to read whole as to skip through.
constexpr std::int64_t kOutlinedBytesMin = 256 << 10;
// The handle may spend this fraction of the memory budget on outlines.
constexpr std::int64_t kOutlineShare = 32;
constexpr std::int64_t kBlockOverheadBytes = 1024;

struct LogOutline {
  std::vector<SliceBlock> blocks;
  std::int64_t file_bytes = 0;
  bool has_contents = false;

  bool IsDamaged() const {
    return std::ranges::any_of(
        blocks, [](const SliceBlock& entry) { return entry.block.type == LogBlockType::kCorrupt; });
  }

  void Add(LogBlock block, const std::string& file, std::int64_t offset, std::int64_t size) {
    auto header = block.headers.extract(LogHeader::kRecordPositions);
    blocks.push_back(
        {.block = std::move(block), .file = file, .content_offset = offset, .content_bytes = size});
    if (header && !header.mapped().empty()) {
      blocks.back().positions = std::make_shared<const BlockPositions>(std::move(header.mapped()));
    }
  }

  std::int64_t bytes() const {
    std::int64_t total = has_contents ? file_bytes : 0;
    for (const SliceBlock& entry : blocks) {
      total += kBlockOverheadBytes + std::ssize(entry.block.Header(LogHeader::kSchema)) +
               (entry.positions ? entry.positions->bytes() : 0);
    }
    return total;
  }
};

// Of a large file that does not fit in `room`, it reads only the headers.
LogOutline ReadOutline(const Storage& storage, const std::string& path, const LogFile& log,
                       std::int64_t room) {
  const std::string file = storage.Locate(path);
  const InputFile input = storage.Open(path);
  const std::int64_t size = Unwrap(input->GetSize());
  if (size < log.committed_bytes) {
    FailDamagedLog(file, Concat("it has ", size, " of ", log.committed_bytes, " bytes"));
  }
  LogOutline outline{.file_bytes = size, .has_contents = size <= room || size < kOutlinedBytesMin};
  if (!outline.has_contents) {
    for (PlacedBlock& placed : OutlineLogFile(*input, size)) {
      outline.Add(std::move(placed.block), file, placed.content_offset, placed.content_bytes);
    }
    return outline;
  }
  const BufferPtr bytes =
      WithContext(ErrorCode::kIo, file, [&] { return Unwrap(input->ReadAt(0, size)); });
  for (LogBlock& block : ParseLogFile(bytes)) {
    const BufferPtr content = block.content;
    outline.Add(std::move(block), file, content ? content->data() - bytes->data() : 0,
                content ? content->size() : 0);
  }
  return outline;
}

// What tells this version of the log from any other, unless finding that out costs a request.
std::optional<FileStatus> StatusOf(const TableState& table, const std::string& path,
                                   const LogFile& log) {
  if (table.storage().kind() == StoreKind::kLocal) return table.storage().Stat(path);
  // From version 8 on, a log has one writer and never changes once that has committed.
  if (table.config().version() >= 8 && log.committed_bytes > 0 &&
      log.committed_by == std::vector{log.name.instant}) {
    return FileStatus{.size = log.committed_bytes};
  }
  return std::nullopt;
}

// Null if the handle cannot remember it.
std::shared_ptr<const LogOutline> RememberedOutline(const TableState& table,
                                                    const std::string& path, const LogFile& log) {
  const std::optional<FileStatus> status = StatusOf(table, path, log);
  if (!status || status->size < log.committed_bytes) return nullptr;
  auto outline = table.context().cache->Get<FileCache<const LogOutline>>()->Get(
      path, *status, table.settings().memory_bytes / kOutlineShare, [&] {
        return std::make_shared<const LogOutline>(
            ReadOutline(table.storage(), path, log, /*room=*/0));
      });
  // A damaged file may have been restored since.
  return outline->IsDamaged() ? nullptr : outline;
}

}  // namespace

void FailDamagedLog(const std::string& place, const std::string& cause) {
  Fail(ErrorCode::kCorrupt, place, " is damaged: ", cause,
       ". Restore the file from a copy; a read-optimized query does not need it");
}

BlockPositions::BlockPositions(std::string header)
    : header_(std::move(header)),
      are_none_(header_ == kNoRecordPositions),
      bytes_(std::ssize(header_)) {}

std::span<const std::int64_t> BlockPositions::Get(std::int64_t count_max) const {
  const std::scoped_lock lock(mutex_);
  if (!decoded_) {
    decoded_ = DecodeRecordPositions(header_, count_max);
    decoded_->shrink_to_fit();
    bytes_ += static_cast<std::int64_t>(decoded_->size() * sizeof(std::int64_t));
  }
  if (std::ssize(*decoded_) > count_max) {
    Fail(ErrorCode::kCorrupt, "record positions: there are more than ", count_max);
  }
  return *decoded_;
}

std::string SliceBlock::Place() const {
  return Concat(file, ": the block at offset ", block.offset);
}

LogBlock SliceBlock::Load(const Storage& storage) const {
  LogBlock loaded = block;
  if (!is_loaded())
    loaded.content = Unwrap(storage.Open(path)->ReadAt(content_offset, content_bytes));
  return loaded;
}

std::vector<SliceBlock> ReadSliceBlocks(const TableState& table, const FileSlice& slice,
                                        const LogFile& log, bool lazily, std::int64_t& room) {
  const std::string path = slice.PathOf(log.name);
  const auto remembered = lazily ? RememberedOutline(table, path, log) : nullptr;
  LogOutline outline =
      remembered ? *remembered : ReadOutline(table.storage(), path, log, lazily ? 0 : room);
  if (outline.has_contents) room -= outline.file_bytes;
  if (!outline.has_contents || room < 0) {
    for (SliceBlock& entry : outline.blocks) {
      if (entry.content_bytes > 0) entry.path = path;
      entry.block.content.reset();
    }
  }
  return std::move(outline.blocks);
}

bool AreLogsWithinBase(const TableState& table, const FileSlice& slice) {
  if (!slice.base || table.config().version() < 8) return false;
  const auto is_placed = [&](const SliceBlock& entry) {
    return entry.positions && !entry.positions->are_none() &&
           entry.block.Header(LogHeader::kBaseInstantOfPositions) == slice.base->instant;
  };
  return std::ranges::all_of(slice.logs, [&](const LogFile& log) {
    const auto outline = RememberedOutline(table, slice.PathOf(log.name), log);
    return outline && std::ranges::all_of(outline->blocks, is_placed);
  });
}

}  // namespace parka
