#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "cli/display.h"
#include "cli/row_writer.h"
#include "cli/signals.h"
#include "cli/text_column.h"
#include "cli/value_text.h"

namespace parka::cli {
namespace {

// Few enough that their text stays in the processor's cache.
constexpr std::int64_t kRowsPerStep = 512;
constexpr std::size_t kFlushBytes = std::size_t{1} << 16U;
// How much of the result decides a table's column widths before any of it is printed.
constexpr std::size_t kTableBlockBytes = std::size_t{4} << 20U;

// Turns columns into text a few rows at a time, for subclasses to lay out.
class TextWriter : public RowWriter {
 public:
  void Write(const arrow::RecordBatch& batch) final {
    columns_.resize(batch.num_columns());
    for (std::int64_t first = 0; first < batch.num_rows(); first += kRowsPerStep) {
      CheckInterrupt();
      const std::int64_t rows = std::min(kRowsPerStep, batch.num_rows() - first);
      for (int i = 0; i < batch.num_columns(); ++i) {
        columns_[i].Render(*batch.column(i)->Slice(first, rows), style_);
      }
      WriteRows(columns_, rows);
    }
  }

 protected:
  explicit TextWriter(TextStyle style) : style_(style) {}
  virtual void WriteRows(const std::vector<TextColumn>& columns, std::int64_t rows) = 0;

 private:
  TextStyle style_;
  std::vector<TextColumn> columns_;
};

// CSV and JSON Lines: each value follows a fixed prefix, and each row has a fixed end.
class LineWriter final : public TextWriter {
 public:
  LineWriter(TextStyle style, const arrow::Schema& schema, Output& output)
      : TextWriter(style), output_(output), prefixes_(schema.num_fields()) {
    const bool json = style == TextStyle::kJson;
    for (int i = 0; i < schema.num_fields(); ++i) {
      TextBuffer& prefix = prefixes_[i];
      if (json || i > 0) prefix.Append(i > 0 ? ',' : '{');
      if (json) {
        AppendJsonString(schema.field(i)->name(), prefix);
        prefix.Append(':');
      } else {
        lines_.Append(prefix.view());
        AppendCsvField(schema.field(i)->name(), lines_);
      }
    }
    row_end_ = json ? "}\n" : "\n";
    if (!json) lines_.Append(row_end_);
  }

  void Finish() override { Flush(); }

 private:
  void WriteRows(const std::vector<TextColumn>& columns, std::int64_t rows) override {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (prefixes_[i].size() == 1) {  // spares CSV a call to memcpy for each comma
          lines_.Append(prefixes_[i].view().front());
        } else {
          lines_.Append(prefixes_[i].view());
        }
        lines_.Append(columns[i][row]);
      }
      lines_.Append(row_end_);
      if (lines_.size() >= kFlushBytes) Flush();
    }
  }

  void Flush() {
    output_.Write(lines_.view());
    lines_.Clear();
  }

  Output& output_;
  std::vector<TextBuffer> prefixes_;
  std::string_view row_end_;
  TextBuffer lines_;
};

class TableWriter final : public TextWriter {
 public:
  TableWriter(const arrow::Schema& schema, Output& output)
      : TextWriter(TextStyle::kPlain), output_(output), grid_(ColumnsOf(schema)) {}

  void Finish() override { output_.Write(grid_.Take() + "(" + Counted(rows_, "row") + ")\n"); }

 private:
  static std::vector<Grid::Column> ColumnsOf(const arrow::Schema& schema) {
    std::vector<Grid::Column> columns;
    for (const FieldPtr& field : schema.fields()) {
      const arrow::Type::type type = field->type()->id();
      const bool number = arrow::is_numeric(type) || arrow::is_decimal(type);
      columns.push_back({field->name(), number ? Grid::Align::kRight : Grid::Align::kLeft});
    }
    return columns;
  }

  void WriteRows(const std::vector<TextColumn>& columns, std::int64_t rows) override {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (const TextColumn& column : columns) grid_.Add(column[row]);
      if (grid_.bytes_held() >= kTableBlockBytes) output_.Write(grid_.Take());
    }
    rows_ += rows;
  }

  Output& output_;
  Grid grid_;
  std::int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<RowWriter> MakeTextWriter(RowFormat format, const arrow::Schema& schema,
                                          Output& output) {
  if (format == RowFormat::kTable) return std::make_unique<TableWriter>(schema, output);
  const TextStyle style = format == RowFormat::kCsv ? TextStyle::kCsv : TextStyle::kJson;
  return std::make_unique<LineWriter>(style, schema, output);
}

}  // namespace parka::cli
