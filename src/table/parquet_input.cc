#include "table/parquet_input.h"

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "format/parquet/decoded_size.h"
#include "table/table_types.h"

namespace parka {
namespace {

constexpr std::int64_t kColumnBufferBytes = std::int64_t{128} * 1024;

// Followed by a column's name. The value is the name of its type.
constexpr std::string_view kFolderTypeKey = "parka.folder.type.";

arrow::DataTypeVector RecordableTypes() {
  return {arrow::utf8(), arrow::int32(), arrow::int64(), arrow::boolean(), arrow::date32()};
}

void AddLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) AddLeaves(child, leaves);
}

std::vector<int> UpTo(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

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
// any finer digits in silence, and take a negative day for a far future one.
void RefuseMisreadInt96(parquet::ParquetFileReader& file, int group, int column) {
  constexpr std::int64_t kChunk = 4096;
  std::vector<parquet::Int96> values(kChunk);
  std::vector<std::int16_t> definitions(kChunk);
  std::vector<std::int16_t> repetitions(kChunk);
  const auto reader =
      std::static_pointer_cast<parquet::Int96Reader>(file.RowGroup(group)->Column(column));
  std::int64_t count = 0;
  while (reader->ReadBatch(kChunk, definitions.data(), repetitions.data(), values.data(), &count) >
         0) {
    for (std::int64_t i = 0; i < count; ++i) {
      if (static_cast<std::int32_t>(values[i].value[2]) < 0) {
        Fail(ErrorCode::kInvalidInput, "column ", Quote(reader->descr()->path()->ToDotString()),
             " has INT96 times before 4713 BC; store them as microseconds");
      }
      if (parquet::DecodeInt96Timestamp(values[i]).nanoseconds % 1000 == 0) continue;
      Fail(ErrorCode::kInvalidInput, "column ", Quote(reader->descr()->path()->ToDotString()),
           " has times finer than the microseconds that Hudi keeps; round them first");
    }
  }
}

// By the encoded sizes, which cost nothing to know. Each read then looks closer at its columns.
std::int64_t ParquetBatchRows(const parquet::FileMetaData& metadata) {
  std::int64_t batch_rows = BatchRowsFor(0, 0);
  for (int i = 0; i < metadata.num_row_groups(); ++i) {
    const auto group = metadata.RowGroup(i);
    batch_rows = std::min(batch_rows, BatchRowsFor(group->total_byte_size(), group->num_rows()));
  }
  return batch_rows;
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

}  // namespace

ParquetInput::ParquetInput(std::shared_ptr<arrow::io::RandomAccessFile> file)
    : file_(std::move(file)) {
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();
  properties.set_buffer_size(kColumnBufferBytes);
  properties.set_page_checksum_verification(true);
  auto opened = parquet::ParquetFileReader::Open(file_, properties);
  parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_batch_size(ParquetBatchRows(*opened->metadata()));
  arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  arrow_properties.set_arrow_extensions_enabled(true);
  PreferPlainText(*opened->metadata(), arrow_properties);
  reader_ = Unwrap(parquet::arrow::FileReader::Make(arrow::default_memory_pool(), std::move(opened),
                                                    arrow_properties));

  const parquet::SchemaDescriptor& columns = *reader_->manifest().descr;
  const auto is_int96 = [&](int leaf) {
    return columns.Column(leaf)->physical_type() == parquet::Type::INT96;
  };
  arrow::FieldVector fields;
  for (const auto& field : reader_->manifest().schema_fields) {
    const bool has_int96 = std::ranges::any_of(LeavesOf(static_cast<int>(fields.size())), is_int96);
    fields.push_back(has_int96 ? WithInt96InUtc(field, columns) : field.field);
  }
  schema_ = arrow::schema(std::move(fields));
}

parquet::ParquetFileReader& ParquetInput::pages() const { return *reader_->parquet_reader(); }

std::vector<int> ParquetInput::LeavesOf(int column) const {
  std::vector<int> leaves;
  AddLeaves(reader_->manifest().schema_fields[column], leaves);
  return leaves;
}

arrow::FieldVector ParquetInput::FolderTypes() const {
  arrow::FieldVector fields;
  const auto entries = pages().metadata()->key_value_metadata();
  for (std::int64_t i = 0; entries && i < entries->size(); ++i) {
    if (!entries->key(i).starts_with(kFolderTypeKey)) continue;
    for (const TypePtr& type : RecordableTypes()) {
      if (TypeName(*type) != entries->value(i)) continue;
      fields.push_back(arrow::field(entries->key(i).substr(kFolderTypeKey.size()), type));
    }
  }
  return fields;
}

ParquetInput::Batches ParquetInput::ReadAll() const {
  return Read(UpTo(pages().metadata()->num_row_groups()), UpTo(schema_->num_fields()));
}

ParquetInput::Batches ParquetInput::Read(const std::vector<int>& groups,
                                         const std::vector<int>& columns) const {
  arrow::FieldVector fields;
  std::vector<int> leaves;
  for (const int column : columns) {
    fields.push_back(schema_->field(column));
    AddLeaves(reader_->manifest().schema_fields[column], leaves);
  }
  for (const int leaf : leaves) {
    if (reader_->manifest().descr->Column(leaf)->physical_type() != parquet::Type::INT96) continue;
    for (const int group : groups) RefuseMisreadInt96(pages(), group, leaf);
  }
  std::int64_t batch_rows = reader_->properties().batch_size();
  for (const int group : groups) {
    const std::int64_t rows = pages().metadata()->RowGroup(group)->num_rows();
    if (rows == 0) continue;
    batch_rows =
        std::min(batch_rows, BatchRowsFor(DecodedBytes(*file_, pages(), group, leaves), rows));
  }
  const auto reader = WithBatchesNear(batch_rows, reader_, file_);
  // The batch reader must not outlive the file reader.
  struct Readers {
    std::shared_ptr<parquet::arrow::FileReader> file;
    std::shared_ptr<arrow::RecordBatchReader> batches;
  };
  return [schema = arrow::schema(std::move(fields)),
          readers = Readers{reader, Unwrap(reader->GetRecordBatchReader(groups, leaves))}] {
    BatchPtr rows = Unwrap(readers.batches->Next());
    if (!rows) return rows;
    arrow::ArrayVector arrays = rows->columns();
    for (size_t i = 0; i < arrays.size(); ++i) {
      const TypePtr& type = schema->fields()[i]->type();
      if (!arrays[i]->type()->Equals(*type)) arrays[i] = Unwrap(arrays[i]->View(type));
    }
    return arrow::RecordBatch::Make(schema, rows->num_rows(), std::move(arrays));
  };
}

bool CanRecordFolderType(const arrow::DataType& type) {
  return std::ranges::any_of(RecordableTypes(),
                             [&](const TypePtr& known) { return known->Equals(type); });
}

std::map<std::string, std::string> RecordFolderTypes(const arrow::FieldVector& columns) {
  std::map<std::string, std::string> entries;
  for (const FieldPtr& column : columns) {
    entries[Concat(kFolderTypeKey, column->name())] = TypeName(*column->type());
  }
  return entries;
}

}  // namespace parka
