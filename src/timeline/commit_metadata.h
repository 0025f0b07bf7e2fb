// What a commit, deltacommit or replacecommit records: JSON in table version 6, Avro later.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/column_bounds.h"

namespace parka {

// One file that a commit wrote.
struct WriteStat {
  std::string partition;
  std::string file_id;
  std::string path;                  // relative to the table; empty in an inflight file
  std::string prev_commit = "null";  // Hudi's word for "a new file group"
  std::string prev_base_file;
  std::int64_t writes = 0;  // rows in the file
  std::int64_t inserts = 0;
  std::int64_t updates = 0;
  std::int64_t deletes = 0;
  std::int64_t bytes = 0;

  struct Log {
    int version = 1;
    std::string base_file;
    std::vector<std::string> files;  // bare names
  };
  std::optional<Log> log;  // only written, never parsed
  // For the metadata table, so that it need not read the file. May be null; never stored.
  std::shared_ptr<const ColumnSummaries> columns;
  // The change data that was logged beside a base file: sizes, by path relative to the table.
  std::map<std::string, std::int64_t> cdc_files;
};

struct CommitMetadata {
  std::string operation;  // one of Hudi's WriteOperationType names
  bool compacted = false;
  std::vector<WriteStat> stats;
  std::map<std::string, std::string> extra;
  // Set in a replacecommit: by partition, the file groups that cease to exist.
  std::optional<std::map<std::string, std::vector<std::string>>> replaced;

  // Whether rows were only moved, by compaction or clustering.
  bool IsTableService() const;
};

inline constexpr const char* kSchemaKey = "schema";

enum class MetadataFormat : std::uint8_t { kJson, kAvro };

// Either format. No bytes mean an empty commit.
CommitMetadata ParseCommitMetadata(std::string_view bytes);
std::string FormatCommitMetadata(const CommitMetadata& metadata, MetadataFormat format);

}  // namespace parka
