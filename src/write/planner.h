// Reduce, locate, assign: from staged rows to a plan.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/executor.h"
#include "table/snapshot.h"
#include "write/incoming.h"
#include "write/staged_rows.h"
#include "write/write_plan.h"

namespace parka {

// For each file group, positions in ascending order.
using RowPositions = std::map<FileGroupId, std::vector<std::int64_t>>;

struct PlanOptions {
  Intent intent = Intent::kMerge;
  // False to only reduce the batch, leaving stored rows alone.
  bool locate = true;
  bool fill_small_files = true;
  bool replaces_partitions = false;
  // The columns by which new rows are ordered within a partition, or a bucket.
  std::vector<std::string> sort_by;
  // If set, only these of the rows that the keys match are changed, and no index is asked.
  const RowPositions* only = nullptr;
  // A staged row without a record key is new, and gets a generated one.
  bool takes_null_keys = false;
};

struct PlannedWrite {
  std::vector<PartitionPlan> partitions;
  std::set<FileGroupId> matched;    // the groups that hold a row of one of the keys
  std::int64_t effective_rows = 0;  // input rows that change something
  // Each of these is a delete in one partition and an insert in another.
  std::int64_t moved_rows = 0;
  bool leaves_rows_off_path = false;  // see table/off_path_rows.h
};

// Adds to `partitions_done` as it finishes staged partitions.
PlannedWrite PlanWrite(const Snapshot& snapshot, const StagedRows& staged,
                       const PlanOptions& options, Executor& executor,
                       std::atomic<std::int64_t>& partitions_done);

// Whether one of `groups` holds a row of a staged key, where that key must be unique.
bool HasKeyIn(const Snapshot& snapshot, const StagedRows& staged, const PlanOptions& options,
              const std::set<FileGroupId>& groups, Executor& executor);

}  // namespace parka
