#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/output.h"
#include "cli/reports.h"
#include "cli/settings.h"
#include "cli/signals.h"

namespace parka::cli {
namespace {

void Report(const Arguments& arguments, const Commit& commit) {
  const std::string text = CommitText(commit);
  try {
    PrintDone(arguments.Has("--json") ? CommitJson(commit) : text, text);
  } catch (const ClosedPipe&) {
    if (!Interrupted()) throw;  // Ctrl-C also ends the rest of a pipeline
  }
  // The signal stopped only the services. A failing status would invite a retry of the write.
  if (Interrupted() && !commit.instant.empty()) {
    Say(Concat("parka: interrupted, but the commit ", commit.instant, " stands"));
  }
}

// Creates the table if it is missing.
void WriteFiles(const Arguments& arguments, Operation operation) {
  const TableSpec spec = SpecOf(arguments);
  const FileOptions file_options = FileOptionsOf(arguments);
  const WriteOptions options{.sort_by = arguments.List("--sort-by"),
                             .options = OptionsOf(arguments)};
  const Input input = Input::FromFiles(arguments.AfterTable(), file_options);
  Report(arguments, Write(arguments.table(), operation, input, spec, options, WithProgress()));
}

}  // namespace

void RunCreate(const Arguments& arguments) {
  const std::string like = arguments.Required("--like");
  const TableSpec spec = SpecOf(arguments);
  const FileOptions file_options = FileOptionsOf(arguments);
  const Options options = OptionsOf(arguments);
  const Table table = Table::CreateLike(arguments.table(), Input::FromFiles({like}, file_options),
                                        spec, options, WithProgress());
  Print(arguments.Has("--json") ? DescriptionJson(table)
                                : "Created " + MakeCell(arguments.table()).text + "\n");
}

void RunUpsert(const Arguments& arguments) { WriteFiles(arguments, Operation::kUpsert); }
void RunInsert(const Arguments& arguments) { WriteFiles(arguments, Operation::kInsert); }
void RunBulkInsert(const Arguments& arguments) { WriteFiles(arguments, Operation::kBulkInsert); }

void RunUpdate(const Arguments& arguments) {
  const FileOptions file_options = FileOptionsOf(arguments);
  const Table table = OpenTable(arguments, WithProgress());
  Report(arguments, table.Update(Input::FromFiles(arguments.AfterTable(), file_options)));
}

void RunOverwrite(const Arguments& arguments) {
  WriteFiles(arguments, arguments.Has("--partitions") ? Operation::kOverwritePartitions
                                                      : Operation::kOverwriteTable);
}

void RunDelete(const Arguments& arguments) {
  const bool has_files = arguments.operands().size() > 1;
  if (has_files == arguments.Has("--where")) {
    throw UsageError(has_files ? "give files or --where, not both"
                               : "missing FILE... with the keys to delete, or --where EXPR");
  }
  const FileOptions file_options = FileOptionsOf(arguments);
  const Table table = OpenTable(arguments, WithProgress());
  Report(arguments, has_files ? table.Delete(Input::FromFiles(arguments.AfterTable(), file_options))
                              : table.DeleteWhere(SelectionOf(arguments)));
}

void RunDropPartition(const Arguments& arguments) {
  const Table table = OpenTable(arguments, WithProgress());
  Report(arguments, table.DropPartitions(arguments.AfterTable()));
}

}  // namespace parka::cli
