// Rows from the public API as a source.
#pragma once

#include <memory>
#include <string>

#include "parka/scan.h"
#include "table/row_source.h"

namespace parka {

// Its failures keep their codes.
std::shared_ptr<RowSource> RowsOfScan(const std::string& name, const Scan& scan);

}  // namespace parka
