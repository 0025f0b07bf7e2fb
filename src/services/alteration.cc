#include "services/alteration.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "commit/heartbeat.h"
#include "commit/metadata_recovery.h"
#include "commit/recovery.h"
#include "commit/table_lock.h"
#include "commit/transaction.h"
#include "metadata/table_changes.h"
#include "scan/bucket_check.h"
#include "services/alteration_checks.h"
#include "services/compaction.h"
#include "services/maintenance.h"
#include "table/buckets.h"
#include "table/column_changes.h"
#include "table/schema_history.h"
#include "table/snapshot_columns.h"
#include "table/stored_properties.h"
#include "write/conflicts.h"
#include "write/partial_rows.h"

namespace parka {
namespace {

constexpr const char* kAlterOperation = "ALTER_SCHEMA";

// `latest` with `root` as the pending version after `base` of `history`.
Snapshot WithPendingColumns(const Snapshot& latest, const SchemaHistory& history, size_t base,
                            SchemaColumn root) {
  std::string avro_schema = AvroSchemaOf(root, latest.avro_schema());
  const HistoryPtr longer =
      history.With(base, std::move(root), LastCommitTime(latest), /*is_pending=*/true);
  return latest.WithColumns(longer, longer->last(), std::move(avro_schema));
}

// `latest` in the columns that `changes` leave. Nullopt if those are the ones that it has.
std::optional<Snapshot> Altered(const Snapshot& latest, std::span<const ColumnChange> changes) {
  const TableState& table = latest.table();
  if (latest.avro_schema().empty()) {
    Fail(ErrorCode::kInvalidArgument, table.storage().Locate(""),
         " has no columns yet; its first write gives it some");
  }
  HistoryPtr history = latest.history();
  if (!history) {
    history = std::make_shared<const SchemaHistory>(
        std::vector{FirstSchemaVersion(latest.avro_schema())});
  }
  const SchemaColumn before =
      MatchByName((*history)[history->last()].root, ColumnsOfAvro(latest.avro_schema()), false);
  SchemaColumn after = ApplyColumnChanges(
      before, changes, [&](const std::string& message) { table.context().Note(message); });
  if (after == before) return std::nullopt;
  CheckColumnsInUse(table, before, after);
  return WithPendingColumns(latest, *history, history->last(), std::move(after));
}

// Once columns have ids, Hudi takes the columns that a partial update lacks for nulls, and stores
// those when it compacts. Returns whether there were any such updates.
bool RemovePartialUpdates(const Snapshot& latest) {
  const TableState& table = latest.table();
  if (latest.history() || !table.config().merge_on_read()) return false;
  std::vector<FileSlice> slices = latest.AllSlices();
  std::erase_if(slices, [&](const FileSlice& slice) { return !HasPartialBlocks(latest, slice); });
  if (slices.empty()) return false;
  const TableContext& context = table.context();
  context.Note(
      "compacting the logs of partial updates first, since Hudi cannot read those by column id");
  const auto is_planned = [&](const FileSlice& slice) {
    return table.timeline().IsInPlan(slice.group);
  };
  if (std::ranges::any_of(slices, is_planned)) FinishPending(context, /*dry_run=*/false);
  CompactPartialUpdates(context);
  return true;
}

// Hudi 0.x merges a new record of statistics with the old one of its name, so in version 6 they
// have to be built anew once a name stands for other values.
bool OutdatesVersion6Statistics(const Snapshot& altered) {
  const TableState& table = altered.table();
  const IndexDefinition* index = table.indexes().Find(IndexKind::kColumnStats);
  if (table.config().version() >= 8 || index == nullptr) return false;
  const SchemaHistory& history = *altered.history();
  const SchemaColumn& root = history[history.last()].root;
  std::vector<std::string> paths = index->columns;
  for (const SchemaColumn& column : root.children) paths.push_back(column.name);
  return std::ranges::any_of(paths, [&](const std::string& path) {
    const SchemaColumn* now = root.Find(path);
    const SchemaColumn* old = history[history.last() - 1].root.Find(path);
    if (now == nullptr) return false;
    if (old == nullptr || old->id != now->id) return !history.KeepsMeaning(path, 0);
    return now->scalar && !now->scalar->Equals(*old->scalar);
  });
}

// Hudi's writers take their options from there too. Without this one they would match columns by
// name, and lose the values of renamed ones.
void TurnOnSchemaOnRead(Storage& storage) {
  const TableConfig config = LoadReadableConfig(storage);
  Properties properties = config.properties();
  properties[kSchemaOnReadOption] = "true";
  StoreProperties(storage, config, std::move(properties));
}

Commit CommitColumns(const TableContext& context, const Snapshot& altered) {
  const bool merge_on_read = altered.table().config().merge_on_read();
  const CommitMetadata metadata{.operation = kAlterOperation,
                                .extra = {{kSchemaKey, altered.avro_schema()}}};
  LockHold lock(context);
  Transaction transaction(lock, TableState::Load(context),
                          merge_on_read ? Action::kDeltaCommit : Action::kCommit,
                          {.operation = kAlterOperation});
  const Snapshot now(transaction.Prepare());
  if (!std::ranges::equal(now.commits(), altered.commits(), {}, &Instant::time, &Instant::time)) {
    throw Overtaken(*context.storage, "another writer committed");
  }
  const Snapshot written_as = WithStoredKeys(WithColumnsOf(now, altered));
  transaction.Commit(now.table_ptr(), metadata, &written_as);
  return {.instant = transaction.time()};
}

// Throws what the next write would, if the table had these properties.
void CheckWritableWith(const TableContext& context, const TableConfig& before,
                       const Properties& properties) {
  TableContext plain = context;
  plain.options.writer.clear();
  const Snapshot after(
      std::make_shared<const TableState>(plain, TableConfig(properties, before.comments())));
  IsNonBlocking(after);
  const Properties writer = FromStoredOptions(before.properties());
  if (!after.table().index_settings().is_bucketed() || writer.contains(option::kBuckets)) return;
  // Buckets that a table remembers are not compared with its rows again.
  plain.options.writer = FromStoredOptions(properties);
  const Snapshot asked(std::make_shared<const TableState>(plain, before));
  if (const std::string refusal = BucketRefusal(asked); !refusal.empty()) {
    Fail(ErrorCode::kInvalidArgument, "the table cannot have these buckets: ", refusal);
  }
  if (!CheckBuckets(asked, BucketKindOf(asked)).is_certain) {
    Fail(ErrorCode::kInvalidArgument,
         "the table has too few rows to confirm its buckets; give them with each write for now");
  }
}

}  // namespace

Commit AlterColumns(const TableContext& given, std::span<const ColumnChange> changes) {
  const ExclusiveAccess access(given);
  const TableContext& context = access.context();
  SnapshotPtr latest = OpenForWriting(context);
  CheckNoLiveHudiJob(latest->table());
  std::optional<Snapshot> altered = Altered(*latest, changes);
  if (!altered) return {};
  CheckHudiCanRead(*altered);
  CheckStoredValues(*altered);
  if (RemovePartialUpdates(*latest)) {
    latest = OpenForWriting(context);
    const SchemaHistory& history = *altered->history();
    altered =
        WithPendingColumns(*latest, history, history.last() - 1, history[history.last()].root);
  }

  TurnOnSchemaOnRead(*context.storage);
  const bool rebuilds = OutdatesVersion6Statistics(*altered);
  if (rebuilds) SuspendMetadata(latest->table());
  Commit commit = CommitColumns(context, *altered);
  try {
    if (rebuilds) OpenForWriting(context);
  } catch (const Error& error) {
    context.Note(Concat("the columns have changed, but the indexes are left to the next write: ",
                        error.what()));
  }
  return commit;
}

void RenameTable(const TableContext& context, const std::string& name) {
  if (name.empty() || name != Trim(name) ||
      std::ranges::any_of(name, [](unsigned char c) { return c < ' '; })) {
    Fail(ErrorCode::kInvalidArgument, Quote(name), " cannot be the name of a table");
  }
  const auto lock = LockExistingTable(context);
  const SnapshotPtr latest = OpenForWriting(context, /*dry_run=*/true);
  const TableConfig& config = latest->table().stored_config();
  Properties properties = config.properties();
  properties[property::kName] = name;
  ConfirmLocks(*context.storage);
  StoreProperties(*context.storage, config, std::move(properties));
}

void SetProperties(const TableContext& context, const Options& values,
                   const std::vector<std::string>& unset) {
  const auto lock = LockExistingTable(context);
  TableConfig config = OpenForWriting(context, /*dry_run=*/true)->table().stored_config();
  PropertyChange change = ChangeProperties(
      config, values, unset, [&](const std::string& message) { context.Note(message); });
  const Properties writer = FromStoredOptions(change.properties);
  if (writer != FromStoredOptions(config.properties()) || !change.index_switches.empty()) {
    CheckWritableWith(context, config, change.properties);
    // Indexes come first, since one that cannot be built would stop every later write.
    TableContext wanting = context;
    wanting.options.Merge({.writer = writer});
    wanting.options.Merge({.writer = change.index_switches});
    OpenMetadata(OpenForWriting(wanting)->table_ptr());
    config = LoadReadableConfig(*context.storage);
    change = ChangeProperties(config, values, unset, [](const std::string&) {});
  }
  ConfirmLocks(*context.storage);
  StoreProperties(*context.storage, config, std::move(change.properties));
}

}  // namespace parka
