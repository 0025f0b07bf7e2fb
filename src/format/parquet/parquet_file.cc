#include "format/parquet/parquet_file.h"

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/adapt.h"
#include "format/limits.h"
#include "format/meta_columns.h"
#include "format/parquet/decoded_size.h"
#include "format/parquet/file_layout.h"
#include "format/parquet/flat_chunk.h"
#include "format/parquet/flat_decoder.h"
#include "format/parquet/page_check.h"
#include "format/parquet/prefetch.h"

namespace parka {
namespace {

using ScalarPtr = std::shared_ptr<arrow::Scalar>;

constexpr std::int64_t kLargeGroupBytes = std::int64_t{32} << 20;
constexpr std::int64_t kReadBufferBytes = std::int64_t{1} << 20;
constexpr std::int64_t kPickedTextBytesMax = std::int64_t{16} << 20;

// Null if `value` is not a usable bound.
template <typename T>
ScalarPtr BoundOf(const TypePtr& type, T value, int width) {
  if constexpr (std::is_same_v<T, parquet::ByteArray>) {
    return Unwrap(
        arrow::MakeScalar(type, arrow::Buffer::FromString(std::string(std::string_view(value)))));
  } else if constexpr (std::is_same_v<T, parquet::FLBA>) {
    if (type->id() != arrow::Type::DECIMAL128) return nullptr;
    return std::make_shared<arrow::Decimal128Scalar>(
        Unwrap(arrow::Decimal128::FromBigEndian(value.ptr, width)), type);
  } else {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(value)) return nullptr;
    }
    return Unwrap(arrow::MakeScalar(type, value));
  }
}

template <typename Physical>
void SetBounds(const parquet::Statistics& stats, const TypePtr& type, ColumnBounds& bounds) {
  const auto& typed = static_cast<const parquet::TypedStatistics<Physical>&>(stats);
  const int width = stats.descr()->type_length();
  bounds.min = BoundOf(type, typed.min(), width);
  bounds.max = BoundOf(type, typed.max(), width);
  if (!bounds.min || !bounds.max) bounds.min = bounds.max = nullptr;
}

// Whether `stored` equals `values` from `first` on. By bits, so that NaN equals itself and -0.0
// differs from 0.0.
bool HasSameBits(const arrow::Array& stored, const arrow::Array& values, std::int64_t first) {
  if (!arrow::is_floating(stored.type_id()))
    return stored.RangeEquals(0, stored.length(), first, values);
  const TypePtr bits = stored.type_id() == arrow::Type::FLOAT ? arrow::int32() : arrow::int64();
  return HasSameBits(*Unwrap(stored.View(bits)), *Unwrap(values.View(bits)), first);
}

// Calls `body` with the tag of a physical type that FlatLeaf accepts.
template <typename Body>
auto WithPhysicalType(parquet::Type::type type, const Body& body) {
  switch (type) {
    case parquet::Type::BOOLEAN:
      return body(parquet::BooleanType());
    case parquet::Type::INT32:
      return body(parquet::Int32Type());
    case parquet::Type::INT64:
      return body(parquet::Int64Type());
    case parquet::Type::FLOAT:
      return body(parquet::FloatType());
    case parquet::Type::DOUBLE:
      return body(parquet::DoubleType());
    case parquet::Type::BYTE_ARRAY:
      return body(parquet::ByteArrayType());
    default:
      return body(parquet::FLBAType());
  }
}

}  // namespace

ParquetFile::ParquetFile(InputFile file, std::string name, std::shared_ptr<FileLayout> layout)
    : file_(std::move(file)), name_(std::move(name)), layout_(std::move(layout)) {
  WithContext(ErrorCode::kCorrupt, name_, [this] {
    metadata_ = layout_ ? layout_->metadata() : parquet::ReadMetaData(file_);
    size_ = Unwrap(file_->GetSize());
    for (int i = 0; i < metadata_->num_row_groups(); ++i) {
      const std::int64_t rows = metadata_->RowGroup(i)->num_rows();
      if (rows < 0 || rows > std::numeric_limits<std::int32_t>::max()) {
        Fail(ErrorCode::kCorrupt, "row group ", i, " claims ", rows, " rows");
      }
      AddRowGroup(rows);
    }
    if (!layout_) {
      Check(reader()->GetSchema(&stored_));
      layout_ = std::make_shared<FileLayout>(metadata_, stored_);
    }
    stored_ = layout_->schema();

    const parquet::SchemaDescriptor& schema = *metadata_->schema();
    for (int leaf = 0; leaf < schema.num_columns(); ++leaf) {
      if (leaf == 0 || schema.GetColumnRoot(leaf) != schema.GetColumnRoot(leaf - 1)) {
        first_leaves_.push_back(leaf);
      }
    }
    if (std::ssize(first_leaves_) != stored_->num_fields()) {
      Fail(ErrorCode::kCorrupt, "a column has no fields");
    }
    first_leaves_.push_back(schema.num_columns());
  });
}

