#include "table/record_keys.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "format/java_text.h"
#include "table/key_field.h"

namespace parka {
namespace {

constexpr std::string_view kNullPart = "__null__";
constexpr std::string_view kEmptyPart = "__empty__";

const arrow::StringArray& AsText(const ArrayPtr& values) {
  return static_cast<const arrow::StringArray&>(*values);
}

bool IsBlank(const ArrayPtr& values, std::int64_t row) {
  return values->IsNull(row) ||
         (values->type_id() == arrow::Type::STRING && AsText(values).value_length(row) == 0);
}

bool HasBlanks(const ArrayPtr& values) {
  if (values->null_count() > 0) return true;
  if (values->type_id() != arrow::Type::STRING || values->length() == 0) return false;
  const std::int32_t* const first = AsText(values).raw_value_offsets();
  const std::int32_t* const last = first + values->length() + 1;
  return std::adjacent_find(first, last) != last;
}

[[noreturn]] void FailForBlankKey(const std::vector<std::string>& fields, bool is_null,
                                  const std::string& row_name) {
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), Quote);
  const std::string cause = fields.size() == 1
                                ? Concat("column ", names[0], " is ", is_null ? "null" : "empty")
                                : Concat("columns ", Join(names, ", "), " are all null or empty");
  Fail(ErrorCode::kInvalidInput, row_name, ": the key ", cause,
       "; every row needs a key, so fill it in or remove the row");
}

arrow::ArrayVector CheckedColumns(const std::vector<std::string>& fields,
                                  const arrow::RecordBatch& rows, const RowNamer& name_row) {
  arrow::ArrayVector columns;
  for (const std::string& field : fields) {
    columns.push_back(KeyFieldValues(rows, field));
    const std::string refusal = KeyTypeRefusal(field, *columns.back()->type());
    if (!refusal.empty()) Fail(ErrorCode::kInvalidInput, refusal);
  }
  if (!std::ranges::all_of(columns, HasBlanks)) return columns;
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    if (std::ranges::all_of(columns, [row](const ArrayPtr& c) { return IsBlank(c, row); })) {
      FailForBlankKey(fields, columns[0]->IsNull(row), name_row(row));
    }
  }
  return columns;
}

std::string_view PartAt(const arrow::StringArray& text, std::int64_t row) {
  if (text.IsNull(row)) return kNullPart;
  const std::string_view value = text.GetView(row);
  return value.empty() ? kEmptyPart : value;
}

ArrayPtr JoinNamed(const std::vector<std::string>& fields, const arrow::ArrayVector& texts) {
  const std::int64_t rows = texts[0]->length();
  std::vector<std::string> labels;
  size_t bytes = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    labels.push_back((i == 0 ? "" : ",") + fields[i] + ":");
    for (std::int64_t row = 0; row < rows; ++row) {
      bytes += labels[i].size() + PartAt(AsText(texts[i]), row).size();
    }
  }
  if (bytes > std::numeric_limits<std::int32_t>::max()) {
    Fail(ErrorCode::kInvalidInput, "the keys of ", rows, " rows exceed 2 GiB; use shorter keys");
  }
  const BufferPtr offsets = Unwrap(arrow::AllocateBuffer((rows + 1) * 4));
  const BufferPtr chars = Unwrap(arrow::AllocateBuffer(static_cast<std::int64_t>(bytes)));
  auto* const ends = offsets->mutable_data_as<std::int32_t>();
  char* const first = chars->mutable_data_as<char>();
  char* next = first;
  ends[0] = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < labels.size(); ++i) {
      next = std::ranges::copy(labels[i], next).out;
      next = std::ranges::copy(PartAt(AsText(texts[i]), row), next).out;
    }
    ends[row + 1] = static_cast<std::int32_t>(next - first);
  }
  return std::make_shared<arrow::StringArray>(rows, offsets, chars);
}

}  // namespace

std::string KeyTypeRefusal(const std::string& field, const arrow::DataType& type) {
  if (HasJavaText(type) && !arrow::is_floating(type.id())) return "";
  return Concat("the key column ", Quote(field), " has type ", type,
                ", which Hudi's writers do not all spell alike; use a string, integer, decimal, "
                "boolean, date or timestamp column");
}

void RecordKeyFormat::Validate(const arrow::RecordBatch& rows, const RowNamer& name_row) const {
  CheckedColumns(fields, rows, name_row);
}

ArrayPtr RecordKeyFormat::Build(const arrow::RecordBatch& rows, const RowNamer& name_row) const {
  arrow::ArrayVector columns = CheckedColumns(fields, rows, name_row);
  for (ArrayPtr& column : columns) column = KeyFieldText(column, timestamps_as_text);
  return named ? JoinNamed(fields, columns) : columns[0];
}

}  // namespace parka
