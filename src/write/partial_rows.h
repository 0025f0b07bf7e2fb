// The rows of an update, which lack columns, and the stored values that complete them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "merge/merged_slice.h"
#include "write/planner.h"

namespace parka {

inline constexpr const char* kPartialUpdatesOption = "hoodie.spark.sql.merge.into.partial.updates";

bool HasPartialBlocks(const Snapshot& snapshot, const FileSlice& slice);

// The table's columns that a log block holds for staged rows of `given`: all of them, unless Hudi
// would read a partial block of this group right.
SchemaPtr ColumnsToLog(const Snapshot& snapshot, const arrow::Schema& given, const GroupPlan& plan);

// Those of `wanted` that `given` lacks.
SchemaPtr MissingColumns(const arrow::Schema& wanted, const arrow::Schema& given);

template <typename Change>
std::vector<RowRef> StagedRefsOf(std::span<const Change> changes) {
  std::vector<RowRef> refs(changes.size());
  std::ranges::transform(changes, refs.begin(), &RowChange::row);
  return refs;
}

// `changes` cut into runs whose staged rows make a row group at most, as do their stored ones.
std::vector<std::span<const RowChange>> CutForCompletion(const Settings& settings,
                                                         const StagedRows& staged,
                                                         const MergedSlice& slice,
                                                         std::span<const RowChange> changes);

// The merged rows at the positions of `changes`, which ascend.
BatchPtr StoredRowsOf(const MergedSlice& slice, const SchemaPtr& columns,
                      std::span<const RowChange> changes);

// `staged`, then the columns of `stored` that it lacks. The two have the same rows.
BatchPtr WithStoredColumns(const arrow::RecordBatch& staged, const arrow::RecordBatch& stored);

// Whether the plan of an update cannot be carried out with the staged columns alone, because rows
// leave their partition, or only their stored values can tell.
bool NeedsWholeRows(const Snapshot& snapshot, const StagedRows& staged,
                    const PlannedWrite& planned);

// The rows that such a plan changes, whole and in their new partitions, to be planned as an upsert.
std::unique_ptr<StagedRows> StageWholeRows(const Snapshot& snapshot, const StagedRows& staged,
                                           const PlannedWrite& planned, Executor& executor);

}  // namespace parka
