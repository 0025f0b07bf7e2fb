#pragma once

#include <memory>

#include "table/table_state.h"

namespace parka {

// Waits for the table's lock, with a note if that takes long. Throws kConflict after the wait that
// the options allow, and kInterrupted if asked to stop.
std::unique_ptr<TableLock> LockTable(const TableContext& context);

// The same, but first throws what opening the table would, so that no lock file is left in a folder
// that is not a table.
std::unique_ptr<TableLock> LockExistingTable(const TableContext& context);

}  // namespace parka
