#include "cli/row_printer.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/signals.h"

namespace parka::cli {
namespace {

// The names that --format takes, then other file extensions.
constexpr std::size_t kFormatFlagNames = 5;
constexpr std::array<std::pair<std::string_view, RowFormat>, 10> kFormatNames = {{
    {"table", RowFormat::kTable},
    {"csv", RowFormat::kCsv},
    {"jsonl", RowFormat::kJsonLines},
    {"parquet", RowFormat::kParquet},
    {"arrow", RowFormat::kArrowFile},
    {"json", RowFormat::kJsonLines},
    {"ndjson", RowFormat::kJsonLines},
    {"feather", RowFormat::kArrowFile},
    {"ipc", RowFormat::kArrowFile},
    {"arrows", RowFormat::kArrowStream},
}};

std::optional<RowFormat> FormatNamed(std::string_view name) {
  for (const auto& [known, format] : kFormatNames) {
    if (known == name) return format;
  }
  return std::nullopt;
}

// None if the flags leave it to the kind of output.
std::optional<RowFormat> RequestedFormat(const Arguments& arguments) {
  std::vector<std::string> choices(kFormatFlagNames);
  for (std::size_t i = 0; i < choices.size(); ++i) choices[i] = kFormatNames[i].first;
  if (arguments.Has("--format")) return FormatNamed(arguments.Choice("--format", choices));

  const std::string path = arguments.Text("--output");
  const std::string extension = ToLower(std::filesystem::path(path).extension().string());
  if (extension.empty()) return std::nullopt;
  const std::optional<RowFormat> format = FormatNamed(extension.substr(1));
  if (!format && Output::NamesFile(path)) {
    throw UsageError(Concat("no format has the extension ", Quote(extension),
                            "; add --format with one of ", Join(choices, ", ")));
  }
  return format;
}

}  // namespace

RowPrinter::RowPrinter(const Arguments& arguments)
    : RowPrinter(arguments.Text("--output"), RequestedFormat(arguments)) {}

RowPrinter::RowPrinter(const std::string& path, std::optional<RowFormat> format)
    : path_(path),
      output_(path),
      format_(format.value_or(output_.is_terminal() ? RowFormat::kTable : RowFormat::kCsv)) {
  if (!is_text() && output_.is_terminal()) {
    throw UsageError("a binary format cannot go to a terminal; add --output FILE, or use a pipe");
  }
  // The far end of a pipe cannot seek to a footer.
  if (format_ == RowFormat::kArrowFile && !output_.is_file()) format_ = RowFormat::kArrowStream;
}

bool RowPrinter::is_text() const {
  return format_ == RowFormat::kTable || format_ == RowFormat::kCsv ||
         format_ == RowFormat::kJsonLines;
}

std::int64_t RowPrinter::Print(const Scan& scan) {
  ArrowSchema exported{};
  scan.ExportSchema(&exported);
  const SchemaPtr schema = Unwrap(arrow::ImportSchema(&exported));
  const auto reader = scan.Read();
  return Print(schema, [&] {
    ArrowArray array{};
    return reader->Next(&array) ? Unwrap(arrow::ImportRecordBatch(&array, schema)) : nullptr;
  });
}

std::int64_t RowPrinter::Print(const SchemaPtr& schema, const std::function<BatchPtr()>& next) {
  const auto writer = is_text() ? MakeTextWriter(format_, *schema, output_)
                                : MakeBinaryWriter(format_, schema, output_);
  const bool to_file = output_.is_file();
  std::int64_t rows = 0;
  while (const BatchPtr batch = next()) {
    CheckInterrupt();
    writer->Write(*batch);
    rows += batch->num_rows();
    // The far end of a pipe may be drawing on the same terminal.
    if (to_file) ShowProgress({.stage = "reading", .done = rows, .unit = "rows"});
  }
  writer->Finish();
  output_.Finish();
  if (to_file) {
    Say(Concat("Wrote ", Counted(rows, "row"), " to ", path_, " (",
               ByteSize(output_.bytes_written()), ")"));
  }
  return rows;
}

}  // namespace parka::cli
