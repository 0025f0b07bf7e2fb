// Parquet, Avro, ORC and Arrow files, which carry their own types.
#include <arrow/adapters/orc/adapter.h>
#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/avro/file_reader.h"
#include "ingest/file_rows.h"

namespace parka {
namespace {

constexpr std::int64_t kBatchRowsMax = 65'536;
constexpr std::int64_t kBatchBytes = std::int64_t{32} * 1024 * 1024;

struct Batches {
  SchemaPtr schema;
  std::function<BatchPtr()> next;  // null at the end
};

// INT96 holds instants, but Arrow gives them no zone.
FieldPtr WithInt96InUtc(const parquet::arrow::SchemaField& field,
                        const parquet::SchemaDescriptor& columns) {
  const TypePtr& type = field.field->type();
  if (field.is_leaf()) {
    const bool is_int96 =
        type->id() == arrow::Type::TIMESTAMP &&
        columns.Column(field.column_index)->physical_type() == parquet::Type::INT96;
    return is_int96 ? field.field->WithType(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"))
                    : field.field;
  }
  arrow::FieldVector children;
  for (const auto& child : field.children) children.push_back(WithInt96InUtc(child, columns));
  switch (type->id()) {
    case arrow::Type::STRUCT:
      return field.field->WithType(arrow::struct_(children));
    case arrow::Type::LIST:
      return field.field->WithType(arrow::list(children.at(0)));
    case arrow::Type::MAP:
      return field.field->WithType(Unwrap(arrow::MapType::Make(children.at(0))));
    default:
      return field.field;
  }
}

// INT96 is read as microseconds, since years such as 9999 overflow nanoseconds. Arrow would drop
// any finer digits in silence.
void RefuseInt96Nanos(parquet::ParquetFileReader& file, int column) {
  constexpr std::int64_t kChunk = 4096;
  std::vector<parquet::Int96> values(kChunk);
  std::vector<std::int16_t> definitions(kChunk);
  std::vector<std::int16_t> repetitions(kChunk);
  for (int group = 0; group < file.metadata()->num_row_groups(); ++group) {
    const auto reader =
        std::static_pointer_cast<parquet::Int96Reader>(file.RowGroup(group)->Column(column));
    std::int64_t count = 0;
    while (reader->ReadBatch(kChunk, definitions.data(), repetitions.data(), values.data(),
                             &count) > 0) {
      for (std::int64_t i = 0; i < count; ++i) {
        if (parquet::DecodeInt96Timestamp(values[i]).nanoseconds % 1000 == 0) continue;
        Fail(ErrorCode::kInvalidInput, "column ", Quote(reader->descr()->path()->ToDotString()),
             " has times finer than the microseconds that Hudi keeps; round them first");
      }
    }
  }
}

std::int64_t ParquetBatchRows(const parquet::FileMetaData& metadata) {
  std::int64_t row_bytes = 1;
  for (int i = 0; i < metadata.num_row_groups(); ++i) {
    const auto group = metadata.RowGroup(i);
    row_bytes = std::max(row_bytes,
                         group->total_byte_size() / std::max<std::int64_t>(group->num_rows(), 1));
  }
  return std::clamp<std::int64_t>(kBatchBytes / row_bytes, 1, kBatchRowsMax);
}

// A stored Arrow schema may ask for text as views or dictionaries, which cost time to build and
// more to undo. Forgets that schema if it says nothing else.
void PreferPlainText(const parquet::FileMetaData& metadata,
                     const parquet::ArrowReaderProperties& properties) {
  const auto& entries = metadata.key_value_metadata();
  const int position = entries ? entries->FindKey("ARROW:schema") : -1;
  if (position < 0) return;
  SchemaPtr stored;
  SchemaPtr plain;
  Check(parquet::arrow::FromParquetSchema(metadata.schema(), properties, entries, &stored));
  Check(parquet::arrow::FromParquetSchema(metadata.schema(), properties, &plain));
  const auto same_values = [](const FieldPtr& a, const FieldPtr& b) {
    if (HoldsPeriods(*a)) return false;
    return a->type()->Equals(*b->type()) ||
           (FamilyOf(a->type()) == Family::kText && b->type()->id() == arrow::Type::STRING);
  };
  if (!std::ranges::equal(stored->fields(), plain->fields(), same_values)) return;
  // Arrow has no option for this, and the entries belong to this reader alone.
  Check(std::const_pointer_cast<arrow::KeyValueMetadata>(entries)->Delete(position));
}

Batches OpenParquet(const InputFile& file) {
  constexpr std::int64_t kColumnBufferBytes = std::int64_t{128} * 1024;
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();
  properties.set_buffer_size(kColumnBufferBytes);
  properties.set_page_checksum_verification(true);
  auto pages = parquet::ParquetFileReader::Open(file.OpenSeekable(), properties);
  parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_batch_size(ParquetBatchRows(*pages->metadata()));
  arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  arrow_properties.set_arrow_extensions_enabled(true);
  PreferPlainText(*pages->metadata(), arrow_properties);
  const std::shared_ptr<parquet::arrow::FileReader> reader =
      Unwrap(parquet::arrow::FileReader::Make(arrow::default_memory_pool(), std::move(pages),
                                              arrow_properties));

  const parquet::SchemaDescriptor& columns = *reader->manifest().descr;
  std::vector<int> int96_columns;
  for (int i = 0; i < columns.num_columns(); ++i) {
    if (columns.Column(i)->physical_type() == parquet::Type::INT96) int96_columns.push_back(i);
  }
  arrow::FieldVector fields;
  for (const auto& field : reader->manifest().schema_fields) {
    fields.push_back(int96_columns.empty() ? field.field : WithInt96InUtc(field, columns));
  }
  const SchemaPtr schema = arrow::schema(std::move(fields));
  // The batch reader must not outlive the file reader.
  struct Readers {
    std::shared_ptr<parquet::arrow::FileReader> file;
    std::unique_ptr<arrow::RecordBatchReader> batches;
  };
  return {schema, [schema, int96_columns, readers = std::make_shared<Readers>(reader)] {
            if (!readers->batches) {
              for (const int i : int96_columns)
                RefuseInt96Nanos(*readers->file->parquet_reader(), i);
              readers->batches = Unwrap(readers->file->GetRecordBatchReader());
            }
            BatchPtr rows = Unwrap(readers->batches->Next());
            if (!rows || int96_columns.empty()) return rows;
            arrow::ArrayVector arrays = rows->columns();
            for (size_t i = 0; i < arrays.size(); ++i) {
              arrays[i] = Unwrap(arrays[i]->View(schema->fields()[i]->type()));
            }
            return arrow::RecordBatch::Make(schema, rows->num_rows(), std::move(arrays));
          }};
}

Batches OpenAvro(const InputFile& file) {
  const auto reader = std::make_shared<avro::FileReader>(file.OpenStream());
  return {reader->schema(), [reader] { return reader->Next(); }};
}

Batches OpenOrc(const InputFile& file) {
  using arrow::adapters::orc::ORCFileReader;
  struct Readers {
    std::unique_ptr<ORCFileReader> file;
    std::shared_ptr<arrow::RecordBatchReader> batches;
  };
  const auto readers = std::make_shared<Readers>();
  readers->file = Unwrap(ORCFileReader::Open(file.OpenSeekable(), arrow::default_memory_pool()));
  readers->batches = Unwrap(readers->file->GetRecordBatchReader(kBatchRowsMax / 4, {}));
  return {readers->batches->schema(), [readers] { return Unwrap(readers->batches->Next()); }};
}

// Arrow's buffers are used as they lie in the file, so a bad offset must be caught here.
BatchPtr Validated(BatchPtr rows) {
  if (rows) Check(rows->ValidateFull());
  return rows;
}

Batches OpenArrow(const InputFile& file) {
  arrow::ipc::IpcReadOptions options;
  options.use_threads = false;
  if (file.Head(6) != "ARROW1") {
    const auto reader =
        Unwrap(arrow::ipc::RecordBatchStreamReader::Open(file.OpenStream(), options));
    return {reader->schema(), [reader] { return Validated(Unwrap(reader->Next())); }};
  }
  const auto reader = Unwrap(arrow::ipc::RecordBatchFileReader::Open(file.OpenSeekable(), options));
  return {reader->schema(), [reader, index = 0]() mutable -> BatchPtr {
            if (index == reader->num_record_batches()) return nullptr;
            return Validated(Unwrap(reader->ReadRecordBatch(index++)));
          }};
}

class TypedRows final : public FileRows {
 public:
  TypedRows(const InputFile& file, FileFormat format, const Spelling& spelling)
      : file_(file), format_(format), spelling_(spelling), schema_(Open().schema) {}

  arrow::FieldVector Fields() const override { return schema_->fields(); }

  TextStyle Style(int /*column*/) const override {
    return {.decimal_mark = spelling_.decimal_mark.value_or(DecimalMark::kLikelyPoint),
            .date_order = spelling_.date_order};
  }

  void Start(const arrow::FieldVector& /*fields*/) override {
    batches_ = Open();
    if (!batches_.schema->Equals(*schema_)) {
      Fail(ErrorCode::kInvalidInput, "the file changed while it was being read");
    }
  }

  std::optional<SourceBatch> Next() override {
    BatchPtr rows = batches_.next();
    if (!rows) return std::nullopt;
    const std::int64_t first = rows_read_ + 1;
    rows_read_ += rows->num_rows();
    return SourceBatch{std::move(rows), [name = file_.name(), first](std::int64_t row) {
                         return Concat(name, ", row ", first + row);
                       }};
  }

 private:
  Batches Open() const {
    if (format_ == FileFormat::kParquet) return OpenParquet(file_);
    if (format_ == FileFormat::kAvro) return OpenAvro(file_);
    return format_ == FileFormat::kOrc ? OpenOrc(file_) : OpenArrow(file_);
  }

  const InputFile& file_;
  FileFormat format_;
  Spelling spelling_;
  SchemaPtr schema_;
  Batches batches_;
  std::int64_t rows_read_ = 0;
};

}  // namespace

std::unique_ptr<FileRows> OpenTypedRows(const InputFile& file, FileFormat format,
                                        const ReadContext& context) {
  return std::make_unique<TypedRows>(file, format, context.settings().spelling);
}

}  // namespace parka
