// What a write will do, decided before any file is created.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/rows.h"
#include "table/file_slice.h"

namespace parka {

struct ParkedRows;
struct Ring;

// A staged row that replaces, or deletes, the slice's row at `position`.
struct RowChange {
  std::uint32_t position;  // narrow, since a write holds one of these for each row
  RowRef row;
};

struct RowDelete : RowChange {
  // The ordering value that its log entry carries, where the table's is one integer.
  std::int64_t ordering;
};

struct GroupPlan {
  FileSlice slice;
  std::vector<RowChange> updates;  // by position
  std::vector<RowDelete> deletes;  // by position
  std::int64_t revived = 0;        // updates of rows that the logs had deleted
  std::int64_t base_rows = 0;
  // A new base file instead of a log.
  bool rewrite = false;
  // The partition's new rows go after this group's own, as far as they fit.
  bool takes_inserts = false;
  // New rows that belong to this group whatever its size, as those of a bucket do. A group that
  // does not exist yet has a slice without files.
  std::vector<RowRef> inserts;
  // The logs hold a row that lost to the base file's. A partial update would take its values.
  bool needs_whole_rows = false;
};

struct PartitionPlan {
  std::string path;
  std::vector<GroupPlan> groups;
  std::vector<RowRef> inserts;  // in input order
  // Under consistent hashing, a ring that the write must save.
  std::shared_ptr<const Ring> ring;
  // If set, the lists of rows here and in the groups are empty; see write/plan_parking.h.
  std::shared_ptr<const ParkedRows> parked;
};

}  // namespace parka