ParquetFile::~ParquetFile() = default;

const std::shared_ptr<parquet::arrow::FileReader>& ParquetFile::reader() const {
  const std::scoped_lock lock(reader_mutex_);
  if (reader_) return reader_;
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  properties.set_buffer_size(kReadBufferBytes);
  std::int64_t raw_bytes = 1;
  for (int i = 0; i < row_groups(); ++i) {
    const std::int64_t bytes = metadata_->RowGroup(i)->total_byte_size();
    raw_bytes += std::clamp<std::int64_t>(bytes, 0, std::int64_t{1} << 40);
    if (bytes > kLargeGroupBytes) properties.enable_buffered_stream();  // not each chunk whole
  }
  parquet::ArrowReaderProperties arrow_properties(false);
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_arrow_extensions_enabled(false);
  arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  arrow_properties.set_batch_size(BatchRowsFor(raw_bytes, rows()));
  reader_ = Unwrap(parquet::arrow::FileReader::Make(
      arrow::default_memory_pool(), parquet::ParquetFileReader::Open(file_, properties, metadata_),
      arrow_properties));
  return reader_;
}

std::int64_t ParquetFile::RawBytesIn(int group) const {
  std::vector<int> leaves(metadata_->num_columns());
  std::iota(leaves.begin(), leaves.end(), 0);
  return WithContext(ErrorCode::kCorrupt, name_,
                     [&] { return DecodedBytesIn(group, std::move(leaves)); });
}

std::int64_t ParquetFile::DecodedBytesIn(int group, std::vector<int> leaves) const {
  std::erase_if(leaves, [this](int leaf) {
    return IsMetaColumn(metadata_->schema()->GetColumnRoot(leaf)->name());
  });
  return DecodedBytes(*file_, *reader()->parquet_reader(), group, leaves);
}

std::optional<std::string> ParquetFile::KeyValue(const std::string& key) const {
  const auto& pairs = metadata_->key_value_metadata();
  const int index = pairs ? pairs->FindKey(key) : -1;
  return index < 0 ? std::nullopt : std::optional(pairs->value(index));
}

int ParquetFile::Find(const std::string& name) const {
  if (const int exact = stored_->GetFieldIndex(name); exact >= 0) return exact;
  const std::string lower = ToLower(name);
  for (int i = 0; i < stored_->num_fields(); ++i) {
    if (ToLower(stored_->field(i)->name()) == lower) return i;
  }
  return -1;
}

int ParquetFile::FlatLeaf(const arrow::Field& column) const {
  const int index = Find(column.name());
  if (index < 0 || arrow::is_nested(column.type()->id())) return -1;
  if (!stored_->field(index)->type()->Equals(column.type())) return -1;
  const parquet::Type::type physical =
      metadata_->schema()->Column(first_leaves_[index])->physical_type();
  const bool fixed = physical == parquet::Type::FIXED_LEN_BYTE_ARRAY;
  if (physical == parquet::Type::INT96 ||
      fixed != arrow::is_fixed_size_binary(column.type()->id())) {
    return -1;
  }
  return first_leaves_[index];
}

std::optional<FlatChunk> ParquetFile::FlatChunkAt(int group, int index) const {
  std::optional<FlatChunk> chunk =
      FlatChunkOf(*metadata_, group, first_leaves_[index], stored_->field(index)->type());
  if (chunk && (chunk->offset <= 0 || chunk->offset > size_ || chunk->bytes < 0 ||
                chunk->bytes > size_ - chunk->offset)) {
    Fail(ErrorCode::kCorrupt, "a column chunk of row group ", group, " has no valid place");
  }
  return chunk;
}

