// From a query to the file slices that answer it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "parka/scan.h"
#include "scan/filter.h"
#include "table/snapshot.h"

namespace parka {

class ListingMemo;
struct RowHints;

struct ScanPlan {
  SnapshotPtr snapshot;
  std::vector<FileSlice> slices;
  SchemaPtr output;
  Filter filter;
  // On `_hoodie_record_key`, for a table that does not store that column.
  Filter computed_key_filter;
  // The record keys that a lookup asks for, or null. One of the filters holds them too.
  ArrayPtr record_keys;
  // What an index knows of where the rows that pass are. May be null.
  std::shared_ptr<const RowHints> hints;
  std::optional<std::int64_t> limit;
  std::string position;
};

// The columns and filters of `selection`, with no slices yet.
ScanPlan BindSelection(SnapshotPtr snapshot, const Selection& selection);
// Whether the plan's filter leaves any row under that path possible.
bool MayMatchPartition(const ScanPlan& plan, const std::string& partition);
// Adds every slice that paths, indexes and statistics leave open.
void AddSlices(ScanPlan& plan, bool read_optimized, ListingMemo* memo = nullptr);

// The snapshot at a user's time, or the latest for "".
SnapshotPtr SnapshotAsOf(const TablePtr& table, const std::string& as_of);
// A user's time as one of this table's instant times.
std::string ResolveTime(const TableState& table, const std::string& text);

// Narrows the plan to rows with these record keys.
void RestrictToKeys(ScanPlan& plan, const ArrayPtr& record_keys);

}  // namespace parka
