#pragma once

#include <arrow/type_fwd.h>

#include <memory>

namespace parka {

// What is known of a column's values in a partition or a row group. The default knows nothing.
struct ColumnBounds {
  // Inclusive bounds of the values that are not null or NaN, in the column's table type. They
  // need not be values that occur. Null if unknown.
  std::shared_ptr<arrow::Scalar> min;
  std::shared_ptr<arrow::Scalar> max;
  bool may_have_nulls = true;
  bool may_have_values = true;
};

}  // namespace parka
