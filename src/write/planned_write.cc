#include "write/planned_write.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "base/error.h"
#include "cdc/cdc_log.h"
#include "write/plan_parking.h"

namespace parka {
namespace {

// The planner avoids these unless Hudi would merge the logged rows wrongly, which is worse.
bool HasMisleadingRewrite(const TableConfig& config, const PlannedWrite& planned) {
  if (CdcModeOf(config) != CdcMode::kKey) return false;
  for (const PartitionPlan& plan : planned.partitions) {
    const std::vector<WriteStat> workload = WorkloadOf(plan);  // the partition's, then each group's
    for (size_t i = 0; i < plan.groups.size(); ++i) {
      const GroupPlan& group = plan.groups[i];
      if (group.rewrite && workload[i + 1].updates > group.revived &&
          !CanLogRewrite(config, group.slice))
        return true;
    }
  }
  return false;
}

}  // namespace

PlannedWrite PlanInSession(WriteSession& session, const StagedRows& staged,
                           const PlanOptions& options) {
  const auto done = std::make_shared<std::atomic<std::int64_t>>();
  session.ShowProgress("locating", "partitions", static_cast<std::int64_t>(staged.partitions()),
                       [done] { return done->load(); });
  return PlanWrite(session.snapshot(), staged, options, session.executor(), *done);
}

bool ClearTheWay(WriteSession& session, const PlannedWrite& planned) {
  const TableState& table = session.snapshot().table();
  for (const PartitionPlan& plan : planned.partitions) {
    for (const GroupPlan& group : plan.groups) {
      const auto clustering = table.timeline().clustering().find(group.slice.group);
      if (clustering == table.timeline().clustering().end()) continue;
      if (!session.turn().StandAside(table.timeline(), clustering->second)) {
        Fail(ErrorCode::kConflict, "rows in ", table.storage().Locate(plan.path),
             " cannot change while the clustering at ", clustering->second,
             " is pending, since it would undo the change. Finish it with `parka cluster "
             "--execute`, or with Hudi");
      }
      session.Reopen();
      return true;
    }
  }
  const auto saves_ring = [](const PartitionPlan& plan) { return plan.ring != nullptr; };
  return std::ranges::any_of(planned.partitions, saves_ring) && session.KeepLock();
}

Commit CommitPlanned(WriteSession& session, WriteSession::Change change, const StagedRows& staged,
                     const PlanOptions& options, PlannedWrite planned) {
  const Snapshot& snapshot = session.snapshot();
  const bool is_by_key = options.locate && options.intent != Intent::kAppend && !options.only;
  Footprint& footprint = change.footprint ? *change.footprint : change.footprint.emplace();
  footprint.matched.merge(planned.matched);
  // A record index could not tell which of two writers brought a key, and an update repeats stored
  // values that another writer may be changing.
  footprint.shares_groups = is_by_key && options.intent != Intent::kUpdate &&
                            IsNonBlocking(snapshot) &&
                            snapshot.table().indexes().Find(IndexKind::kRecord) == nullptr;
  for (const PartitionPlan& plan : planned.partitions) {
    footprint.partitions.insert(plan.path);
    for (const WriteStat& stat : WorkloadOf(plan)) {
      if (stat.inserts > 0) footprint.adds_keys = true;
    }
    for (const GroupPlan& group : plan.groups) {
      footprint.written.insert(group.slice.group);
      if (group.rewrite) footprint.shares_groups = false;
    }
  }
  if (is_by_key && !footprint.shares_groups && !footprint.has_key_in) {
    footprint.has_key_in = [&](const Snapshot& now, const FileGroups& groups) {
      return HasKeyIn(now, staged, options, groups, session.executor());
    };
  }
  change.leaves_rows_off_path = planned.leaves_rows_off_path;
  if (HasMisleadingRewrite(snapshot.table().config(), planned)) {
    snapshot.table().context().Note(
        "this write has to merge logs into a base file. With change data in the mode OP_KEY_ONLY, "
        "Hudi's own query of its changes may fail, or give outdated rows as `before`");
  }
  Commit commit = session.Run(std::move(change), staged, std::move(planned.partitions));
  commit.inserted -= planned.moved_rows;
  commit.deleted -= planned.moved_rows;
  commit.updated += planned.moved_rows;
  return commit;
}

}  // namespace parka
