#include "services.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "alter.h"
#include "engine_call.h"
#include "string_caster.h"

namespace parka::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using Names = std::vector<std::string>;
using Count = std::optional<std::int64_t>;

void BindOptions(nb::module_& module) {
  nb::enum_<ServiceMode>(module, "ServiceMode")
      .value("run", ServiceMode::kRun)
      .value("schedule", ServiceMode::kSchedule)
      .value("execute", ServiceMode::kExecute);
  nb::enum_<Curve>(module, "Curve")
      .value("linear", Curve::kLinear)
      .value("zorder", Curve::kZOrder)
      .value("hilbert", Curve::kHilbert);

  nb::class_<RunOptions>(module, "RunOptions")
      .def(nb::init<bool, Options>(), "dry_run"_a, "options"_a);
  nb::class_<CompactOptions>(module, "CompactOptions")
      .def(nb::init<ServiceMode, std::string, Count, bool, bool, Options>(), "mode"_a, "instant"_a,
           "io_budget_bytes"_a.none(), "logs_only"_a, "dry_run"_a, "options"_a);
  nb::class_<ClusterOptions>(module, "ClusterOptions")
      .def(nb::init<ServiceMode, std::string, Names, std::optional<Curve>, Names, Count, bool,
                    Options>(),
           "mode"_a, "instant"_a, "order_by"_a, "curve"_a.none(), "partitions"_a,
           "target_file_bytes"_a.none(), "dry_run"_a, "options"_a);
  nb::class_<CleanOptions>(module, "CleanOptions")
      .def(nb::init<Count, Count, Count, bool, Options>(), "keep_commits"_a.none(),
           "keep_versions"_a.none(), "keep_hours"_a.none(), "dry_run"_a, "options"_a);
  nb::class_<ArchiveOptions>(module, "ArchiveOptions")
      .def(nb::init<Count, bool, Options>(), "keep_commits"_a.none(), "dry_run"_a, "options"_a);
  nb::class_<ExportOptions>(module, "ExportOptions")
      .def(nb::init<std::string, Options>(), "as_of"_a, "options"_a);
  nb::class_<IndexSpec>(module, "IndexSpec")
      .def(nb::init<std::string, Names, std::string, bool, Options>(), "type"_a, "columns"_a,
           "name"_a, "partitioned"_a, "options"_a);
}

void BindResults(nb::module_& module) {
  nb::class_<ServiceResult>(module, "ServiceResult")
      .def_ro("service", &ServiceResult::service)
      .def_ro("state", &ServiceResult::state)
      .def_ro("instant", &ServiceResult::instant)
      .def_ro("instants", &ServiceResult::instants)
      .def_ro("file_groups", &ServiceResult::file_groups)
      .def_ro("bytes_read", &ServiceResult::bytes_read)
      .def_ro("files_written", &ServiceResult::files_written)
      .def_ro("bytes_written", &ServiceResult::bytes_written)
      .def_ro("deleted_files", &ServiceResult::deleted_files)
      .def_ro("bytes_deleted", &ServiceResult::bytes_deleted);
  nb::class_<Savepoint>(module, "Savepoint")
      .def_ro("instant", &Savepoint::instant)
      .def_ro("comment", &Savepoint::comment)
      .def_ro("created_ms", &Savepoint::created_ms);
  nb::class_<ExportResult>(module, "ExportResult")
      .def_ro("instant", &ExportResult::instant)
      .def_ro("rows", &ExportResult::rows)
      .def_ro("files_written", &ExportResult::files_written)
      .def_ro("bytes_written", &ExportResult::bytes_written);
  nb::class_<IndexedFile>(module, "IndexedFile")
      .def_ro("partition", &IndexedFile::partition)
      .def_ro("name", &IndexedFile::name)
      .def_ro("indexed_bytes", &IndexedFile::indexed_bytes)
      .def_ro("stored_bytes", &IndexedFile::stored_bytes);
  nb::class_<IndexInfo>(module, "IndexInfo")
      .def_ro("name", &IndexInfo::name)
      .def_ro("type", &IndexInfo::type)
      .def_ro("columns", &IndexInfo::columns)
      .def_ro("partitioned", &IndexInfo::partitioned)
      .def_ro("state", &IndexInfo::state)
      .def_ro("size_bytes", &IndexInfo::size_bytes);
  nb::class_<Finding>(module, "Finding")
      .def_ro("severity", &Finding::severity)
      .def_ro("kind", &Finding::kind)
      .def_ro("path", &Finding::path)
      .def_ro("message", &Finding::message)
      .def_ro("command", &Finding::command)
      .def_ro("repairable", &Finding::repairable);
  nb::class_<VerifyReport>(module, "VerifyReport")
      .def_ro("findings", &VerifyReport::findings)
      .def_ro("files_checked", &VerifyReport::files_checked)
      .def_ro("rows_checked", &VerifyReport::rows_checked);
  nb::class_<EngineSupport>(module, "EngineSupport")
      .def_ro("engine", &EngineSupport::engine)
      .def_ro("access", &EngineSupport::access)
      .def_ro("detail", &EngineSupport::detail);
  nb::class_<TableHealth>(module, "TableHealth")
      .def_ro("findings", &TableHealth::findings)
      .def_ro("engines", &TableHealth::engines)
      .def_ro("oldest_instant", &TableHealth::oldest_instant);
}

}  // namespace

void BindServices(nb::module_& module, nb::class_<Table>& table) {
  BindOptions(module);
  BindResults(module);
  BindAlter(module, table);
  table
      .def_static("bootstrap",
                  [](const std::string& path, const std::string& source, const TableSpec& spec,
                     const Options& options) {
                    return WithoutGil([&] {
                      return Table::Bootstrap(path, source, spec, options,
                                              EngineCall::MakeCallbacks());
                    });
                  })
      .def("delete_savepoint",
           [](const Table& self, const std::string& instant) {
             WithoutGil([&] {
               self.DeleteSavepoint(instant);
               return true;
             });
           })
      .def("compact", Released(&Table::Compact))
      .def("cluster", Released(&Table::Cluster))
      .def("clean", Released(&Table::Clean))
      .def("archive", Released(&Table::Archive))
      .def("maintain", Released(&Table::Maintain))
      .def("create_savepoint", Released(&Table::CreateSavepoint))
      .def("savepoints", Released(&Table::Savepoints))
      .def("restore", Released(&Table::Restore))
      .def("rollback", Released(&Table::Rollback))
      .def("upgrade", Released(&Table::Upgrade))
      .def("downgrade", Released(&Table::Downgrade))
      .def("export", Released(&Table::Export))
      .def("create_index", Released(&Table::CreateIndex))
      .def("drop_index", Released(&Table::DropIndex))
      .def("indexes", Released(&Table::Indexes))
      .def("indexed_files", Released(&Table::IndexedFiles))
      .def("verify_indexes", Released(&Table::VerifyIndexes))
      .def("health", Released(&Table::Health))
      .def("verify", Released(&Table::Verify))
      .def("repair", Released(&Table::Repair))
      .def("report", Released(&Table::Report));
}

}  // namespace parka::python
