// ALTER TABLE: changing a table's columns, name and properties. No data file is written.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "parka/alter.h"
#include "parka/info.h"
#include "table/table_state.h"

namespace parka {

// One commit, or none if the columns stay as they are. It first waits for the writes and services
// that are under way, so that every file has the columns of its instant.
Commit AlterColumns(const TableContext& context, std::span<const ColumnChange> changes);

void RenameTable(const TableContext& context, const std::string& name);

void SetProperties(const TableContext& context, const Options& values,
                   const std::vector<std::string>& unset);

}  // namespace parka
