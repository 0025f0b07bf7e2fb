// Rows from the Arrow C stream interface.
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <arrow/record_batch.h>

#include "base/error.h"
#include "parka/input.h"
#include "table/row_source.h"

namespace parka {
namespace {

class StreamSource final : public RowSource {
 public:
  explicit StreamSource(ArrowArrayStream* stream) { ArrowArrayStreamMove(stream, &stream_); }
  ~StreamSource() override { ArrowArrayStreamRelease(&stream_); }
  StreamSource(const StreamSource&) = delete;
  StreamSource& operator=(const StreamSource&) = delete;

  SchemaPtr Open(const SourceHints& /*hints*/) override {
    if (ArrowArrayStreamIsReleased(&stream_) != 0) {
      Fail(ErrorCode::kInvalidArgument, "the input has been read already");
    }
    auto reader = arrow::ImportRecordBatchReader(&stream_);
    CheckStream(reader.status());
    reader_ = *std::move(reader);
    return reader_->schema();
  }

  std::optional<SourceBatch> Next() override {
    BatchPtr rows;
    CheckStream(reader_->ReadNext(&rows));
    if (!rows) return std::nullopt;
    CheckStream(rows->Validate());
    const std::int64_t first = rows_read_ + 1;
    rows_read_ += rows->num_rows();
    return SourceBatch{std::move(rows),
                       [first](std::int64_t row) { return Concat("row ", first + row); }};
  }

  std::string Name() const override { return "the input"; }

 private:
  void CheckStream(const arrow::Status& status) const {
    if (status.ok()) return;
    Fail(ErrorCode::kInvalidInput, "the input failed after ", rows_read_,
         " rows: ", status.message());
  }

  ArrowArrayStream stream_{};
  std::shared_ptr<arrow::RecordBatchReader> reader_;
  std::int64_t rows_read_ = 0;
};

}  // namespace

Input Input::FromStream(ArrowArrayStream* stream) {
  if (stream == nullptr || ArrowArrayStreamIsReleased(stream) != 0) {
    Fail(ErrorCode::kInvalidArgument, "the input stream is null or has been released");
  }
  return Input(std::make_shared<StreamSource>(stream));
}

}  // namespace parka
