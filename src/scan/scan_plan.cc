#include "scan/scan_plan.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/meta_columns.h"
#include "merge/key_set.h"
#include "scan/bucket_skipping.h"
#include "scan/changes.h"
#include "scan/key_skipping.h"
#include "scan/stats_skipping.h"
#include "table/column_names.h"
#include "table/gate.h"
#include "table/off_path_rows.h"
#include "table/timeline_zone.h"

namespace parka {
namespace {

FieldPtr FindColumn(const Snapshot& snapshot, const std::string& name) {
  const arrow::Schema& stored = *snapshot.stored_schema();
  if (FieldPtr exact = stored.GetFieldByName(name)) return exact;
  if (const auto index = FieldIndex(stored.fields()).Find(name)) return stored.field(*index);
  Fail(ErrorCode::kInvalidArgument, "the table has no column ", Quote(name),
       ". Its columns are: ", Join(snapshot.schema()->field_names(), ", "));
}

SchemaPtr OutputSchema(const Snapshot& snapshot, const Selection& selection) {
  if (!selection.columns) return selection.meta ? snapshot.stored_schema() : snapshot.schema();
  std::vector<std::string> names;
  if (selection.meta) names.assign(kMetaColumns.begin(), kMetaColumns.end());
  for (const std::string& name : *selection.columns)
    names.push_back(FindColumn(snapshot, name)->name());
  return SelectColumns(*snapshot.stored_schema(), names);
}

template <typename Builder>
ArrayPtr IntegersThatFit(const KeyColumn& keys) {
  using Value = Builder::value_type;
  Builder builder;
  for (std::int64_t i = 0; i < keys.size(); ++i) {
    if (!keys.IsNull(i) && std::in_range<Value>(keys.Integer(i))) {
      Check(builder.Append(static_cast<Value>(keys.Integer(i))));
    }
  }
  return Unwrap(builder.Finish());
}

std::vector<std::string> PartitionsOf(const std::set<FileGroupId>& groups) {
  std::vector<std::string> partitions;
  for (const FileGroupId& group : groups) {
    if (partitions.empty() || partitions.back() != group.partition) {
      partitions.push_back(group.partition);
    }
  }
  return partitions;
}

}  // namespace

ScanPlan BindSelection(SnapshotPtr snapshot, const Selection& selection) {
  if (selection.limit.value_or(0) < 0) Fail(ErrorCode::kInvalidArgument, "the limit is negative");
  const arrow::Schema& stored = *snapshot->stored_schema();
  ScanPlan plan{.output = OutputSchema(*snapshot, selection),
                .limit = selection.limit,
                .position = PositionAfter(*snapshot)};
  if (!selection.filter.empty()) plan.filter = Filter::FromSql(selection.filter, stored);
  if (!selection.arrow_filter.empty()) {
    plan.filter = Filter::And(plan.filter, Filter::FromArrow(selection.arrow_filter, stored));
  }
  plan.snapshot = std::move(snapshot);
  return plan;
}

bool MayMatchPartition(const ScanPlan& plan, const std::string& partition) {
  const bool trusts_path = !MayHaveRowsOffPath(plan.snapshot->table());
  return plan.filter.MayMatch([&](const std::string& column) {
    if (column != kPartitionPathColumn)
      return trusts_path ? plan.snapshot->keys().BoundsFromPath(partition, column) : ColumnBounds();
    const auto path = std::make_shared<arrow::StringScalar>(partition);
    return ColumnBounds{.min = path, .max = path};
  });
}

namespace {

void AddListedSlices(ScanPlan& plan, const Listing& listing, bool read_optimized) {
  const TableState& table = plan.snapshot->table();
  plan.slices.clear();
  plan.hints.reset();
  const bool skips = table.index_settings().skips_data &&
                     !(plan.filter.keeps_all() && plan.computed_key_filter.keeps_all());
  const std::optional<std::set<FileGroupId>> indexed =
      skips ? GroupsByIndex(plan, listing, read_optimized) : std::nullopt;

  std::vector<std::string> partitions = indexed ? PartitionsOf(*indexed) : listing.Partitions();
  std::erase_if(partitions, [&](const auto& path) { return !MayMatchPartition(plan, path); });
  if (skips && !indexed) SkipPartitionsByStats(plan, listing, read_optimized, partitions);
  for (FileSlice& slice : listing.Slices(partitions)) {
    if (indexed && !indexed->contains(slice.group)) continue;
    if (read_optimized) slice.logs.clear();
    if (!slice.logs.empty()) CheckMergeable(table);
    if (slice.base || !slice.logs.empty()) plan.slices.push_back(std::move(slice));
  }
  if (!skips || indexed) return;
  SkipSlicesByBucket(plan);
  SkipSlicesByStats(plan, listing);
}

}  // namespace

void AddSlices(ScanPlan& plan, bool read_optimized, ListingMemo* memo) {
  WithListing(
      *plan.snapshot,
      [&](const Listing& listing) { AddListedSlices(plan, listing, read_optimized); }, memo);
}

std::string ResolveTime(const TableState& table, const std::string& text) {
  return ParseUserTime(text, FindTimelineZone(table).value_or(TimeZone::Local()));
}

SnapshotPtr SnapshotAsOf(const TablePtr& table, const std::string& as_of) {
  const std::string time = as_of.empty() ? "" : ResolveTime(*table, as_of);
  auto snapshot = std::make_shared<const Snapshot>(table, Cutoff{.time = time});
  const std::string& first = table->timeline().active_start();
  if (!time.empty() && time < first) {
    table->context().Note(time + " is before the first commit on the timeline, " + first);
  }
  return snapshot;
}

void RestrictToKeys(ScanPlan& plan, const ArrayPtr& record_keys) {
  plan.record_keys = record_keys;
  const KeyReader reader(*plan.snapshot);
  const FieldPtr column = reader.key_column();
  if (!column) {
    plan.computed_key_filter = Filter::In(kRecordKeyColumn, record_keys);
    return;
  }
  ArrayPtr values = record_keys;
  if (reader.is_integer()) {
    const KeyColumn keys = reader.OfRecordKeys(record_keys);
    values = column->type()->id() == arrow::Type::INT32
                 ? IntegersThatFit<arrow::Int32Builder>(keys)
                 : IntegersThatFit<arrow::Int64Builder>(keys);
  }
  plan.filter = Filter::And(Filter::In(column->name(), values), plan.filter);
}

}  // namespace parka
