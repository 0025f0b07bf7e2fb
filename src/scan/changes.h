// Incremental queries.
#pragma once

#include <string>

#include "parka/scan.h"
#include "scan/scan_plan.h"

namespace parka {

// Reads only the file groups that the commits in range wrote to.
ScanPlan PlanChanges(const TablePtr& table, const ChangesOptions& options);

// The `since` that misses no commit that `snapshot` lacks.
std::string PositionAfter(const Snapshot& snapshot);

}  // namespace parka
