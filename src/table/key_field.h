// The values of a key or partition field, which is a column name or a dotted path into structs.
#pragma once

#include <cstdint>
#include <string>

#include "base/arrow_types.h"

namespace parka {

// Null wherever a struct on the way is. Throws kInvalidInput if `rows` lack it.
ArrayPtr KeyFieldValues(const arrow::RecordBatch& rows, const std::string& field);

// Whether `type` is a timestamp with a zone, the only kind that Hudi may spell as text.
bool IsInstant(const arrow::DataType& type);
// What Hudi divides such a timestamp by to get milliseconds.
std::int64_t TicksPerMilli(const arrow::DataType& instant);

// A utf8 array with the same nulls.
ArrayPtr KeyFieldText(const ArrayPtr& values, bool timestamps_as_text);

}  // namespace parka
