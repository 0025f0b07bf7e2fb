// Writes and services on workers.
#include "parka/distributed.h"

#include <arrow/c/bridge.h>

#include <map>
#include <utility>

#include "api/handles.h"
#include "distribute/routing_tasks.h"
#include "distribute/service_tasks.h"
#include "distribute/spread_write.h"
#include "distribute/staging.h"
#include "distribute/write_tasks.h"
#include "services/maintenance.h"

namespace parka {
namespace {

std::string Attempted(const std::function<Json()>& task, const Options& options,
                      const Callbacks& callbacks, const std::function<Json(Attempt&)>& run) {
  try {
    return Guard(callbacks, [&] {
      Attempt attempt(task(), options, callbacks);
      return Pack(attempt.Finish(run(attempt)));
    });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kIo || error.code() == ErrorCode::kInterrupted) throw;
    return Pack({{"error", error.what()}, {"code", error.code()}});
  }
}

void CheckRunner(const TaskRunner& runner) {
  if (!runner.run) Fail(ErrorCode::kInvalidArgument, "the runner has no function to run tasks");
}

TableContext StoreOnly(const std::string& path, Options options, Callbacks callbacks = {}) {
  std::erase_if(options, [](const auto& option) { return !IsStorageOption(option.first); });
  return MakeContext(path, {}, options, std::move(callbacks));
}

}  // namespace

Commit WriteOn(const TaskRunner& runner, const std::string& path, Operation operation,
               const SpreadInput& input, const TableSpec& spec, const WriteOptions& options,
               Callbacks callbacks) {
  return Guard(callbacks, [&] {
    if (input.schema == nullptr || !input.run)
      Fail(ErrorCode::kInvalidArgument, "the input needs a schema and a function");
    const SchemaPtr schema = WithContext(ErrorCode::kInvalidArgument, "the schema",
                                         [&] { return Unwrap(arrow::ImportSchema(input.schema)); });
    CheckRunner(runner);
    const std::shared_ptr<Workers> workers = MakeWorkers(runner);
    TableContext context = MakeContext(path, spec, options.options, std::move(callbacks));
    context.workers = workers.get();
    return Maintained(context, [&](const TableContext& own) {
      return WriteOnWorkers(own, runner, input, schema,
                            {.operation = operation,
                             .sort_by = options.sort_by,
                             .create_if_missing = true,
                             .finish_plan = ExecutePlan,
                             .checkpoint = options.checkpoint});
    });
  });
}

Table RunningOn(const Table& table, TaskRunner runner) {
  CheckRunner(runner);
  Table::State state{.context = table.state_->context, .workers = MakeWorkers(std::move(runner))};
  state.context.workers = state.workers.get();
  return Table(std::make_shared<const Table::State>(std::move(state)));
}

std::string RunTask(std::string_view task, const Options& options, const Callbacks& callbacks) {
  static const std::map<std::string, Json (*)(Attempt&)> kinds = {
      {"locate", LocateSection}, {"deal", DealSection},     {"write", WriteSections},
      {"service", ExecuteShare}, {"derive", DeriveEntries}, {"shards", WriteShards}};
  return Attempted([&] { return Unpack(task); }, options, callbacks,
                   [](Attempt& attempt) {
                     const auto kind = kinds.find(attempt.task().at("kind"));
                     if (kind == kinds.end())
                       Fail(ErrorCode::kInvalidArgument, "this task needs a piece of the input");
                     return kind->second(attempt);
                   });
}

std::string RunInputTask(std::string_view task, std::int64_t piece, const Input& rows,
                         const Options& options, const Callbacks& callbacks) {
  constexpr std::int64_t kPiecesMax = std::int64_t{1} << 23;
  const auto numbered = [&] {
    Json unpacked = Unpack(task);
    if (unpacked.contains("number")) Fail(ErrorCode::kInvalidArgument, "this task takes no input");
    if (piece < 0 || piece >= kPiecesMax)
      Fail(ErrorCode::kInvalidArgument, "a piece's number must be from 0 to ", kPiecesMax - 1);
    unpacked["number"] = piece;
    return unpacked;
  };
  return Attempted(numbered, options, callbacks, [&](Attempt& attempt) {
    return (attempt.task().at("kind") == "load" ? LoadPiece : StagePiece)(attempt, rows.source());
  });
}

std::string StageRows(const std::string& path, const Input& rows, const Options& options,
                      Callbacks callbacks, const std::string& owner) {
  return Guard(callbacks, [&] {
    return StageSource(StoreOnly(path, options, std::move(callbacks)), rows.source(), owner);
  });
}

std::vector<std::string> ListStaged(const std::string& path, const std::string& owner,
                                    const Options& options) {
  return Guard([&] { return StagedBy(*StoreOnly(path, options).storage, owner); });
}

Input StagedInput(const std::string& path, std::vector<std::string> names, const Options& options) {
  return Guard(
      [&] { return Input(ReadStaged(StoreOnly(path, options).storage, std::move(names))); });
}

void DiscardStaged(const std::string& path, const std::vector<std::string>& names,
                   const Options& options) {
  Guard([&] { RemoveStaged(StoreOnly(path, options), names); });
}

}  // namespace parka
