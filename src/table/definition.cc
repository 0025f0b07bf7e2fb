#include "table/definition.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/ordering.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/avro/arrow_schema.h"
#include "table/bucket_hash.h"
#include "table/column_names.h"
#include "table/index_settings.h"
#include "table/key_generator.h"
#include "table/key_generator_names.h"
#include "table/off_path_rows.h"

namespace parka {
namespace {

constexpr const char* kPayloadPackage = "org.apache.hudi.common.model.";

// Among a call's table options: the index that its TableSpec names.
constexpr const char* kSpecIndex = "parka.index";
constexpr const char* kDefaultBuckets = "16";

// Each listed column as the schema spells it, keeping any `:suffix`.
std::vector<std::string> ResolveFields(const std::string& list, const arrow::Schema& schema,
                                       std::string_view role) {
  std::vector<std::string> resolved;
  for (const std::string& item : SplitList(list)) {
    const size_t colon = std::min(item.find(':'), item.size());
    const std::optional<std::string> path = ResolveColumn(schema.fields(), item.substr(0, colon));
    if (!path) {
      Fail(ErrorCode::kInvalidArgument, "the ", role, " column ", Quote(item.substr(0, colon)),
           " is not among the columns: ", ListNames(schema.fields()));
    }
    const TypePtr type = FindField(schema, *path)->type();
    if (!OrderingValues::CanOrder(*type)) {
      Fail(ErrorCode::kInvalidArgument, "the ", role, " column ", Quote(*path), " is a ",
           type->name(), "; choose a column of single values");
    }
    resolved.push_back(*path + item.substr(colon));
  }
  if (std::set(resolved.begin(), resolved.end()).size() != resolved.size()) {
    Fail(ErrorCode::kInvalidArgument, "a ", role, " column is given twice: ", list);
  }
  return resolved;
}

// Spark SQL takes only such names.
std::string TableNameFrom(const std::string& folder) {
  std::string name = folder;
  std::ranges::replace_if(
      name, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; }, '_');
  return name.empty() ? "table" : name;
}

// What `options` ask for, with the given ordering columns.
MergeRules RulesAskedFor(const Properties& options, const std::string& ordering) {
  Properties asked{{property::kOrderingFields, ordering}};
  for (const char* key : {property::kPayloadClass, property::kMergeMode}) {
    asked[key] = ValueOf(options, key);
    // The payload is judged alone first, since a mode would hide an unknown one.
    if (const std::string rule = ReadMergeRules(asked).unsupported; !rule.empty()) {
      Fail(ErrorCode::kUnsupported, rule, " is not supported; set ", property::kMergeMode, " to ",
           kEventTimeOrdering, " or ", kCommitTimeOrdering, " instead");
    }
  }
  return ReadMergeRules(asked);
}

bool SameFields(const Properties& given, const char* key, const std::string& stored) {
  return std::ranges::equal(FieldNames(given, key), FieldNames({{key, stored}}, key), {}, NameKey,
                            NameKey);
}

[[noreturn]] void Contradicts(std::string_view what, const std::string& stored,
                              const std::string& given) {
  Fail(ErrorCode::kInvalidArgument, "the table's ", what, " is ",
       stored.empty() ? "not set" : Quote(stored), ", not ", Quote(given),
       ". It is fixed when a table is created: leave it out, or write to a new table");
}

void AddSpecIndex(const SortedOptions& options, Properties& writer) {
  const std::string name = ValueOf(options.table, kSpecIndex);
  if (name.empty()) return;
  writer.merge(KeyIndexOptions(name));
  const std::string actual = KeyIndexName(IndexSettings(writer).key_index);
  // Programs from before Parka had other indexes give `simple` beside the option for BLOOM.
  if (actual != name && (name != "simple" || actual != "bloom")) Contradicts("index", actual, name);
}

// The call's own, in which a number of buckets alone asks for the bucket index.
Properties GivenWriterOptions(const SortedOptions& options) {
  Properties writer = options.writer;
  if (writer.contains(option::kBuckets) && !options.table.contains(kSpecIndex)) {
    writer.emplace(option::kIndexType, "BUCKET");
  }
  return writer;
}

// Any index can stand in for another, except that buckets decide where rows are.
void CheckSameBuckets(const TableConfig& config, const Properties& stored,
                      const Properties& effective) {
  const IndexSettings kept(stored);
  const IndexSettings asked(effective);
  if (!kept.names_key_index || (!kept.is_bucketed() && !asked.is_bucketed())) return;
  if (kept.key_index != asked.key_index) {
    Contradicts("index", KeyIndexName(kept.key_index), KeyIndexName(asked.key_index));
  }
  const auto contradicts = [&](const char* key) {
    Contradicts(key, ValueOf(stored, key), ValueOf(effective, key));
  };
  if (kept.buckets != asked.buckets) contradicts(option::kBuckets);
  const std::vector<std::string> key = FieldNames(config.properties(), property::kKeyFields);
  if (HashFields(kept, key) != HashFields(asked, key)) contradicts(option::kBucketFields);
}

// The writer options that a new table keeps, which always name its index.
Properties OptionsToKeep(const SortedOptions& options) {
  Properties writer = GivenWriterOptions(options);
  AddSpecIndex(options, writer);
  writer.emplace(option::kIndexType, "SIMPLE");
  if (IndexSettings(writer).is_bucketed()) writer.emplace(option::kBuckets, kDefaultBuckets);
  return ToStoredOptions(writer);
}

}  // namespace

