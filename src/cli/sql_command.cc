// `parka sql`. DuckDB loads only inside Python, so the work is done by the script parka-sql.
#include <arrow/io/stdio.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/error.h"
#include "base/json.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/row_printer.h"
#include "cli/settings.h"
#include "cli/signals.h"

namespace parka::cli {
namespace {

constexpr const char* kRequestVariable = "PARKA_SQL_REQUEST";
// The script runs this command again for each result, which it sends as an Arrow stream.
constexpr const char* kPrintVariable = "PARKA_SQL_PRINT";

void PrintStream(const Arguments& arguments) {
  try {
    RowPrinter printer(arguments);
    const auto reader = Unwrap(
        arrow::ipc::RecordBatchStreamReader::Open(std::make_shared<arrow::io::StdinStream>()));
    printer.Print(reader->schema(), [&] { return Unwrap(reader->Next()); });
  } catch (const Error&) {
    if (Interrupted()) throw ReportedFailure();  // by the script
    throw;
  }
}

// A lone operand is a statement if it has several words and is no folder.
void AddOperands(const Arguments& arguments, Json& request) {
  std::vector<std::string> operands = arguments.operands();
  std::string warehouse = arguments.Text("--warehouse");
  std::string statement = arguments.Text("--command");
  std::error_code ignored;
  if (!operands.empty() && warehouse.empty() &&
      (operands.size() == 2 || !statement.empty() || arguments.Has("--file") ||
       operands[0].find_first_of(" \t\n;") == std::string::npos ||
       std::filesystem::is_directory(operands[0], ignored))) {
    warehouse = operands[0];
    operands.erase(operands.begin());
  }
  if (operands.size() + (statement.empty() ? 0 : 1) + (arguments.Has("--file") ? 1 : 0) > 1) {
    throw UsageError("give one warehouse, and either statements or a file of them");
  }
  if (!operands.empty()) statement = operands[0].empty() ? ";" : operands[0];
  if (warehouse.ends_with(".sql") && !std::filesystem::is_directory(warehouse, ignored)) {
    throw UsageError("to run a script, write -f " + warehouse);
  }
  request["warehouse"] = warehouse.empty() ? "." : warehouse;
  request["statement"] = statement;
}

// Arguments need not be UTF-8, so each byte goes as one character.
void WidenBytes(Json& value) {
  if (value.is_structured()) {
    for (Json& item : value) WidenBytes(item);
  } else if (value.is_string()) {
    std::string wide;
    for (const unsigned char byte : value.get_ref<const std::string&>()) {
      if (byte >= 0x80) wide += static_cast<char>(0xC0U | (byte >> 6U));
      wide += static_cast<char>(byte >= 0x80 ? 0x80U | (byte & 0x3FU) : byte);
    }
    value = wide;
  }
}

void RunSql(const Arguments& arguments) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
  if (std::getenv(kPrintVariable) != nullptr) return PrintStream(arguments);
  static_cast<void>(RowPrinter(arguments));  // Refuses wrong flags before any statement has run.
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  Json request = {{"file", arguments.Text("--file")},
                  {"timing", arguments.Has("--timing")},
                  {"to_file", arguments.Has("--output")},
                  {"options", Json::array()},
                  {"printer", Json::array({program.string(), "sql"})}};
  AddOperands(arguments, request);
  for (const auto& [name, value] : OptionsOf(arguments)) {
    request["options"].push_back(Json::array({name, value}));
  }
  for (const std::string flag : {"--format", "--output"}) {
    if (arguments.Has(flag)) request["printer"].push_back(flag + "=" + arguments.Text(flag));
  }
  WidenBytes(request);

  std::string script = program.parent_path() / "parka-sql";
  const std::array<char*, 2> words = {script.data(), nullptr};
  setenv(kRequestVariable, request.dump().c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  execv(script.c_str(), words.data());
  Fail(ErrorCode::kUnsupported, "cannot start ", script, ": ",
       std::generic_category().message(errno),
       errno == E2BIG ? ". Give long statements in a file, with -f"
                      : ". SQL needs Parka installed by pip, with its `sql` extra");
}

}  // namespace

std::vector<Command> SqlCommands() {
  return {{.name = "sql",
           .section = "SQL",
           .operands = "[WAREHOUSE] [STATEMENTS]",
           .operands_min = 0,
           .operands_max = 2,
           .summary = "Run Hudi's Spark SQL on a folder of tables",
           .details =
               "WAREHOUSE is created if it is missing; the default is this folder. Without\n"
               "statements or -f, it reads standard input, which on a terminal is a shell. A\n"
               "script stops at its first failure. --output takes its last result.",
           .groups = {Own({{"--file", "FILE", "Run the statements in FILE", false, "-f"},
                           {"--command", "SQL", "Run these statements", false, "-c"},
                           {"--warehouse", "FOLDER", "The same as WAREHOUSE"},
                           {"--timing", "", "Say how long each statement takes"}}),
                      OutputFlags(), SettingsFlags()},
           .examples = {"parka sql lake", "parka sql lake -f nightly.sql",
                        R"(parka sql "select city, sum(fare) from trips group by city")"},
           .run = RunSql}};
}

}  // namespace parka::cli
