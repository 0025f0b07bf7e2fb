#include "distributed.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include "capsules.h"
#include "engine_call.h"
#include "parka/distributed.h"
#include "reader.h"
#include "source.h"
#include "string_caster.h"

namespace parka::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using Strings = std::vector<std::string>;

nb::bytes Bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

// A failure of `call` is an I/O error to the engine, and so a note if it is that of a service after
// the write. The Python package keeps the exception itself.
Strings ResultsOf(const std::function<nb::object()>& call) {
  std::optional<Strings> results;
  EngineCall::CallPython([&] {
    try {
      results = nb::cast<Strings>(call());
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      throw Error(ErrorCode::kIo,
                  "the job failed: " + nb::cast<std::string>(nb::str(error.value())));
    }
  });
  if (!results) throw Error(ErrorCode::kInterrupted, "interrupted");
  return *std::move(results);
}

// It does not keep `run` alive.
TaskRunner RunnerOf(nb::handle run, int parallelism) {
  return {parallelism, [run](const Strings& tasks) {
            return ResultsOf([&] {
              nb::list packed;
              for (const std::string& task : tasks) packed.append(Bytes(task));
              return run(packed);
            });
          }};
}

Commit WriteOnWorkers(nb::handle run, int parallelism, const std::string& path, Operation operation,
                      const nb::capsule& schema, nb::handle run_on_input, const TableSpec& spec,
                      const WriteOptions& options, nb::handle on_commit) {
  const SpreadInput input{LiveContents<ArrowSchema>(schema),
                          [run_on_input](const std::string& task) {
                            return ResultsOf([&] { return run_on_input(Bytes(task)); });
                          }};
  const Callbacks callbacks = EngineCall::MakeCallbacks(on_commit);
  return WithoutGil([&] {
    return WriteOn(RunnerOf(run, parallelism), path, operation, input, spec, options, callbacks);
  });
}

}  // namespace

void BindDistributed(nb::module_& module) {
  module.def("write_on", WriteOnWorkers, "run"_a, "parallelism"_a, "path"_a, "operation"_a,
             "schema"_a, "run_on_input"_a, "spec"_a, "options"_a, "on_commit"_a.none());
  module.def(
      "running_on",
      [](const Table& table, nb::handle run, int parallelism) {
        return RunningOn(table, RunnerOf(run, parallelism));
      },
      nb::keep_alive<0, 2>());
  module.def("run_task", [](const std::string& task, const Options& options) {
    return Bytes(WithoutGil([&] { return RunTask(task, options, EngineCall::MakeCallbacks()); }));
  });
  module.def("run_input_task", [](const std::string& task, std::int64_t piece, const Source& rows,
                                  const Options& options) {
    return Bytes(WithoutGil([&] {
      return RunInputTask(task, piece, rows.open(), options, EngineCall::MakeCallbacks());
    }));
  });
  module.def("read_parquet_range",
             [](const std::string& path, std::int64_t file_size, std::int64_t start,
                std::int64_t length, const Strings& columns, const Options& options) {
               nb::capsule capsule = NewCapsule<ArrowArrayStream>();
               auto* rows = Contents<ArrowArrayStream>(capsule);
               WithoutGil([&] {
                 ReadParquetRange({path, file_size, start, length}, columns, options, rows);
                 return true;
               });
               return capsule;
             });
  module.def("save_scan", [](const TrackedScan& scan) {
    return Bytes(WithoutGil([&] { return SaveScan(scan.scan); }));
  });
  module.def("load_scan", [](const std::string& saved, const Options& options) {
    return TrackedScan{
        WithoutGil([&] { return LoadScan(saved, options, EngineCall::MakeCallbacks()); })};
  });
  module.def("stage_rows", [](const std::string& path, const Source& rows, const Options& options,
                              const std::string& owner) {
    return WithoutGil(
        [&] { return StageRows(path, rows.open(), options, EngineCall::MakeCallbacks(), owner); });
  });
  module.def("list_staged",
             [](const std::string& path, const std::string& owner, const Options& options) {
               return WithoutGil([&] { return ListStaged(path, owner, options); });
             });
  module.def("staged_source",
             [](const std::string& path, const Strings& names, const Options& options) {
               return Source{[=] { return StagedInput(path, names, options); }};
             });
  module.def("discard_staged",
             [](const std::string& path, const Strings& names, const Options& options) {
               WithoutGil([&] {
                 DiscardStaged(path, names, options);
                 return true;
               });
             });
}

}  // namespace parka::python
