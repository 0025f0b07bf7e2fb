#include "base/ordering.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/rows.h"

namespace parka {
namespace {

template <typename T>
T Load(const std::uint8_t* values, std::int64_t row) {
  T value;
  std::memcpy(&value, values + (row * sizeof(T)), sizeof(T));
  return value;
}

template <typename T>
int Sign(const T& a, const T& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

int CompareFloats(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return Sign(std::isnan(a), std::isnan(b));
  return a == b ? Sign(std::signbit(b), std::signbit(a)) : Sign(a, b);
}

std::vector<ArrayPtr> ColumnsAt(const arrow::RecordBatch& batch,
                                const std::vector<std::string>& paths) {
  std::vector<ArrayPtr> columns;
  columns.reserve(paths.size());
  for (const std::string& path : paths) columns.push_back(ColumnAt(batch, path));
  return columns;
}

}  // namespace

OrderingValues::OrderingValues(const std::vector<ArrayPtr>& columns) {
  for (const ArrayPtr& array : columns) {
    const int width = array->type()->byte_width();
    columns_.push_back(
        {.array = array,
         .kind = array->type_id(),
         .width = width,
         .has_nulls = array->null_count() > 0,
         .values = width > 0 ? array->data()->GetValues<std::uint8_t>(1, array->offset() * width)
                             : nullptr});
  }
}

OrderingValues::OrderingValues(const arrow::RecordBatch& batch,
                               const std::vector<std::string>& paths)
    : OrderingValues(ColumnsAt(batch, paths)) {}

bool OrderingValues::CanOrder(const arrow::DataType& type) { return !arrow::is_nested(type.id()); }

int OrderingValues::CompareValues(const Column& a, std::int64_t a_row, const Column& b,
                                  std::int64_t b_row) {
  switch (a.kind) {
    case arrow::Type::BOOL:
      return Sign(static_cast<const arrow::BooleanArray&>(*a.array).Value(a_row),
                  static_cast<const arrow::BooleanArray&>(*b.array).Value(b_row));
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return static_cast<const arrow::BinaryArray&>(*a.array).GetView(a_row).compare(
          static_cast<const arrow::BinaryArray&>(*b.array).GetView(b_row));
    case arrow::Type::FIXED_SIZE_BINARY:
      return std::memcmp(a.values + (a_row * a.width), b.values + (b_row * a.width), a.width);
    case arrow::Type::FLOAT:
      return CompareFloats(Load<float>(a.values, a_row), Load<float>(b.values, b_row));
    case arrow::Type::DOUBLE:
      return CompareFloats(Load<double>(a.values, a_row), Load<double>(b.values, b_row));
    case arrow::Type::DECIMAL128:
      return Sign(Load<__int128_t>(a.values, a_row), Load<__int128_t>(b.values, b_row));
    default:
      return a.width == 4
                 ? Sign(Load<std::int32_t>(a.values, a_row), Load<std::int32_t>(b.values, b_row))
                 : Sign(Load<std::int64_t>(a.values, a_row), Load<std::int64_t>(b.values, b_row));
  }
}

int OrderingValues::Compare(std::int64_t row, const OrderingValues& other,
                            std::int64_t other_row) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Column& a = columns_[i];
    const Column& b = other.columns_[i];
    const bool a_valid = !a.has_nulls || a.array->IsValid(row);
    const bool b_valid = !b.has_nulls || b.array->IsValid(other_row);
    const int order =
        a_valid && b_valid ? CompareValues(a, row, b, other_row) : Sign(a_valid, b_valid);
    if (order != 0) return order;
  }
  return 0;
}

bool OrderingValues::AllNull(std::int64_t row) const {
  return std::ranges::all_of(
      columns_, [row](const Column& c) { return c.has_nulls && c.array->IsNull(row); });
}

std::int64_t OrderingValues::Integer(std::int64_t row) const {
  const Column& column = columns_[0];
  return column.width == 4 ? Load<std::int32_t>(column.values, row)
                           : Load<std::int64_t>(column.values, row);
}

}  // namespace parka
