#pragma once

#include "table/table_state.h"

namespace parka {

// Parka does not update Hudi's metadata table, and a stale one makes Hudi lose rows. So it is
// dropped, with a note, before the table changes; Hudi's next write builds it again. Use this only
// under the table lock.
void DropMetadataTable(const TableState& table);

}  // namespace parka
