#include "cdc/change_rows.h"

#include <arrow/array.h>
#include <arrow/array/builder_base.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>

#include <utility>
#include <vector>

#include "base/error.h"
#include "base/rows.h"

namespace parka {
namespace {

// What lies under a null image. Writers of Parquet refuse a null in a required column even there.
ArrayPtr Placeholders(const arrow::Field& column, std::int64_t count) {
  if (column.nullable() && column.type()->num_fields() == 0) return Nulls(column.type(), count);
  const auto builder = Unwrap(arrow::MakeBuilder(column.type()));
  Check(column.nullable() ? builder->AppendNulls(count) : builder->AppendEmptyValues(count));
  return Unwrap(builder->Finish());
}

arrow::ArrayVector PlaceholderColumns(const arrow::Schema& columns, std::int64_t count) {
  arrow::ArrayVector arrays;
  for (const FieldPtr& column : columns.fields()) arrays.push_back(Placeholders(*column, count));
  return arrays;
}

ArrayPtr Structs(const arrow::Schema& columns, std::int64_t count, const arrow::ArrayVector& arrays,
                 BufferPtr validity = nullptr) {
  return std::make_shared<arrow::StructArray>(arrow::struct_(columns.fields()), count, arrays,
                                              std::move(validity));
}

}  // namespace

SchemaPtr ChangeSchema(const arrow::Schema& columns) {
  const TypePtr image = arrow::struct_(columns.fields());
  return arrow::schema({arrow::field(kOpColumn, arrow::utf8()),
                        arrow::field(kInstantColumn, arrow::utf8()),
                        arrow::field(kBeforeColumn, image), arrow::field(kAfterColumn, image)});
}

ArrayPtr AsImages(const arrow::Schema& columns, const arrow::RecordBatch& rows) {
  arrow::ArrayVector arrays;
  for (const FieldPtr& column : columns.fields())
    arrays.push_back(rows.GetColumnByName(column->name()));
  return Structs(columns, rows.num_rows(), arrays);
}

ArrayPtr NoImages(const arrow::Schema& columns, std::int64_t count) {
  return Structs(columns, count, PlaceholderColumns(columns, count),
                 Unwrap(arrow::AllocateEmptyBitmap(count)));
}

ArrayPtr PickImages(const SchemaPtr& columns, const BatchPtr& rows,
                    std::span<const std::int32_t> picks) {
  const BufferPtr validity = Unwrap(arrow::AllocateEmptyBitmap(std::ssize(picks)));
  std::vector<RowRef> refs(picks.size());
  std::uint32_t absent = 0;
  for (std::int64_t i = 0; i < std::ssize(picks); ++i) {
    const bool is_present = picks[i] != kNoRow;
    refs[i] = is_present ? RowRef{0, static_cast<std::uint32_t>(picks[i])} : RowRef{1, absent++};
    arrow::bit_util::SetBitTo(validity->mutable_data(), i, is_present);
  }
  if (absent == picks.size()) return NoImages(*columns, absent);
  const std::vector<BatchPtr> batches = {
      rows, arrow::RecordBatch::Make(columns, absent, PlaceholderColumns(*columns, absent))};
  return Structs(*columns, std::ssize(picks), GatherRows(batches, columns, refs)->columns(),
                 validity);
}

}  // namespace parka
