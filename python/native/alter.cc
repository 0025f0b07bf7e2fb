#include "alter.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include "capsules.h"
#include "engine_call.h"
#include "string_caster.h"

namespace parka::python {
namespace {

namespace nb = nanobind;
using Text = const std::string&;

// One Python class for every kind of change.
struct Change {
  ColumnChange value;
};

ColumnType TypeOf(const nb::capsule& capsule) {
  auto* type = LiveContents<ArrowSchema>(capsule);
  return WithoutGil([&] { return ColumnType::FromArrow(type); });
}

void BindChange(nb::module_& module) {
  nb::class_<Change>(module, "ColumnChange")
      .def_static(
          "add",
          [](const ColumnPath& column, const nb::capsule& type, Text comment, bool first,
             Text after) { return Change{AddColumn{column, TypeOf(type), comment, first, after}}; })
      .def_static("drop", [](const ColumnPath& column) { return Change{DropColumn{column}}; })
      .def_static("rename", [](const ColumnPath& column,
                               Text name) { return Change{RenameColumn{column, name}}; })
      .def_static("move", [](const ColumnPath& column, bool first,
                             Text after) { return Change{MoveColumn{column, first, after}}; })
      .def_static("retype",
                  [](const ColumnPath& column, const nb::capsule& type) {
                    return Change{RetypeColumn{column, TypeOf(type)}};
                  })
      .def_static("set_nullable",
                  [](const ColumnPath& column, bool nullable) {
                    return Change{SetNullable{column, nullable}};
                  })
      .def_static("comment", [](const ColumnPath& column, Text comment) {
        return Change{CommentColumn{column, comment}};
      });
}

}  // namespace

void BindAlter(nb::module_& module, nb::class_<Table>& table) {
  BindChange(module);
  table
      .def("alter",
           [](const Table& self, const std::vector<Change>& given, const Options& options) {
             std::vector<ColumnChange> changes;
             changes.reserve(given.size());
             for (const Change& change : given) changes.push_back(change.value);
             return WithoutGil([&] { return self.Alter(changes, options); });
           })
      .def("rename",
           [](const Table& self, Text name) {
             WithoutGil([&] {
               self.Rename(name);
               return true;
             });
           })
      .def("set_properties",
           [](const Table& self, const Options& values, const std::vector<std::string>& unset) {
             WithoutGil([&] {
               self.SetProperties(values, unset);
               return true;
             });
           })
      .def("properties", Released(&Table::Properties));
}

}  // namespace parka::python
