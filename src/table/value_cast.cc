#include "table/value_cast.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "table/column_names.h"
#include "table/json_column.h"
#include "table/plain_layout.h"
#include "table/text_cast.h"

namespace parka {
namespace {

using arrow::Type;

[[noreturn]] void RefuseValue(const arrow::Array& values, std::int64_t row,
                              const arrow::DataType& type) {
  ArrayPtr value = values.Slice(row, 1);
  const char* zone = "";
  if (value->type_id() == Type::TIMESTAMP) {
    // Printing in a named zone would need a time zone database.
    const auto& timestamp = static_cast<const arrow::TimestampType&>(*values.type());
    if (!timestamp.timezone().empty()) zone = "Z";
    value = Unwrap(value->View(arrow::timestamp(timestamp.unit())));
  }
  const std::string text = Unwrap(value->GetScalar(0))->ToString() + zone;
  throw BadValue(row, Quote(text) + " " + DoesNotFitReason(type));
}

// For the pairs of types where Arrow's checked cast loses nothing.
ArrayPtr CheckedCast(const arrow::Array& values, const TypePtr& type) {
  auto result = arrow::compute::Cast(values, type);
  if (!result.status().IsInvalid()) return Unwrap(std::move(result));
  // Arrow does not say which value failed, so halve the range until one is left.
  std::int64_t first = 0;
  for (std::int64_t count = values.length(); count > 1;) {
    const std::int64_t half = count / 2;
    const bool half_is_good = arrow::compute::Cast(*values.Slice(first, half), type).ok();
    if (half_is_good) first += half;
    count = half_is_good ? count - half : half;
  }
  RefuseValue(values, first, *type);
}

// A float stands for its shortest decimal form, so that 19.99 fits decimal(4, 2).
ArrayPtr CastThroughText(const arrow::Array& values, const TypePtr& type) {
  const ArrayPtr text = CheckedCast(values, arrow::utf8());
  ArrayPtr result = ParseTextColumn(static_cast<const arrow::StringArray&>(*text), type,
                                    {.decimal_mark = DecimalMark::kPoint});
  // In text, NaN may mark a null. Here it is a value.
  for (std::int64_t row = 0; result->null_count() != values.null_count(); ++row) {
    if (result->IsNull(row) && values.IsValid(row)) RefuseValue(values, row, *type);
  }
  return result;
}

ArrayPtr CastNumbers(const ArrayPtr& values, const TypePtr& type) {
  if (values->type_id() == Type::HALF_FLOAT) {
    return CastValues(CheckedCast(*values, arrow::float32()), type, {});
  }
  const Family from = FamilyOf(values->type());
  const Family to = FamilyOf(type);
  const bool arrow_checks = to == Family::kText ||
                            (to == Family::kInteger && from != Family::kDecimal) ||
                            (from == Family::kFloat && type->id() == Type::DOUBLE);
  if (arrow_checks) return CheckedCast(*values, type);
  // These casts are quick and safe, but refuse some values that fit.
  if ((from == Family::kInteger && to != Family::kBoolean) ||
      (from == Family::kDecimal && to == Family::kDecimal && values->type_id() == type->id() &&
       static_cast<const arrow::DecimalType&>(*values->type()).scale() ==
           static_cast<const arrow::DecimalType&>(*type).scale())) {
    if (auto result = arrow::compute::Cast(*values, type); result.ok()) return *std::move(result);
  }
  return CastThroughText(*values, type);
}

template <typename From, typename To>
ArrayPtr Rescale(const arrow::Array& values, const TypePtr& type) {
  const std::int64_t from_tick = NanosPerTick(*values.type());
  const std::int64_t to_tick = NanosPerTick(*type);
  const std::int64_t multiplier = std::max<std::int64_t>(from_tick / to_tick, 1);
  const std::int64_t divisor = std::max<std::int64_t>(to_tick / from_tick, 1);
  const From* in = values.data()->GetValues<From>(1);
  std::vector<To> out(values.length());
  for (std::int64_t row = 0; row < values.length(); ++row) {
    if (values.IsNull(row)) continue;
    if (in[row] % divisor != 0 ||
        __builtin_mul_overflow(in[row] / divisor, multiplier, &out[row])) {
      RefuseValue(values, row, *type);
    }
  }
  return arrow::MakeArray(arrow::ArrayData::Make(
      type, values.length(), {AlignedValidity(values), arrow::Buffer::FromVector(std::move(out))},
      values.null_count()));
}

// A timestamp with no zone is taken to be in UTC, and the reverse.
ArrayPtr CastTemporal(const arrow::Array& values, const TypePtr& type) {
  using std::int32_t;
  using std::int64_t;
  const bool from_wide = values.type()->byte_width() == sizeof(int64_t);
  const bool to_wide = type->byte_width() == sizeof(int64_t);
  if (from_wide == to_wide && NanosPerTick(*values.type()) == NanosPerTick(*type)) {
    return Unwrap(values.View(type));
  }
  if (from_wide) {
    return to_wide ? Rescale<int64_t, int64_t>(values, type)
                   : Rescale<int64_t, int32_t>(values, type);
  }
  return to_wide ? Rescale<int32_t, int64_t>(values, type)
                 : Rescale<int32_t, int32_t>(values, type);
}

// Refuses nulls in a required field, except where its `parent` struct is null too.
ArrayPtr EnforceRequired(const ArrayPtr& values, const arrow::Field& field,
                         const arrow::Array* parent) {
  if (field.nullable() || values->null_count() == 0) return values;
  for (std::int64_t row = 0; row < values->length(); ++row) {
    if (values->IsNull(row) && (parent == nullptr || parent->IsValid(row))) {
      throw BadValue(row, "the value is null, but the table requires one");
    }
  }
  // Writers reject a required array that has nulls, even hidden ones.
  const auto data = values->data()->Copy();
  data->buffers[0] = nullptr;
  data->null_count = 0;
  return arrow::MakeArray(data);
}

ArrayPtr CastStruct(const arrow::StructArray& values, const TypePtr& type, const TextStyle& style) {
  const auto matches = MatchFields(type->fields(), values.type()->fields());
  arrow::ArrayVector children;
  for (int i = 0; i < type->num_fields(); ++i) {
    const arrow::Field& field = *type->field(i);
    try {
      ArrayPtr child = std::make_shared<arrow::NullArray>(values.length());
      if (const std::optional<int> match = matches[i]) child = ToPlainLayout(values.field(*match));
      if (values.null_count() > 0 && child->type_id() != Type::NA) {
        // What lies under a null struct means nothing and must not be refused.
        const arrow::StructArray masked(arrow::struct_({arrow::field("", child->type())}),
                                        values.length(), {child}, AlignedValidity(values));
        child = Unwrap(masked.GetFlattenedField(0));
      }
      TextStyle inner = style;
      inner.key_paths = PathsWithin(field.name(), style.key_paths);
      children.push_back(EnforceRequired(CastValues(child, field.type(), inner), field, &values));
    } catch (BadValue& bad) {
      bad.path = bad.path.empty() ? field.name() : field.name() + "." + bad.path;
      throw;
    }
  }
  return std::make_shared<arrow::StructArray>(type, values.length(), children,
                                              AlignedValidity(values), values.null_count());
}

ArrayPtr CastListOrMap(const arrow::Array& values, const TypePtr& type, const TextStyle& style) {
  FlatList flat = FlattenList(values);
  ArrayPtr elements;
  try {
    if (type->id() == Type::MAP) {
      const auto& entries = static_cast<const arrow::StructArray&>(*flat.elements);
      const TypePtr& entry = type->field(0)->type();
      const arrow::ArrayVector children = {CastToField(entries.field(0), *entry->field(0), style),
                                           CastToField(entries.field(1), *entry->field(1), style)};
      elements = std::make_shared<arrow::StructArray>(entry, entries.length(), children);
    } else {
      elements = CastToField(flat.elements, *type->field(0), style);
    }
  } catch (BadValue& bad) {
    bad.row = std::ranges::upper_bound(flat.offsets, bad.row) - flat.offsets.begin() - 1;
    throw;
  }
  return arrow::MakeArray(arrow::ArrayData::Make(
      type, values.length(),
      {AlignedValidity(values), arrow::Buffer::FromVector(std::move(flat.offsets))},
      {elements->data()}, values.null_count()));
}

ArrayPtr CastJsonText(const arrow::StringArray& text, const TypePtr& type, TextStyle style) {
  JsonColumn column(type);
  JsonTape tape;
  for (std::int64_t row = 0; row < text.length(); ++row) {
    if (text.IsNull(row) || IsNullMarker(TrimSpaces(text.GetView(row)))) {
      column.AppendNull();
      continue;
    }
    if (const auto error = tape.Parse(text.GetView(row))) {
      throw BadValue(row, Concat(Quote(text.GetView(row)), " is not JSON, as a value of type ",
                                 TypeName(*type), " must be: ", error->message));
    }
    try {
      column.Append(tape, 0);
    } catch (BadValue& bad) {
      bad.row = row;
      throw;
    }
  }
  style.decimal_mark = DecimalMark::kLikelyPoint;
  style.binary_is_hex = true;
  return CastValues(column.Finish(), type, style);
}

ArrayPtr CastText(const arrow::StringArray& text, const TypePtr& type, const TextStyle& style) {
  const Family to = FamilyOf(type);
  if (IsNested(to)) return CastJsonText(text, type, style);
  if (to == Family::kBinary && !style.binary_is_hex) return CheckedCast(text, type);
  return ParseTextColumn(text, type, style);
}

ArrayPtr AllNull(const TypePtr& type, std::int64_t length) {
  ArrayPtr nulls = Unwrap(arrow::MakeArrayOfNull(type, length));
  if (type->id() != Type::STRUCT) return nulls;
  return CastStruct(static_cast<const arrow::StructArray&>(*nulls), type, {});
}

// Arrow does not stop an array from having nulls that its type rules out.
bool HasRequiredChild(const arrow::DataType& type) {
  const auto check = [](const FieldPtr& f) {
    return !f->nullable() || HasRequiredChild(*f->type());
  };
  return type.id() == Type::MAP ? check(ElementField(type))
                                : std::ranges::any_of(type.fields(), check);
}

bool HasDecimalChild(const arrow::DataType& type) {
  return std::ranges::any_of(type.fields(), [](const FieldPtr& field) {
    return field->type()->id() == Type::DECIMAL128 || HasDecimalChild(*field->type());
  });
}

// Nor from having more digits than its type, and a file would keep only their last bytes.
void CheckPrecision(const arrow::Array& values) {
  __extension__ using Unsigned = unsigned __int128;
  Unsigned most = 1;
  for (int i = static_cast<const arrow::DecimalType&>(*values.type()).precision(); i > 0; --i)
    most *= 10;
  --most;
  const std::uint8_t* bytes = static_cast<const arrow::Decimal128Array&>(values).raw_values();
  for (std::int64_t row = 0; row < values.length(); ++row) {
    Unsigned value = 0;
    std::memcpy(&value, bytes + row * sizeof value, sizeof value);
    // Wraps around, so that one comparison serves both signs.
    if (value + most > 2 * most && values.IsValid(row)) RefuseValue(values, row, *values.type());
  }
}

}  // namespace

std::function<void(std::string_view)> NoteRounding(const std::string& column,
                                                   const NoteSink& note) {
  return [column, note, noted = std::make_shared<bool>(false)](std::string_view value) {
    if (std::exchange(*noted, true)) return;
    note(Concat("column ", Quote(column), " is floating-point, so values with as many digits as ",
                Quote(value), " are rounded"));
  };
}

void BadValue::Report(const RowNamer& name_row, const std::string& column) const {
  Fail(ErrorCode::kInvalidInput, name_row(row), ", column ",
       Quote(path.empty() ? column : ChildPath(column, path)), ": ", what());
}

std::string DoesNotFitReason(const arrow::DataType& type) {
  return "does not fit " + TypeName(type) + " without loss";
}

bool CanCast(const TypePtr& from, const TypePtr& to) {
  const Family source = FamilyOf(from);
  const Family target = FamilyOf(to);
  if (source == Family::kUnsupported) return false;
  if (source == target || source == Family::kNull || source == Family::kText) return true;
  if (target == Family::kText) return !IsNested(source);
  return IsNumber(source) && (IsNumber(target) || target == Family::kBoolean);
}

ArrayPtr CastValues(const ArrayPtr& values, const TypePtr& type, const TextStyle& style) {
  ArrayPtr plain = ToPlainLayout(values);
  // Only with metadata does Arrow compare the names of list and map children.
  if (plain->type()->Equals(*type, /*check_metadata=*/true) && !HasRequiredChild(*type) &&
      !HasDecimalChild(*type)) {
    if (type->id() == Type::DECIMAL128) CheckPrecision(*plain);
    return plain;
  }
  if (plain->null_count() == plain->length()) return AllNull(type, plain->length());
  if (!CanCast(plain->type(), type)) {
    std::int64_t row = 0;
    while (row + 1 < plain->length() && plain->IsNull(row)) ++row;
    throw BadValue(row, Concat("a value of type ", TypeName(*plain->type()), " cannot become ",
                               TypeName(*type)));
  }
  switch (FamilyOf(plain->type())) {
    case Family::kInteger:
    case Family::kFloat:
    case Family::kDecimal:
      return CastNumbers(plain, type);
    case Family::kText:
      return CastText(static_cast<const arrow::StringArray&>(*plain), type, style);
    case Family::kMoment:
    case Family::kTime:
      return type->id() == Type::STRING ? CheckedCast(*plain, type) : CastTemporal(*plain, type);
    case Family::kList:
    case Family::kMap:
      return CastListOrMap(*plain, type, style);
    case Family::kStruct:
      return CastStruct(static_cast<const arrow::StructArray&>(*plain), type, style);
    default:
      return CheckedCast(*plain, type);
  }
}

ArrayPtr CastToField(const ArrayPtr& values, const arrow::Field& field, const TextStyle& style) {
  return EnforceRequired(CastValues(values, field.type(), style), field, nullptr);
}

}  // namespace parka
