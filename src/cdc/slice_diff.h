// The changes of a commit, from comparing a file group before and after it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/executor.h"
#include "cdc/change_rows.h"
#include "merge/merged_slice.h"
#include "table/snapshot.h"

namespace parka {

// A file group at one time.
struct GroupVersion {
  const Snapshot& snapshot;
  const FileSlice* slice;  // null if it does not exist then
};

// A row is unchanged if it keeps its key and its sequence number. The two snapshots have the same
// columns, among which are `columns`. `record_keys`, if given, has every key that may have changed.
// At least one slice exists. Deletes come first. The result, which may be null if nothing changed,
// refers to none of the arguments.
std::unique_ptr<ChangeSource> CompareSlices(const GroupVersion& before, const GroupVersion& after,
                                            const std::string& commit, const SchemaPtr& columns,
                                            const std::optional<arrow::ArrayVector>& record_keys,
                                            Executor& executor);

// How many of the slice's rows, with all their columns, make a row group.
size_t RowsPerBatch(const Settings& settings, const MergedSlice& slice);

// The record keys of the blocks that `commit` logged, with repeats. Nullopt if there is none.
std::optional<arrow::ArrayVector> KeysLoggedBy(const std::string& commit, const Snapshot& snapshot,
                                               const FileSlice& slice);

}  // namespace parka
