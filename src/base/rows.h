// Moving rows between Arrow arrays, a column at a time.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_types.h"

namespace parka {

// A row in a list of batches.
struct RowRef {
  std::uint32_t batch = 0;
  std::uint32_t row = 0;

  auto operator<=>(const RowRef&) const = default;
};

// The values of `column` at `refs`. Batches that no ref names may be null.
ArrayPtr Gather(std::span<const BatchPtr> batches, int column, const TypePtr& type,
                std::span<const RowRef> refs);
// The same for the leading columns, which `schema` describes.
BatchPtr GatherRows(std::span<const BatchPtr> batches, const SchemaPtr& schema,
                    std::span<const RowRef> refs);
BatchPtr TakeRows(const BatchPtr& batch, std::span<const std::int32_t> rows);
ArrayPtr TakeValues(const ArrayPtr& array, std::span<const std::int32_t> rows);
BatchPtr ConcatenateRows(const SchemaPtr& schema, const std::vector<BatchPtr>& batches);

// `array` with `values[i]` at `rows[i]`, which ascend. It works in place where it can, so nobody
// else may be using `array`.
ArrayPtr Replace(const ArrayPtr& array, std::span<const std::int32_t> rows,
                 const arrow::Array& values);

ArrayPtr RepeatText(std::string_view text, std::int64_t count);
ArrayPtr TextArray(const std::vector<std::string>& texts);
ArrayPtr Nulls(const TypePtr& type, std::int64_t count);

// The size of the buffers, or of the parts of them, that the batch uses.
std::int64_t ByteSize(const arrow::RecordBatch& batch);

// Columns by name or by dotted path into structs. FindField returns null for an unknown one.
FieldPtr FindField(const arrow::Schema& schema, const std::string& path);
ArrayPtr ColumnAt(const arrow::RecordBatch& batch, const std::string& path);
// The top-level columns of `schema` that `paths` lead into, each once, in the order of `paths`.
SchemaPtr SelectColumns(const arrow::Schema& schema, const std::vector<std::string>& paths);

}  // namespace parka
