// Running a table's work on other machines, with whatever scheduler the caller has. The driver
// plans and commits; workers scan and write. A task and its result are opaque bytes, for the same
// release of Parka, and hold no credentials. Every machine must reach the table by the same path.
//
// A task may run any number of times, at once too: it writes only to the table's staging folder,
// and the driver takes the files of the one result that it is given.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "parka/table.h"

namespace parka {

// What its functions throw fails the call, with nothing committed.
struct TaskRunner {
  int parallelism = 1;  // how many tasks can run at once
  // Gives one result of RunTask for each task, in order. Called on the driver's own thread.
  std::function<std::vector<std::string>(const std::vector<std::string>& tasks)> run;
};

// Rows that lie in pieces on the workers. Of two rows that tie, that of the later piece wins.
struct SpreadInput {
  ArrowSchema* schema = nullptr;  // is released
  // Gives one result of RunInputTask for each piece. It may be called again after a conflict.
  std::function<std::vector<std::string>(const std::string& task)> run;
};

// Like Write. The services that are due after it use `runner` too.
Commit WriteOn(const TaskRunner& runner, const std::string& path, Operation operation,
               const SpreadInput& input, const TableSpec& spec = {},
               const WriteOptions& options = {}, Callbacks callbacks = {});

// A handle on the same table whose compactions, clusterings and index builds use `runner`.
Table RunningOn(const Table& table, TaskRunner runner);

// For workers. `options` give the store's settings, and this machine's `parka.threads`,
// `parka.memory` and `parka.spill.dir`. They throw only what another attempt may not meet; other
// failures are in the result, and are thrown on the driver.
std::string RunTask(std::string_view task, const Options& options = {},
                    const Callbacks& callbacks = {});
// No two pieces have the same number.
std::string RunInputTask(std::string_view task, std::int64_t piece, const Input& rows,
                         const Options& options = {}, const Callbacks& callbacks = {});

// The row groups whose middle lies in these bytes, which is how Hadoop shares a file out.
struct ParquetRange {
  std::string path;            // or a URL
  std::int64_t file_size = 0;  // when it was listed; a file of another size is refused
  std::int64_t start = 0;
  std::int64_t length = 0;
};

// For a worker whose piece is part of a file. The columns have their stored types, and the schema's
// metadata is the footer's. `options` give the store's settings.
void ReadParquetRange(const ParquetRange& range, const std::vector<std::string>& columns,
                      const Options& options, ArrowArrayStream* rows);

// A scan, or one of its splits, for a worker to read. It keeps its snapshot. Not for a lookup by
// key.
std::string SaveScan(const Scan& scan);
Scan LoadScan(std::string_view saved, const Options& options = {}, Callbacks callbacks = {});

// For an engine that cannot run a second round of tasks: each worker stages its rows, durably, and
// one machine writes them all. The table need not exist. What is not discarded goes after a week.
std::string StageRows(const std::string& path, const Input& rows, const Options& options = {},
                      Callbacks callbacks = {}, const std::string& owner = {});
// What was staged with this `owner`, of 1 to 64 bytes, also by a worker that died before it could
// tell.
std::vector<std::string> ListStaged(const std::string& path, const std::string& owner,
                                    const Options& options = {});
// `names` are results of StageRows, at least one, in the order in which their rows count.
Input StagedInput(const std::string& path, std::vector<std::string> names,
                  const Options& options = {});
void DiscardStaged(const std::string& path, const std::vector<std::string>& names,
                   const Options& options = {});

}  // namespace parka
