#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "parka/options.h"

namespace parka {

// The outcome of a write. A write that changes nothing makes no commit, and `instant` is empty.
struct Commit {
  std::string instant;
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  // Input rows with no effect: outranked within the batch or by the stored row, or deletes of
  // keys that the table does not hold.
  std::int64_t skipped = 0;
  std::int64_t files_written = 0;
  std::int64_t bytes_written = 0;
};

// One action on the timeline.
struct TimelineEntry {
  std::string instant;
  std::string completed;  // empty while pending, and in table version 6
  std::string action;     // commit, deltacommit, replacecommit, compaction, rollback, ...
  std::string state;      // requested, inflight or completed
  std::string operation;  // upsert, insert, ...; this and the counts are for completed writes
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  std::int64_t files_written = 0;
  std::int64_t bytes_written = 0;
};

// One file of a snapshot.
struct FileEntry {
  std::string partition;
  std::string file_id;
  std::string kind;  // base or log
  std::string path;  // relative to the table
  std::string instant;
  std::int64_t size_bytes = 0;
};

struct TableInfo {
  std::string name;
  std::string path;
  TableSpec spec;          // every member is set
  std::string merge_mode;  // event_time or commit_time
  std::string latest_instant;
  std::int64_t commits = 0;  // completed writes on the active timeline
  std::int64_t pending = 0;
  std::int64_t partitions = 0;
  std::int64_t file_groups = 0;
  std::int64_t base_files = 0;
  std::int64_t base_bytes = 0;
  std::int64_t log_files = 0;
  std::int64_t log_bytes = 0;
  std::string write_refusal;  // why Parka cannot write to this table; empty if it can
  Options properties;         // hoodie.properties
};

}  // namespace parka
