// From a range of commits to the file groups whose changes answer it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parka/scan.h"
#include "scan/scan_plan.h"

namespace parka {

// Some changes of one commit to one file group.
struct CdcStep {
  enum class Ops : std::uint8_t { kAll, kDeletes, kOthers };

  Instant commit;
  FileGroupId group;
  Ops ops = Ops::kAll;
  bool is_logged = false;     // the commit only added to the group's logs
  bool is_rewritten = false;  // it made a base file from earlier files
  // The sizes of its logs of change data, by bare name.
  std::map<std::string, std::int64_t> cdc_files;
};

struct CdcPlan {
  // At the end of the range. Every image has its columns.
  SnapshotPtr snapshot;
  SchemaPtr columns;
  std::optional<std::int64_t> limit;
  // By commit. Within one, deletes come before the inserts of other groups, so that a row that
  // moves can be followed by its key.
  std::vector<CdcStep> steps;
  // The names of the files in the partitions of the steps.
  std::shared_ptr<const std::map<std::string, std::vector<std::string>>> listing;

  // Throws kHistoryGone if cleaning or a rollback may by now have taken a file that it reads.
  void CheckStillRetained() const;
};

struct PlannedCdc {
  ScanPlan scan;  // with the output's schema and position, and no slices
  CdcPlan changes;
};

PlannedCdc PlanCdc(const TablePtr& table, const ChangesOptions& options);

// One plan for each file group.
std::vector<CdcPlan> SplitByGroup(const CdcPlan& plan);

}  // namespace parka
