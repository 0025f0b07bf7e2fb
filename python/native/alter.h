#pragma once

#include <nanobind/nanobind.h>

#include "parka/table.h"

namespace parka::python {

// Binds parka/alter.h, and the methods of `table` that change its columns, name and properties.
void BindAlter(nanobind::module_& module, nanobind::class_<Table>& table);

}  // namespace parka::python
