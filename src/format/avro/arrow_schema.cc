#include "format/avro/arrow_schema.h"

#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/error.h"
#include "base/recent_results.h"
#include "base/text.h"
#include "format/avro/plan.h"
#include "format/column_comment.h"
#include "format/meta_columns.h"

namespace parka::avro {
namespace {

// Hudi's rule: each character that an Avro name cannot have in its place becomes "__".
std::string SanitizeName(std::string_view name) {
  std::string sanitized;
  for (const char c : name) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
    if (letter || (c >= '0' && c <= '9' && !sanitized.empty())) {
      sanitized += c;
    } else if ((c & 0xC0) != 0x80) {  // once per UTF-8 sequence
      sanitized += "__";
    }
  }
  return sanitized.empty() ? "__" : sanitized;
}

bool IsNumber(Kind kind) { return kind >= Kind::kInt && kind <= Kind::kDouble; }

// Java refuses a schema with a default that its field's type cannot hold.
void FitDefault(const Type& before, const Type& after, Attributes& attributes) {
  const std::string value(attributes.Get("default"));
  if (value.empty() || value == "null" || value == "[]") return;
  if (IsNumber(before.kind) && IsNumber(after.kind)) return;
  if (before.kind == Kind::kString && after.kind == Kind::kBytes) return;
  if (before.kind == Kind::kBytes && after.kind == Kind::kString) return;
  if (before.kind == Kind::kMap && value == "{}") return;
  if (IsNumber(before.kind) && after.kind == Kind::kString) {
    if (!value.starts_with('"')) attributes.Set("default", '"' + value + '"');
  } else {
    attributes.Remove("default");
  }
}

// Makes Avro types for Arrow ones. `full_name` is always what a record in that place is called.
class TypeBuilder {
 public:
  const Type& Record(const arrow::FieldVector& fields, const std::string& full_name) {
    Type record{.kind = Kind::kRecord, .full_name = full_name};
    for (const FieldPtr& field : fields) record.fields.push_back(NewField(*field, full_name));
    return schema_.Add(std::move(record));
  }

  // `before` itself if nothing in it changes. `columns` are the plans of its fields.
  const Type& EvolveRecord(const Type& before, const std::vector<ColumnPlan>& columns,
                           const arrow::FieldVector& fields) {
    std::map<std::string_view, std::size_t> indices;
    for (std::size_t i = 0; i < before.fields.size(); ++i) indices[before.fields[i].name] = i;
    Type after = before;
    after.fields.clear();
    for (const FieldPtr& field : fields) {
      const auto old = indices.find(field->name());
      after.fields.push_back(old == indices.end()
                                 ? NewField(*field, before.full_name)
                                 : EvolveField(before.fields[old->second], columns[old->second],
                                               *field, before.full_name));
    }
    const auto same = [](const Field& a, const Field& b) {
      return a.name == b.name && a.type == b.type;
    };
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the schema owns every type
    if (std::ranges::equal(before.fields, after.fields, same)) return before;
    return schema_.Add(std::move(after));
  }

  const Type& NullableString() { return Nullable(schema_.Add({.kind = Kind::kString})); }

 private:
  const Type& Nullable(const Type& type, bool null_first = true) {
    Type both{.kind = Kind::kUnion, .branches = {&schema_.Add({.kind = Kind::kNull}), &type}};
    if (!null_first) std::ranges::reverse(both.branches);
    return schema_.Add(std::move(both));
  }

  Field NewField(const arrow::Field& field, const std::string& record_name) {
    Field result{field.name(), &Declare(field, record_name + "." + field.name())};
    if (const std::string comment = CommentOf(field); !comment.empty()) {
      result.attributes.Set("doc",
                            nlohmann::json(comment).dump(-1, ' ', /*ensure_ascii=*/true,
                                                         nlohmann::json::error_handler_t::replace));
    }
    if (field.nullable()) result.attributes.Set("default", "null");
    return result;
  }

  const Type& Declare(const arrow::Field& field, const std::string& full_name) {
    const Type& type = Convert(*field.type(), full_name);
    return field.nullable() ? Nullable(type) : type;
  }

  Type& Scalar(const arrow::DataType& type, const std::string& full_name) {
    if (type.id() == arrow::Type::DECIMAL128 || type.id() == arrow::Type::FIXED_SIZE_BINARY) {
      Type& fixed = schema_.Add({.kind = Kind::kFixed, .full_name = full_name + ".fixed"});
      fixed.size = type.byte_width();
      if (type.id() == arrow::Type::FIXED_SIZE_BINARY) return fixed;
      const auto& decimal = static_cast<const arrow::Decimal128Type&>(type);
      fixed.size = DecimalSize(decimal.precision());
      fixed.attributes.Set("logicalType", R"("decimal")");
      fixed.attributes.Set("precision", std::to_string(decimal.precision()));
      fixed.attributes.Set("scale", std::to_string(decimal.scale()));
      if (decimal.scale() >= 0 && decimal.scale() <= decimal.precision()) return fixed;
    }
    for (const ScalarMapping& mapping : ScalarMappings()) {
      if (mapping.input_only || !mapping.arrow_type->Equals(type)) continue;
      Type& scalar = schema_.Add({.kind = mapping.kind});
      if (!mapping.logical_type.empty()) {
        scalar.attributes.Set("logicalType", Concat('"', mapping.logical_type, '"'));
      }
      return scalar;
    }
    Fail(ErrorCode::kUnsupported, "column ", Quote(full_name.substr(full_name.rfind('.') + 1)),
         " has the type ", type.ToString(), ", which a Hudi table cannot hold");
  }

