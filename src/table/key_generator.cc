#include "table/key_generator.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "table/key_field.h"
#include "table/key_generator_names.h"
#include "table/partition_format.h"
#include "table/record_keys.h"

namespace parka {
namespace {

using enum GeneratorKind;

bool IsSet(const Properties& properties, const std::string& key) {
  return ToLower(ValueOf(properties, key)) == "true";
}

TypePtr RequiredType(const arrow::Schema& schema, const std::string& field, std::string_view role) {
  const FieldPtr found = FindField(schema, field);
  if (!found) {
    Fail(ErrorCode::kUnsupported, "the ", role, " column ", Quote(field),
         " is not among the table's columns");
  }
  return found->type();
}

void RefuseGenerator(const std::string& reason) {
  if (!reason.empty()) throw Error(ErrorCode::kUnsupported, reason);
}

// The message of the Error that `check` throws, or empty.
template <typename Check>
std::string RefusalOf(const Check& check) {
  try {
    check();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

PartitionFormat ReadPartitionFormat(const Properties& properties, const GeneratorSpec& spec,
                                    const KeyEncoding& encoding) {
  PartitionFormat format{
      .encoding = encoding,
      .hive_style = IsSet(properties, "hoodie.datasource.write.hive_style_partitioning"),
      .escaped = IsSet(properties, "hoodie.datasource.write.partitionpath.urlencode"),
      .dashes_as_slashes =
          IsSet(properties, "hoodie.datasource.write.slash.separated.date.partitioning") &&
          (spec.partition_fields.size() == 1 || spec.kind == kCustom)};
  if (spec.kind == kSparkSql) format.encoding.sql_timestamp_paths = true;
  for (const auto& [name, suffix] : spec.partition_fields) {
    if (spec.kind == kCustom && suffix != "simple" && suffix != "timestamp") {
      Fail(ErrorCode::kUnsupported, "the table does not record whether the partition column ",
           Quote(name), " is :simple or :timestamp; say so with the option ",
           kWriterPartitionFields);
    }
    const bool time_based = spec.kind == kCustom ? suffix == "timestamp" : spec.kind == kTimestamp;
    format.fields.push_back({name, time_based});
  }
  if (format.hive_style && format.dashes_as_slashes) {
    Fail(ErrorCode::kUnsupported, "partitions cannot be both hive-style and slash-separated dates");
  }
  return format;
}

std::vector<KeyEncoding> ListEncodings(const Properties& properties, const GeneratorSpec& spec,
                                       const PartitionFormat& paths, const arrow::Schema& schema) {
  const auto is_instant = [&](const std::string& field) {
    const FieldPtr found = FindField(schema, field);
    return found && IsInstant(*found->type());
  };
  bool any_instant = std::ranges::any_of(spec.key_fields, is_instant);
  bool plain_instant_path = false;
  for (const PartitionFormat::Field& field : paths.fields) {
    if (!is_instant(field.name) || spec.kind == kSparkSql) continue;
    any_instant = true;
    plain_instant_path = plain_instant_path || !field.time_based;
  }

  std::vector<KeyEncoding> encodings(1);
  const auto vary = [&](bool KeyEncoding::* choice, bool preferred) {
    for (KeyEncoding& encoding : encodings) encoding.*choice = preferred;
    for (size_t i = 0, count = encodings.size(); i < count; ++i) {
      encodings.push_back(encodings[i]);
      encodings.back().*choice = !preferred;
    }
  };
  if ((spec.kind == kComplex || spec.kind == kSparkSql) && spec.key_fields.size() == 1) {
    const bool before_version_9 =
        ParseInt(ValueOf(properties, "hoodie.table.version")).value_or(9) < 9;
    // Each version defaults to the form of the releases that create it: 0.15 and 1.0 write `1`.
    // Only 1.1 and later know the validation switch, and their default is `id:1`.
    const std::string bare = ValueOf(properties, "hoodie.write.complex.keygen.new.encoding");
    const bool asks_for_names =
        ToLower(bare.empty() ? ValueOf(properties, "hoodie.write.complex.keygen.validation.enable")
                             : bare) == "false";
    vary(&KeyEncoding::name_single_field, !before_version_9 || asks_for_names);
  }
  if (any_instant) {
    vary(&KeyEncoding::timestamps_as_text,
         IsSet(properties,
               "hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled"));
  }
  if (plain_instant_path) {
    vary(&KeyEncoding::sql_timestamp_paths, IsSet(properties, "parka.partition.sql.timestamps"));
  }
  return encodings;
}

// A record index by default updates a row in its old partition, whatever its columns now say.
bool RowsMayStray(const Properties& properties) {
  const auto indexes = SplitList(ValueOf(properties, "hoodie.table.metadata.partitions"));
  return std::ranges::find(indexes, "record_index") != indexes.end() &&
         !IsSet(properties, "hoodie.datasource.write.drop.partition.columns");
}

}  // namespace

struct KeyGenerator::State {
  RecordKeyFormat keys;
  PartitionFormat paths;  // without fields if they are not understood
  std::vector<std::string> partition_fields;
  std::string key_refusal;
  std::string path_refusal;
  std::optional<std::string> integer_key;
  std::vector<KeyEncoding> encodings;
  std::map<std::string, TypePtr> columns_in_path;
};

KeyGenerator::KeyGenerator(const Properties& properties, const arrow::Schema& schema,
                           KeyEncoding encoding) {
  const GeneratorSpec spec = ReadGeneratorSpec(properties);
  const std::string unknown = spec.kind
                                  ? ""
                                  : Concat("the table's keys come from the generator ",
                                           Quote(spec.name), ", Java code that Parka cannot run");
  State state;
  const bool complex = spec.kind == kComplex || spec.kind == kSparkSql;
  state.keys = {.fields = spec.key_fields,
                .named = spec.key_fields.size() > 1 || (complex && encoding.name_single_field),
                .timestamps_as_text = encoding.timestamps_as_text};
  state.key_refusal = RefusalOf([&] {
    RefuseGenerator(unknown);
    for (const std::string& field : spec.key_fields) {
      RefuseGenerator(KeyTypeRefusal(field, *RequiredType(schema, field, "key")));
    }
  });
  state.path_refusal = RefusalOf([&] {
    RefuseGenerator(unknown);
    state.paths = ReadPartitionFormat(properties, spec, encoding);
    if (std::ranges::any_of(state.paths.fields, &PartitionFormat::Field::time_based)) {
      state.paths.times.emplace(properties, encoding.timestamps_as_text);
    }
    for (const PartitionFormat::Field& field : state.paths.fields) {
      RefuseGenerator(
          state.paths.TypeRefusal(field, *RequiredType(schema, field.name, "partition")));
    }
  });

  for (const PartitionFieldSpec& field : spec.partition_fields) {
    state.partition_fields.push_back(field.name);
    const FieldPtr column = schema.GetFieldByName(field.name);
    if (column && !RowsMayStray(properties)) state.columns_in_path[field.name] = column->type();
  }
  if (state.key_refusal.empty() && spec.key_fields.size() == 1) {
    const FieldPtr column = schema.GetFieldByName(spec.key_fields[0]);
    if (column && arrow::is_integer(column->type()->id())) state.integer_key = column->name();
  }
  state.encodings = ListEncodings(properties, spec, state.paths, schema);
  state_ = std::make_shared<const State>(std::move(state));
}

const std::string& KeyGenerator::refusal() const {
  return state_->key_refusal.empty() ? state_->path_refusal : state_->key_refusal;
}

bool KeyGenerator::NamesItsFields() const { return state_->keys.named; }

const std::vector<std::string>& KeyGenerator::key_fields() const { return state_->keys.fields; }

const std::vector<std::string>& KeyGenerator::partition_fields() const {
  return state_->partition_fields;
}

void KeyGenerator::ValidateKeys(const arrow::RecordBatch& rows, const RowNamer& name_row) const {
  RefuseGenerator(state_->key_refusal);
  if (!key_fields().empty()) state_->keys.Validate(rows, name_row);
}

ArrayPtr KeyGenerator::RecordKeys(const arrow::RecordBatch& rows, const RowNamer& name_row) const {
  RefuseGenerator(state_->key_refusal);
  if (key_fields().empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "the table has no key columns, so its keys cannot be computed from rows");
  }
  return state_->keys.Build(rows, name_row);
}

PartitionedRows KeyGenerator::PartitionPaths(const arrow::RecordBatch& rows,
                                             const RowNamer& name_row) const {
  RefuseGenerator(state_->path_refusal);
  return state_->paths.Build(rows, name_row);
}

std::optional<std::string> KeyGenerator::IntegerKeyColumn() const { return state_->integer_key; }

std::optional<std::int64_t> KeyGenerator::ParseIntegerKey(std::string_view record_key) const {
  const std::optional<std::string>& column = state_->integer_key;
  if (!column) return std::nullopt;
  if (record_key.starts_with(*column) && record_key.substr(column->size()).starts_with(':')) {
    record_key.remove_prefix(column->size() + 1);
  }
  // `007` and `-0` are other keys than 7 and 0.
  if (record_key.starts_with("-0") || (record_key.starts_with('0') && record_key.size() > 1)) {
    return std::nullopt;
  }
  return ParseInt(record_key);
}

std::vector<KeyEncoding> KeyGenerator::PossibleEncodings() const { return state_->encodings; }

ColumnBounds KeyGenerator::BoundsFromPath(std::string_view path, const std::string& column) const {
  const auto found = state_->columns_in_path.find(column);
  if (found == state_->columns_in_path.end()) return {};
  return state_->paths.Bounds(path, column, found->second);
}

}  // namespace parka
