#include "cdc/cdc_plan.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cdc/change_rows.h"
#include "scan/changes.h"
#include "table/past_nulls.h"
#include "timeline/archive.h"

namespace parka {
namespace {

// The changes of a commit are read from the files before it too, so those of the oldest commit
// that cleaning retains are gone already.
void CheckNotCleaned(const TableState& now, const std::vector<CdcStep>& steps) {
  const std::string horizon = now.timeline().CleanHorizon();
  for (const CdcStep& step : steps) {
    if (step.commit.time > horizon) continue;
    Fail(ErrorCode::kHistoryGone, "the changes of commit ", step.commit.time, " of ",
         now.storage().Locate(""), " need files that were cleaned. The oldest usable instant is ",
         horizon, ". Start there, or read the table and follow it from that scan's position");
  }
}

void CheckNotArchived(const TableState& table, const std::string& since, const std::string& typed) {
  const Timeline& timeline = table.timeline();
  if (since >= timeline.active_start()) return;
  const auto is_in_range = [&](const Instant& instant) {
    return instant.writes() && instant.completion_or_time() > since;
  };
  if (timeline.layout().has_completion_times
          ? std::ranges::none_of(timeline.archived(), is_in_range)
          : !HasArchivedWriteAfter(table.storage(), timeline.layout(), since)) {
    return;
  }
  Fail(ErrorCode::kHistoryGone, "the changes of ", table.storage().Locate(""), " since ", typed,
       " reach into commits that were archived. The oldest usable instant is ",
       std::max(timeline.active_start(), timeline.CleanHorizon()),
       ". Start there, or read the table and follow it from that scan's position");
}

void AddSteps(const Instant& commit, const CommitMetadata& metadata, std::vector<CdcStep>& steps) {
  struct Touched {
    CdcStep step;
    bool inserts = false;
    bool deletes = false;
  };
  std::map<FileGroupId, Touched> groups;
  for (const WriteStat& stat : metadata.stats) {
    if (stat.path.empty()) continue;
    const FileGroupId id{stat.partition, stat.file_id};
    Touched& group =
        groups.try_emplace(id, Touched{{.commit = commit, .group = id, .is_logged = true}})
            .first->second;
    if (BaseFileName::Parse(BaseName(stat.path))) {
      group.step.is_logged = false;
      group.step.is_rewritten = IsDigits(stat.prev_commit) && stat.prev_commit < commit.time;
    }
    for (const auto& [path, bytes] : stat.cdc_files) group.step.cdc_files[BaseName(path)] = bytes;
    group.inserts = group.inserts || stat.inserts > 0;
    group.deletes = group.deletes || stat.deletes > 0;
  }
  if (metadata.replaced) {
    for (const auto& [partition, file_ids] : *metadata.replaced) {
      for (const std::string& file_id : file_ids) {
        const FileGroupId id{partition, file_id};
        groups[id] = {.step = {.commit = commit, .group = id}, .deletes = true};
      }
    }
  }

  std::vector<CdcStep> later;
  for (auto& [id, group] : groups) {
    if (group.deletes && group.inserts && groups.size() > 1) {
      later.emplace_back(group.step).ops = CdcStep::Ops::kOthers;
      group.step.ops = CdcStep::Ops::kDeletes;
    }
    (group.deletes ? steps : later).push_back(std::move(group.step));
  }
  std::ranges::move(later, std::back_inserter(steps));
}

// From storage, since the logs of change data must be there, whatever the metadata table lists.
std::map<std::string, std::vector<std::string>> ListFiles(const TableState& table,
                                                          const std::vector<CdcStep>& steps) {
  std::map<std::string, std::vector<std::string>> listing;
  for (const CdcStep& step : steps) {
    const std::string& partition = step.group.partition;
    const auto [names, is_new] = listing.try_emplace(partition);
    if (!is_new) continue;
    if (!IsInsideTable(partition)) {
      Fail(ErrorCode::kCorrupt, "commit ", step.commit.time, " of ", table.storage().Locate(""),
           " names ", Quote(partition), ", which is not inside the table");
    }
    table.context().CheckInterrupted();
    for (DirEntry& entry : table.storage().List(partition)) {
      if (!entry.is_dir) names->second.push_back(std::move(entry.name));
    }
  }
  return listing;
}

}  // namespace

void CdcPlan::CheckStillRetained() const {
  const TableState& table = snapshot->table();
  if (table.timeline().IsCurrent()) return;
  const TablePtr now = TableState::Load(table.context());
  snapshot->CheckStillRetained(now->timeline());
  CheckNotCleaned(*now, steps);
}

PlannedCdc PlanCdc(const TablePtr& table, const ChangesOptions& options) {
  if (!options.selection.filter.empty() || !options.selection.arrow_filter.empty()) {
    Fail(ErrorCode::kUnsupported,
         "a query of change data takes no filter, since a row may pass it on one side of a change "
         "only. Filter the columns `before` and `after` of the result instead");
  }
  CommitRange range = BindRange(table, options);
  CheckNotArchived(*table, range.since, options.since);
  const ScanPlan images = BindSelection(AllowingPastNulls(range.plan.snapshot), options.selection);
  CdcPlan plan{.snapshot = images.snapshot, .columns = images.output, .limit = images.limit};
  for (const Instant& commit : range.Commits()) {
    const auto metadata = table->timeline().MetadataOf(commit);
    if (!metadata->IsTableService()) AddSteps(commit, *metadata, plan.steps);
  }
  CheckNotCleaned(*table, plan.steps);
  plan.listing = std::make_shared<const std::map<std::string, std::vector<std::string>>>(
      ListFiles(*table, plan.steps));
  // A file that was cleaned before it was listed leaves no other sign.
  plan.CheckStillRetained();
  range.plan.output = ChangeSchema(*plan.columns);
  return {std::move(range.plan), std::move(plan)};
}

std::vector<CdcPlan> SplitByGroup(const CdcPlan& plan) {
  std::map<FileGroupId, std::vector<CdcStep>> by_group;
  for (const CdcStep& step : plan.steps) by_group[step.group].push_back(step);
  std::vector<CdcPlan> plans;
  plans.reserve(by_group.size());
  for (auto& [group, steps] : by_group)
    plans.push_back({plan.snapshot, plan.columns, plan.limit, std::move(steps), plan.listing});
  return plans;
}

}  // namespace parka