  // The field of a list's elements or a map's values, or null for any other type.
  static FieldPtr ItemField(const arrow::DataType& type) {
    if (type.id() == arrow::Type::LIST) return type.field(0);
    if (type.id() != arrow::Type::MAP) return nullptr;
    const auto& map = static_cast<const arrow::MapType&>(type);
    return map.key_type()->id() == arrow::Type::STRING ? map.item_field() : nullptr;
  }

  const Type& Convert(const arrow::DataType& type, const std::string& full_name) {
    if (type.id() == arrow::Type::STRUCT) return Record(type.fields(), full_name);
    const FieldPtr item = ItemField(type);
    if (!item) return Scalar(type, full_name);
    return schema_.Add({.kind = type.id() == arrow::Type::LIST ? Kind::kArray : Kind::kMap,
                        .item = &Declare(*item, full_name)});
  }

  Field EvolveField(Field field, const ColumnPlan& before, const arrow::Field& after,
                    const std::string& record_name) {
    const Type& type = Evolve(before, after.type(), record_name + "." + field.name);
    if (&type != before.type) FitDefault(*before.type, type, field.attributes);
    // A union's default belongs to its first branch.
    const bool has_default = !field.attributes.Get("default").empty();
    field.type = &Redeclare(before, type, after.nullable(), /*null_first=*/!has_default);
    if (!has_default && after.nullable() && !before.field->nullable()) {
      field.attributes.Set("default", "null");
    }
    return field;
  }

  // `type` in the place of `before.type`. What was nullable stays so.
  const Type& Redeclare(const ColumnPlan& before, const Type& type, bool nullable,
                        bool null_first) {
    if (nullable && !before.field->nullable()) return Nullable(type, null_first);
    if (&type == before.type) return *before.declared;
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the schema owns every type
    if (before.declared == before.type) return type;
    Type& declared = schema_.Add(*before.declared);
    std::ranges::replace(declared.branches, before.type, &type);
    return declared;
  }

  const Type& Evolve(const ColumnPlan& before, const TypePtr& after, const std::string& full_name) {
    if (before.field->type()->Equals(*after)) return *before.type;
    // Uses of one named type that change alike still share it.
    std::vector<Evolved>& known = evolved_[before.type];
    for (const Evolved& entry : known) {
      if (entry.arrow_type->Equals(*after)) return *entry.type;
    }
    const Type& type = Change(before, *after, full_name);
    known.push_back({after, &type});
    return type;
  }

  const Type& Change(const ColumnPlan& before, const arrow::DataType& after,
                     const std::string& full_name) {
    const Type& old = *before.type;
    if (before.field->type()->id() != after.id()) return Convert(after, full_name);
    if (old.kind == Kind::kRecord) return EvolveRecord(old, before.children, after.fields());
    if (const FieldPtr item = ItemField(after)) {
      const ColumnPlan& plan =
          old.kind == Kind::kMap ? before.children[0].children[1] : before.children[0];
      Type changed = old;
      changed.item = &Redeclare(plan, Evolve(plan, item->type(), full_name), item->nullable(),
                                /*null_first=*/true);
      return changed.item == old.item ? old : schema_.Add(std::move(changed));
    }
    Type& scalar = Scalar(after, full_name);
    if (scalar.kind == Kind::kFixed) {  // a wider decimal keeps its encoding and name
      scalar.kind = old.kind;
      scalar.full_name = old.full_name;
    }
    return scalar;
  }

  struct Evolved {
    TypePtr arrow_type;
    const Type* type;
  };

  Schema schema_;
  std::map<const Type*, std::vector<Evolved>> evolved_;
};

Type CopyRootRecord(const Schema& schema) {
  if (schema.root().kind != Kind::kRecord) FailCorrupt("the table's Avro schema is not a record");
  return schema.root();
}

std::string WithMetaFields(std::string_view schema_json) {
  const Schema schema(schema_json);
  Type record = CopyRootRecord(schema);
  std::erase_if(record.fields, [](const Field& field) { return IsMetaColumn(field.name); });
  TypeBuilder builder;
  Field meta{.type = &builder.NullableString()};
  meta.attributes.Set("doc", R"("")");
  meta.attributes.Set("default", "null");
  record.fields.insert(record.fields.begin(), kMetaColumns.size(), meta);
  for (std::size_t i = 0; i < kMetaColumns.size(); ++i) record.fields[i].name = kMetaColumns[i];
  return PrintSchema(record);
}

std::string WithoutMetaFields(std::string_view schema_json) {
  const Schema schema(schema_json);
  Type record = CopyRootRecord(schema);
  std::erase_if(record.fields, [](const Field& field) {
    return IsMetaColumn(field.name) || field.name == kOperationColumn;
  });
  return PrintSchema(record);
}

}  // namespace

SchemaPtr ToArrowSchema(std::string_view schema_json) {
  static RecentResults<SchemaPtr> recent;
  return recent.Get(schema_json, [](std::string_view json) { return RecordPlan(json).schema(); });
}

std::string FromArrowSchema(const arrow::Schema& schema, std::string_view table_name) {
  const std::string name = SanitizeName(table_name);
  return PrintSchema(
      TypeBuilder().Record(schema.fields(), Concat("hoodie.", name, ".", name, "_record")));
}

std::string EvolveSchema(std::string_view schema_json, const arrow::Schema& evolved) {
  const RecordPlan before(schema_json);
  return PrintSchema(
      TypeBuilder().EvolveRecord(before.record(), before.columns(), evolved.fields()));
}

std::string AddMetaColumns(std::string_view schema_json) {
  static RecentResults<std::string> recent;
  return recent.Get(schema_json, WithMetaFields);
}

std::string RemoveMetaColumns(std::string_view schema_json) {
  static RecentResults<std::string> recent;
  return recent.Get(schema_json, WithoutMetaFields);
}

}  // namespace parka::avro
