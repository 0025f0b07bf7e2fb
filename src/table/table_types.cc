#include "table/table_types.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "format/column_comment.h"
#include "table/column_names.h"

namespace parka {
namespace {

using arrow::Type;

[[noreturn]] void RefuseType(const std::string& path, const arrow::DataType& type,
                             std::string_view why) {
  Fail(ErrorCode::kInvalidInput, "column ", Quote(path), " has type ", TypeName(type), ", but ",
       why, "; cast it or leave it out");
}

TypePtr ToTableDecimal(const arrow::DecimalType& type, const std::string& path) {
  const std::int64_t scale = std::max(type.scale(), 0);
  const std::int64_t precision = std::max(type.precision() + (scale - type.scale()), scale);
  if (precision > kDecimalDigitsMax)
    RefuseType(path, type, "Hudi's decimals have at most 38 digits");
  return arrow::decimal128(static_cast<int>(precision), static_cast<int>(scale));
}

bool NestsWithin(const TypePtr& type, int levels) {
  return levels >= 0 && std::ranges::all_of(ValueType(type)->fields(), [&](const FieldPtr& field) {
           return NestsWithin(field->type(), levels - 1);
         });
}

}  // namespace

TypePtr ValueType(const TypePtr& type) {
  switch (type->id()) {
    case Type::DICTIONARY:
      return ValueType(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case Type::RUN_END_ENCODED:
      return ValueType(static_cast<const arrow::RunEndEncodedType&>(*type).value_type());
    case Type::EXTENSION: {
      const auto& extension = static_cast<const arrow::ExtensionType&>(*type);
      if (extension.extension_name() == "arrow.uuid") return arrow::utf8();
      if (extension.extension_name() == "arrow.bool8") return arrow::boolean();
      return ValueType(extension.storage_type());
    }
    default:
      return type;
  }
}

Family FamilyOf(const TypePtr& type) {
  const Type::type id = ValueType(type)->id();
  if (arrow::is_integer(id)) return Family::kInteger;
  if (arrow::is_floating(id)) return Family::kFloat;
  if (arrow::is_decimal(id)) return Family::kDecimal;
  switch (id) {
    case Type::NA:
      return Family::kNull;
    case Type::BOOL:
      return Family::kBoolean;
    case Type::STRING:
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return Family::kText;
    case Type::BINARY:
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
    case Type::FIXED_SIZE_BINARY:
      return Family::kBinary;
    case Type::DATE32:
    case Type::DATE64:
    case Type::TIMESTAMP:
      return Family::kMoment;
    case Type::TIME32:
    case Type::TIME64:
      return Family::kTime;
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::LIST_VIEW:
    case Type::LARGE_LIST_VIEW:
    case Type::FIXED_SIZE_LIST:
      return Family::kList;
    case Type::MAP:
      return Family::kMap;
    case Type::STRUCT:
      return Family::kStruct;
    default:
      return Family::kUnsupported;
  }
}

FieldPtr ElementField(const arrow::DataType& type) {
  return type.id() == Type::MAP ? type.field(0)->type()->field(1) : type.field(0);
}

TypePtr WithElement(const arrow::DataType& like, const TypePtr& element, bool nullable) {
  if (like.id() == Type::MAP) {
    return arrow::map(arrow::utf8(), arrow::field("value", element, nullable));
  }
  return arrow::list(arrow::field("element", element, nullable));
}

std::int64_t NanosPerTick(const arrow::DataType& type) {
  static constexpr std::array<std::int64_t, 4> kByUnit = {1'000'000'000, 1'000'000, 1'000, 1};
  switch (type.id()) {
    case Type::DATE32:
      return kNanosPerDay;
    case Type::DATE64:
      return kByUnit[arrow::TimeUnit::MILLI];
    case Type::TIME32:
    case Type::TIME64:
      return kByUnit[static_cast<const arrow::TimeType&>(type).unit()];
    case Type::TIMESTAMP:
      return kByUnit[static_cast<const arrow::TimestampType&>(type).unit()];
    default:
      return 0;
  }
}

std::string TypeName(const arrow::DataType& type) {
  if (type.id() == Type::DATE32) return "date";
  if (type.id() == Type::DECIMAL128) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    return Concat("decimal(", decimal.precision(), ", ", decimal.scale(), ")");
  }
  return type.ToString();
}

TypePtr ToTableType(const TypePtr& type, const std::string& path, const NoteSink& note) {
  TypePtr values = ValueType(type);
  const Type::type id = values->id();
  switch (FamilyOf(values)) {
    case Family::kNull:
      note(Concat("column ", Quote(path), " has no values to tell its type, so it will hold text"));
      return arrow::utf8();
    case Family::kBoolean:
      return values;
    case Family::kInteger:
      if (id == Type::UINT64) return arrow::decimal128(20, 0);
      return id == Type::INT64 || id == Type::UINT32 ? arrow::int64() : arrow::int32();
    case Family::kFloat:
      return id == Type::DOUBLE ? arrow::float64() : arrow::float32();
    case Family::kDecimal:
      return ToTableDecimal(static_cast<const arrow::DecimalType&>(*values), path);
    case Family::kText:
      return arrow::utf8();
    case Family::kBinary:
      return values->byte_width() > 0 ? values : arrow::binary();
    case Family::kMoment: {
      if (id != Type::TIMESTAMP) return arrow::date32();
      const bool local = static_cast<const arrow::TimestampType&>(*values).timezone().empty();
      return arrow::timestamp(arrow::TimeUnit::MICRO, local ? "" : "UTC");
    }
    case Family::kTime:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case Family::kMap:
      if (FamilyOf(static_cast<const arrow::MapType&>(*values).key_type()) != Family::kText) {
        RefuseType(path, *values, "the keys of Hudi's maps are strings");
      }
      [[fallthrough]];
    case Family::kList:
      return WithElement(*values, ToTableType(ElementField(*values)->type(), path, note));
    case Family::kStruct:
      if (values->num_fields() == 0) RefuseType(path, *values, "a struct needs at least one field");
      return arrow::struct_(ToTableFields(values->fields(), path, note));
    case Family::kUnsupported:
      break;
  }
  RefuseType(path, *values, "Hudi has no such type");
}

arrow::FieldVector ToTableFields(const arrow::FieldVector& fields, const std::string& parent,
                                 const NoteSink& note) {
  arrow::FieldVector result;
  std::unordered_map<std::string, std::string> seen;
  for (const FieldPtr& field : fields) {
    const std::string path = ChildPath(parent, field->name());
    const std::string name = AvroName(field->name());
    if (const auto [other, is_new] = seen.emplace(NameKey(name), path); !is_new) {
      Fail(ErrorCode::kInvalidInput, "columns ", Quote(other->second), " and ", Quote(path),
           " both stand for ", Quote(name), "; rename or remove one");
    }
    if (name != TrimSpaces(field->name())) {
      note(Concat("column ", Quote(path), " is stored as ", Quote(name), ", a name Hudi allows"));
    }
    result.push_back(
        WithComment(arrow::field(name, ToTableType(field->type(), path, note)), CommentOf(*field)));
  }
  return result;
}

bool HoldsPeriods(const arrow::Field& field) {
  constexpr std::string_view kPeriod = "pandas.period";
  // Where pandas has not registered the type, only its name arrives.
  if (field.HasMetadata() && field.metadata()->Get("ARROW:extension:name").ValueOr("") == kPeriod) {
    return true;
  }
  const arrow::DataType* type = field.type().get();
  if (type->id() == Type::DICTIONARY) {
    type = static_cast<const arrow::DictionaryType&>(*type).value_type().get();
  }
  if (type->id() == Type::EXTENSION) {
    return static_cast<const arrow::ExtensionType&>(*type).extension_name() == kPeriod;
  }
  return std::ranges::any_of(type->fields(), [](const FieldPtr& f) { return HoldsPeriods(*f); });
}

void RefusePeriods(const arrow::Field& field) {
  if (!HoldsPeriods(field)) return;
  Fail(ErrorCode::kInvalidInput, "column ", Quote(field.name()),
       " holds pandas periods, but Hudi has no such type; convert them to timestamps or text");
}

void CheckNesting(const arrow::Schema& schema) {
  constexpr int kLevelsMax = 64;
  for (const FieldPtr& field : schema.fields()) {
    if (!NestsWithin(field->type(), kLevelsMax)) {
      Fail(ErrorCode::kInvalidInput, "column ", Quote(field->name()), " is nested more than ",
           kLevelsMax, " levels deep");
    }
  }
}

}  // namespace parka
