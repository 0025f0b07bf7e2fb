#include "table/internal_schema.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/json_shape.h"
#include "base/text.h"
#include "format/avro/plan.h"
#include "format/limits.h"
#include "format/meta_columns.h"
#include "table/column_names.h"
#include "timeline/json_fields.h"

namespace parka {
namespace {

using Shape = SchemaColumn::Shape;

constexpr std::int64_t kColumnIdMax = 1'000'000'000;
constexpr std::int64_t kFixedBytesMax = 1 << 24;
constexpr const char* kWriterKey = "writer";  // Hudi ignores it, and keeps it

struct NamedScalar {
  std::string_view name;
  TypePtr type;
  const char* avro_kind;
  const char* logical_type = nullptr;
  bool needs_hudi_11 = false;
};

const std::vector<NamedScalar>& NamedScalars() {
  using Unit = arrow::TimeUnit;
  static const std::vector<NamedScalar> scalars = {
      {"boolean", arrow::boolean(), "boolean"},
      {"int", arrow::int32(), "int"},
      {"long", arrow::int64(), "long"},
      {"float", arrow::float32(), "float"},
      {"double", arrow::float64(), "double"},
      {"string", arrow::utf8(), "string"},
      {"uuid", arrow::utf8(), "string"},
      {"binary", arrow::binary(), "bytes"},
      {"date", arrow::date32(), "int", "date"},
      {"time", arrow::time64(Unit::MICRO), "long", "time-micros"},
      {"timestamp", arrow::timestamp(Unit::MICRO, "UTC"), "long", "timestamp-micros"},
      {"time-millis", arrow::time32(Unit::MILLI), "int", "time-millis", true},
      {"timestamp-millis", arrow::timestamp(Unit::MILLI, "UTC"), "long", "timestamp-millis", true},
      {"local-timestamp-millis", arrow::timestamp(Unit::MILLI), "long", "local-timestamp-millis",
       true},
      {"local-timestamp-micros", arrow::timestamp(Unit::MICRO), "long", "local-timestamp-micros",
       true},
  };
  return scalars;
}

// Null for decimals and fixed bytes.
const NamedScalar* NameOf(const arrow::DataType& type) {
  const auto found = std::ranges::find_if(
      NamedScalars(), [&](const NamedScalar& scalar) { return scalar.type->Equals(type); });
  return found == NamedScalars().end() ? nullptr : &*found;
}

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

// A schema can nest deeper than the timeline's records.
Json ParseSchemaJson(std::string_view text) {
  constexpr size_t kDepthMax = size_t{3} * avro::kSchemaDepthMax;
  if (MeasureJson(text, kDepthMax).depth > kDepthMax) FailLimit("is nested too deeply");
  return WithContext(ErrorCode::kCorrupt, "", [&] { return Json::parse(text); });
}

// 10, 2 and 5 for `decimal_fixed(10, 2)[5]`.
std::vector<std::int64_t> NumbersIn(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c < '0' || c > '9'; }, ',');
  std::vector<std::int64_t> numbers;
  for (const std::string& digits : SplitList(text)) numbers.push_back(ParseInt(digits).value_or(0));
  return numbers;
}

// Null for a type that Parka lacks.
TypePtr ParseScalar(std::string name) {
  const std::vector<std::int64_t> numbers = NumbersIn(name);
  if (name.starts_with("decimal")) {
    const bool is_valid = numbers.size() >= 2 && numbers[0] >= 1 && numbers[1] <= numbers[0] &&
                          numbers[0] <= arrow::Decimal128Type::kMaxPrecision &&
                          numbers.back() <= kFixedBytesMax;
    return is_valid ? arrow::decimal128(static_cast<int>(numbers[0]), static_cast<int>(numbers[1]))
                    : nullptr;
  }
  if (name.starts_with("fixed[") && numbers.size() == 1 && numbers[0] <= kFixedBytesMax) {
    return arrow::fixed_size_binary(static_cast<int>(numbers[0]));
  }
  std::ranges::replace(name, '_', '-');
  const auto found = std::ranges::find(NamedScalars(), name, &NamedScalar::name);
  return found == NamedScalars().end() ? nullptr : found->type;
}

