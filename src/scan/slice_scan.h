#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "merge/merged_slice.h"
#include "scan/scan_plan.h"

namespace parka {

// A plan applied to one of its slices. Parts can be read in any order, from any thread.
class SliceScan {
 public:
  // `plan` must outlive this.
  SliceScan(const ScanPlan& plan, const FileSlice& slice, Executor& executor);

  int parts() const { return merged_.parts(); }
  bool IsRowGroup(int part) const { return merged_.IsRowGroup(part); }
  // Whether statistics or an index show that no base row of the part passes the filter.
  bool IsPruned(int part) const;

  // Calls `emit` with each non-empty batch of the plan's output, until it returns false. Appends
  // the rows' positions to `positions`, if given.
  using Emit = std::function<bool(BatchPtr)>;
  void Read(int part, const Emit& emit, std::vector<std::int64_t>* positions = nullptr) const;

 private:
  SliceScan(const ScanPlan& plan, const FileSlice& slice, const ArrayPtr& pinned_keys,
            Executor& executor);

  // The rows that pass, without those in `deleted`.
  std::vector<std::int32_t> Select(const arrow::RecordBatch& rows,
                                   std::span<const std::int32_t> deleted) const;
  // The live rows of the part that have one of the wanted keys.
  std::vector<std::int64_t> HintedRows(int part) const;
  void ReadHintedRows(int part, const Emit& emit, std::vector<std::int64_t>* positions) const;
  void ReadLoggedRows(int part, const Emit& emit, std::vector<std::int64_t>* positions) const;
  void ReadFiltered(int part, const Emit& emit, std::vector<std::int64_t>* positions) const;

  const ScanPlan& plan_;
  SchemaPtr filter_columns_;
  SchemaPtr all_columns_;
  bool is_hinted_;  // whether only the rows of some keys can pass
  MergedSlice merged_;
};

}  // namespace parka
