// Reading values that were stored under an older schema.
#pragma once

#include "base/arrow_types.h"

namespace parka {

// `stored` as the table type `type`, by Hudi's rules for schema evolution on write: struct fields
// match by name and missing ones are null; numbers widen or become text as they do in Java; any
// list, map, decimal or timestamp layout that Parquet files hold becomes the table's. Free when the
// types are equal. Throws kUnsupported for a pair that Hudi does not allow.
ArrayPtr AdaptArray(const ArrayPtr& stored, const TypePtr& type);

// The same for top-level columns, matched by name, or failing that by name ignoring case.
// Errors name the column.
BatchPtr AdaptBatch(const arrow::RecordBatch& stored, const SchemaPtr& schema);

}  // namespace parka
