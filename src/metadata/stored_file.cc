#include "metadata/stored_file.h"

#include <arrow/array/array_binary.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "format/log_content.h"
#include "format/log_outline.h"

namespace parka {
namespace {

// A larger file stays on disk, and is read a block at a time.
constexpr std::int64_t kHeldBytesMax = 64 << 10;

void ReadRecords(arrow::io::RandomAccessFile& file, std::int64_t offset, std::int64_t size,
                 const std::string& name, const std::string& schema, Segment& segment) {
  segment.records = std::make_unique<const HFileIndex>(file, offset, size, name);
  segment.codec = WithContext(ErrorCode::kCorrupt, name, [&] {
    return PayloadCodec::ForSchema(schema.empty() ? segment.records->Info("schema").value_or("")
                                                  : schema);
  });
}

void ReadErased(arrow::io::RandomAccessFile& file, const PlacedBlock& placed, Segment& segment) {
  const BufferPtr content = Unwrap(file.ReadAt(placed.content_offset, placed.content_bytes));
  segment.erased_keys = DecodeDeleteBlock(*content, {}).keys;
  const auto& keys = static_cast<const arrow::StringArray&>(*segment.erased_keys);
  segment.erased.reserve(keys.length());
  for (std::int64_t i = 0; i < keys.length(); ++i) segment.erased.push_back(keys.GetView(i));
  if (!std::ranges::is_sorted(segment.erased)) std::ranges::sort(segment.erased);
}

void ReadLog(arrow::io::RandomAccessFile& file, const std::string& name, StoredFile& stored) {
  for (const PlacedBlock& placed : OutlineLogFile(file, stored.status.size)) {
    const LogBlock& block = placed.block;
    if (block.type == LogBlockType::kCorrupt) {
      if (!stored.damage.empty()) continue;
      stored.damage_offset = block.offset;
      stored.damage = block.damage;
      continue;
    }
    const std::string place = Concat(name, ": the block at offset ", block.offset);
    Segment& segment = stored.segments.emplace_back();
    segment.instant = block.Header(LogHeader::kInstantTime);
    if (!IsDigits(segment.instant)) Fail(ErrorCode::kCorrupt, place, " names no instant");
    if (block.type == LogBlockType::kCommand) {
      segment.cancels = block.Header(LogHeader::kTargetInstantTime);
    } else if (block.type == LogBlockType::kDelete) {
      WithContext(ErrorCode::kCorrupt, place, [&] { ReadErased(file, placed, segment); });
    } else if (block.type == LogBlockType::kHFileData) {
      ReadRecords(file, placed.content_offset, placed.content_bytes, place,
                  block.Header(LogHeader::kSchema), segment);
    } else {
      Fail(ErrorCode::kCorrupt, place, " is not an HFile block");
    }
  }
}

class RecordRun final : public EntryRun {
 public:
  RecordRun(std::shared_ptr<const StoredFile> owner, const Segment& segment, InputFile file)
      : owner_(std::move(owner)), cursor_(*segment.records, std::move(file)) {
    entry.codec = segment.codec.get();
  }

  bool Seek(std::string_view key) override { return Arrive(cursor_.Seek(key)); }
  bool Next() override { return Arrive(cursor_.Next()); }

 private:
  bool Arrive(bool has_entry) {
    if (!has_entry) return false;
    entry.key = cursor_.key();
    entry.value = cursor_.value();
    return true;
  }

  const std::shared_ptr<const StoredFile> owner_;
  HFileCursor cursor_;
};

class ErasedRun final : public EntryRun {
 public:
  ErasedRun(std::shared_ptr<const StoredFile> owner, const Segment& segment)
      : owner_(std::move(owner)), rest_(segment.erased) {}

  bool Seek(std::string_view key) override {
    rest_ = {std::ranges::lower_bound(rest_, key), rest_.end()};
    return Next();
  }
  bool Next() override {
    if (rest_.empty()) return false;
    entry.key = rest_.front();
    rest_ = rest_.subspan(1);
    return true;
  }

 private:
  const std::shared_ptr<const StoredFile> owner_;
  std::span<const std::string_view> rest_;
};

}  // namespace

std::shared_ptr<const StoredFile> StoredFile::Read(const Storage& storage, const std::string& path,
                                                   const FileStatus& status) {
  auto stored = std::make_shared<StoredFile>(StoredFile{.path = path, .status = status});
  const std::string name = storage.Locate(path);
  InputFile file = storage.Open(path);
  if (status.size <= kHeldBytesMax) {
    stored->content = Unwrap(file->ReadAt(0, status.size));
    file = std::make_shared<arrow::io::BufferReader>(stored->content);
  }
  if (path.ends_with(".hfile")) {
    ReadRecords(*file, 0, status.size, name, "", stored->segments.emplace_back());
  } else {
    ReadLog(*file, name, *stored);
  }
  return stored;
}

std::int64_t StoredFile::bytes() const {
  std::int64_t total = 1024 + (content ? content->size() : 0);
  for (const Segment& segment : segments) {
    if (segment.records) total += segment.records->memory_bytes();
    if (!segment.erased_keys) continue;
    total += static_cast<const arrow::StringArray&>(*segment.erased_keys).total_values_length() +
             (std::ssize(segment.erased) * std::int64_t{sizeof(std::string_view) + 4});
  }
  return total;
}

std::unique_ptr<EntryRun> RunOver(const Storage& storage, std::shared_ptr<const StoredFile> file,
                                  const Segment& segment, InputFile& opened) {
  if (!segment.records) return std::make_unique<ErasedRun>(std::move(file), segment);
  if (!opened) {
    opened = file->content ? std::make_shared<arrow::io::BufferReader>(file->content)
                           : storage.Open(file->path);
  }
  return std::make_unique<RecordRun>(std::move(file), segment, opened);
}

}  // namespace parka