// The columns of one row group, each from the decoder that suits it.
class ParquetFile::GroupReader {
 public:
  GroupReader(const ParquetFile& file, int group, const arrow::Schema& columns)
      : group_(group), rows_left_(file.RowsIn(group)) {
    std::vector<int> leaves;
    std::vector<int> arrows_leaves;
    std::vector<bool> taken(file.stored_->num_fields());
    for (const FieldPtr& field : columns.fields()) {
      const int index = file.Find(field->name());
      if (index < 0 || taken[index]) continue;
      taken[index] = true;
      std::optional<FlatChunk> chunk = file.FlatChunkAt(group, index);
      for (int leaf = file.first_leaves_[index]; leaf < file.first_leaves_[index + 1]; ++leaf) {
        leaves.push_back(leaf);
        if (!chunk) arrows_leaves.push_back(leaf);
      }
      if (!chunk) continue;
      fields_.push_back(file.stored_->field(index));
      decoders_.push_back(std::make_unique<FlatDecoder>(*file.file_, std::move(*chunk)));
    }
    prefetched_ = PrefetchChunks(*file.file_, *file.metadata_, group, leaves, kLargeGroupBytes);

    const std::int64_t batch_rows = BatchRowsFor(file.DecodedBytesIn(group, leaves), rows_left_);
    // A row group near the size of a batch stays whole, or a rewrite would leave a sliver of it.
    reader_ = rows_left_ >= 2 * batch_rows ? WithBatchesNear(batch_rows, file.reader(), file.file_)
                                           : file.reader();
    if (arrows_leaves.empty()) return;
    others_ = Unwrap(reader_->GetRecordBatchReader({group}, arrows_leaves));
    std::ranges::copy(others_->schema()->fields(), std::back_inserter(fields_));
  }

  // Rows must be left.
  BatchPtr Next() {
    std::int64_t rows = std::min(rows_left_, reader_->properties().batch_size());
    const BatchPtr others = others_ ? Unwrap(others_->Next()) : nullptr;
    if (others_) rows = others ? others->num_rows() : 0;
    if (rows == 0 || rows > rows_left_) {
      Fail(ErrorCode::kCorrupt, "row group ", group_, " does not hold the rows that it claims");
    }
    rows_left_ -= rows;
    arrow::ArrayVector arrays;
    for (std::unique_ptr<FlatDecoder>& decoder : decoders_) {
      arrays.push_back(decoder->Next(rows, std::numeric_limits<std::int32_t>::max()));
      if (!arrays.back()) FailLimit("a column holds 2 GiB of text in ", rows, " rows");
      if (rows_left_ == 0) decoder.reset();  // The next one gets its memory, still in the cache.
    }
    if (others) std::ranges::copy(others->columns(), std::back_inserter(arrays));
    return arrow::RecordBatch::Make(arrow::schema(fields_), rows, std::move(arrays));
  }

 private:
  const int group_;
  std::int64_t rows_left_;
  RemoteFile::Prefetched prefetched_;
  arrow::FieldVector fields_;  // those of the decoders, then the others
  std::vector<std::unique_ptr<FlatDecoder>> decoders_;
  std::shared_ptr<parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> others_;
};

void ParquetFile::Read(int group, const SchemaPtr& columns, const Visitor& visit) const {
  if (RowsIn(group) == 0) return;
  GroupReader reader =
      WithContext(ErrorCode::kCorrupt, name_, [&] { return GroupReader(*this, group, *columns); });
  for (std::int64_t row = 0; row < RowsIn(group);) {
    BatchPtr batch = WithContext(ErrorCode::kCorrupt, name_,
                                 [&] { return AdaptBatch(*reader.Next(), columns); });
    const std::int64_t first_row = std::exchange(row, row + batch->num_rows());
    if (!visit(std::move(batch), first_row)) return;
  }
}

