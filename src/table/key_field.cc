#include "table/key_field.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/java_text.h"

namespace parka {

ArrayPtr KeyFieldValues(const arrow::RecordBatch& rows, const std::string& field) {
  ArrayPtr values = ColumnAt(rows, field);
  if (!values) {
    Fail(ErrorCode::kInvalidInput, "the input has no column ", Quote(field),
         ", which the table's keys or partitions are made from");
  }
  return values;
}

bool IsInstant(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP &&
         !static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

std::int64_t TicksPerMilli(const arrow::DataType& instant) {
  const auto unit = static_cast<const arrow::TimestampType&>(instant).unit();
  return unit == arrow::TimeUnit::MILLI ? 1 : 1000;
}

ArrayPtr KeyFieldText(const ArrayPtr& values, bool timestamps_as_text) {
  if (!timestamps_as_text || !IsInstant(*values->type())) return JavaText(values);
  const auto& ticks = static_cast<const arrow::TimestampArray&>(*values);
  const std::int64_t per_milli = TicksPerMilli(*values->type());
  arrow::StringBuilder text;
  for (std::int64_t row = 0; row < ticks.length(); ++row) {
    Check(ticks.IsNull(row) ? text.AppendNull()
                            : text.Append(JavaTimestamp(ticks.Value(row) / per_milli)));
  }
  return Unwrap(text.Finish());
}

}  // namespace parka
