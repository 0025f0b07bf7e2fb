#include "format/parquet/prefetch.h"

#include <parquet/metadata.h>

#include "format/parquet/flat_chunk.h"

namespace parka {

RemoteFile::Prefetched PrefetchChunks(arrow::io::RandomAccessFile& file,
                                      const parquet::FileMetaData& metadata, int group,
                                      const std::vector<int>& leaves, std::int64_t room) {
  auto* remote = dynamic_cast<RemoteFile*>(&file);
  if (remote == nullptr) return {};
  const auto row_group = metadata.RowGroup(group);
  std::vector<arrow::io::ReadRange> ranges;
  for (const int leaf : leaves) {
    const auto chunk = row_group->ColumnChunk(leaf);
    const std::int64_t bytes = chunk->total_compressed_size();
    if (bytes <= 0 || bytes > room) continue;
    room -= bytes;
    ranges.push_back({ChunkStart(*chunk), bytes});
  }
  return remote->Prefetch(std::move(ranges));
}

}  // namespace parka