void ParquetFile::ReadWithin(int group, const SchemaPtr& column, const RangeTest& may_hold,
                             const Visitor& visit) const {
  if (RowsIn(group) == 0) return;
  const int leaf = FlatLeaf(*column->field(0));
  std::optional<FlatChunk> chunk;
  RemoteFile::Prefetched prefetched;
  const auto pages = WithContext(ErrorCode::kCorrupt, name_, [&] {
    if (leaf >= 0) chunk = FlatChunkAt(group, Find(column->field(0)->name()));
    if (chunk) prefetched = PrefetchChunks(*file_, *metadata_, group, {leaf}, kLargeGroupBytes);
    return chunk ? layout_->PagesOf(*file_, group, leaf) : nullptr;
  });
  if (!chunk) return Read(group, column, visit);
  FlatDecoder decoder(*file_, std::move(*chunk));
  for (const PagePlace& page : pages->data) {
    if (page.bounds && !may_hold(page.bounds->first, page.bounds->second)) continue;
    ArrayPtr values =
        WithContext(ErrorCode::kCorrupt, name_, [&] { return decoder.PickPage(*pages, page, 0); });
    if (!visit(arrow::RecordBatch::Make(column, page.rows, {std::move(values)}), page.first_row))
      return;
  }
}

int ParquetFile::PlainLeaf(int index) const {
  if (index < 0 || arrow::is_nested(stored_->field(index)->type()->id())) return -1;
  const parquet::ColumnDescriptor& leaf = *metadata_->schema()->Column(first_leaves_[index]);
  return leaf.max_repetition_level() == 0 && leaf.max_definition_level() <= 1 ? first_leaves_[index]
                                                                              : -1;
}

ArrayPtr ParquetFile::ReadPages(int group, const arrow::Field& column,
                                std::span<const std::int32_t> rows) const {
  const int index = Find(column.name());
  if (index < 0 && column.nullable()) return Nulls(column.type(), std::ssize(rows));
  const int leaf = PlainLeaf(index);
  if (leaf < 0) return nullptr;
  const FieldPtr& field = stored_->field(index);
  return WithContext(ErrorCode::kCorrupt, name_, [&]() -> ArrayPtr {
    std::optional<FlatChunk> chunk = FlatChunkAt(group, index);
    if (!chunk) return nullptr;
    ArrayPtr stored = FlatDecoder(*file_, std::move(*chunk))
                          .Pick(*layout_->PagesOf(*file_, group, leaf), rows, kPickedTextBytesMax);
    if (!stored) return nullptr;
    const BatchPtr batch =
        arrow::RecordBatch::Make(arrow::schema({field}), std::ssize(rows), {std::move(stored)});
    return AdaptBatch(*batch, arrow::schema({column.Copy()}))->column(0);
  });
}

std::optional<std::string> ParquetFile::Fingerprint(int group, const arrow::Field& column) const {
  const int index = Find(column.name());
  if (index < 0) return Concat("no values in ", RowsIn(group), " rows");
  const int leaf = PlainLeaf(index);
  if (leaf < 0) return std::nullopt;
  const auto pages = WithContext(ErrorCode::kCorrupt, name_, [&] {
    return layout_->PagesOf(*file_, group, leaf, /*needs_checksums=*/true);
  });
  std::optional<std::string> print = pages->Fingerprint();
  if (print) *print += stored_->field(index)->ToString();
  return print;
}

ColumnBounds ParquetFile::Bounds(int group, const arrow::Field& column) const {
  if (Find(column.name()) < 0) return {.may_have_values = false};
  int leaf = FlatLeaf(column);
  if (leaf < 0 && column.type()->id() == arrow::Type::INT64) {
    leaf = FlatLeaf(*column.WithType(arrow::int32()));
  }
  if (leaf < 0) return {};
  return WithContext(ErrorCode::kCorrupt, name_, [&] {
    ColumnBounds bounds;
    const auto stats = metadata_->RowGroup(group)->ColumnChunk(leaf)->statistics();
    if (!stats) return bounds;
    if (stats->HasNullCount()) {
      bounds.may_have_nulls = stats->null_count() != 0;
      bounds.may_have_values = stats->null_count() != RowsIn(group);
    }
    if (stats->HasMinMax()) {
      WithPhysicalType(stats->physical_type(), [&]<typename Physical>(Physical) {
        SetBounds<Physical>(*stats, column.type(), bounds);
      });
    }
    return bounds;
  });
}

