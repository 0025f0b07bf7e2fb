#include "write/partial_rows.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <iterator>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "cdc/cdc_log.h"
#include "cdc/slice_diff.h"
#include "format/meta_columns.h"
#include "write/conflicts.h"

namespace parka {
namespace {

// Hudi itself writes no partial block before version 8 or under a global index. Its readers of
// change data, of ORC, of computed keys and of column ids expect whole rows. Under non-blocking
// concurrency a rival's delete may come first in the logs, and leave nothing to update.
bool MayLogPartialRows(const Snapshot& snapshot) {
  const TableState& table = snapshot.table();
  const TableConfig& config = table.config();
  // Hudi 1.0, which reads version 8, merges them by event time only.
  return config.version() >= (config.merge_rules().event_time ? 8 : 9) &&
         ValueOf(table.writer_options(), kPartialUpdatesOption) != "false" &&
         !table.index_settings().is_global() && CdcModeOf(config) == CdcMode::kNone &&
         ToUpper(config.Get(property::kBaseFormat)) != "ORC" && config.populates_meta_columns() &&
         !IsNonBlocking(snapshot) && !snapshot.history();
}

}  // namespace

bool HasPartialBlocks(const Snapshot& snapshot, const FileSlice& slice) {
  return snapshot.table().config().version() >= 8 &&
         std::ranges::any_of(SelectLogBlocks(snapshot, slice, /*lazily=*/true),
                             [](const SliceBlock& entry) {
                               return entry.block.Header(LogHeader::kIsPartial) == "true";
                             });
}

SchemaPtr ColumnsToLog(const Snapshot& snapshot, const arrow::Schema& given,
                       const GroupPlan& plan) {
  const SchemaPtr& all = snapshot.schema();
  if (plan.updates.empty() || MissingColumns(*all, given)->num_fields() == 0 ||
      plan.needs_whole_rows || !MayLogPartialRows(snapshot)) {
    return all;
  }
  // Hudi looks for these in every logged row.
  const MergeRules& rules = snapshot.table().config().merge_rules();
  std::vector<std::string> paths = rules.ordering_fields;
  paths.insert(paths.end(), {kIsDeletedColumn, rules.delete_field});
  const SchemaPtr deciding = SelectColumns(*all, paths);
  arrow::FieldVector fields = all->fields();
  std::erase_if(fields, [&](const FieldPtr& field) {
    return !given.GetFieldByName(field->name()) && !deciding->GetFieldByName(field->name());
  });
  return arrow::schema(std::move(fields));
}

SchemaPtr MissingColumns(const arrow::Schema& wanted, const arrow::Schema& given) {
  arrow::FieldVector fields = wanted.fields();
  std::erase_if(fields,
                [&](const FieldPtr& field) { return given.GetFieldIndex(field->name()) >= 0; });
  return arrow::schema(std::move(fields));
}

std::vector<std::span<const RowChange>> CutForCompletion(const Settings& settings,
                                                         const StagedRows& staged,
                                                         const MergedSlice& slice,
                                                         std::span<const RowChange> changes) {
  const size_t rows_max = RowsPerBatch(settings, slice);
  std::vector<std::span<const RowChange>> runs;
  while (!changes.empty()) {
    const std::vector<RowRef> refs =
        StagedRefsOf(changes.first(std::min(changes.size(), rows_max)));
    for (const std::span<const RowRef> some : staged.CutIntoRowGroups(refs)) {
      runs.push_back(changes.first(some.size()));
      changes = changes.subspan(some.size());
    }
  }
  return runs;
}

BatchPtr StoredRowsOf(const MergedSlice& slice, const SchemaPtr& columns,
                      std::span<const RowChange> changes) {
  std::vector<std::int64_t> positions(changes.size());
  std::ranges::transform(changes, positions.begin(), &RowChange::position);
  std::vector<BatchPtr> batches;
  slice.ReadAt(columns, positions, [&](BatchPtr rows, std::span<const std::int64_t>) {
    batches.push_back(std::move(rows));
  });
  return ConcatenateRows(columns, batches);
}

BatchPtr WithStoredColumns(const arrow::RecordBatch& staged, const arrow::RecordBatch& stored) {
  arrow::FieldVector fields = staged.schema()->fields();
  arrow::ArrayVector columns = staged.columns();
  for (int i = 0; i < stored.num_columns(); ++i) {
    if (staged.schema()->GetFieldIndex(stored.column_name(i)) >= 0) continue;
    fields.push_back(stored.schema()->field(i));
    columns.push_back(stored.column(i));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), staged.num_rows(),
                                  std::move(columns));
}

bool NeedsWholeRows(const Snapshot& snapshot, const StagedRows& staged,
                    const PlannedWrite& planned) {
  const auto is_given = [&](const std::string& path) {
    return FindField(*staged.schema(), path) != nullptr;
  };
  return planned.moved_rows > 0 ||
         (IgnoresPartitions(snapshot, *staged.schema(), Intent::kUpdate) &&
          std::ranges::any_of(snapshot.keys().partition_fields(), is_given));
}

std::unique_ptr<StagedRows> StageWholeRows(const Snapshot& snapshot, const StagedRows& staged,
                                           const PlannedWrite& planned, Executor& executor) {
  const SchemaPtr missing = MissingColumns(*snapshot.schema(), *staged.schema());
  arrow::FieldVector fields = staged.schema()->fields();
  std::ranges::copy(missing->fields(), std::back_inserter(fields));
  auto whole =
      std::make_unique<StagedRows>(arrow::schema(std::move(fields)), snapshot.table().settings());
  std::vector<const GroupPlan*> groups;
  for (const PartitionPlan& plan : planned.partitions) {
    for (const GroupPlan& group : plan.groups) groups.push_back(&group);
  }
  std::mutex mutex;
  executor.ParallelFor(groups.size(), [&](size_t i) {
    // A row that moves is among the deletes of its old group.
    std::vector<RowChange> changes = groups[i]->updates;
    changes.insert(changes.end(), groups[i]->deletes.begin(), groups[i]->deletes.end());
    std::ranges::sort(changes, {}, &RowChange::position);
    const MergedSlice slice(snapshot, groups[i]->slice, *missing, executor);
    for (const auto some : CutForCompletion(snapshot.table().settings(), staged, slice, changes)) {
      const BatchPtr rows = WithStoredColumns(*staged.Gather(StagedRefsOf(some)),
                                              *StoredRowsOf(slice, missing, some));
      const PartitionedRows partitions =
          snapshot.keys().PartitionPaths(*rows, [](std::int64_t) { return "an updated row"; });
      const std::scoped_lock lock(mutex);
      whole->Add(rows, partitions);
    }
  });
  return whole;
}

}  // namespace parka
