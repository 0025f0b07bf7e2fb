// Undoing writes that did not complete. Use these only under the table lock.
#pragma once

#include "commit/publisher.h"
#include "table/table_state.h"

namespace parka {

// Whether the timeline has a pending write, or a rollback that stopped half way.
bool NeedsRecovery(const Timeline& timeline);

// Throws kConflict if a heartbeat shows that the Hudi job behind a pending write is still alive.
void CheckNoLiveWriter(const TableState& table);

// Rolls back every pending write, each as a rollback on the timeline.
void RollBackFailedWrites(const TablePtr& table);

// Rolls back one pending write.
void RollBack(const TableState& table, Publisher& publisher, const Instant& target);

}  // namespace parka
