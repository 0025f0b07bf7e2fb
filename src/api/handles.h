// What the public handles point to.
#pragma once

#include <exception>
#include <memory>

#include "base/error.h"
#include "parka/table.h"
#include "scan/scan_plan.h"
#include "table/table_state.h"

namespace parka {

struct Table::State {
  TableContext context;
};

struct Scan::State {
  ScanPlan plan;
};

// Runs a public call, so that whatever goes wrong is thrown as an Error.
template <typename Body>
auto Guard(Body&& body) {
  return WithContext(ErrorCode::kInternal, "", std::forward<Body>(body));
}

}  // namespace parka
