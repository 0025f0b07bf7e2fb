// Reduce, locate, assign: from one partition's staged rows to a plan.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/executor.h"
#include "base/ordering.h"
#include "merge/key_set.h"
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
  // If set, only these of the rows that the keys match are changed.
  const RowPositions* only = nullptr;
};

// Thread-safe. Its arguments must outlive it, and `staged` must not change meanwhile.
class Planner {
 public:
  Planner(const Snapshot& snapshot, const StagedRows& staged, PlanOptions options,
          Executor& executor);

  PartitionPlan Plan(size_t partition) const;

 private:
  struct BatchKeys {
    KeyColumn keys;
    OrderingValues ordering;
    const arrow::BooleanArray* delete_flags = nullptr;
  };
  struct Located;

  bool IsDelete(RowRef row) const;
  void PlanKeys(std::span<const RowRef> rows, PartitionPlan& plan) const;
  Located Locate(const KeySet& keys, const std::vector<RowRef>& winners, GroupPlan& group) const;
  void Assign(PartitionPlan& plan) const;

  const Snapshot& snapshot_;
  const StagedRows& staged_;
  const PlanOptions options_;
  Executor& executor_;
  const KeyReader key_reader_;
  std::vector<BatchKeys> batches_;
  bool has_ordering_ = false;  // rows to delete may come without
};

}  // namespace parka
