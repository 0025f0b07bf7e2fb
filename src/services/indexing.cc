#include "services/indexing.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/text.h"
#include "commit/heartbeat.h"
#include "commit/index_build.h"
#include "commit/metadata_recovery.h"
#include "commit/publisher.h"
#include "commit/recovery.h"
#include "commit/table_lock.h"
#include "metadata/index_keeper.h"
#include "metadata/metadata_view.h"
#include "table/column_names.h"
#include "write/conflicts.h"

namespace parka {
namespace {

constexpr int kBuildsMax = 3;
constexpr size_t kNameBytesMax = 100;

std::string TypeOf(const IndexDefinition& index) {
  if (index.kind != IndexKind::kOther)
    return std::string(kIndexTypes[static_cast<size_t>(index.kind)]);
  const bool is_expression =
      index.name.starts_with("expr_index_") || index.name.starts_with("func_index_");
  return is_expression ? "expression_index" : "unknown";
}

// Also as Hudi's SQL spells it, and without its last word.
IndexKind ParseType(const std::string& typed) {
  std::string type = ToLower(Trim(typed));
  std::ranges::replace(type, '-', '_');
  for (size_t i = 0; i < kIndexTypes.size(); ++i) {
    const bool is_short = kIndexTypes[i] == type + "_index" || kIndexTypes[i] == type + "_filters";
    if (kIndexTypes[i] == type || is_short) return static_cast<IndexKind>(i);
  }
  Fail(ErrorCode::kInvalidArgument, "there is no index of type ", Quote(typed), "; the types are ",
       Join({kIndexTypes.begin(), kIndexTypes.end()}, ", "));
}

// It becomes a folder and the start of file ids.
std::string SecondaryPartition(const IndexSpec& spec, const std::string& column) {
  const auto is_plain = [](unsigned char c) { return c == '_' || (c < 0x80 && std::isalnum(c)); };
  std::string name = spec.name.empty() ? column : spec.name;
  if (spec.name.empty()) std::ranges::replace_if(name, std::not_fn(is_plain), '_');
  if (name.starts_with(kSecondaryIndexPrefix)) name.erase(0, kSecondaryIndexPrefix.size());
  if (name.empty() || name.size() > kNameBytesMax || !std::ranges::all_of(name, is_plain)) {
    Fail(ErrorCode::kInvalidArgument, "an index cannot be named ", Quote(name), "; give 1 to ",
         kNameBytesMax, " ASCII letters, digits and underscores");
  }
  return Concat(kSecondaryIndexPrefix, name);
}

IndexDefinition ParseSpec(const IndexSpec& spec, const Snapshot& latest) {
  const IndexKind kind = ParseType(spec.type);
  const bool is_secondary = kind == IndexKind::kSecondary;
  const auto refuse = [&](bool is_wrong, const char* rule) {
    if (is_wrong) Fail(ErrorCode::kInvalidArgument, rule);
  };
  refuse(is_secondary && spec.columns.size() != 1, "a secondary index takes one column");
  refuse(!is_secondary && kind != IndexKind::kColumnStats && !spec.columns.empty(),
         "only column_stats and a secondary index take columns");
  refuse(!is_secondary && !spec.name.empty(), "only a secondary index takes a name");
  refuse(kind != IndexKind::kRecord && spec.partitioned, "only a record index can be partitioned");

  std::vector<std::string> columns;
  for (const std::string& name : spec.columns) {
    const std::optional<std::string> path = ResolveColumn(latest.stored_schema()->fields(), name);
    if (!path) {
      Fail(ErrorCode::kInvalidArgument, "the table has no column ", Quote(name),
           ". Its columns are: ", ListNames(latest.schema()->fields()));
    }
    if (std::ranges::find(columns, *path) == columns.end()) columns.push_back(*path);
  }
  IndexDefinition index = NewIndex(kind, latest.table().config().version(),
                                   is_secondary ? SecondaryPartition(spec, columns[0]) : "");
  index.columns = std::move(columns);
  index.partitioned = spec.partitioned;
  return index;
}

void CheckSame(const IndexDefinition& existing, const IndexDefinition& asked) {
  const auto has = [&](const std::string& column) {
    return std::ranges::find(existing.columns, column) != existing.columns.end();
  };
  if (existing.partitioned == asked.partitioned && std::ranges::all_of(asked.columns, has)) return;
  Fail(ErrorCode::kInvalidArgument, "the table has another index named ", existing.name,
       ". Drop it first with `parka index drop TABLE ", existing.name, "`");
}

// The index itself, or the first that it needs and the table lacks.
IndexDefinition NextToBuild(const IndexDefinition& asked, const TableState& table) {
  for (const IndexKind need : NeedsOf(asked.kind)) {
    if (table.indexes().Find(need) == nullptr) return NewIndex(need, table.config().version());
  }
  return asked;
}

std::int64_t SizeOfIndex(const Storage& storage, const std::string& name) {
  const std::string dir = JoinPath(kMetadataDir, name);
  std::int64_t bytes = 0;
  for (const DirEntry& entry : storage.List(dir)) {
    bytes += storage.Stat(JoinPath(dir, entry.name)).value_or(FileStatus()).size;
  }
  return bytes;
}

bool IsUsable(const TablePtr& table) {
  try {
    return MetadataView::Load(table) != nullptr;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    return false;
  }
}

IndexInfo DescribeIndex(const TableState& table, const IndexDefinition& index, bool is_usable) {
  IndexInfo info{.name = index.name,
                 .type = TypeOf(index),
                 .columns = index.columns,
                 .partitioned = index.partitioned,
                 .state = is_usable ? "ready" : "stale",
                 .size_bytes = SizeOfIndex(table.storage(), index.name)};
  if (!index.ready) info.state = "building";
  if (index.kind == IndexKind::kOther) info.state = "unsupported";
  return info;
}

// By its partition, or by the name that it was given.
const IndexDefinition& FindByName(const TableState& table, const std::string& name) {
  std::vector<std::string> names;
  for (const char* prefix : {"", "secondary_index_", "expr_index_"}) {
    if (const IndexDefinition* index = table.indexes().Find(prefix + name)) return *index;
  }
  for (const IndexDefinition& index : table.indexes().indexes) names.push_back(index.name);
  Fail(ErrorCode::kInvalidArgument, table.storage().Locate(""), " has no index ", Quote(name),
       names.empty() ? "; it has none" : ". It has " + Join(names, ", "));
}

std::vector<std::string> DropByName(const TableState& table, const std::string& name) {
  std::string partition;
  try {
    partition = FindByName(table, name).name;
  } catch (const Error& error) {
    // Dropping all is the way out of damaged definitions.
    if (error.code() != ErrorCode::kCorrupt || name != IndexName(IndexKind::kFiles)) throw;
    std::vector<std::string> names =
        SplitList(table.stored_config().Get(property::kMetadataPartitions));
    IndexCatalog().Store(table.storage());
    table.storage().RemoveTree(kMetadataDir);
    return names;
  }
  return DropIndexes(table, [&](const IndexDefinition& index) { return index.name == partition; });
}

}  // namespace

IndexInfo CreateIndex(const TableContext& context, const IndexSpec& spec) {
  const auto indexing = LockExistingTable(context, LockKind::kIndexing);
  for (int failed_builds = 0; failed_builds < kBuildsMax;) {
    std::unique_ptr<TableLock> lock = LockTable(context);
    const SnapshotPtr latest = OpenForWriting(context);
    const TableState& table = latest->table();
    const IndexDefinition asked = ParseSpec(spec, *latest);
    if (table.indexes().suspended && !table.index_settings().Refuses(IndexKind::kFiles)) {
      Fail(ErrorCode::kCorrupt, table.storage().Locate(""),
           " cannot be indexed while it is damaged. `parka verify` names the files");
    }
    if (table.index_settings().Refuses(IndexKind::kFiles) ||
        table.index_settings().Refuses(asked.kind)) {
      Fail(ErrorCode::kInvalidArgument, "an option turns the index ", asked.name,
           " off; leave that option out");
    }
    if (const IndexDefinition* existing = table.indexes().Find(asked.name)) {
      CheckSame(*existing, asked);
      return DescribeIndex(table, *existing, /*is_usable=*/true);
    }
    // Nothing is built for an index that the table cannot have.
    KeeperOf(asked.kind).Define(asked, *latest, /*is_new=*/true);
    const IndexDefinition next = NextToBuild(asked, table);
    if (next.kind == IndexKind::kFiles) {
      BuildMetadataTable(latest, {.indexes = {next}});
      continue;
    }
    IndexBuild build(latest, next);
    lock.reset();
    build.Write();
    // A load that began without such an index must not complete after it.
    lock = NeedsCommitsInOrder(next.kind) ? LockIdleTable(context) : LockTable(context);
    if (!build.Publish(OpenForWriting(context))) ++failed_builds;
  }
  Fail(ErrorCode::kConflict, "the metadata table or the schema of ", context.storage->Locate(""),
       " was replaced each time that the index was being built. Try again");
}

std::vector<std::string> DropIndex(const TableContext& context, const std::string& name) {
  const auto indexing = LockExistingTable(context, LockKind::kIndexing);
  const auto lock = LockTable(context);
  // Not through the gate: this is the way out of its refusals.
  const TablePtr table = TableState::Load(context);
  CheckNoLiveHudiJob(*table);
  std::vector<std::string> names = DropByName(*table, name);
  const TablePtr after = TableState::Load(context);
  if (std::ranges::all_of(after->indexes().indexes, &IndexDefinition::ready)) {
    for (const Instant& plan : after->timeline().OfAction(Action::kIndexing)) {
      if (!plan.completed()) Publisher(after).Erase(plan);
    }
  }
  if (table->index_settings().uses_record_index() &&
      std::ranges::count(names, IndexName(IndexKind::kRecord)) > 0) {
    context.Note("the table's writes use the record index, so the next one builds it again");
  }
  return names;
}

std::vector<IndexInfo> ListIndexes(const TablePtr& table) {
  const bool is_usable = IsUsable(table);
  std::vector<IndexInfo> infos;
  for (const IndexDefinition& index : table->indexes().indexes) {
    infos.push_back(DescribeIndex(*table, index, is_usable));
  }
  return infos;
}

void RebuildIndexes(const TableContext& context) {
  const auto indexing = LockExistingTable(context, LockKind::kIndexing);
  const auto lock = LockTable(context);
  // The gate comes first, since a rebuild would lose an index that Parka cannot keep.
  SuspendMetadata(OpenForWriting(context, /*dry_run=*/true)->table());
  OpenForWriting(context);
}

}  // namespace parka
