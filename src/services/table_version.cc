#include "services/table_version.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "commit/metadata_recovery.h"
#include "commit/recovery.h"
#include "commit/table_lock.h"
#include "commit/transaction.h"
#include "metadata/metadata_view.h"
#include "metadata/record_coverage.h"
#include "services/archival.h"
#include "services/compaction.h"
#include "services/maintenance.h"
#include "services/outcome.h"
#include "services/table_version_logs.h"
#include "services/table_version_properties.h"
#include "services/table_version_timeline.h"
#include "table/gate.h"
#include "table/schema_files.h"

namespace parka {
namespace {

// What a change of version does to the table as it is now.
struct VersionPlan {
  ConvertedProperties converted;
  std::optional<TimelineLayout> new_timeline;  // if the layout changes
  CleanPlan clean;
};

// Changes nothing, and throws whatever stands in the way.
VersionPlan PlanVersion(const Snapshot& latest, int version) {
  const TableState& table = latest.table();
  // The new properties must describe the key generator, so it has to be known.
  if (const std::string refusal = WriteRefusal(latest); !refusal.empty())
    RefuseWrite(table, refusal);
  VersionPlan plan{.converted = ConvertProperties(latest, version)};
  const TimelineLayout& present = table.timeline().layout();
  const TimelineLayout target = TableConfig(plan.converted.properties).timeline_layout();
  if (present.has_completion_times) {
    const TimelineLayout usual =
        TableConfig(Properties{{property::kVersion, "9"}}).timeline_layout();
    if (present.history_dir != usual.history_dir) {
      RefuseVersion(table, version, "its timeline is not in " + usual.history_dir);
    }
  }
  if (present.has_completion_times == target.has_completion_times) return plan;
  CheckTimelineIsWhole(table, target);
  plan.new_timeline = target;
  if (version == 6) plan.clean = PlanLogRemoval(latest);
  return plan;
}

PlanSize MeasureLogs(const Snapshot& latest) {
  PlanSize size;
  if (!latest.table().config().merge_on_read()) return size;
  for (const FileSlice& slice : latest.AllSlices()) {
    if (slice.logs.empty()) continue;
    ++size.file_groups;
    size.bytes += SizeOf(latest.table().storage(), slice).total();
  }
  return size;
}

void ReportClean(const Storage& storage, const CleanPlan& clean, ServiceResult& result) {
  for (const auto& [partition, names] : clean.files) {
    for (const std::string& name : names) CountDeletion(storage, JoinPath(partition, name), result);
  }
}

void AddWork(const ServiceResult& step, ServiceResult& result) {
  result.instants.insert(result.instants.end(), step.instants.begin(), step.instants.end());
  if (!step.instant.empty()) result.instant = step.instant;
  result.file_groups += step.file_groups;
  result.bytes_read += step.bytes_read;
  result.files_written += step.files_written;
  result.bytes_written += step.bytes_written;
  result.deleted_files.insert(result.deleted_files.end(), step.deleted_files.begin(),
                              step.deleted_files.end());
  result.bytes_deleted += step.bytes_deleted;
}

// Leaves nothing pending and no live log, so that no reader has to merge across versions.
void Settle(const TableContext& context, int version, ServiceResult& result) {
  for (const ServiceResult& step : FinishPending(context, /*dry_run=*/false)) AddWork(step, result);
  SnapshotPtr latest = OpenForWriting(context);
  for (std::int64_t left = MeasureLogs(*latest).file_groups; left > 0;) {
    AddWork(Compact(context, {}, std::numeric_limits<std::int64_t>::max()), result);
    latest = OpenForWriting(context);
    const std::int64_t before = std::exchange(left, MeasureLogs(*latest).file_groups);
    if (left >= before) {
      RefuseVersion(latest->table(), version, "some of its logs cannot be compacted");
    }
  }
  for (const Instant& instant : latest->table().timeline().instants()) {
    if (instant.completed() || instant.action == Action::kSavepoint) continue;
    Fail(ErrorCode::kConflict, "the ", ActionName(instant.action), " at ", instant.time, " in ",
         context.storage->Locate(""), " is unfinished. Finish it or roll it back, and try again");
  }
}

// In version 6 the newest commit is the position of a consumer that has read everything. If a write
// completed after it, saved positions give it another meaning, so an empty commit takes its place.
void SettleLastPosition(const Snapshot& latest) {
  const std::vector<Instant>& commits = latest.commits();
  const Timeline& timeline = latest.table().timeline();
  if (std::ranges::none_of(commits, [&](const Instant& commit) {
        return commit.completion_or_time() > commits.back().completion_or_time() &&
               !timeline.MetadataOf(commit)->IsTableService();
      })) {
    return;
  }
  const CommitMetadata empty{.operation = "UPSERT", .extra = {{kSchemaKey, latest.avro_schema()}}};
  const bool merge_on_read = latest.table().config().merge_on_read();
  LockHold lock(latest.table().context());
  Transaction transaction(lock, latest.table_ptr(),
                          merge_on_read ? Action::kDeltaCommit : Action::kCommit, empty);
  transaction.Commit(transaction.Prepare(), empty);
}

// Replacing the properties is the one step that changes what readers see.
void Switch(const TableState& table, const VersionPlan& plan) {
  Storage& storage = table.storage();
  try {
    if (plan.new_timeline) {
      CopyTimeline(table, *plan.new_timeline);
      CopySchemaFiles(table, *plan.new_timeline);
    }
    storage.Put(kPropertiesPath,
                TableConfig(plan.converted.properties, table.stored_config().comments()).Format());
  } catch (const std::exception&) {
    if (HasSpareTimeline(storage)) RemoveSpareTimeline(storage);
    throw;
  }
  storage.Remove(kPropertiesBackupPath);
  storage.Sync({kPropertiesPath});

  if (plan.new_timeline) RemoveSpareTimeline(storage);
}

// The indexes are built anew for the other version, which a key that Hudi repeated would stop.
void CheckRecordIndexRebuilds(const Snapshot& latest, int version) {
  const TableState& table = latest.table();
  const IndexDefinition* index = table.indexes().Find(IndexKind::kRecord);
  if (index == nullptr || table.index_settings().Refuses(IndexKind::kFiles) ||
      table.index_settings().Refuses(IndexKind::kRecord) ||
      !MetadataView::Load(latest.table_ptr()) ||
      IndexesEveryRow(latest, *index, [&] { return latest.AllSlices(); })) {
    return;
  }
  RefuseVersion(table, version,
                "its record index does not have one key for each row. `parka verify` says why; "
                "mend that, or run `parka index drop TABLE record_index`");
}

void ExecuteVersionChange(const TableContext& context, int version, ServiceResult& result) {
  // A refusal comes before the first change.
  const Snapshot found(TableState::Load(context));
  CheckNoLiveHudiJob(found.table());
  PlanVersion(found, version);
  CheckRecordIndexRebuilds(found, version);
  Settle(context, version, result);
  if (version == 6) SettleLastPosition(*OpenForWriting(context));
  // Version 6 lets cleans and rollbacks stay behind the first active commit; later ones must not.
  if (LoadReadableConfig(*context.storage).version() == 6) {
    Archive(context, {.keep_commits = std::numeric_limits<std::int64_t>::max()});
  }

  // The metadata table has the data table's version, so it is built anew.
  const TablePtr settled = OpenForWriting(context)->table_ptr();
  OpenMetadata(settled);
  SuspendMetadata(*settled);
  const SnapshotPtr latest = OpenForWriting(context, /*dry_run=*/true);
  const VersionPlan plan = PlanVersion(*latest, version);
  if (!plan.clean.files.empty()) {
    ReportClean(*context.storage, plan.clean, result);
    RemoveLogs(latest->table_ptr(), plan.clean);
    context.Note("deleted the logs, which version 6 would misread. The oldest usable instant is " +
                 plan.clean.summary.earliest_retained);
  }
  Switch(*TableState::Load(context), plan);
  if (!plan.converted.note.empty()) context.Note(plan.converted.note);
  TableContext converted = context;
  converted.options.table.clear();  // They may describe the table as it was.
  OpenForWriting(converted);
}

void PreviewVersionChange(const TableContext& context, int version, ServiceResult& result) {
  const SnapshotPtr latest = OpenForWriting(context, /*dry_run=*/true);
  const VersionPlan plan = PlanVersion(*latest, version);
  CheckRecordIndexRebuilds(*latest, version);
  const PlanSize logs = MeasureLogs(*latest);
  result.file_groups = logs.file_groups;
  result.bytes_read = logs.bytes;
  ReportClean(*context.storage, plan.clean, result);
}

ServiceResult ChangeVersion(const TableContext& given, int version, bool upgrades, bool dry_run) {
  if (version != 6 && version != 8 && version != 9) {
    Fail(ErrorCode::kUnsupported, "table version ", version, " is not supported; use 6, 8 or 9");
  }
  std::optional<ExclusiveAccess> access;
  const TableContext& context = dry_run ? given : access.emplace(given).context();
  Storage& storage = *context.storage;
  const int present = LoadReadableConfig(storage).version();
  if (version != present && (version > present) != upgrades) {
    Fail(ErrorCode::kInvalidArgument, storage.Locate(""), " has table version ", present, "; ",
         upgrades ? "downgrade" : "upgrade", " it to reach version ", version);
  }

  ServiceResult result{.service = upgrades ? "upgrade" : "downgrade"};
  const bool stopped = HasSpareTimeline(storage);
  if (stopped || version != present) result.state = dry_run ? kPlanned : kDone;
  if (stopped && !dry_run) RemoveSpareTimeline(storage);
  if (version != present)
    (dry_run ? PreviewVersionChange : ExecuteVersionChange)(context, version, result);
  return result;
}

}  // namespace

ServiceResult Upgrade(const TableContext& context, int version, bool dry_run) {
  return ChangeVersion(context, version, /*upgrades=*/true, dry_run);
}

ServiceResult Downgrade(const TableContext& context, int version, bool dry_run) {
  return ChangeVersion(context, version, /*upgrades=*/false, dry_run);
}

}  // namespace parka
