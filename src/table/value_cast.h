// Converting users' values to a table's types without loss.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/arrow_types.h"
#include "parka/error.h"
#include "table/row_source.h"
#include "table/table_types.h"
#include "table/text_time.h"

namespace parka {

enum class DecimalMark : std::uint8_t {
  kPoint,
  kComma,
  kLikelyPoint,  // 1.234 is a fraction, but 1,234 is ambiguous
  kUnknown,      // both are ambiguous
};

// How text spells values.
struct TextStyle {
  DecimalMark decimal_mark = DecimalMark::kLikelyPoint;
  DateOrder date_order = DateOrder::kUnknown;
  bool binary_is_hex = false;  // otherwise text becomes its own bytes
  // Told of each fraction with more digits than its floating-point column keeps. If this is
  // null, such a value is refused.
  std::function<void(std::string_view)> on_rounded;
  // The keys among the values, as PathsWithin gives them. 007 is not the key 7.
  std::vector<std::string> key_paths;
};

// An `on_rounded` that notes the first value.
std::function<void(std::string_view)> NoteRounding(const std::string& column, const NoteSink& note);

// A value that cannot be converted. The message gives the value and the cause.
class BadValue : public Error {
 public:
  BadValue(std::int64_t row, const std::string& message, std::string path = "")
      : Error(ErrorCode::kInvalidInput, message), row(row), path(std::move(path)) {}

  // Throws an Error that also says where the value is.
  [[noreturn]] void Report(const RowNamer& name_row, const std::string& column) const;

  std::int64_t row;
  std::string path;  // of the field inside the column
};

// The values overflow 32-bit offsets. Fewer rows may not.
class TooLarge : public Error {
 public:
  TooLarge() : Error(ErrorCode::kInvalidInput, "a column holds more than 2 GB in one batch") {}
};

std::string DoesNotFitReason(const arrow::DataType& type);

// Whether some values of `from` convert to `to`. Children of nested types are not compared.
bool CanCast(const TypePtr& from, const TypePtr& to);

// `values` as the table type `type`; the same array if it has that type. Struct fields match by
// name: missing ones are null and others are dropped. Throws BadValue or TooLarge.
ArrayPtr CastValues(const ArrayPtr& values, const TypePtr& type, const TextStyle& style);

// The same, and refuses nulls if `field` is required.
ArrayPtr CastToField(const ArrayPtr& values, const arrow::Field& field, const TextStyle& style);

}  // namespace parka
