// Logging the change data of a file group that a write gives a new base file.
#pragma once

#include <span>

#include "cdc/cdc_log.h"
#include "merge/merged_slice.h"
#include "write/staged_rows.h"
#include "write/write_context.h"
#include "write/write_plan.h"

namespace parka {

struct GroupRewrite {
  const StagedRows& staged;
  const GroupPlan& plan;
  // The partition's new rows, of which the file has taken the first few, or none.
  std::span<const RowRef> inserts;
  const MergedSlice& before;  // with all stored columns
};

// `stat` is that of the new base file, which is closed, and is given the log. There is one even if
// no row changed, since Hudi's query fails on a rewritten file without.
void WriteCdcLog(WriteContext& context, CdcMode mode, const GroupRewrite& rewrite, WriteStat& stat);

}  // namespace parka