std::optional<std::int64_t> ParquetFile::NullsIn(int group, const arrow::Field& column) const {
  const int index = Find(column.name());
  if (index < 0) return std::nullopt;
  return WithContext(ErrorCode::kCorrupt, name_, [&] {
    const auto stats = metadata_->RowGroup(group)->ColumnChunk(first_leaves_[index])->statistics();
    return stats && stats->HasNullCount() ? std::optional(stats->null_count()) : std::nullopt;
  });
}

bool ParquetFile::MayHaveNan(int group, const arrow::Field& column) const {
  const int leaf = FlatLeaf(column);
  return leaf < 0 ||
         WithContext(
             ErrorCode::kCorrupt, name_,
             [&] {
               const thrift::Value& meta = StoredChunks(group).at(leaf).At(column_chunk::kMeta);
               const thrift::Value* stats = meta.Find(chunk_meta::kStatistics);
               const thrift::Value* nans =
                   stats != nullptr ? stats->Find(statistics::kNans) : nullptr;
               return nans == nullptr || nans->type != thrift::Type::kI64 || nans->number != 0;
             });
}

const std::vector<thrift::Value>& ParquetFile::StoredChunks(int group) const {
  const std::scoped_lock lock(footer_mutex_);
  const thrift::Value& parsed = footer_ ? *footer_ : footer_.emplace(ReadFooter(*file_));
  return parsed.At(footer::kRowGroups).items.at(group).At(row_group::kColumns).items;
}

bool ParquetFile::Holds(int group, const arrow::Field& column, std::span<const std::int32_t> rows,
                        const arrow::Array& values) const {
  const int leaf = FlatLeaf(column);
  if (leaf < 0) return false;
  std::optional<FlatChunk> chunk = WithContext(
      ErrorCode::kCorrupt, name_, [&] { return FlatChunkAt(group, Find(column.name())); });
  if (!chunk) {
    bool holds = true;
    ReadRows(group, arrow::schema({column.Copy()}), rows,
             [&](const BatchPtr& stored, std::int64_t first) {
               return holds = HasSameBits(*stored->column(0), values, first);
             });
    return holds;
  }
  return WithContext(ErrorCode::kCorrupt, name_, [&] {
    const RemoteFile::Prefetched prefetched =
        PrefetchChunks(*file_, *metadata_, group, {leaf}, kLargeGroupBytes);
    const auto pages = layout_->PagesOf(*file_, group, leaf);
    FlatDecoder decoder(*file_, std::move(*chunk));
    for (auto next = rows.begin(); next != rows.end();) {
      const PagePlace& page = pages->PageOf(*next);
      const auto end = std::lower_bound(next, rows.end(), page.first_row + page.rows);
      const ArrayPtr stored =
          decoder.Pick(*pages, {next, end}, std::numeric_limits<std::int32_t>::max());
      if (!stored || !HasSameBits(*stored, values, next - rows.begin())) return false;
      next = end;
    }
    return true;
  });
}

std::optional<EncodedColumn> ParquetFile::Chunks(int group, const parquet::SchemaDescriptor& target,
                                                 int index) const {
  const parquet::schema::Node& wanted = *target.group_node()->field(index);
  const int stored = stored_->GetFieldIndex(wanted.name());
  if (stored < 0 || !metadata_->schema()->group_node()->field(stored)->Equals(&wanted)) {
    return std::nullopt;
  }
  return WithContext(ErrorCode::kCorrupt, name_, [&] {
    const std::vector<thrift::Value>& leaves = StoredChunks(group);
    EncodedColumn chunks;
    for (int leaf = first_leaves_[stored]; leaf < first_leaves_[stored + 1]; ++leaf) {
      chunks.push_back({.meta = leaves.at(leaf).At(column_chunk::kMeta), .file = file_});
      if (chunks.back().offset() <= 0 || chunks.back().size() <= 0) {
        Fail(ErrorCode::kCorrupt, "a column chunk of row group ", group, " has no valid place");
      }
    }
    return chunks;
  });
}

void ParquetFile::CheckColumn(int group, const std::string& name) const {
  const int index = Find(name);
  if (index < 0) return;
  WithContext(ErrorCode::kCorrupt, name_, [&] {
    for (int leaf = first_leaves_[index]; leaf < first_leaves_[index + 1]; ++leaf) {
      CheckPages(*reader()->parquet_reader(), group, leaf);
    }
  });
}

}  // namespace parka
