#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

#include <exception>

#include "base/error.h"
#include "cli/row_writer.h"

namespace parka::cli {
namespace {

// A Parquet row group is held in memory until it is complete.
constexpr std::int64_t kRowGroupInputBytesMax = std::int64_t{128} * 1024 * 1024;

// Lets Arrow write to an Output, and carries the Output's exception across Arrow's statuses.
class Sink final : public arrow::io::OutputStream {
 public:
  explicit Sink(Output& output) : output_(&output) {}

  // Drops whatever is written from now on: Parquet's destructor adds a footer.
  void Detach() { output_ = nullptr; }

  void CheckWritten(const arrow::Status& status) const {
    if (failure_) std::rethrow_exception(failure_);
    Check(status);
  }

  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    position_ += size;
    if (output_ == nullptr) return arrow::Status::OK();
    try {
      output_->Write({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      Detach();
    }
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  Output* output_;
  std::int64_t position_ = 0;
  std::exception_ptr failure_;
};

class ParquetWriter final : public RowWriter {
 public:
  ParquetWriter(const arrow::Schema& schema, Output& output)
      : sink_(std::make_shared<Sink>(output)),
        writer_(Unwrap(parquet::arrow::FileWriter::Open(
            schema, arrow::default_memory_pool(), sink_,
            parquet::WriterProperties::Builder().compression(arrow::Compression::ZSTD)->build()))) {
  }
  ~ParquetWriter() override { sink_->Detach(); }

  void Write(const arrow::RecordBatch& batch) override {
    if (row_group_bytes_ >= kRowGroupInputBytesMax) {
      sink_->CheckWritten(writer_->NewBufferedRowGroup());
      row_group_bytes_ = 0;
    }
    sink_->CheckWritten(writer_->WriteRecordBatch(batch));
    row_group_bytes_ += Unwrap(arrow::util::ReferencedBufferSize(batch));
  }
  void Finish() override { sink_->CheckWritten(writer_->Close()); }

 private:
  std::shared_ptr<Sink> sink_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::int64_t row_group_bytes_ = 0;
};

class ArrowWriter final : public RowWriter {
 public:
  ArrowWriter(RowFormat format, const SchemaPtr& schema, Output& output)
      : sink_(output),
        writer_(Unwrap(format == RowFormat::kArrowFile
                           ? arrow::ipc::MakeFileWriter(&sink_, schema)
                           : arrow::ipc::MakeStreamWriter(&sink_, schema))) {}

  void Write(const arrow::RecordBatch& batch) override {
    sink_.CheckWritten(writer_->WriteRecordBatch(batch));
  }
  void Finish() override { sink_.CheckWritten(writer_->Close()); }

 private:
  Sink sink_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<RowWriter> MakeBinaryWriter(RowFormat format, const SchemaPtr& schema,
                                            Output& output) {
  if (format == RowFormat::kParquet) return std::make_unique<ParquetWriter>(*schema, output);
  return std::make_unique<ArrowWriter>(format, schema, output);
}

}  // namespace parka::cli
