#pragma once

#include <optional>

#include "format/parquet/page_reader.h"

namespace parquet {
class ColumnChunkMetaData;
class FileMetaData;
}  // namespace parquet

namespace parka {

// The offset of its first page.
std::int64_t ChunkStart(const parquet::ColumnChunkMetaData& chunk);

// The chunk of a top-level column that Arrow would read as `type`, if FlatDecoder can read it.
std::optional<FlatChunk> FlatChunkOf(const parquet::FileMetaData& file, int group, int leaf,
                                     const TypePtr& type);

}  // namespace parka
