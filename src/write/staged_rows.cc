#include "write/staged_rows.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

namespace parka {
namespace {

constexpr std::int64_t kRepackBytesMin = std::int64_t{128} << 20;
// What a column of a batch costs beside its values, which matters for inputs of tiny batches.
constexpr std::int64_t kColumnOverheadBytes = 512;
// Evicting after a gather across more batches than this would have the next one read them again.
constexpr std::uint32_t kEvictedSpanMax = 4;

}  // namespace

StagedRows::StagedRows(SchemaPtr schema, const Settings& settings)
    : schema_(std::move(schema)), settings_(settings) {}

std::uint32_t StagedRows::Hold(BatchPtr rows, std::int64_t row_bytes, BufferPtr mapping) {
  BatchInfo info{
      .row_bytes = row_bytes, .waiting = rows->num_rows(), .mapping = std::move(mapping)};
  if (!info.mapping) {
    info.memory = (row_bytes * info.waiting) + (kColumnOverheadBytes * rows->num_columns());
    held_bytes_ += info.memory;
    waiting_bytes_ += row_bytes * info.waiting;
  }
  batches_.push_back(std::move(rows));
  infos_.push_back(std::move(info));
  return static_cast<std::uint32_t>(batches_.size() - 1);
}

void StagedRows::Release(std::span<const RowRef> refs) {
  for (const RowRef ref : refs) {
    BatchInfo& info = infos_[ref.batch];
    if (!info.mapping) waiting_bytes_ -= info.row_bytes;
    if (--info.waiting > 0) continue;
    held_bytes_ -= info.memory;
    info.mapping.reset();
    batches_[ref.batch].reset();
  }
}

bool StagedRows::IsFull(std::int64_t rows, std::int64_t bytes) const {
  return rows >= settings_.row_group_rows || bytes >= settings_.row_group_bytes;
}

void StagedRows::Add(const BatchPtr& rows, const PartitionedRows& partitions) {
  // Once input has outgrown memory, short spills keep pace with reading better than long ones.
  if (held_bytes_ > settings_.memory_bytes / (spill_ ? 32 : 8)) {
    Repack(/*to_disk=*/true);
  } else if (held_bytes_ > std::max(kRepackBytesMin, 4 * waiting_bytes_)) {
    Repack(/*to_disk=*/false);  // A few rows of rare partitions are pinning whole batches.
  }

  std::vector<size_t> targets;
  for (const std::string& path : partitions.paths) {
    const auto [known, is_new] = partition_by_path_.try_emplace(path, partitions_.size());
    if (is_new) partitions_.push_back({.path = path});
    targets.push_back(known->second);
  }
  const std::int64_t row_bytes = 1 + (ByteSize(*rows) / rows->num_rows());
  const std::uint32_t batch = Hold(rows, row_bytes, nullptr);
  for (std::uint32_t row = 0; row < partitions.of_row.size(); ++row) {
    Partition& partition = partitions_[targets[partitions.of_row[row]]];
    partition.recent.push_back({batch, row});
    ++partition.rows;
    partition.bytes += row_bytes;
  }
  std::erase_if(targets,
                [this](size_t i) { return !IsFull(partitions_[i].rows, partitions_[i].bytes); });
  filled_ = std::move(targets);
}

// Copies the recent rows of every partition into new batches, which lets the old ones go.
void StagedRows::Repack(bool to_disk) {
  if (to_disk && !spill_) spill_ = std::make_unique<SpillFile>(settings_.spill_dir);
  std::vector<RowRef> refs;
  std::vector<std::pair<Partition*, size_t>> owners;  // with how many of `refs` each owns
  for (Partition& partition : partitions_) {
    if (partition.recent.empty()) continue;
    owners.emplace_back(&partition, partition.recent.size());
    refs.insert(refs.end(), partition.recent.begin(), partition.recent.end());
    partition.recent = std::vector<RowRef>();
  }

  auto owner = owners.begin();
  for (const std::span<const RowRef> piece : CutIntoRowGroups(refs)) {
    SpillFile::Spilled packed{.rows = GatherRows(batches_, schema_, piece)};
    const std::int64_t row_bytes = 1 + (ByteSize(*packed.rows) / std::ssize(piece));
    if (to_disk) packed = spill_->Add(*packed.rows);
    Release(piece);
    const std::uint32_t batch = Hold(std::move(packed.rows), row_bytes, std::move(packed.mapping));
    for (std::uint32_t row = 0; row < piece.size();) {
      auto& [partition, left] = *owner;
      const auto count = static_cast<std::uint32_t>(std::min(left, piece.size() - row));
      if (to_disk) {
        partition->spilled.push_back({{batch, row}, count});
      } else {
        for (std::uint32_t i = 0; i < count; ++i) partition->recent.push_back({batch, row + i});
      }
      row += count;
      left -= count;
      if (left == 0) ++owner;
    }
  }
}

std::vector<RowRef> StagedRows::RefsOf(size_t partition) const {
  const Partition& rows = partitions_[partition];
  std::vector<RowRef> refs;
  refs.reserve(rows.rows);
  for (const Run& run : rows.spilled) {
    for (std::uint32_t i = 0; i < run.count; ++i)
      refs.push_back({run.first.batch, run.first.row + i});
  }
  refs.insert(refs.end(), rows.recent.begin(), rows.recent.end());
  return refs;
}

std::vector<std::span<const RowRef>> StagedRows::CutIntoRowGroups(
    std::span<const RowRef> refs) const {
  std::vector<std::span<const RowRef>> groups;
  while (!refs.empty()) {
    std::int64_t rows = 0;
    std::int64_t bytes = 0;
    do {
      bytes += infos_[refs[rows++].batch].row_bytes;
    } while (rows < std::ssize(refs) && !IsFull(rows, bytes));
    groups.push_back(refs.first(rows));
    refs = refs.subspan(rows);
  }
  return groups;
}

BatchPtr StagedRows::Gather(std::span<const RowRef> refs, const SchemaPtr& columns) const {
  arrow::ArrayVector arrays;
  for (const FieldPtr& column : columns->fields()) {
    arrays.push_back(
        parka::Gather(batches_, schema_->GetFieldIndex(column->name()), column->type(), refs));
  }
  if (spill_ && !refs.empty()) {
    std::vector<std::uint32_t> touched;
    for (size_t i = 0; i < refs.size() && touched.size() <= kEvictedSpanMax; ++i) {
      if (std::ranges::find(touched, refs[i].batch) == touched.end())
        touched.push_back(refs[i].batch);
    }
    if (touched.size() <= kEvictedSpanMax || std::ranges::is_sorted(refs)) Evict(refs);
  }
  return arrow::RecordBatch::Make(columns, std::ssize(refs), std::move(arrays));
}

void StagedRows::Evict(std::span<const RowRef> refs) const {
  if (!spill_) return;
  std::vector<bool> evicted(infos_.size());
  for (const RowRef ref : refs) {
    if (evicted[ref.batch]) continue;
    evicted[ref.batch] = true;
    if (infos_[ref.batch].mapping) SpillFile::Evict(*infos_[ref.batch].mapping);
  }
}

std::vector<DetachedRows> StagedRows::TakeRowGroups(size_t partition) {
  const std::vector<RowRef> refs = RefsOf(partition);
  Partition& rest = partitions_[partition];
  rest = {.path = std::move(rest.path)};
  std::vector<DetachedRows> taken;
  for (const std::span<const RowRef> group : CutIntoRowGroups(refs)) {
    std::int64_t bytes = 0;
    for (const RowRef ref : group) bytes += infos_[ref.batch].row_bytes;
    if (!IsFull(std::ssize(group), bytes)) {
      rest.recent.assign(group.begin(), group.end());
      rest.rows = std::ssize(group);
      rest.bytes = bytes;
      break;
    }
    DetachedRows& rows = taken.emplace_back();
    rows.refs.reserve(group.size());
    for (size_t i = 0; i < group.size(); ++i) {
      if (i == 0 || group[i].batch != group[i - 1].batch)
        rows.batches.push_back(batches_[group[i].batch]);
      rows.refs.push_back({static_cast<std::uint32_t>(rows.batches.size() - 1), group[i].row});
    }
    Release(group);
  }
  return taken;
}

}  // namespace parka
