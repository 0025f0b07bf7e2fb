// The schema that a table needs in order to take a batch.
#pragma once

#include <functional>
#include <string>

#include "base/arrow_types.h"
#include "table/row_source.h"

namespace parka {

// Gives the first values of the input's column at this position. Called only where types alone
// do not settle a column.
using ColumnSampler = std::function<arrow::ArrayVector(int column)>;

// The table's columns, widened where the input needs it, then the input's new ones. Refuses a
// column that is missing or has a type that cannot convert.
arrow::FieldVector EvolveColumns(const arrow::FieldVector& table, const arrow::FieldVector& input,
                                 const SourceHints& hints, const ColumnSampler& sample);

// Throws unless the table's `field`, at the dotted `path`, may be absent from the input.
void CheckMayBeMissing(const arrow::Field& field, const std::string& path,
                       const SourceHints& hints);

}  // namespace parka
