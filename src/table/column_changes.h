// What the changes of an ALTER make of a table's columns.
#pragma once

#include <span>

#include "parka/alter.h"
#include "table/schema_column.h"
#include "table/table_types.h"

namespace parka {

struct ColumnType::State {
  TypePtr type;  // as the user gave it
};

// `root` after `changes`, in their order. New columns have no ids yet. Throws kInvalidArgument for
// a change that no table allows.
SchemaColumn ApplyColumnChanges(SchemaColumn root, std::span<const ColumnChange> changes,
                                const NoteSink& note);

}  // namespace parka
