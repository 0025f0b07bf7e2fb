#include "scan/filter_literal.h"

#include <charconv>
#include <limits>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "format/calendar.h"
#include "table/text_number.h"
#include "table/text_time.h"

namespace parka::filter {
namespace {

constexpr std::int64_t kKeyDigitsMax = 38;
// Just beyond every decimal.
constexpr Key kKeyLimit = Key{10'000'000'000'000'000'000U} * 10'000'000'000'000'000'000U;

std::int64_t WholeDigits(const Number& number) {
  return std::ssize(number.digits) + number.exponent;
}

Position ExactPosition(const Number& number, int scale) {
  if (number.digits.empty() && !number.non_finite) return {};
  const std::int64_t whole_digits = WholeDigits(number) + scale;
  if (number.non_finite || whole_digits > kKeyDigitsMax) {
    return {number.negative ? -kKeyLimit : kKeyLimit, false};
  }
  Key whole = 0;
  for (std::int64_t i = 0; i < whole_digits; ++i) {
    whole = whole * 10 + (i < std::ssize(number.digits) ? number.digits[i] - '0' : 0);
  }
  const bool exact = number.exponent + scale >= 0;
  return {number.negative ? -whole - (exact ? 0 : 1) : whole, exact};
}

template <typename Real>
Position FloatPosition(const Number& number) {
  if (number.non_finite) return {FloatKey(*number.non_finite)};
  if (number.digits.empty()) return {};
  const std::string text = number.digits + "e" + std::to_string(number.exponent);
  Real magnitude = 0;
  const bool in_range =
      std::from_chars(text.data(), text.data() + text.size(), magnitude).ec == std::errc();
  if (!in_range) magnitude = WholeDigits(number) > 0 ? std::numeric_limits<Real>::max() : 0;
  const Key key = FloatKey(magnitude);
  return {number.negative ? -key - (in_range ? 0 : 1) : key, in_range};
}

Position TickPosition(Key nanos, const Column& column) {
  return {FloorDiv(nanos, column.nanos_per_tick), nanos % column.nanos_per_tick == 0};
}

std::optional<bool> ParseBool(std::string_view text) {
  const std::string word = ToLower(text);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

// The literal if it is a T, or its text parsed as one.
template <typename T>
std::optional<T> As(const Literal& literal, std::optional<T> (*parse)(std::string_view)) {
  if (const T* const value = std::get_if<T>(&literal)) return *value;
  const auto* const text = std::get_if<std::string>(&literal);
  return text != nullptr ? parse(Trim(*text)) : std::nullopt;
}

std::strong_ordering CompareNumbers(const Number& left, const Number& right) {
  // From minus infinity, through the negative numbers, zero and the positive ones, to NaN.
  const auto rank = [](const Number& n) {
    const int size = n.non_finite ? (std::isnan(*n.non_finite) ? 3 : 2) : n.digits.empty() ? 0 : 1;
    return n.negative ? -size : size;
  };
  if (rank(left) != rank(right) || std::abs(rank(left)) != 1) return rank(left) <=> rank(right);
  const auto magnitude = [](const Number& n) { return std::tuple(WholeDigits(n), n.digits); };
  return left.negative ? magnitude(right) <=> magnitude(left)
                       : magnitude(left) <=> magnitude(right);
}

}  // namespace

std::optional<Number> ParseNumber(std::string_view text) {
  std::string scratch;
  const std::optional<PlainNumber> plain = ScanNumber(text, '.', scratch);
  if (!plain) {
    const std::optional<double> special = ParseNonFinite(text);
    if (!special) return std::nullopt;
    return Number{.negative = *special < 0, .non_finite = special};
  }
  Number number{plain->negative, std::string(plain->whole).append(plain->fraction)};
  const size_t kept = number.digits.find_last_not_of('0') + 1;
  number.exponent = plain->exponent + std::ssize(plain->whole) - static_cast<std::int64_t>(kept);
  number.digits.resize(kept);
  number.digits.erase(0, number.digits.find_first_not_of('0'));
  return number;
}

std::optional<Moment> ParseMoment(std::string_view text) {
  const std::optional<WrittenMoment> written = ScanMoment(Trim(text));
  if (!written) return std::nullopt;
  const std::optional<std::int32_t> days = written->Days(DateOrder::kUnknown);
  if (!days) return std::nullopt;
  return Moment{Key{*days} * kMillisPerDay * 1'000'000 + written->nanos};
}

Position PositionOf(const Literal& literal, const Column& column) {
  std::string_view wanted = "a number";
  switch (column.domain) {
    case Domain::kBool:
      if (const auto flag = As<bool>(literal, ParseBool)) return {Key{*flag}};
      wanted = "TRUE or FALSE";
      break;
    case Domain::kExact:
      if (const auto n = As<Number>(literal, ParseNumber)) return ExactPosition(*n, column.scale);
      break;
    case Domain::kFloat:
      if (const auto n = As<Number>(literal, ParseNumber)) {
        return column.type->id() == arrow::Type::FLOAT ? FloatPosition<float>(*n)
                                                       : FloatPosition<double>(*n);
      }
      break;
    case Domain::kMoment:
      if (const auto at = As<Moment>(literal, ParseMoment)) return TickPosition(at->nanos, column);
      wanted = "a date or time such as '2024-01-15' or '2024-01-15 09:30:00'";
      break;
    case Domain::kTime:
      if (const auto* const text = std::get_if<std::string>(&literal)) {
        if (const auto nanos = ScanTimeOfDay(Trim(*text))) return TickPosition(*nanos, column);
      }
      wanted = "a time such as '09:30:00'";
      break;
    case Domain::kText:
      wanted = "text in single quotes";
      break;
    case Domain::kUnordered:
      wanted = "IS NULL, or name a field of a struct";
      break;
  }
  Fail(ErrorCode::kInvalidArgument, column.Describe(), " cannot be compared with ",
       Describe(literal), "; use ", wanted);
}

std::strong_ordering CompareLiterals(const Literal& left, const Literal& right) {
  const auto* const left_text = std::get_if<std::string>(&left);
  const auto* const right_text = std::get_if<std::string>(&right);
  if (left_text != nullptr && right_text != nullptr) return *left_text <=> *right_text;
  if (auto a = As<Number>(left, ParseNumber), b = As<Number>(right, ParseNumber); a && b) {
    return CompareNumbers(*a, *b);
  }
  if (auto a = As<Moment>(left, ParseMoment), b = As<Moment>(right, ParseMoment); a && b) {
    return a->nanos <=> b->nanos;
  }
  if (auto a = As<bool>(left, ParseBool), b = As<bool>(right, ParseBool); a && b) return *a <=> *b;
  Fail(ErrorCode::kInvalidArgument, Describe(left), " cannot be compared with ", Describe(right));
}

std::string Describe(const Literal& literal) {
  if (const auto* const text = std::get_if<std::string>(&literal)) return Quote(*text);
  if (const auto* const flag = std::get_if<bool>(&literal)) return *flag ? "TRUE" : "FALSE";
  if (std::holds_alternative<Number>(literal)) return "a number";
  return std::holds_alternative<Moment>(literal) ? "a date or timestamp" : "NULL";
}

}  // namespace parka::filter
