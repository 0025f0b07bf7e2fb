#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "parka/options.h"

namespace parka {

// An index to create in the table's metadata table.
struct IndexSpec {
  // files, column_stats, partition_stats, bloom_filters, record_index or secondary_index.
  std::string type;
  // The one column of a secondary index, or those of column_stats; none for the default ones.
  std::vector<std::string> columns;
  std::string name;          // of a secondary index; its column's by default
  bool partitioned = false;  // a record index whose keys are unique only within a partition
  Options options;           // for this call only
};

struct IndexInfo {
  std::string name;  // as DropIndex takes it
  std::string type;  // one of IndexSpec's, or expression_index, or unknown
  std::vector<std::string> columns;
  bool partitioned = false;
  // `ready`; `stale` if the next write has to build it again; `building` while Hudi does;
  // `unsupported` if Parka cannot keep it, and so cannot write to the table.
  std::string state;
  std::int64_t size_bytes = 0;
};

// A committed file, as the metadata table and as storage have it. A size is -1 where it is missing.
struct IndexedFile {
  std::string partition;
  std::string name;
  std::int64_t indexed_bytes = -1;
  std::int64_t stored_bytes = -1;
};

}  // namespace parka
