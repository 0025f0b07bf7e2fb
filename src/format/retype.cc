#include "format/retype.h"

#include <arrow/array.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "format/adapt.h"
#include "format/calendar.h"
#include "format/java_text.h"

namespace parka {
namespace {

using arrow::Type;

const arrow::DecimalType& AsDecimal(const arrow::DataType& type) {
  return static_cast<const arrow::DecimalType&>(type);
}

int WholeDigits(const arrow::DataType& decimal) {
  return AsDecimal(decimal).precision() - AsDecimal(decimal).scale();
}

// Removes a leading sign, and returns whether it was a minus.
bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

// What Java's BigDecimal parses.
std::optional<arrow::Decimal128> ParseDecimal(std::string_view text, int precision, int scale) {
  constexpr size_t kExponentDigitsMax = 9;
  const bool negative = TakeSign(text);
  std::int64_t shift = scale;
  if (const size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    std::string_view exponent = text.substr(mark + 1);
    const bool is_down = TakeSign(exponent);
    if (!IsDigits(exponent) || exponent.size() > kExponentDigitsMax) return std::nullopt;
    shift += (is_down ? -1 : 1) * ParseInt(exponent).value_or(0);
    text = text.substr(0, mark);
  }
  std::string digits(text);
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    shift -= static_cast<std::int64_t>(digits.size() - point);
  }
  if (!IsDigits(digits)) return std::nullopt;
  digits.erase(0, digits.find_first_not_of('0'));
  const std::int64_t kept = std::ssize(digits) + shift;
  if (digits.empty() || kept < 0) return arrow::Decimal128();
  if (kept > precision) return std::nullopt;
  digits.resize(kept + 1, '0');
  arrow::Decimal128 value;
  for (std::int64_t i = 0; i < kept; ++i) {
    value *= 10;
    value += digits[i] - '0';
  }
  if (digits.back() >= '5') value += 1;
  if (!value.FitsInPrecision(precision)) return std::nullopt;
  if (negative) value.Negate();
  return value;
}

// yyyy-[m]m-[d]d, as java.sql.Date has it.
std::optional<std::int32_t> ParseDate(std::string_view text) {
  const std::vector<std::string> parts = Split(text, '-');
  if (parts.size() != 3 || parts[0].size() != 4 || parts[1].size() > 2 || parts[2].size() > 2 ||
      !std::ranges::all_of(parts, IsDigits)) {
    return std::nullopt;
  }
  const auto number = [&](size_t part) { return ParseInt(parts[part]).value_or(0); };
  const std::optional<std::int64_t> day = DayOfDate({number(0), number(1), number(2)});
  return day ? std::optional(static_cast<std::int32_t>(*day)) : std::nullopt;
}

template <typename Builder, typename Parser>
ArrayPtr ParseEach(const ArrayPtr& values, const TypePtr& type, const Parser& parse) {
  const ArrayPtr spelled = JavaText(values);
  const auto& texts = static_cast<const arrow::StringArray&>(*spelled);
  Builder builder(type, arrow::default_memory_pool());
  Check(builder.Reserve(texts.length()));
  for (std::int64_t row = 0; row < texts.length(); ++row) {
    if (texts.IsNull(row)) {
      builder.UnsafeAppendNull();
      continue;
    }
    const auto value = parse(texts.GetView(row));
    if (!value) {
      Fail(ErrorCode::kUnsupported, "the stored value ", Quote(texts.GetView(row)),
           type->id() == Type::DATE32
               ? " is not a date such as 2025-01-31"
               : Concat(" does not fit decimal(", AsDecimal(*type).precision(), ", ",
                        AsDecimal(*type).scale(), ")"));
    }
    builder.UnsafeAppend(*value);
  }
  return Unwrap(builder.Finish());
}

// Numbers may move up this order. 0 for other types.
int RankOf(const arrow::DataType& type) {
  switch (type.id()) {
    case Type::INT32:
      return 1;
    case Type::INT64:
      return 2;
    case Type::FLOAT:
      return 3;
    case Type::DOUBLE:
      return 4;
    default:
      return 0;
  }
}

}  // namespace

bool CanRetype(const arrow::DataType& from, const arrow::DataType& to) {
  const bool to_text = to.id() == Type::STRING;
  const bool to_decimal = to.id() == Type::DECIMAL128;
  switch (from.id()) {
    case Type::DECIMAL128:
      return to_text || (to_decimal && WholeDigits(to) >= WholeDigits(from) &&
                         AsDecimal(to).scale() >= AsDecimal(from).scale());
    case Type::STRING:
      return to_decimal || to.id() == Type::DATE32 || to.id() == Type::BINARY;
    case Type::DATE32:
    case Type::BINARY:
      return to_text;
    default:
      return RankOf(from) > 0 && (to_text || to_decimal || RankOf(to) > RankOf(from));
  }
}

bool RetypeMayFail(const arrow::DataType& from, const arrow::DataType& to) {
  if (to.id() == Type::DATE32) return from.id() == Type::STRING;
  if (to.id() != Type::DECIMAL128 || from.id() == Type::DECIMAL128) return false;
  return !arrow::is_integer(from.id()) || WholeDigits(to) < (from.id() == Type::INT32 ? 10 : 19);
}

bool RetypeKeepsValues(const arrow::DataType& from, const arrow::DataType& to) {
  if (from.id() == to.id()) return from.Equals(to) || CanRetype(from, to);
  if (from.id() == Type::INT32) return to.id() == Type::INT64 || to.id() == Type::DOUBLE;
  return from.id() == Type::FLOAT && to.id() == Type::DOUBLE;
}

ArrayPtr Retype(const ArrayPtr& values, const TypePtr& type) {
  const Type::type from = values->type_id();
  if (from == Type::STRING && type->id() == Type::DATE32) {
    return ParseEach<arrow::Date32Builder>(values, type, ParseDate);
  }
  if (type->id() == Type::DECIMAL128 && (from == Type::STRING || RankOf(*values->type()) > 0)) {
    const arrow::DecimalType& decimal = AsDecimal(*type);
    return ParseEach<arrow::Decimal128Builder>(values, type, [&](std::string_view text) {
      return ParseDecimal(text, decimal.precision(), decimal.scale());
    });
  }
  return AdaptArray(values, type);
}

}  // namespace parka