std::string FormatScalar(const SchemaColumn& column) {
  if (!column.spelling.empty()) return column.spelling;
  if (const NamedScalar* named = NameOf(*column.scalar)) return std::string(named->name);
  if (column.scalar->id() != arrow::Type::DECIMAL128) {
    return Concat("fixed[", column.scalar->byte_width(), "]");
  }
  const auto& decimal = static_cast<const arrow::DecimalType&>(*column.scalar);
  return Concat("decimal(", decimal.precision(), ", ", decimal.scale(), ")");
}

int IdField(const Json& record, const char* key) {
  const std::int64_t id = Field(record, key).is_null() ? -1 : NumberField(record, key);
  if (id < 0 || id > kColumnIdMax) Fail(ErrorCode::kCorrupt, "a column has no valid ", key);
  return static_cast<int>(id);
}

// Completes `column`, whose type `json` describes.
SchemaColumn ParseType(const Json& json, SchemaColumn column, int depth = 0) {
  if (depth > avro::kSchemaDepthMax) Fail(ErrorCode::kCorrupt, "it is nested too deeply");
  const std::string kind = json.is_string() ? json.get<std::string>() : TextField(json, "type");
  const auto add_part = [&](const std::string& name) {
    const bool nullable = Field(json, (name + "_optional").c_str()) == true;
    column.children.push_back(
        ParseType(Field(json, name.c_str()),
                  {.id = IdField(json, (name + "_id").c_str()), .name = name, .nullable = nullable},
                  depth + 1));
  };
  if (kind == "record" && json.is_object()) {
    std::set<std::string> names;
    for (const Json& field : Field(json, "fields")) {
      SchemaColumn child{.id = IdField(field, "id"),
                         .name = TextField(field, "name"),
                         .nullable = Field(field, "optional") == true,
                         .comment = TextField(field, "doc")};
      if (!names.insert(child.name).second) {
        Fail(ErrorCode::kCorrupt, "the column ", Quote(child.name), " is repeated");
      }
      column.children.push_back(ParseType(Field(field, "type"), std::move(child), depth + 1));
    }
  } else if (kind == "array" && json.is_object()) {
    column.shape = Shape::kList;
    add_part("element");
  } else if (kind == "map" && Field(json, "key") == "string") {
    column.shape = Shape::kMap;
    add_part("key");
    add_part("value");
  } else {
    column.shape = Shape::kScalar;
    column.scalar = ParseScalar(ToLower(kind));
    if (!column.scalar) {
      Fail(ErrorCode::kUnsupported, "column ", Quote(column.name), " has the type ", Quote(kind),
           ", which Parka does not support");
    }
    if (kind.starts_with("decimal_") || kind == "uuid") column.spelling = kind;
  }
  return column;
}

bool IsMeta(const SchemaColumn& column) {
  return IsMetaColumn(column.name) || column.name == kOperationColumn;
}

Json FormatType(const SchemaColumn& column) {
  if (column.shape == Shape::kScalar) return FormatScalar(column);
  Json json = Json::object();
  if (column.shape != Shape::kStruct) {
    json["type"] = column.shape == Shape::kList ? "array" : "map";
    for (const SchemaColumn& part : column.children) {
      json[part.name] = FormatType(part);
      json[part.name + "_id"] = part.id;
      if (part.name != "key") json[part.name + "_optional"] = part.nullable;
    }
    return json;
  }
  json["type"] = "record";
  Json& fields = json["fields"] = Json::array();
  for (const SchemaColumn& child : column.children) {
    Json& field = fields.emplace_back();
    field["id"] = child.id;
    field["name"] = child.name;
    field["optional"] = child.nullable;
    field["type"] = FormatType(child);
    if (!child.comment.empty() || IsMeta(child)) field["doc"] = child.comment;
  }
  return json;
}

