#include "table/stored_properties.h"

#include "base/error.h"
#include "base/text.h"
#include "table/definition.h"
#include "table/file_names.h"
#include "table/index_settings.h"
#include "table/service_settings.h"

namespace parka {
namespace {

// Under a prefix, Hudi cannot take a label such as `type` or `path` for an option.
constexpr std::string_view kLabelPrefix = "parka.label.";

bool IsLabel(const std::string& name) {
  return !name.starts_with("hoodie.") && !name.starts_with("parka.") && !name.starts_with("spark.");
}

void CheckName(const std::string& name) {
  if (Trim(name).empty()) Fail(ErrorCode::kInvalidArgument, "a property's name cannot be empty");
  if (IsStorageOption(name)) {
    Fail(ErrorCode::kInvalidArgument, "option ", Quote(name),
         " is a setting of the store, which may be a secret and is never kept with a table. Give "
         "it when opening the table");
  }
}

[[noreturn]] void RefuseFixed(const std::string& name) {
  Fail(ErrorCode::kInvalidArgument, "the property ", Quote(name),
       name == property::kName      ? " changes by renaming the table"
       : name == property::kVersion ? " changes by an upgrade or a downgrade"
                                    : " is fixed when a table is created, and cannot be changed");
}

// Some stored options say where the rows are, or what they mean.
void CheckKeepsRows(const Properties& before, const Properties& after) {
  for (const char* name : {property::kDeleteField, property::kDeleteMarker}) {
    if (ValueOf(before, name) != ValueOf(after, name)) RefuseFixed(name);
  }
  const IndexSettings was(before);
  const IndexSettings is(after);
  if (!was.names_key_index || (!was.is_bucketed() && !is.is_bucketed())) return;
  if (was.key_index != is.key_index) {
    Fail(ErrorCode::kInvalidArgument, "the table's index cannot change from ",
         KeyIndexName(was.key_index), " to ", KeyIndexName(is.key_index),
         ", because buckets decide where rows are. Write the rows to a new table");
  }
  if (was.buckets && was.buckets != is.buckets) RefuseFixed(option::kBuckets);
  if (was.bucket_fields != is.bucket_fields) RefuseFixed(option::kBucketFields);
}

void CheckUnchanged(const TableConfig& config, const Properties& given) {
  for (const auto& [name, value] : given) {
    // A call may give these where the table has none.
    const bool is_optional = name == property::kDatabase || name.starts_with("hoodie.keygen.");
    const bool is_exact = is_optional || name == property::kName || name == property::kVersion;
    if (is_exact && config.Get(name) != value) RefuseFixed(name);
  }
  ReconcileOptions(config, {.table = given});
}

}  // namespace

Properties ShownProperties(const TableConfig& config) {
  Properties shown;
  for (const auto& [name, value] : config.properties()) {
    if (name.starts_with(kLabelPrefix)) {
      shown[name.substr(kLabelPrefix.size())] = value;
    } else if (name.starts_with(kStoredOptionPrefix)) {
      shown[name.substr(kStoredOptionPrefix.size())] = value;
    } else {
      shown.emplace(name, value);
    }
  }
  return shown;
}

PropertyChange ChangeProperties(const TableConfig& config, const Options& values,
                                const std::vector<std::string>& unset, const Note& note) {
  PropertyChange change{.properties = config.properties()};
  Properties& properties = change.properties;
  for (const std::string& name : unset) {
    if (values.contains(name)) {
      Fail(ErrorCode::kInvalidArgument, "the property ", Quote(name), " is both set and unset");
    }
    const std::string known = OptionName(name);
    if (config.properties().contains(known)) RefuseFixed(known);
    properties.erase(IsLabel(name) ? Concat(kLabelPrefix, name)
                                   : Concat(kStoredOptionPrefix, known));
  }

  Options options;
  for (const auto& [name, value] : values) {
    CheckName(name);
    const auto stored = config.properties().find(name);
    if (IsLabel(name)) {
      properties[Concat(kLabelPrefix, name)] = value;
    } else if (stored == config.properties().end() || stored->second != value) {
      // Parka needs no setting to evolve a schema, and the first change stores this one for Hudi.
      if (stored != config.properties().end() || name != kSchemaOnReadOption) options[name] = value;
    }
  }
  const SortedOptions sorted = SortOptions(options, note);
  CheckUnchanged(config, sorted.table);
  for (const auto& [name, value] : sorted.hooks) {
    note(Concat("the option ", name, " is not stored: it applies only to a call or a handle"));
  }
  for (const auto& [name, value] : sorted.writer) {
    const Properties one = {{name, value}};
    if (const Properties kept = ToStoredOptions(one); !kept.empty()) {
      properties[kept.begin()->first] = value;
    } else if (!IndexSettings(one).wanted.empty()) {
      change.index_switches[name] = value;
    } else if (config.properties().contains(name)) {
      RefuseFixed(name);
    } else {
      note(Concat("the option ", name, " is not stored: it applies only to a call or a handle"));
    }
  }

  const Properties writer = FromStoredOptions(properties);
  CheckKeepsRows(FromStoredOptions(config.properties()), writer);
  // These refuse values that do not go together.
  static_cast<void>(Settings(writer));
  static_cast<void>(ServiceSettings(writer));
  return change;
}

void StoreProperties(Storage& storage, const TableConfig& before, Properties properties) {
  if (properties == before.properties()) return;
  storage.Put(kPropertiesPath, TableConfig(std::move(properties), before.comments()).Format());
  storage.Remove(kPropertiesBackupPath);
  storage.Sync({kPropertiesPath});
}

}  // namespace parka
