#include "cli/commands.h"
#include "cli/console.h"
#include "cli/row_printer.h"
#include "cli/settings.h"

namespace parka::cli {
namespace {

ScanOptions ScanOptionsOf(const Arguments& arguments) {
  return {.selection = SelectionOf(arguments),
          .as_of = arguments.Text("--as-of"),
          .read_optimized = arguments.Has("--read-optimized")};
}

}  // namespace

void RunRead(const Arguments& arguments) {
  const ScanOptions options = ScanOptionsOf(arguments);
  RowPrinter printer(arguments);
  printer.Print(OpenTable(arguments).Read(options));
}

void RunGet(const Arguments& arguments) {
  const ScanOptions options = ScanOptionsOf(arguments);
  RowPrinter printer(arguments);
  printer.Print(OpenTable(arguments).Get(arguments.AfterTable(), options));
}

void RunChanges(const Arguments& arguments) {
  const ChangesOptions options{.selection = SelectionOf(arguments),
                               .since = arguments.Required("--since"),
                               .until = arguments.Text("--until"),
                               .cdc = arguments.Has("--cdc")};
  RowPrinter printer(arguments);
  const Scan scan = OpenTable(arguments).Changes(options);
  if (printer.Print(scan) == options.selection.limit) {
    Say("note: stopped at --limit, so there is no position to continue from");
  } else {
    Say("Continue with --since " + scan.position());
  }
}

}  // namespace parka::cli
