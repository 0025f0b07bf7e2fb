#include <arrow/c/bridge.h>
#include <arrow/type.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/reports.h"
#include "cli/settings.h"

namespace parka::cli {

void RunInfo(const Arguments& arguments) {
  const TableInfo info = OpenTable(arguments).Info();
  Print(arguments.Has("--json") ? InfoJson(info) : InfoText(info));
}

void RunTimeline(const Arguments& arguments) {
  const std::vector<TimelineEntry> entries = OpenTable(arguments).Timeline();
  Print(arguments.Has("--json") ? TimelineJson(entries) : TimelineText(entries));
}

void RunFiles(const Arguments& arguments) {
  const std::vector<FileEntry> files = OpenTable(arguments).Files(arguments.Text("--as-of"));
  Print(arguments.Has("--json") ? FilesJson(files) : FilesText(files));
}

void RunSchema(const Arguments& arguments) {
  if (arguments.Has("--avro")) {
    if (arguments.Has("--meta")) throw UsageError("--avro cannot be combined with --meta");
    Print(OpenTable(arguments).AvroSchema() + "\n");
    return;
  }
  const Table table = OpenTable(arguments);
  ArrowSchema exported{};
  table.ExportSchema(&exported, arguments.Has("--meta"));
  const auto schema = Unwrap(arrow::ImportSchema(&exported));
  Print(arguments.Has("--json") ? SchemaJson(*schema) : SchemaText(*schema, table.Spec()));
}

}  // namespace parka::cli
