#pragma once

#include <nanobind/nanobind.h>

#include "parka/table.h"

namespace parka::python {

// Binds parka/services.h, parka/health.h and parka/alter.h, and the methods of `table` that use
// them.
void BindServices(nanobind::module_& module, nanobind::class_<Table>& table);

}  // namespace parka::python
