#include "format/parquet/encoder.h"

#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/rows.h"
#include "format/meta_columns.h"

namespace parka {
namespace {

using thrift::Binary;
using thrift::I32;
using thrift::I64;

constexpr std::int64_t kSampleSize = 1024;
constexpr size_t kBoundBytesMax = 256;

// Estimates from a spread-out sample whether values repeat enough for a dictionary to pay.
bool RepeatsOften(const arrow::Array& array) {
  const int width = array.type()->byte_width();
  const std::int64_t step = std::max<std::int64_t>(1, array.length() / kSampleSize);
  std::vector<size_t> hashes;
  for (std::int64_t i = 0, block = 0; block + step <= array.length(); ++i, block += step) {
    const std::int64_t row = block + (i * i % step);  // uneven, or periodic data would mislead
    if (array.IsNull(row)) continue;
    const std::string_view value =
        width > 0 ? std::string_view(
                        array.data()->GetValues<char>(1, (array.offset() + row) * width), width)
                  : static_cast<const arrow::BinaryArray&>(array).GetView(row);
    hashes.push_back(std::hash<std::string_view>{}(value));
  }
  std::ranges::sort(hashes);
  const std::int64_t sampled = std::ssize(hashes);
  const std::int64_t repeats = std::ssize(std::ranges::unique(hashes));
  // Among d equally likely values, n samples repeat about n * n / 2d times. Ask for d < rows / 8.
  return repeats * 2 >= sampled || repeats * sampled * step >= 4 * sampled * sampled;
}

// Nullopt means a dictionary. All of these are read by every supported Hudi release.
std::optional<parquet::Encoding::type> ChooseEncoding(const arrow::Field& field,
                                                      const arrow::Array& array) {
  if (field.name() == kSeqnoColumn || field.name() == kRecordKeyColumn) {
    return parquet::Encoding::DELTA_BYTE_ARRAY;
  }
  const arrow::Type::type id = array.type_id();
  if (arrow::is_nested(id) || id == arrow::Type::BOOL || RepeatsOften(array)) return std::nullopt;
  if (arrow::is_binary_like(id)) return parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY;
  if (arrow::is_floating(id) || arrow::is_fixed_size_binary(id)) return parquet::Encoding::PLAIN;
  return parquet::Encoding::DELTA_BINARY_PACKED;
}

std::shared_ptr<parquet::ArrowWriterProperties> ArrowProperties() {
  return parquet::ArrowWriterProperties::Builder().set_time_adjusted_to_utc(true)->build();
}

// No row group is written if `columns` is empty.
BufferPtr WriteFile(const arrow::Schema& schema, const std::vector<ArrayPtr>& columns,
                    const Compression& compression) {
  parquet::WriterProperties::Builder properties;
  properties.compression(compression.codec)
      ->enable_page_checksum()
      ->disable_write_page_index()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None)
      ->write_batch_size(8192);
  if (compression.level) properties.compression_level(*compression.level);
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (const auto encoding = ChooseEncoding(*schema.field(i), *columns[i])) {
      const std::string& name = schema.field(i)->name();
      properties.disable_dictionary(name)->encoding(name, *encoding);
    }
  }
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = Unwrap(parquet::arrow::FileWriter::Open(
      schema, arrow::default_memory_pool(), sink, properties.build(), ArrowProperties()));
  if (!columns.empty()) Check(writer->NewRowGroup());
  for (const ArrayPtr& column : columns) Check(writer->WriteColumnChunk(*column));
  Check(writer->Close());
  return Unwrap(sink->Finish());
}

thrift::Value FooterOf(const BufferPtr& file) {
  arrow::io::BufferReader reader(file);
  return ReadFooter(reader);
}

size_t CountLeaves(const arrow::DataType& type) {
  size_t leaves = 0;
  for (const FieldPtr& child : type.fields()) leaves += CountLeaves(*child->type());
  return std::max<size_t>(leaves, 1);
}

// The shortest prefix of at least kBoundBytesMax bytes that does not split a character.
std::string LowerBound(std::string_view value) {
  size_t size = std::min(value.size(), kBoundBytesMax);
  while (size < value.size() && (static_cast<unsigned char>(value[size]) & 0xC0U) == 0x80) ++size;
  return std::string(value.substr(0, size));
}

// A prefix whose last byte is raised without ceasing to be UTF-8; failing that, the value.
std::string UpperBound(std::string_view value) {
  std::string bound = LowerBound(value);
  if (bound.size() == value.size()) return bound;
  for (size_t size = bound.size(); size > 0; --size) {
    const auto last = static_cast<unsigned char>(value[size - 1]);
    const bool ends_character = (static_cast<unsigned char>(value[size]) & 0xC0U) != 0x80;
    if (ends_character && (last < 0x7F || (last >= 0x80 && last < 0xBF))) {
      bound.resize(size);
      ++bound.back();
      return bound;
    }
  }
  return std::string(value);
}

// Parquet drops the bounds of long values, and Hudi's data skipping then drops the file.
void AddMissingBounds(const arrow::Array& array, Chunk& chunk) {
  if (!arrow::is_binary_like(array.type_id()) || array.null_count() == array.length()) return;
  const thrift::Value* known = chunk.meta.Find(chunk_meta::kStatistics);
  if (known && known->Find(statistics::kMin) && known->Find(statistics::kMax)) return;
  const auto& texts = static_cast<const arrow::BinaryArray&>(array);
  std::vector<std::string_view> values;
  for (std::int64_t i = 0; i < texts.length(); ++i) {
    if (texts.IsValid(i)) values.push_back(texts.GetView(i));
  }
  const auto [min, max] = std::ranges::minmax(values);
  chunk.meta.Set(chunk_meta::kStatistics, thrift::Value()
                                              .Set(statistics::kNulls, I64(array.null_count()))
                                              .Set(statistics::kMax, Binary(UpperBound(max)))
                                              .Set(statistics::kMin, Binary(LowerBound(min)))
                                              .Set(statistics::kMaxExact, thrift::Bool(false))
                                              .Set(statistics::kMinExact, thrift::Bool(false)));
}

