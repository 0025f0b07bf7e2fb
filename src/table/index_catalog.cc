#include "table/index_catalog.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>
#include <tuple>

#include "base/error.h"
#include "base/json.h"
#include "base/recent_results.h"
#include "base/text.h"
#include "format/limits.h"
#include "table/file_names.h"
#include "table/index_definitions.h"
#include "timeline/json_fields.h"

namespace parka {
namespace {

constexpr const char* kDefinitionsProperty = "hoodie.table.index.defs.path";
constexpr const char* kDefinitionsPath = ".hoodie/.index_defs/index.json";
constexpr const char* kDefinitionsKey = "indexDefinitions";
// The indexes of a suspended metadata table. Hudi sees none.
constexpr const char* kRebuildProperty = "parka.indexes.to.rebuild";
constexpr std::array kLists = {property::kMetadataInflight, property::kMetadataPartitions,
                               kRebuildProperty};
constexpr size_t kDefinitionsBytesMax = size_t{16} << 20;
constexpr size_t kIndexesMax = 1'024;

// The kinds whose partition has the name of their type.
constexpr auto kNames = std::span(kIndexTypes).first<static_cast<size_t>(IndexKind::kSecondary)>();

IndexKind KindOf(const std::string& name) {
  const auto fixed = std::ranges::find(kNames, name);
  if (fixed != kNames.end()) return static_cast<IndexKind>(fixed - kNames.begin());
  return name.starts_with(kSecondaryIndexPrefix) ? IndexKind::kSecondary : IndexKind::kOther;
}

bool IsListed(const TableConfig& config, const std::string& name) {
  return std::ranges::any_of(kLists, [&](const char* key) {
    return std::ranges::count(SplitList(config.Get(key)), name) > 0;
  });
}

// A name or a path from the properties must not lead out of `.hoodie`.
void CheckInside(const Storage& storage, bool is_inside, const std::string& text) {
  if (is_inside && text.find("..") == std::string::npos) return;
  Fail(ErrorCode::kCorrupt, storage.Locate(kPropertiesPath), " names the index file ", Quote(text),
       ", which is not inside ", kMetaDir, ". Correct that line");
}

std::string DefinitionsPath(const Storage& storage, const TableConfig& config) {
  std::string path = config.Get(kDefinitionsProperty, kDefinitionsPath);
  // Hudi 1.0.0 stores it in full.
  if (path.ends_with(Concat("/", kDefinitionsPath))) return kDefinitionsPath;
  CheckInside(storage, path.starts_with(Concat(kMetaDir, "/")), path);
  return path;
}

// By name. Empty if the properties name no file.
Json ReadDefinitions(const Storage& storage, const TableConfig& config) {
  if (config.Get(kDefinitionsProperty).empty()) return Json::object();
  const std::string path = DefinitionsPath(storage, config);
  const BufferPtr bytes = storage.TryRead(path);
  std::string fault = " is missing";
  try {
    static RecentResults<Json> recent;
    if (bytes) return recent.Get(std::string_view(*bytes), ParseIndexDefinitions);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    fault = Concat(" is not a list of index definitions (", error.what(), ")");
  }
  Fail(ErrorCode::kCorrupt, storage.Locate(path), fault,
       ". Restore it from a copy, or drop the table's indexes with `parka index drop TABLE files`");
}

// Null for an index that Hudi does not define there.
Json FormatDefinition(const IndexDefinition& index, int table_version) {
  const bool is_record = index.kind == IndexKind::kRecord;
  const bool is_secondary = index.kind == IndexKind::kSecondary;
  if (!is_secondary && !(is_record && table_version >= 9) &&
      !(index.kind == IndexKind::kColumnStats && !index.columns.empty())) {
    return {};
  }
  const std::string function = is_secondary ? "identity" : index.name;
  Json entry = {{"indexName", index.name},
                {"indexType", is_secondary ? "secondary_index" : index.name},
                {"indexFunction", is_record ? "" : function},
                {"sourceFields", index.columns},
                {"indexOptions", Json::object()}};
  if (is_record) entry["indexOptions"]["isPartitioned"] = index.partitioned ? "true" : "false";
  if (table_version >= 9) entry["version"] = Concat("V", index.version);
  return entry;
}

void WriteDefinitions(Storage& storage, const std::string& path, const Json& definitions) {
  storage.Put(path, Json{{kDefinitionsKey, definitions}}.dump(2, ' ', /*ensure_ascii=*/true));
  storage.Sync({path});
}

}  // namespace

Json ParseIndexDefinitions(std::string_view text) {
  if (text.size() > kDefinitionsBytesMax) Fail(ErrorCode::kCorrupt, "is over 16 MiB");
  Json file = ParseJson(text);
  if (!Field(file, kDefinitionsKey).is_object())
    Fail(ErrorCode::kCorrupt, "lacks ", kDefinitionsKey);
  return std::move(file[kDefinitionsKey]);
}

IndexDefinition DescribeIndex(const std::string& name, const Json& definitions) {
  IndexDefinition index{.name = name, .kind = KindOf(name)};
  const bool follows_columns = index.kind == IndexKind::kPartitionStats;
  const Json& entry = Field(
      definitions, follows_columns ? IndexName(IndexKind::kColumnStats).c_str() : name.c_str());
  for (const Json& column : Field(entry, "sourceFields")) {
    if (column.is_string()) index.columns.push_back(column.get<std::string>());
  }
  const Json& version = Field(entry, "version");
  index.version = version == "V2" ? 2 : 1;
  index.partitioned = Field(Field(entry, "indexOptions"), "isPartitioned") == "true";
  const bool is_later_version = !version.is_null() && version != "V1" && version != "V2";
  if (is_later_version || (index.kind == IndexKind::kSecondary && index.columns.size() != 1)) {
    index.kind = IndexKind::kOther;
  }
  return index;
}

std::string IndexName(IndexKind kind) {
  return std::string(kIndexTypes.at(static_cast<size_t>(kind)));
}

IndexDefinition NewIndex(IndexKind kind, int table_version, std::string name) {
  const bool has_two_versions = kind == IndexKind::kColumnStats ||
                                kind == IndexKind::kPartitionStats || kind == IndexKind::kSecondary;
  return {.name = kind == IndexKind::kSecondary ? std::move(name) : IndexName(kind),
          .kind = kind,
          .version = has_two_versions && table_version >= 9 ? 2 : 1};
}

IndexCatalog IndexCatalog::Load(const Storage& storage, const TableConfig& config) {
  IndexCatalog catalog{.suspended = !config.Get(kRebuildProperty).empty()};
  Json definitions;
  for (const std::string key : kLists) {
    const std::vector<std::string> names = SplitList(config.Get(key));
    if (names.size() > kIndexesMax) {
      FailLimit(storage.Locate(kPropertiesPath), " lists more than ", kIndexesMax, " indexes in ",
                key);
    }
    for (const std::string& name : names) {
      CheckInside(storage, name.find('/') == std::string::npos && !name.starts_with('.'), name);
      if (definitions.is_null() && KindOf(name) != IndexKind::kFiles)
        definitions = ReadDefinitions(storage, config);
      IndexDefinition index = DescribeIndex(name, definitions);
      index.ready = key != property::kMetadataInflight;
      catalog.Put(std::move(index));
    }
  }
  return catalog;
}

void IndexCatalog::Store(Storage& storage) const {
  if (indexes.size() > kIndexesMax) {
    Fail(ErrorCode::kUnsupported, "a table may have at most ", kIndexesMax,
         " indexes; drop one with `parka index drop`");
  }
  const std::optional<TableConfig> config = TableConfig::Load(storage);
  if (!config) Fail(ErrorCode::kCorrupt, storage.Locate(kPropertiesPath), " is missing");
  const std::string path = DefinitionsPath(storage, *config);
  // `files` has no definition, so dropping the others gets past damage to the file.
  const bool keeps_definitions = std::ranges::any_of(indexes, [&](const IndexDefinition& index) {
    return index.kind != IndexKind::kFiles && IsListed(*config, index.name);
  });
  const bool is_named = !config->Get(kDefinitionsProperty).empty();
  const Json before = keeps_definitions ? ReadDefinitions(storage, *config) : Json::object();
  Json after = Json::object();
  std::array<std::vector<std::string>, 2> by_readiness;
  for (const IndexDefinition& index : indexes) {
    by_readiness[index.ready ? 1 : 0].push_back(index.name);
    Json entry = index.kind == IndexKind::kOther ? Field(before, index.name.c_str())
                                                 : FormatDefinition(index, config->version());
    if (!entry.is_null()) after[index.name] = std::move(entry);
  }
  for (std::vector<std::string>& names : by_readiness) std::ranges::sort(names);

  Properties properties = config->properties();
  properties[property::kMetadataPartitions] = suspended ? "" : Join(by_readiness[1], ",");
  properties[property::kMetadataInflight] = suspended ? "" : Join(by_readiness[0], ",");
  properties.erase(kRebuildProperty);
  if (suspended) properties[kRebuildProperty] = Join(by_readiness[1], ",");
  if (!after.empty()) properties.try_emplace(kDefinitionsProperty, kDefinitionsPath);

  // An index is defined before it is listed, and until it is not.
  Json both = before;
  both.update(after);
  if (both != before) WriteDefinitions(storage, path, both);
  if (properties != config->properties()) {
    storage.Put(kPropertiesPath, TableConfig(properties, config->comments()).Format());
    storage.Remove(kPropertiesBackupPath);
    storage.Sync({kPropertiesPath});
  }
  if (after != both || (is_named && !keeps_definitions && after.empty()))
    WriteDefinitions(storage, path, after);
}

const IndexDefinition* IndexCatalog::Find(IndexKind kind) const {
  const auto found = std::ranges::find_if(
      indexes, [&](const IndexDefinition& index) { return index.kind == kind && index.ready; });
  return found == indexes.end() ? nullptr : &*found;
}

const IndexDefinition* IndexCatalog::Find(const std::string& name) const {
  const auto found = std::ranges::find(indexes, name, &IndexDefinition::name);
  return found == indexes.end() ? nullptr : &*found;
}

void IndexCatalog::Put(IndexDefinition index) {
  std::erase_if(indexes, [&](const IndexDefinition& other) { return other.name == index.name; });
  indexes.push_back(std::move(index));
  std::ranges::sort(indexes, {},
                    [](const IndexDefinition& each) { return std::tie(each.kind, each.name); });
}

}  // namespace parka
