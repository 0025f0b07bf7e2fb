#pragma once

#include "table/snapshot.h"

namespace parka {

// The same, but no column is required that once was nullable or missing. Only in such columns can
// rows be read that were not live, or not checked, when the columns changed.
SnapshotPtr AllowingPastNulls(const SnapshotPtr& snapshot);

}  // namespace parka
