#include "services/table_version_logs.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "commit/publisher.h"
#include "services/table_version_properties.h"
#include "table/service_settings.h"

namespace parka {
namespace {

bool HasLogs(const std::vector<FileSlice>& slices) {
  return std::ranges::any_of(slices, [](const FileSlice& slice) { return !slice.logs.empty(); });
}

void KeepBaseFiles(const std::vector<FileSlice>& slices, std::set<std::string>& kept) {
  for (const FileSlice& slice : slices) {
    if (slice.base && slice.logs.empty()) kept.insert(slice.PathOf(*slice.base));
  }
}

std::vector<FileSlice> SlicesAsOf(const TablePtr& table, const std::string& time) {
  table->context().CheckInterrupted();
  return Snapshot(table, {.time = time}).AllSlices();
}

// Goes back through the commits for as long as they can be read without logs, and returns the last.
const Instant& KeepRecentCommits(const Snapshot& latest, std::set<std::string>& kept) {
  const std::vector<FileSlice> live = latest.AllSlices();
  KeepBaseFiles(live, kept);
  const Instant* oldest = &latest.commits().back();
  if (HasLogs(live)) return *oldest;
  const std::string horizon = latest.table().timeline().CleanHorizon();
  for (const Instant& commit : latest.commits() | std::views::reverse | std::views::drop(1)) {
    if (commit.time < horizon) break;
    const std::vector<FileSlice> slices = SlicesAsOf(latest.table_ptr(), commit.time);
    if (HasLogs(slices)) break;
    KeepBaseFiles(slices, kept);
    oldest = &commit;
  }
  return *oldest;
}

std::vector<std::string> KeepSavepoints(const TablePtr& table, std::set<std::string>& kept) {
  std::vector<std::string> times;
  for (const Instant& savepoint : table->timeline().OfAction(Action::kSavepoint)) {
    const std::vector<FileSlice> slices = SlicesAsOf(table, savepoint.time);
    if (HasLogs(slices)) {
      RefuseVersion(*table, 6,
                    Concat("the savepoint ", savepoint.time, " needs log files, which version 6 ",
                           "would misread. Delete the savepoint; one made right after a full ",
                           "compaction can stay"));
    }
    KeepBaseFiles(slices, kept);
    times.push_back(savepoint.time);
  }
  return times;
}

}  // namespace

CleanPlan PlanLogRemoval(const Snapshot& latest) {
  const TableState& table = latest.table();
  CleanPlan plan{.policy = PolicyName(CleanPolicy::kCommits)};
  if (!table.config().merge_on_read() || latest.commits().empty()) return plan;
  bool has_logs = false;
  for (const std::string& partition : ListPartitions(table.storage())) {
    for (DirEntry& entry : table.storage().List(partition)) {
      const auto base = BaseFileName::Parse(entry.name);
      const auto log = LogFileName::Parse(entry.name);
      if (entry.is_dir || !(log || (base && latest.Includes(base->instant)))) continue;
      has_logs = has_logs || (log && !log->cdc);
      plan.files[partition].push_back(std::move(entry.name));
    }
  }
  if (!has_logs) return {};

  std::set<std::string> kept;
  plan.summary.savepoints = KeepSavepoints(latest.table_ptr(), kept);
  const Instant& oldest = KeepRecentCommits(latest, kept);
  plan.earliest_action = ActionName(CompletedAction(oldest.action));
  plan.summary.earliest_retained = oldest.time;
  plan.summary.parka_horizon = oldest.time;
  plan.summary.last_commit = latest.commits().back().time;
  for (auto& entry : plan.files) {
    std::erase_if(entry.second, [&](const std::string& name) {
      // Change data is named alike in every version, and stays as long as its commit is readable.
      if (const auto log = LogFileName::Parse(name); log && log->cdc)
        return log->instant >= oldest.time;
      return kept.contains(JoinPath(entry.first, name));
    });
    std::ranges::sort(entry.second);
  }
  std::erase_if(plan.files, [](const auto& entry) { return entry.second.empty(); });
  return plan;
}

void RemoveLogs(const TablePtr& table, const CleanPlan& plan) {
  Storage& storage = table->storage();
  Publisher publisher(table);
  const Instant clean{.time = publisher.NextTime(), .action = Action::kClean};
  const std::string requested = FormatCleanPlan(plan, storage.Locate(""));
  publisher.Start(clean, requested, requested);
  std::vector<std::string> partitions;
  for (const auto& [partition, names] : plan.files) {
    for (const std::string& name : names) storage.Remove(JoinPath(partition, name));
    partitions.push_back(partition);
  }
  storage.Sync(partitions);
  publisher.Publish(publisher.Completed(clean), FormatCleanMetadata(clean.time, plan));
}

}  // namespace parka