int GreatestId(const SchemaColumn& column) {
  int greatest = column.id;
  for (const SchemaColumn& child : column.children)
    greatest = std::max(greatest, GreatestId(child));
  return greatest;
}

// `whole` has the meta columns among its children.
SchemaVersion AsSchemaVersion(SchemaColumn whole) {
  SchemaVersion version{.last_column_id = GreatestId(whole)};
  for (SchemaColumn& column : whole.children) {
    (IsMeta(column) ? version.meta_columns : version.root.children).push_back(std::move(column));
  }
  return version;
}

SchemaVersion ParseVersion(const Json& json) {
  SchemaVersion version = AsSchemaVersion(ParseType(json, {}));
  if (version.root.children.empty()) Fail(ErrorCode::kCorrupt, "a schema has no columns");
  version.id = NumberField(json, "version_id");
  if (version.id < 0) Fail(ErrorCode::kCorrupt, "a schema has no valid version_id");
  if (!Field(json, "max_column_id").is_null()) {
    version.last_column_id = std::max(version.last_column_id, IdField(json, "max_column_id"));
  }
  version.by_parka = Field(json, kWriterKey) == "parka";
  return version;
}

// Adds what Arrow's types do not say: comments, and the encodings of decimals.
void Describe(const avro::Type& record, const std::vector<avro::ColumnPlan>& plans,
              SchemaColumn& parent) {
  for (size_t i = 0; i < plans.size(); ++i) {
    const avro::ColumnPlan& plan = plans[i];
    SchemaColumn& column = parent.children[i];
    if (parent.shape == Shape::kStruct) {
      const std::string_view doc = record.fields[i].attributes.Get("doc");
      if (doc.starts_with('"')) column.comment = ParseJson(doc).get<std::string>();
    }
    if (column.shape != Shape::kScalar) {
      Describe(*plan.type, column.shape == Shape::kMap ? plan.children[0].children : plan.children,
               column);
    } else if (column.scalar->id() == arrow::Type::DECIMAL128) {
      const auto& decimal = static_cast<const arrow::DecimalType&>(*column.scalar);
      const std::string digits = Concat("(", decimal.precision(), ", ", decimal.scale(), ")");
      if (plan.layout == avro::Layout::kBytesDecimal) {
        column.spelling = "decimal_bytes" + digits;
      } else if (plan.type->size != avro::DecimalSize(decimal.precision())) {
        column.spelling = Concat("decimal_fixed", digits, "[", plan.type->size, "]");
      }
    }
  }
}

Json AvroScalar(const SchemaColumn& column, const std::string& full_name) {
  Json json = Json::object();
  if (const NamedScalar* named = NameOf(*column.scalar)) {
    if (named->logical_type == nullptr) return named->avro_kind;
    json["type"] = named->avro_kind;
    json["logicalType"] = named->logical_type;
    return json;
  }
  std::int64_t size = column.scalar->byte_width();
  if (column.scalar->id() == arrow::Type::DECIMAL128) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(*column.scalar);
    json["logicalType"] = "decimal";
    json["precision"] = decimal.precision();
    json["scale"] = decimal.scale();
    size = static_cast<std::int64_t>(avro::DecimalSize(decimal.precision()));
    if (column.spelling.ends_with(']')) size = std::max(size, NumbersIn(column.spelling).back());
  }
  const bool is_fixed = !column.spelling.starts_with("decimal_bytes");
  json["type"] = is_fixed ? "fixed" : "bytes";
  if (!is_fixed) return json;
  json["name"] = full_name + ".fixed";
  json["size"] = size;
  return json;
}

