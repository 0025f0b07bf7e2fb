#include "metadata/stats_columns.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/avro/schema.h"
#include "format/meta_columns.h"
#include "metadata/stats_bounds.h"
#include "table/column_names.h"
#include "table/schema_history.h"
#include "table/snapshot_columns.h"

namespace parka {
namespace {

using Names = std::vector<std::string>;

constexpr const char* kListOption = "hoodie.metadata.index.column.stats.column.list";
constexpr const char* kMaxOption = "hoodie.metadata.index.column.stats.max.columns.to.index";

struct Versions {
  int table;
  int index;
};

// Hudi 0.x has no list of the indexed columns, and takes every one for indexed.
bool CanIndex(const arrow::DataType& type, Versions versions) {
  return versions.table < 8 ||
         (!arrow::is_nested(type.id()) && (versions.index != 1 || FitsVersion1(type)));
}

Versions VersionsOf(const IndexDefinition& index, const Snapshot& snapshot) {
  return {snapshot.table().config().version(), index.version};
}

Names MetaColumnsOf(const Snapshot& snapshot) {
  if (!snapshot.table().config().populates_meta_columns()) return {};
  return {kCommitTimeColumn, kPartitionPathColumn, kRecordKeyColumn};
}

std::set<std::string> EnumColumns(const Snapshot& snapshot) {
  std::set<std::string> names;
  if (snapshot.avro_schema().find("\"enum\"") == std::string::npos) return names;
  const auto is_enum = [](const avro::Type* type) { return type->kind == avro::Kind::kEnum; };
  const avro::Schema schema(snapshot.avro_schema());
  for (const avro::Field& field : schema.root().fields) {
    if (is_enum(field.type) || std::ranges::any_of(field.type->branches, is_enum)) {
      names.insert(field.name);
    }
  }
  return names;
}

// As Hudi chooses them, since its next write replaces the list and indexes only its own files.
Names DefaultColumns(const Snapshot& snapshot, Versions versions, std::int64_t count_max) {
  Names names = MetaColumnsOf(snapshot);
  if (versions.table < 8 && !snapshot.table().writer_options().contains(kMaxOption)) {
    if (!names.empty()) names.insert(names.end(), {kSeqnoColumn, kFileNameColumn});
    std::ranges::copy(snapshot.schema()->field_names(), std::back_inserter(names));
    return names;
  }
  const std::set<std::string> enums = EnumColumns(snapshot);
  for (const FieldPtr& field : snapshot.schema()->fields()) {
    if (count_max <= 0) break;
    if (!CanIndex(*field->type(), {8, versions.index}) || enums.contains(field->name())) continue;
    names.push_back(field->name());
    --count_max;
  }
  return names;
}

bool HasNewVersion(const Snapshot& after) {
  return after.history() && after.history()->is_pending();
}

// As the commit that `after` assumes leaves them: renamed, and without those that it drops.
Names FollowColumns(const Names& columns, const Snapshot& after) {
  if (!HasNewVersion(after)) return columns;
  const SchemaHistory& history = *after.history();
  Names names;
  for (const std::string& name : columns) {
    const SchemaColumn* old = history[history.last() - 1].root.Find(name);
    std::string path = old != nullptr ? history[history.last()].root.PathOf(old->id) : name;
    if (!path.empty()) names.push_back(std::move(path));
  }
  return names;
}

// The table before the commit that `after` assumes, or nullopt if it had the same schema.
std::optional<Snapshot> WithOlderSchema(const Snapshot& after) {
  if (HasNewVersion(after)) return Snapshot(after.table_ptr());
  if (!after.commits().empty()) {
    const auto last = after.table().timeline().MetadataOf(after.commits().back());
    const auto schema = last->extra.find(kSchemaKey);
    if (schema != last->extra.end() && schema->second == after.avro_schema()) return std::nullopt;
  }
  Snapshot older(after.table_ptr());
  if (older.schema()->Equals(*after.schema())) return std::nullopt;
  return older;
}

// A definition does not say whether its columns were chosen. They are taken for the default ones
// if they are what some version of the table has by default.
bool AreDefault(Names columns, const Snapshot& snapshot) {
  std::erase_if(columns, [&](const auto& c) { return !FindField(*snapshot.stored_schema(), c); });
  if (columns.empty()) return true;
  const std::set<std::string> stored(columns.begin(), columns.end());
  const std::int64_t count_max = snapshot.table().writer_options().contains(kMaxOption)
                                     ? std::ssize(columns) - std::ssize(MetaColumnsOf(snapshot))
                                     : snapshot.table().index_settings().stats_columns_max;
  for (const Versions versions : {Versions{9, 2}, Versions{8, 1}, Versions{6, 1}}) {
    const Names usual = DefaultColumns(snapshot, versions, count_max);
    if (stored == std::set(usual.begin(), usual.end())) return true;
  }
  if (snapshot.table().config().version() >= 8) return false;
  // Hudi 0.x adds columns to the table, but not to the list.
  Names earlier = DefaultColumns(snapshot, {6, 1}, count_max);
  earlier.resize(std::min(earlier.size(), stored.size()));
  return stored == std::set(earlier.begin(), earlier.end()) &&
         (stored.contains(kSeqnoColumn) || MetaColumnsOf(snapshot).empty());
}

// With the meta columns that Hudi always adds, and without what cannot be indexed.
Names ChosenColumns(const Names& chosen, const Snapshot& snapshot, Versions versions) {
  Names names = MetaColumnsOf(snapshot);
  std::set<std::string> seen(names.begin(), names.end());
  for (const std::string& name : chosen) {
    const FieldPtr field = FindField(*snapshot.stored_schema(), name);
    if (field && CanIndex(*field->type(), versions) && seen.insert(name).second) {
      names.push_back(name);
    }
  }
  return names;
}

// Spelled as in the schema.
Names ListedInOption(const IndexDefinition& index, const Snapshot& snapshot) {
  Names names;
  for (const std::string& name : snapshot.table().index_settings().stats_columns) {
    if (auto path = ResolveColumn(snapshot.stored_schema()->fields(), name)) {
      names.push_back(std::move(*path));
    } else if (snapshot.schema()->num_fields() > 0 &&
               std::ranges::count(index.columns, name) == 0) {
      // Several tables may share one list.
      snapshot.table().context().Note(
          Concat("ignoring ", Quote(name), " in the option ", kListOption, ": it is not a column"));
    }
  }
  return names;
}

void CheckCanIndex(const IndexDefinition& index, const Snapshot& snapshot) {
  for (const std::string& name : index.columns) {
    const FieldPtr field = FindField(*snapshot.stored_schema(), name);
    if (!field) continue;
    if (arrow::is_nested(field->type()->id())) {
      Fail(ErrorCode::kInvalidArgument, "column ", Quote(name),
           " is nested, and has no statistics; leave it out, or name a field inside it");
    }
    if (!CanIndex(*field->type(), VersionsOf(index, snapshot))) {
      Fail(ErrorCode::kInvalidArgument, "column ", Quote(name), " is a ", *field->type(),
           ", and the statistics of table version 8 hold at most 15 digits on each side of the "
           "point; leave it out, or upgrade the table");
    }
  }
}

}  // namespace

Names DefineStatsColumns(const IndexDefinition& index, const Snapshot& after, bool is_new) {
  const IndexSettings& settings = after.table().index_settings();
  const Versions versions = VersionsOf(index, after);
  const bool is_asked_for = is_new && !index.columns.empty() && !after.table().indexes().suspended;
  if (is_asked_for) {
    CheckCanIndex(index, after);
    return ChosenColumns(index.columns, after, versions);
  }
  if (!settings.stats_columns.empty()) {
    return ChosenColumns(ListedInOption(index, after), after, versions);
  }
  Names usual = DefaultColumns(after, versions, settings.stats_columns_max);
  if (usual == index.columns) return usual;
  const std::optional<Snapshot> older = is_new ? std::nullopt : WithOlderSchema(after);
  if (AreDefault(index.columns, older ? *older : after)) return usual;
  return ChosenColumns(FollowColumns(index.columns, after), after, versions);
}

arrow::FieldVector IndexedFields(const IndexDefinition& index, const Snapshot& snapshot) {
  const Versions versions = VersionsOf(index, snapshot);
  const Names names = index.columns.empty() && versions.table < 8
                          ? DefaultColumns(snapshot, versions, INT64_MAX)
                          : index.columns;
  arrow::FieldVector fields;
  for (const std::string& name : names) {
    const FieldPtr field = FindField(*snapshot.stored_schema(), name);
    if (!field || !CanIndex(*field->type(), versions)) continue;
    fields.push_back(field->name() == name ? field : field->WithName(name));
  }
  return fields;
}

ColumnsChange FindColumnsChange(const IndexDefinition& index, const TableChange& change) {
  ColumnsChange found;
  const IndexDefinition* stored =
      change.stored != nullptr ? change.stored->catalog().Find(index.name) : nullptr;
  if (stored == nullptr) return found;
  const std::optional<Snapshot> older = WithOlderSchema(*change.after);
  if (!older && stored->columns == index.columns) return found;

  const arrow::Schema& old_schema = *(older ? *older : *change.after).stored_schema();
  std::set<std::string> old_columns(stored->columns.begin(), stored->columns.end());
  for (const FieldPtr& column : IndexedFields(index, *change.after)) {
    const bool was_indexed = old_columns.erase(column->name()) > 0;
    const FieldPtr old = FindField(old_schema, column->name());
    const bool is_same = KeepsMeaning(*change.after, column->name(), LastCommitTime(*change.after));
    if (was_indexed && is_same && old && old->type()->Equals(*column->type())) continue;
    found.needs_records = true;
    // With ids, a name that is new now may have been in use before.
    const bool may_be_old = old || change.after->history();
    found.covers_old_values = found.covers_old_values || !is_same || (may_be_old && !was_indexed);
  }
  found.removed.assign(old_columns.begin(), old_columns.end());
  return found;
}

}  // namespace parka
