#pragma once

#include "write/staged_rows.h"
#include "write/write_context.h"
#include "write/write_plan.h"

namespace parka {

// Writes a plan's changes to one new log file of its slice, sorted by position. From version 8 on
// the blocks carry the positions, so that readers need not match keys.
void WriteLog(WriteContext& context, const StagedRows& staged, const GroupPlan& plan);

}  // namespace parka
