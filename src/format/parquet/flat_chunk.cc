#include "format/parquet/flat_chunk.h"

#include <arrow/type.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include <algorithm>

#include "format/parquet/flat_decoder.h"

namespace parka {
namespace {

using arrow::Type;
using parquet::ApplicationVersion;
using parquet::Encoding;

// Whether stored values need no conversion to be of `type`.
bool IsStoredAs(const parquet::ColumnDescriptor& column, const arrow::DataType& type) {
  const Type::type id = type.id();
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      return id == Type::INT32 || id == Type::DATE32 || id == Type::TIME32;
    case parquet::Type::INT64:
      return id == Type::INT64 || id == Type::TIMESTAMP || id == Type::TIME64;
    case parquet::Type::FLOAT:
      return id == Type::FLOAT;
    case parquet::Type::DOUBLE:
      return id == Type::DOUBLE;
    case parquet::Type::BYTE_ARRAY:
      return id == Type::STRING || id == Type::BINARY;
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return id == Type::DECIMAL128 && column.type_length() > 0 &&
             column.type_length() <= type.byte_width();
    default:
      return false;
  }
}

bool HasKnownEncodings(const parquet::ColumnChunkMetaData& chunk, bool optional) {
  const auto& encodings = chunk.encodings();
  const auto is_known = [&](Encoding::type encoding) {
    switch (encoding) {
      case Encoding::DELTA_BYTE_ARRAY:
        return chunk.type() == parquet::Type::BYTE_ARRAY;
      // Java's writer names it for the levels that a column does not have.
      case Encoding::BIT_PACKED:
        return !optional || std::ranges::count(encodings, Encoding::RLE) > 0;
      case Encoding::PLAIN:
      case Encoding::PLAIN_DICTIONARY:
      case Encoding::RLE:
      case Encoding::RLE_DICTIONARY:
      case Encoding::DELTA_BINARY_PACKED:
      case Encoding::DELTA_LENGTH_BYTE_ARRAY:
        return true;
      default:
        return false;
    }
  };
  return !encodings.empty() && std::ranges::all_of(encodings, is_known);
}

// These gave a chunk too few bytes, or marked compressed pages as not compressed.
bool HasFaultyWriter(const parquet::FileMetaData& file) {
  return file.writer_version().VersionLt(ApplicationVersion::PARQUET_816_FIXED_VERSION()) ||
         file.writer_version().VersionLt(ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
}

}  // namespace

std::int64_t ChunkStart(const parquet::ColumnChunkMetaData& chunk) {
  const bool has_dictionary = chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0;
  return has_dictionary ? std::min(chunk.dictionary_page_offset(), chunk.data_page_offset())
                        : chunk.data_page_offset();
}

std::optional<FlatChunk> FlatChunkOf(const parquet::FileMetaData& file, int group, int leaf,
                                     const TypePtr& type) {
  const parquet::ColumnDescriptor& column = *file.schema()->Column(leaf);
  if (column.max_repetition_level() > 0 || column.max_definition_level() > 1 ||
      !IsStoredAs(column, *type) || HasFaultyWriter(file)) {
    return std::nullopt;
  }
  const auto row_group = file.RowGroup(group);
  const auto stored = row_group->ColumnChunk(leaf);
  FlatChunk chunk{.type = type,
                  .width = type->id() == Type::DECIMAL128 ? column.type_length()
                                                          : std::max(type->byte_width(), 0),
                  .optional = column.max_definition_level() == 1,
                  .rows = row_group->num_rows(),
                  .offset = ChunkStart(*stored),
                  .bytes = stored->total_compressed_size(),
                  .codec = stored->compression()};
  if (chunk.rows > FlatDecoder::kRowsMax || stored->num_values() != chunk.rows ||
      stored->type() != column.physical_type() || stored->crypto_metadata() ||
      !HasKnownEncodings(*stored, chunk.optional)) {
    return std::nullopt;
  }
  return chunk;
}

}  // namespace parka
