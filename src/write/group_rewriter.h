// The next base file of a file group, at a cost that follows what changed: a column chunk whose
// values all stay the same is copied as it is stored.
#pragma once

#include <span>

#include "cdc/cdc_log.h"
#include "write/staged_rows.h"
#include "write/write_context.h"
#include "write/write_plan.h"

namespace parka {

// Applies the slice's logs, the plan's changes and its inserts, then adds `inserts`, which run over
// into new groups once the file is full. A slice without files becomes a new group. Any other gets
// its change data logged in `cdc_mode`.
void RewriteGroup(WriteContext& context, const StagedRows& staged, const GroupPlan& plan,
                  std::span<const RowRef> inserts, CdcMode cdc_mode = CdcMode::kNone);

}  // namespace parka
