#include "services/archival.h"

#include <algorithm>
#include <map>
#include <set>

#include "commit/archiving.h"
#include "commit/markers.h"
#include "commit/metadata_upkeep.h"
#include "commit/recovery.h"
#include "commit/rollback.h"
#include "commit/table_lock.h"
#include "services/archival_debris.h"
#include "services/archival_limits.h"
#include "services/archival_losses.h"
#include "services/outcome.h"
#include "table/bucket_ring.h"
#include "table/service_settings.h"
#include "timeline/archive.h"

namespace parka {
namespace {

struct ArchivalPlan {
  std::vector<Instant> instants;        // by time
  std::set<std::string> archived;       // those that an archival which stopped has written
  std::set<std::string> failed_writes;  // whose files must go first
  std::vector<CleanSummary> promises;   // of cleans among `instants`, to be made again
};

// The completed cleans, rollbacks and restores that are too many even where commits are not.
std::set<std::string> PiledUp(const TableState& table) {
  const ServiceSettings settings(table.writer_options());
  std::set<std::string> times;
  for (const Action action : {Action::kClean, Action::kRollback, Action::kRestore}) {
    std::vector<Instant> instants = table.timeline().OfAction(action);
    std::erase_if(instants, [](const Instant& instant) { return !instant.completed(); });
    if (std::ssize(instants) <= settings.active_max) continue;
    instants.resize(instants.size() - static_cast<size_t>(settings.active_min));
    for (const Instant& instant : instants) times.insert(instant.time);
  }
  return times;
}

// The time before which every file would count as committed.
const std::string& StartAfter(const Timeline& timeline, std::span<const Instant> writes,
                              size_t archived) {
  while (archived + 1 < writes.size() && timeline.HasSavepoint(writes[archived].time)) ++archived;
  return writes[archived].time;
}

// Lowers `count` to stay before files that nothing explains, and returns the failed writes before
// that.
std::set<std::string> MindDebris(const TableState& table, std::span<const Instant> writes,
                                 size_t& count) {
  if (count == 0) return {};
  const Timeline& timeline = table.timeline();
  ArchivalDebris debris = FindArchivalDebris(table, StartAfter(timeline, writes, count));
  if (!debris.unexplained.empty()) {
    const auto& [time, path] = *debris.unexplained.begin();
    while (count > 0 && StartAfter(timeline, writes, count) > time) {
      count = LimitArchival(table, writes, count - 1).writes;
    }
    table.context().Note(Concat("archival stops before ", time, ": no commit wrote ",
                                table.storage().Locate(path),
                                ", and it would become part of the table. Run `parka repair`"));
    debris.failed.erase(debris.failed.lower_bound(time), debris.failed.end());
  }
  return count == 0 ? std::set<std::string>() : std::move(debris.failed);
}

// Hudi 1.x looks in the archive only for times before the first active instant of any kind. It
// takes a later archived commit for pending, and then misplaces its logs or compacts without them.
// So no action stays behind `start`, and a clean that is still needed is repeated as an empty one.
void AddServices(const TableState& table, const std::string& start, ArchivalPlan& plan) {
  const std::map<std::string, CleanSummary> promises = CleanPromises(table.timeline());
  if (!promises.empty() && promises.begin()->first < start) {
    for (const auto& [time, promise] : promises) plan.promises.push_back(promise);
  }
  const std::set<std::string> piled_up = PiledUp(table);
  for (const Instant& instant : table.timeline().instants()) {
    if (instant.writes() || !instant.completed() || instant.action == Action::kSavepoint) continue;
    const bool is_due = piled_up.contains(instant.time) || plan.archived.contains(instant.time);
    if (instant.time < start || (is_due && !promises.contains(instant.time))) {
      plan.instants.push_back(instant);
    }
  }
}

ArchivalPlan PlanArchival(const TablePtr& state, std::optional<std::int64_t> keep_commits) {
  const TableState& table = *state;
  const Timeline& timeline = table.timeline();
  ArchivalPlan plan;
  if (timeline.instants().empty()) return plan;
  plan.archived =
      ArchivedTimesFrom(table.storage(), timeline.layout(), timeline.instants()[0].time);

  const std::vector<Instant> writes = timeline.CompletedWrites();
  size_t count = CountWritesDue(table, writes, keep_commits);
  for (size_t i = count; i < writes.size(); ++i) {
    if (plan.archived.contains(writes[i].time)) count = i + 1;
  }
  const std::string end = MetadataArchivalLimit(state);
  while (count > 0 && !end.empty() && (count == writes.size() || writes[count].time >= end))
    --count;
  count = LimitArchival(table, writes, count).writes;
  if (const std::optional<LostFile> lost = FindLostFile(state, std::span(writes).first(count))) {
    table.context().Note(
        Concat("archival stops before ", writes[lost->write].time, ": ", lost->cause));
    count = LimitArchival(table, writes, lost->write).writes;
  }
  plan.failed_writes = MindDebris(table, writes, count);
  plan.instants = writes;
  plan.instants.resize(count);

  const bool takes_services = !writes.empty() && (count > 0 || keep_commits);
  AddServices(table, takes_services ? writes[count].time : "", plan);
  if (!end.empty()) std::erase_if(plan.instants, [&](const Instant& i) { return i.time >= end; });
  std::ranges::sort(plan.instants, {}, &Instant::time);
  return plan;
}

Action WriteActionOf(const TableState& table) {
  return table.config().merge_on_read() ? Action::kDeltaCommit : Action::kCommit;
}

void RepeatClean(const TableState& table, Publisher& publisher, const CleanSummary& promise) {
  CleanPlan plan{.summary = promise,
                 .earliest_action = std::string(ActionName(WriteActionOf(table))),
                 .policy = PolicyName(CleanPolicy::kCommits)};
  // Without it Hudi would take every replacecommit so far for cleaned, and archive it.
  if (promise.earliest_retained.empty()) plan.summary.earliest_retained = promise.Horizon();
  const Instant clean{.time = publisher.NextTime(), .action = Action::kClean};
  const std::string requested = FormatCleanPlan(plan, table.storage().Locate(""));
  publisher.Start(clean, requested, requested);
  publisher.Publish(publisher.Completed(clean), FormatCleanMetadata(clean.time, plan));
}

void ExecuteArchival(const TablePtr& table, const ArchivalPlan& plan) {
  Storage& storage = table->storage();
  Publisher publisher(table);
  for (const std::string& time : plan.failed_writes) {
    RollBack(*table, publisher, {.time = time, .action = WriteActionOf(*table)});
    table->context().Note("removed what was left of the failed write at " + time);
  }
  for (const CleanSummary& promise : plan.promises) RepeatClean(*table, publisher, promise);
  for (const DirEntry& entry : storage.List(kMarkersDir)) {
    if (std::ranges::binary_search(plan.instants, entry.name, {}, &Instant::time)) {
      RemoveMarkers(storage, entry.name);
    }
  }
  RemoveStaleHeartbeats(*table);
  MarkRings(storage, plan.instants);
  AbsorbInMetadata(table->context(), publisher, plan.instants);
  MoveToArchive(*table, plan.instants, plan.archived);
}

}  // namespace

ServiceResult Archive(const TableContext& context, const ArchiveOptions& options) {
  if (options.keep_commits && *options.keep_commits < 1) {
    Fail(ErrorCode::kInvalidArgument, "archival must keep at least 1 commit, not ",
         *options.keep_commits);
  }
  const auto lock = options.dry_run ? nullptr : LockExistingTable(context);
  const TablePtr table = OpenForWriting(context, options.dry_run)->table_ptr();
  const ArchivalPlan plan = PlanArchival(table, options.keep_commits);
  ServiceResult result{.service = "archive"};
  if (plan.instants.empty()) return result;

  const std::vector<Instant> files = TimelineFilesOf(*table, plan.instants);
  result.state = options.dry_run ? kPlanned : kDone;
  for (const Instant& instant : plan.instants) result.instants.push_back(instant.time);
  for (const Instant& file : files) {
    CountDeletion(table->storage(), table->timeline().layout().PathOf(file), result);
  }
  if (!options.dry_run) ExecuteArchival(table, plan);
  return result;
}

bool IsArchivalDue(const TableState& table) {
  return CountWritesDue(table, table.timeline().CompletedWrites(), std::nullopt) > 0 ||
         !PiledUp(table).empty();
}

std::optional<Instant> FindArchivalBlocker(const TableState& table) {
  const std::vector<Instant> writes = table.timeline().CompletedWrites();
  return LimitArchival(table, writes, CountWritesDue(table, writes, std::nullopt)).blocker;
}

}  // namespace parka
