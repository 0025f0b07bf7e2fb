// Where a Parquet file keeps what: its footer, and the pages of the chunks that were asked for.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "format/parquet/page_place.h"
#include "storage/storage.h"

namespace parquet {
class FileMetaData;
}

namespace parka {

// Thread-safe. It holds no file open.
class FileLayout {
 public:
  FileLayout(std::shared_ptr<parquet::FileMetaData> metadata, SchemaPtr schema);

  const std::shared_ptr<parquet::FileMetaData>& metadata() const { return metadata_; }
  // As Arrow reads the columns.
  const SchemaPtr& schema() const { return schema_; }
  // In memory, estimated.
  std::int64_t bytes() const { return bytes_; }

  // The first call for a chunk reads its pages' headers, unless the footer lists the pages and
  // checksums are not needed. Throws kCorrupt unless they add up to the row group, since no
  // checksum covers them.
  std::shared_ptr<const ChunkPages> PagesOf(arrow::io::RandomAccessFile& file, int group, int leaf,
                                            bool needs_checksums = false);

 private:
  const std::shared_ptr<parquet::FileMetaData> metadata_;
  const SchemaPtr schema_;
  std::atomic<std::int64_t> bytes_;
  std::mutex mutex_;
  std::map<std::pair<int, int>, std::shared_ptr<const ChunkPages>> chunks_;
};

}  // namespace parka