void ForgetSpecIndex(SortedOptions& options) {
  options.table.erase(kSpecIndex);
  options.table.erase(property::kName);
  for (const auto& [name, value] : FromStoredOptions(ToStoredOptions(options.writer))) {
    options.writer.erase(name);
  }
}

void AddSpec(const TableSpec& spec, SortedOptions& options) {
  if (!spec.index.empty()) {
    KeyIndexOptions(spec.index);  // Refuses an unknown one.
    options.table[kSpecIndex] = ToLower(spec.index);
  }
  if (const int version = spec.table_version.value_or(9);
      version != 6 && version != 8 && version != 9) {
    Fail(ErrorCode::kUnsupported, "table version ", version, " is not supported; use 6, 8 or 9");
  }
  const auto add = [&](const char* key, const std::string& value) {
    if (value.empty()) return;
    const std::string& option = options.table.emplace(key, value).first->second;
    if (!SameFields(options.table, key, value)) {
      Fail(ErrorCode::kInvalidArgument, Quote(value), " disagrees with the option ", key, "=",
           option, "; give one");
    }
  };
  add(property::kKeyFields, Join(spec.key, ","));
  add(property::kOrderingFields, Join(spec.ordering, ","));
  add(property::kPartitionFields, Join(spec.partition_by, ","));
  if (spec.type) {
    add(property::kType, *spec.type == TableType::kMergeOnRead ? "MERGE_ON_READ" : "COPY_ON_WRITE");
  }
  if (spec.table_version) add(property::kVersion, std::to_string(*spec.table_version));
}

std::vector<std::string> FieldNames(const Properties& table_options, const char* key) {
  std::vector<std::string> names = SplitList(ValueOf(table_options, key));
  for (std::string& name : names) name.resize(std::min(name.find(':'), name.size()));
  return names;
}

void DefineMerging(const std::vector<std::string>& ordering, int version, Properties& table) {
  if (ordering.size() > 1 && version < 9) {
    Fail(ErrorCode::kInvalidArgument, "several ordering columns need table version 9");
  }
  const bool event_time = RulesAskedFor(table, Join(ordering, ",")).event_time;
  for (const char* key :
       {property::kOrderingFields, property::kPayloadClass, property::kMergeMode}) {
    table.erase(key);
  }
  if (!ordering.empty()) {
    table[version < 9 ? property::kPrecombineField : property::kOrderingFields] =
        Join(ordering, ",");
  }
  if (version >= 8)
    table[property::kMergeMode] = event_time ? kEventTimeOrdering : kCommitTimeOrdering;
  if (version == 9) return;
  table[property::kPayloadClass] =
      Concat(kPayloadPackage,
             event_time ? "DefaultHoodieRecordPayload" : "OverwriteWithLatestAvroPayload");
  // In version 6 the payload decides, and the id is always that of the default merger.
  table[version == 8 ? "hoodie.record.merge.strategy.id"
                     : "hoodie.compaction.record.merger.strategy"] =
      event_time || version == 6 ? "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5"
                                 : "ce9acb64-bde0-424c-9b91-f6ebba25356d";
}

void DefineLayout(int version, Properties& table) {
  table[property::kVersion] = std::to_string(version);
  table["hoodie.timeline.layout.version"] = version == 6 ? "1" : "2";
  table["hoodie.archivelog.folder"] = version == 6 ? "archived" : "history";
  if (version == 6) return;
  table["hoodie.table.initial.version"] = std::to_string(version);
  table["hoodie.timeline.path"] = "timeline";
  table["hoodie.timeline.history.path"] = "history";
  if (version == 9) table["hoodie.table.format"] = "native";
}