// `full_name` is what a record in this place is called.
Json AvroType(const SchemaColumn& column, const std::string& full_name) {
  const auto declare = [](const SchemaColumn& part, const std::string& name) {
    Json type = AvroType(part, name);
    return part.nullable ? Json::array({"null", std::move(type)}) : type;
  };
  if (column.shape == Shape::kScalar) return AvroScalar(column, full_name);
  Json json = Json::object();
  if (column.shape != Shape::kStruct) {
    const bool is_list = column.shape == Shape::kList;
    json["type"] = is_list ? "array" : "map";
    json[is_list ? "items" : "values"] = declare(column.children.back(), full_name);
    return json;
  }
  json["type"] = "record";
  json["name"] = full_name;
  Json& fields = json["fields"] = Json::array();
  for (const SchemaColumn& child : column.children) {
    Json& field = fields.emplace_back();
    field["name"] = child.name;
    field["type"] = declare(child, ChildPath(full_name, child.name));
    if (!child.comment.empty()) field["doc"] = child.comment;
    if (child.nullable) field["default"] = nullptr;
  }
  return json;
}

}  // namespace

SchemaVersion FirstSchemaVersion(std::string_view avro_schema) {
  SchemaColumn whole = ColumnsOfAvro(avro_schema);
  for (const char* name : kMetaColumns | std::views::reverse) {
    whole.children.insert(whole.children.begin(), SchemaColumn::Of(*MetaField(name)));
  }
  int last_id = -1;
  NumberColumns(whole, last_id);
  return AsSchemaVersion(std::move(whole));
}

SchemaVersion ParseSchemaVersion(std::string_view json) {
  return ParseVersion(ParseSchemaJson(json));
}

std::string FormatSchemaVersion(const SchemaVersion& version) {
  SchemaColumn whole{.children = version.meta_columns};
  std::ranges::copy(version.root.children, std::back_inserter(whole.children));
  Json json = FormatType(whole);
  json["max_column_id"] = version.last_column_id;
  json["version_id"] = version.id;
  if (version.by_parka) json[kWriterKey] = "parka";
  return Dump(json);
}

std::vector<SchemaVersion> ParseSchemaVersions(std::string_view json) {
  const Json history = ParseSchemaJson(json);
  // Of two with one id, Hudi takes the later in the text.
  std::map<std::int64_t, SchemaVersion> by_id;
  for (const Json& entry : Field(history, "schemas")) {
    SchemaVersion version = ParseVersion(entry);
    const std::int64_t id = version.id;
    by_id[id] = std::move(version);
  }
  if (by_id.empty()) Fail(ErrorCode::kCorrupt, "it holds no schema");
  std::vector<SchemaVersion> versions;
  versions.reserve(by_id.size());
  for (auto& [id, version] : by_id) versions.push_back(std::move(version));
  return versions;
}

std::string FormatSchemaVersions(const std::vector<const SchemaVersion*>& versions) {
  std::vector<std::string> entries;
  for (const SchemaVersion* version : versions | std::views::reverse) {
    entries.push_back(FormatSchemaVersion(*version));
  }
  // Hudi adds a version by splicing text after exactly this beginning.
  return R"({"schemas":[)" + Join(entries, ",") + "]}";
}

SchemaColumn ColumnsOfAvro(std::string_view avro_schema) {
  const avro::RecordPlan plan(avro_schema);
  SchemaColumn root = SchemaColumn::Of(arrow::Field("", arrow::struct_(plan.schema()->fields())));
  Describe(plan.record(), plan.columns(), root);
  return root;
}

std::string AvroSchemaOf(const SchemaColumn& root, std::string_view earlier) {
  const std::string name = earlier.empty() ? "record" : avro::Schema(earlier).root().full_name;
  const avro::Schema schema(Dump(AvroType(root, name)));
  return avro::PrintSchema(schema.root());
}

std::string ColumnNeedingHudi11(const SchemaColumn& root) {
  for (const SchemaColumn& child : root.children) {
    const NamedScalar* named = child.scalar ? NameOf(*child.scalar) : nullptr;
    if ((named != nullptr && named->needs_hudi_11) || child.spelling.starts_with("decimal_")) {
      return child.name;
    }
    if (const std::string rest = ColumnNeedingHudi11(child); !rest.empty()) {
      return ChildPath(child.name, rest);
    }
  }
  return "";
}

}  // namespace parka
