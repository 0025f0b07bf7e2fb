// What a commit must record once a table's columns have ids.
#pragma once

#include <string>

#include "table/snapshot.h"

namespace parka {

// Stores the history for the pending commit at `time`, and returns its metadata with the version
// that its files have. `written_as` is null for a service. Use it only under the table lock.
CommitMetadata RecordSchemaVersion(const TableState& now, const std::string& time,
                                   CommitMetadata metadata, const Snapshot* written_as);

}  // namespace parka