std::string WithLength(std::string_view bytes) {
  const auto length = static_cast<std::uint32_t>(bytes.size());
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)).append(bytes);
}

// One run of the RLE encoding, for a bit width of 1.
std::string Run(std::int64_t count, char value) {
  std::string run;
  thrift::AppendVarint(static_cast<std::uint64_t>(count) << 1U, run);
  return run + value;
}

// An uncompressed page. `details` is the header's struct for that page type.
void AppendPage(parquet::PageType::type type, const thrift::Value& details, const std::string& body,
                std::string& out) {
  constexpr std::int16_t kType = 1, kRawBytes = 2, kBytes = 3, kData = 5, kDictionary = 7;
  thrift::Serialize(thrift::Value()
                        .Set(kType, I32(type))
                        .Set(kRawBytes, I32(std::ssize(body)))
                        .Set(kBytes, I32(std::ssize(body)))
                        .Set(type == parquet::PageType::DATA_PAGE ? kData : kDictionary, details),
                    out);
  out += body;
}

}  // namespace

ParquetEncoder::ParquetEncoder(SchemaPtr schema, Compression compression)
    : schema_(std::move(schema)),
      compression_(compression),
      empty_footer_(FooterOf(WriteFile(*schema_, {}, compression_))) {
  Check(parquet::arrow::ToParquetSchema(schema_.get(), *parquet::default_writer_properties(),
                                        *ArrowProperties(), &parquet_schema_));
}

EncodedRowGroup ParquetEncoder::Encode(const std::vector<ArrayPtr>& columns,
                                       std::int64_t rows) const {
  EncodedRowGroup group{.rows = rows, .columns = std::vector<EncodedColumn>(columns.size())};
  arrow::FieldVector fields;
  std::vector<ArrayPtr> arrays;
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (!columns[i]) continue;
    fields.push_back(schema_->field(i));
    arrays.push_back(columns[i]);
  }
  if (arrays.empty()) return group;

  const BufferPtr file = WriteFile(arrow::Schema(fields), arrays, compression_);
  thrift::Value written = FooterOf(file);
  auto leaf = written.At(footer::kRowGroups).items[0].At(row_group::kColumns).items.begin();
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i]) continue;
    for (size_t n = CountLeaves(*columns[i]->type()); n > 0; --n, ++leaf) {
      group.columns[i].push_back(
          {.meta = std::move(leaf->At(column_chunk::kMeta)), .buffer = file});
    }
    AddMissingBounds(*columns[i], group.columns[i][0]);
  }
  return group;
}

EncodedColumn ParquetEncoder::EncodeConstant(int column, std::string_view value,
                                             std::int64_t rows) const {
  using parquet::Encoding;
  constexpr std::int16_t kCount = 1, kEncoding = 2, kDefinitions = 3, kRepetitions = 4;
  std::string bytes = "PAR1";  // A dictionary at offset 0 would read as "none".
  const std::int64_t start = std::ssize(bytes);
  AppendPage(parquet::PageType::DICTIONARY_PAGE,
             thrift::Value().Set(kCount, I32(1)).Set(kEncoding, I32(Encoding::PLAIN)),
             WithLength(value), bytes);
  const std::int64_t data_offset = std::ssize(bytes);
  // Every definition level is 1; then comes the bit width, and every dictionary index is 0.
  AppendPage(parquet::PageType::DATA_PAGE,
             thrift::Value()
                 .Set(kCount, I32(rows))
                 .Set(kEncoding, I32(Encoding::RLE_DICTIONARY))
                 .Set(kDefinitions, I32(Encoding::RLE))
                 .Set(kRepetitions, I32(Encoding::RLE)),
             WithLength(Run(rows, 1)) + '\1' + Run(rows, 0), bytes);

  thrift::Value meta;
  meta.Set(chunk_meta::kType, I32(parquet::Type::BYTE_ARRAY))
      .Set(chunk_meta::kEncodings,
           thrift::List(thrift::Type::kI32,
                        {I32(Encoding::PLAIN), I32(Encoding::RLE), I32(Encoding::RLE_DICTIONARY)}))
      .Set(chunk_meta::kPath,
           thrift::List(thrift::Type::kBinary, {Binary(schema_->field(column)->name())}))
      .Set(chunk_meta::kCodec, I32(0))
      .Set(chunk_meta::kValues, I64(rows))
      .Set(chunk_meta::kRawBytes, I64(std::ssize(bytes) - start))
      .Set(chunk_meta::kBytes, I64(std::ssize(bytes) - start))
      .Set(chunk_meta::kDataOffset, I64(data_offset))
      .Set(chunk_meta::kDictionaryOffset, I64(start))
      .Set(chunk_meta::kStatistics, thrift::Value()
                                        .Set(statistics::kNulls, I64(0))
                                        .Set(statistics::kMax, Binary(value))
                                        .Set(statistics::kMin, Binary(value)));
  return {{.meta = std::move(meta), .buffer = arrow::Buffer::FromString(std::move(bytes))}};
}

BufferPtr ParquetEncoder::EncodeFile(const arrow::RecordBatch& rows) const {
  return WriteFile(*schema_, rows.columns(), compression_);
}

}  // namespace parka
