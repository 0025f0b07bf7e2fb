#include "services/savepoints.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "commit/publisher.h"
#include "commit/recovery.h"
#include "commit/table_lock.h"
#include "scan/scan_plan.h"
#include "table/timeline_zone.h"
#include "timeline/instant_time.h"
#include "timeline/rollback_plan.h"

namespace parka {
namespace {

// An instant must be a commit's own, so that a mistyped one pins nothing. A date stands for the
// commit that was then the latest.
Instant FindCommit(const TableState& table, const std::string& typed) {
  const std::string time = typed.empty() ? "" : ResolveTime(table, typed);
  const bool is_exact = IsDigits(Trim(typed)) && Trim(typed).size() >= kInstantDigits;
  const std::vector<Instant> commits = table.timeline().CompletedWrites();
  const auto found = std::find_if(commits.rbegin(), commits.rend(), [&](const Instant& commit) {
    if (is_exact) return commit.time == time || commit.completion == time;
    return time.empty() || commit.time <= time;
  });
  if (found != commits.rend()) return *found;
  Fail(ErrorCode::kInvalidArgument, table.storage().Locate(""), " has no completed commit",
       time.empty() ? "" : " at " + time, " on its active timeline. `parka timeline` lists them");
}

std::map<std::string, std::vector<std::string>> LiveFiles(const Snapshot& snapshot) {
  std::map<std::string, std::vector<std::string>> files;
  for (const FileSlice& slice : snapshot.AllSlices()) {
    std::vector<std::string>& names = files[slice.group.partition];
    if (slice.base) names.push_back(slice.base->ToString());
    for (const LogFile& log : slice.logs) names.push_back(log.name.ToString());
  }
  return files;
}

// A restore depends on which savepoints there are.
void CheckNoRestore(const TableState& table) {
  for (const Instant& restore : table.timeline().OfAction(Action::kRestore)) {
    if (restore.completed()) continue;
    RefuseWrite(table,
                "the restore at " + restore.time + " is unfinished; finish it with `parka repair`");
  }
}

Savepoint DescribeSavepoint(const Timeline& timeline, const Instant& instant) {
  Savepoint savepoint = timeline.Parse(instant, ParseSavepoint);
  savepoint.instant = instant.time;
  return savepoint;
}

}  // namespace

std::optional<Instant> FindSavepoint(const Timeline& timeline, const std::string& time) {
  for (const Instant& savepoint : timeline.OfAction(Action::kSavepoint)) {
    if (savepoint.time == time) return savepoint;
  }
  return std::nullopt;
}

// It changes no file that an index describes, so it needs neither the gate nor recovery.
Savepoint CreateSavepoint(const TableContext& context, const std::string& instant,
                          const std::string& comment) {
  LoadReadableConfig(*context.storage);
  // A write that completed later, under an earlier time, would change what it holds.
  const auto lock = LockIdleTable(context);
  const TablePtr table = TableState::Load(context);
  const Timeline& timeline = table->timeline();
  CheckNoRestore(*table);
  const Instant commit = FindCommit(*table, instant);
  const std::optional<Instant> existing = FindSavepoint(timeline, commit.time);
  if (existing && existing->completed()) return DescribeSavepoint(timeline, *existing);
  if (timeline.layout().has_completion_times && !FindTimelineZone(*table)) {
    RefuseWrite(*table,
                "the zone of its timeline is unknown; give it in the option parka.timeline.zone");
  }

  for (const Instant& other : timeline.CompletedWrites()) {
    if (other.time > commit.time && other.completion < commit.completion &&
        !timeline.MetadataOf(other)->IsTableService()) {
      context.Note(Concat("the savepoint lacks commit ", other.time, ", which began after ",
                          commit.time, " although it completed first"));
    }
  }

  const Savepoint savepoint{
      .instant = commit.time, .comment = comment, .created_ms = context.clock->NowMs()};
  const std::string metadata =
      FormatSavepoint(savepoint, LiveFiles(Snapshot(table, {.time = commit.time})));
  Publisher publisher(table);
  const Instant file{.time = commit.time, .action = Action::kSavepoint};
  if (!existing) publisher.Advance(file, InstantState::kInflight, "");
  publisher.Publish(publisher.Completed(file), metadata);
  return savepoint;
}

std::vector<Savepoint> ListSavepoints(const TableState& table) {
  std::vector<Savepoint> savepoints;
  for (const Instant& instant : table.timeline().OfAction(Action::kSavepoint)) {
    if (instant.completed()) savepoints.push_back(DescribeSavepoint(table.timeline(), instant));
  }
  return savepoints;
}

void DeleteSavepoint(const TableContext& context, const std::string& instant) {
  const auto lock = LockExistingTable(context);
  const TablePtr table = TableState::Load(context);
  CheckNoRestore(*table);
  const TimelineLayout& layout = table->timeline().layout();
  const std::optional<Instant> savepoint =
      FindSavepoint(table->timeline(), ResolveTime(*table, instant));
  if (!savepoint) {
    Fail(ErrorCode::kInvalidArgument, table->storage().Locate(""), " has no savepoint at ",
         Quote(instant), ". `parka savepoint --list` lists them");
  }
  table->storage().Remove(layout.PathOf(savepoint->In(InstantState::kInflight)));
  table->storage().Remove(layout.PathOf(*savepoint));
  table->storage().Sync({layout.dir});
}

}  // namespace parka