TableConfig DefineTable(const SortedOptions& options, const arrow::Schema& schema,
                        const std::string& default_name) {
  if (schema.num_fields() == 0) Fail(ErrorCode::kInvalidArgument, "the new table has no columns");
  Properties table = options.table;
  const auto take = [&](const char* key) {
    auto entry = table.extract(key);
    return entry ? entry.mapped() : "";
  };
  const int version = static_cast<int>(ParseInt(take(property::kVersion)).value_or(9));
  const auto keys = ResolveFields(take(property::kKeyFields), schema, "key");
  const auto partitions = ResolveFields(take(property::kPartitionFields), schema, "partition");
  const std::string generator = take(property::kGeneratorClass);
  table.merge(KeyGeneratorProperties(generator, keys, partitions, version));
  DefineMerging(ResolveFields(take(property::kOrderingFields), schema, "ordering"), version, table);
  DefineLayout(version, table);
  table.merge(
      Properties{{property::kName, TableNameFrom(default_name)},
                 {property::kType, "COPY_ON_WRITE"},
                 {property::kBaseFormat, "PARQUET"},
                 {property::kTimelineZone, "UTC"},
                 {property::kHiveStyle, "false"},
                 // Escaping would flatten the folders of a date pattern such as yyyy/MM/dd.
                 {property::kEscapePaths,
                  table.contains("hoodie.keygen.timebased.output.dateformat") ? "false" : "true"},
                 {property::kDropPartitions, "false"}});
  table[property::kCreateSchema] = avro::FromArrowSchema(schema, table[property::kName]);
  table.erase(kSpecIndex);
  table.merge(OptionsToKeep(options));
  if (!partitions.empty() && LeavesRowsOffPath(IndexSettings(FromStoredOptions(table)))) {
    table[kRowsOffPathProperty] = "true";
  }

  TableConfig config(std::move(table));
  if (keys.empty() && !config.populates_meta_columns()) {
    Fail(ErrorCode::kInvalidArgument, "a table without a key needs ", property::kMetaFields,
         "=true");
  }
  if (const IndexSettings index(FromStoredOptions(config.properties())); index.is_bucketed()) {
    const std::string refusal = BucketSettingsRefusal(index, keys, config.merge_on_read());
    if (!refusal.empty()) Fail(ErrorCode::kInvalidArgument, refusal);
  }
  const KeyGenerator check(ReconcileOptions(config, options), schema);
  if (!check.refusal().empty()) Fail(ErrorCode::kInvalidArgument, check.refusal());
  return config;
}

Properties WriterOptions(const TableConfig& config, const SortedOptions& options) {
  Properties writer = GivenWriterOptions(options);
  const Properties stored = FromStoredOptions(config.properties());
  writer.insert(stored.begin(), stored.end());
  AddSpecIndex(options, writer);
  CheckSameBuckets(config, stored, writer);
  if (ToUpper(config.Get(property::kBaseFormat)) != "ORC") return writer;
  // Settings know the sizes by Parquet's names.
  for (const auto& [orc, parquet] :
       {std::pair("hoodie.orc.max.file.size", "hoodie.parquet.max.file.size"),
        std::pair("hoodie.orc.stripe.size", "hoodie.parquet.block.size")}) {
    if (writer.contains(orc)) writer[parquet] = writer[orc];
  }
  return writer;
}

Properties ReconcileOptions(const TableConfig& config, const SortedOptions& options) {
  Properties effective = config.properties();
  const Properties& given = options.table;
  const std::string ordering = Join(config.merge_rules().ordering_fields, ",");
  for (const auto& [key, value] : given) {
    if (key == kSpecIndex) continue;
    const std::string stored = config.Get(key);
    if (key == property::kKeyFields) {
      if (!SameFields(given, property::kKeyFields, stored)) Contradicts("key", stored, value);
    } else if (key == property::kOrderingFields) {
      if (!SameFields(given, property::kOrderingFields, ordering)) {
        Contradicts("ordering column", ordering, value);
      }
    } else if (key == property::kPartitionFields) {
      if (!SameFields(given, property::kPartitionFields, stored)) {
        Contradicts("partitioning", stored, value);
      }
      // Version 6 does not record the `:simple` and `:timestamp` of a custom generator.
      if (stored.find(':') == std::string::npos && value.find(':') != std::string::npos) {
        effective[kWriterPartitionFields] = value;
      }
    } else if (key == property::kGeneratorClass) {
      const std::string generator = config.Get(key, config.Get(property::kGeneratorType));
      if (generator.empty()) {
        effective[key] = value;
      } else if (!SameKeyGenerator(generator, value)) {
        Contradicts("key generator", generator, value);
      }
    } else if (key == property::kMergeMode || key == property::kPayloadClass) {
      const bool event_time = config.merge_rules().event_time;
      if (RulesAskedFor(given, ordering).event_time != event_time) {
        Contradicts("merge mode", event_time ? kEventTimeOrdering : kCommitTimeOrdering, value);
      }
    } else if (stored.empty() && key.starts_with("hoodie.keygen.")) {
      effective[key] = value;
    } else {
      const Properties defaults = {{property::kType, "COPY_ON_WRITE"},
                                   {property::kBaseFormat, "PARQUET"},
                                   {property::kTimelineZone, "LOCAL"},
                                   {property::kMetaFields, "true"},
                                   {property::kDatabase, value}};
      const std::string actual = config.Get(key, ValueOf(defaults, key, "false"));
      if (ToLower(actual) != ToLower(value)) Contradicts(key, actual, value);
    }
  }

  Properties writer = WriterOptions(config, options);
  for (const char* key : {property::kDeleteField, property::kDeleteMarker}) {
    if (writer.contains(key)) effective.emplace(Concat(property::kMergePrefix, key), writer[key]);
  }
  effective.merge(writer);
  return effective;
}

}  // namespace parka
