// Comparing rows by some of their columns.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/arrow_types.h"

namespace parka {

// The values that rank the rows of one batch. Columns compare left to right: null lowest, text by
// byte, floating point as in Java (NaN greatest, -0.0 below 0.0).
class OrderingValues {
 public:
  OrderingValues() = default;
  explicit OrderingValues(const std::vector<ArrayPtr>& columns);
  OrderingValues(const arrow::RecordBatch& batch, const std::vector<std::string>& paths);

  static bool CanOrder(const arrow::DataType& type);

  // Negative, zero or positive. Both sides have the same column types.
  int Compare(std::int64_t row, const OrderingValues& other, std::int64_t other_row) const;

  bool AllNull(std::int64_t row) const;
  // For a first column of int32 or int64.
  std::int64_t Integer(std::int64_t row) const;

 private:
  struct Column {
    ArrayPtr array;
    arrow::Type::type kind;
    int width;
    bool has_nulls;
    const std::uint8_t* values;  // fixed width only
  };

  static int CompareValues(const Column& a, std::int64_t a_row, const Column& b,
                           std::int64_t b_row);

  std::vector<Column> columns_;
};

}  // namespace parka
