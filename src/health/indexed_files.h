#pragma once

#include <vector>

#include "parka/indexes.h"
#include "table/table_state.h"

namespace parka {

// See Table::IndexedFiles.
std::vector<IndexedFile> ListIndexedFiles(const TablePtr& table);

}  // namespace parka
