// Whether what others have done since a write read the table would have changed what it wrote.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "table/snapshot.h"

namespace parka {

using FileGroups = std::set<FileGroupId>;

// Under non-blocking concurrency, marks a commit whose logs depend on the rows that it found. Logs
// apply in the order of their instants, so none may be slipped in before those afterwards.
inline constexpr const char* kReadRowsKey = "parka.read.rows";

// What a planned write depends on.
struct Footprint {
  FileGroups written;  // without new groups whose ids are random
  FileGroups matched;  // those that hold one of its keys, changed or not
  std::set<std::string> partitions;
  bool adds_keys = false;
  // It writes logs alone, which the table's merge rules settle against those of other writers.
  bool shares_groups = false;
  // For a write by key: whether these groups of a later snapshot hold one of its keys.
  std::function<bool(const Snapshot&, const FileGroups&)> has_key_in;
  // For a write by filter: whether a row of that partition could pass.
  std::function<bool(const std::string&)> may_match;
};

// What has happened between `before` and `now` that the write must be done again for, or "". Both
// are the latest snapshots of their time, and `now` has the schema being written. `time` is
// the write's instant, or empty if it has none yet.
std::string FindConflict(const Snapshot& before, const Snapshot& now, const Footprint& footprint,
                         const std::string& time);

// Whether a query of the table could, at some time between the two, have given other rows or
// columns than at the first.
bool MayHaveChangedRows(const Timeline& before, const Timeline& now);

// Whether two commits may log entries of one key in such an index although they share no file
// group. Hudi 1.x lets the later instant win, so that one must also complete later.
bool NeedsCommitsInOrder(IndexKind kind);

// Whether the options ask for non-blocking concurrency. Throws if the table cannot have it.
bool IsNonBlocking(const Snapshot& latest);

}  // namespace parka
