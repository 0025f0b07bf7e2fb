// The next base file of a file group, at a cost that follows what changed: a column chunk whose
// values all stay the same is copied as it is stored.
#pragma once

#include <span>

#include "write/staged_rows.h"
#include "write/write_context.h"
#include "write/write_plan.h"

namespace parka {

// Applies the slice's logs and the plan's changes, then adds `inserts`, which run over into new
// groups once the file is full.
void RewriteGroup(WriteContext& context, const StagedRows& staged, const GroupPlan& plan,
                  std::span<const RowRef> inserts);

}  // namespace parka
