// Literals, held exactly, and where they fall among a column's values.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "scan/filter_column.h"

namespace parka::filter {

// ±digits × 10^exponent, unless `non_finite` is set.
struct Number {
  bool negative = false;
  std::string digits;  // without zeros at either end; empty for zero
  std::int64_t exponent = 0;
  std::optional<double> non_finite;
};

// Since the epoch, in UTC.
struct Moment {
  Key nanos = 0;
};

struct Null {};

using Literal = std::variant<Null, bool, Number, Moment, std::string>;

std::optional<Number> ParseNumber(std::string_view text);
// A date that has only one reading, with or without a time and an offset.
std::optional<Moment> ParseMoment(std::string_view text);

// A literal equals the value with this key, or else lies between it and the next.
struct Position {
  Key key = 0;
  bool exact = true;
};

// For a column that is not text and a literal that is not null. Strings are read as the column's
// type, and numbers round to a floating column's. Throws kInvalidArgument if they do not compare.
Position PositionOf(const Literal& literal, const Column& column);

// Neither is null. Throws kInvalidArgument if they do not compare.
std::strong_ordering CompareLiterals(const Literal& left, const Literal& right);

// "a number", or the quoted string.
std::string Describe(const Literal& literal);

}  // namespace parka::filter
