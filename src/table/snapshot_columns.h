// What the ids of columns mean for one snapshot. Everything here also takes a table without ids.
#pragma once

#include <memory>
#include <string>

#include "format/base_file.h"
#include "table/column_mapping.h"
#include "table/snapshot.h"

namespace parka {

// The time of its last commit, or "0".
std::string LastCommitTime(const Snapshot& snapshot);

// From a base file or log block of that instant to the snapshot's columns. Null if names will do.
MappingPtr MappingFor(const Snapshot& snapshot, const std::string& instant);
// `file`, which is the base file at `path`, in the snapshot's columns.
std::unique_ptr<BaseFile> InColumnsOf(const Snapshot& snapshot, const std::string& path,
                                      std::unique_ptr<BaseFile> file);

// The files of `files` in the columns of `columns`, which is a later snapshot of the same table.
Snapshot WithColumnsOf(const Snapshot& files, const Snapshot& columns);

// Whether no column of `before` was dropped or renamed by `now`.
bool KeepsColumns(const Snapshot& before, const Snapshot& now);
// Throws kConflict unless that is so. It is for rows that were made for the columns of `before`.
void CheckKeepsColumns(const Snapshot& before, const Snapshot& now);

// Whether what an index has noted under the dotted `path`, at `instant` or later, can only be about
// one column and its present values.
bool KeepsMeaning(const Snapshot& snapshot, const std::string& path, const std::string& instant);

// With comments, as field metadata.
SchemaPtr CommentedSchema(const Snapshot& snapshot, bool with_meta_columns);

}  // namespace parka
