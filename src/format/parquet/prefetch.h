// On a remote store, a request for each run of chunks in place of one for each chunk.
#pragma once

#include <parquet/type_fwd.h>

#include <cstdint>
#include <vector>

#include "storage/remote/remote_file.h"

namespace parka {

// Holds the chunks that fit in `room` bytes, and none of a local file.
RemoteFile::Prefetched PrefetchChunks(arrow::io::RandomAccessFile& file,
                                      const parquet::FileMetaData& metadata, int group,
                                      const std::vector<int>& leaves, std::int64_t room);

}  // namespace parka
