// The archived timeline of table versions 8 and 9: Parquet files under a manifest.
#pragma once

#include <string>
#include <vector>

#include "storage/storage.h"
#include "timeline/instant.h"

namespace parka {

// Every archived action, by requested time, each named as it completed.
std::vector<Instant> ReadArchivedInstants(const Storage& storage, const std::string& history_dir);

// The bytes of the completed file of one of them.
std::string ReadArchivedMetadata(const Storage& storage, const std::string& history_dir,
                                 const Instant& instant);

}  // namespace parka
