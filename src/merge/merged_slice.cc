#include "merge/merged_slice.h"

#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <iterator>

#include "format/meta_columns.h"

namespace parka {
namespace {

constexpr std::int64_t kLogOnlyRowsPerPart = 16'384;

bool HasRecentRows(const BaseFile& base, const CommitTest& is_recent) {
  for (int group = 0; group < base.row_groups(); ++group) {
    const auto latest = base.Bounds(group, *MetaField(kCommitTimeColumn)).max;
    if (!latest || is_recent(latest->ToString())) return true;
  }
  return false;
}

}  // namespace

MergedSlice::MergedSlice(const Snapshot& snapshot, const FileSlice& slice,
                         const arrow::Schema& columns, Executor& executor)
    : base_(slice.base ? OpenBase(snapshot, slice) : nullptr) {
  if (!slice.logs.empty()) {
    logs_ = std::make_unique<LogOverlay>(snapshot, slice, base_.get(), columns, executor);
  }
  CutIntoParts();
}

MergedSlice::MergedSlice(const Snapshot& snapshot, const FileSlice& slice,
                         const arrow::Schema& columns, Executor& executor, const SoughtKeys& sought)
    : base_(slice.base ? OpenBase(snapshot, slice) : nullptr) {
  if (base_ && sought.hints) {
    found_ = FindKeysNear(*base_, sought.reader, sought.keys, *sought.hints, executor);
  } else if (base_) {
    found_ = FindKeys(*base_, sought.reader, sought.keys, executor);
  }
  if (!slice.logs.empty() && !(found_.empty() && AreLogsWithinBase(snapshot.table(), slice))) {
    std::vector<bool> missing(sought.keys.size(), !sought.hints);
    for (const KeyMatch& hint : sought.hints.value_or(std::span<const KeyMatch>())) {
      missing[hint.key] = true;
    }
    for (const KeyMatch& match : found_) missing[match.key] = false;
    const PlacedKeys placed{sought.keys, found_, std::ranges::find(missing, true) == missing.end()};
    logs_ = std::make_unique<LogOverlay>(snapshot, slice, base_.get(), columns, executor,
                                         LogFocus{.keys = &placed});
    std::vector<KeyMatch> log_only;
    logs_->FindLogOnlyKeys(sought.keys, log_only);
    std::ranges::copy_if(log_only, std::back_inserter(found_),
                         [&](const KeyMatch& match) { return missing[match.key]; });
  }
  CutIntoParts();
}

MergedSlice::MergedSlice(const Snapshot& snapshot, const FileSlice& slice,
                         const arrow::Schema& columns, Executor& executor,
                         const CommitTest& is_recent)
    : base_(slice.base ? OpenBase(snapshot, slice) : nullptr) {
  if (!slice.logs.empty()) {
    const bool narrows = base_ && !HasRecentRows(*base_, is_recent);
    logs_ = std::make_unique<LogOverlay>(snapshot, slice, base_.get(), columns, executor,
                                         LogFocus{.commits = narrows ? is_recent : nullptr});
  }
  CutIntoParts();
}

void MergedSlice::CutIntoParts() {
  starts_ = {0};
  for (int group = 1; base_ && group <= base_->row_groups(); ++group) {
    starts_.push_back(base_->FirstRow(group));
  }
  const std::int64_t end = starts_.back() + (logs_ ? logs_->log_only_rows() : 0);
  while (starts_.back() < end)
    starts_.push_back(std::min(starts_.back() + kLogOnlyRowsPerPart, end));
}

bool MergedSlice::IsLive(std::int64_t position) const {
  const LogEntry* entry = logs_ ? logs_->At(position) : nullptr;
  return entry == nullptr || !entry->removes();
}

BatchPtr MergedSlice::WithLoggedValues(BatchPtr rows,
                                       std::span<const std::int64_t> positions) const {
  std::vector<LogEntry> entries;  // with positions that count among `rows`
  for (size_t row = 0; row < positions.size(); ++row) {
    if (const LogEntry* entry = logs_->At(positions[row])) {
      entries.emplace_back(*entry).position = static_cast<std::int64_t>(row);
    }
  }
  return logs_->Apply(entries, 0, std::move(rows));
}

void MergedSlice::ReadAt(const SchemaPtr& columns, std::span<const std::int64_t> positions,
                         const PlacedVisitor& visit) const {
  const std::int64_t base_rows = base_ ? base_->rows() : 0;
  const std::span in_base(positions.begin(), std::ranges::lower_bound(positions, base_rows));
  if (base_) {
    ReadPositions(*base_, columns, in_base, [&](BatchPtr rows, std::span<const std::int64_t> at) {
      visit(logs_ ? WithLoggedValues(std::move(rows), at) : std::move(rows), at);
    });
  }
  for (auto rest = positions.subspan(in_base.size()); !rest.empty();) {
    const auto some = rest.first(std::min<size_t>(rest.size(), kLogOnlyRowsPerPart));
    rest = rest.subspan(some.size());
    std::vector<LogEntry> entries;
    for (const std::int64_t position : some) entries.push_back(*logs_->At(position));
    visit(logs_->RowsOf(entries, columns), some);
  }
}

void MergedSlice::Read(int part, const SchemaPtr& columns, const Visitor& visit) const {
  if (!IsRowGroup(part)) {
    visit(logs_->RowsOf(logs_->Between(Start(part), Start(part + 1)), columns), Start(part));
    return;
  }
  base_->Read(part, columns, [&](BatchPtr rows, std::int64_t first_row) {
    const std::int64_t begin = Start(part) + first_row;
    const std::int64_t end = begin + rows->num_rows();
    if (logs_) rows = logs_->Apply(logs_->Between(begin, end), begin, std::move(rows));
    return visit(std::move(rows), begin);
  });
}

std::vector<std::int32_t> MergedSlice::DeletedIn(std::int64_t begin, std::int64_t end) const {
  std::vector<std::int32_t> rows;
  if (!logs_) return rows;
  for (const LogEntry& entry : logs_->Between(begin, end)) {
    if (entry.removes()) rows.push_back(static_cast<std::int32_t>(entry.position - begin));
  }
  return rows;
}

std::int64_t CountLiveRows(const Snapshot& snapshot, const FileSlice& slice, Executor& executor) {
  const MergedSlice merged(snapshot, slice, arrow::Schema(arrow::FieldVector()), executor);
  const std::int64_t end = merged.Start(merged.parts());
  if (merged.logs() == nullptr) return end;
  return end - std::ranges::count_if(merged.logs()->Between(0, end), &LogEntry::removes);
}

BatchPtr WithoutRows(const BatchPtr& rows, std::span<const std::int32_t> removed) {
  if (removed.empty()) return rows;
  std::vector<std::int32_t> kept;
  kept.reserve(rows->num_rows());
  for (std::int32_t row = 0; row < rows->num_rows(); ++row) {
    if (!removed.empty() && removed[0] == row) {
      removed = removed.subspan(1);
    } else {
      kept.push_back(row);
    }
  }
  return TakeRows(rows, kept);
}

}  // namespace parka
