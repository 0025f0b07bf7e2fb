// What stands in the way of a change to one table's columns. Each throws kInvalidArgument.
#pragma once

#include "table/schema_column.h"
#include "table/snapshot.h"

namespace parka {

// The key, the partitions, merging, secondary indexes and stored options name their columns.
void CheckColumnsInUse(const TableState& table, const SchemaColumn& before,
                       const SchemaColumn& after);

// For the next two, `altered` has the change as its pending version.

// Hudi converts a value from its file's type in one step. Where it would then show other digits
// than Parka, that is only a note.
void CheckHudiCanRead(const Snapshot& altered);

// Reads the columns that became required, or got a type that may not hold their values.
void CheckStoredValues(const Snapshot& altered);

}  // namespace parka
