// Taking in a whole input: staging it, or writing it straight to new file groups.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "write/incoming.h"
#include "write/staged_rows.h"
#include "write/write_context.h"

namespace parka {

void WriteNewGroups(WriteContext& context, const StagedRows& staged, const std::string& partition,
                    std::span<const RowRef> rows);

// Writes `first` and the rest of `incoming`, each row group as soon as it is full, so that memory
// stays flat however long the input is. Reads on this thread and encodes on all.
void StreamToNewGroups(WriteContext& context, IncomingBatch first, Incoming& incoming);

// Adds `first` and the rest of `incoming` to `staged`. Reads on this thread, while another sorts
// the rows into partitions and spills them.
void StageAll(IncomingBatch first, Incoming& incoming, StagedRows& staged, const Settings& settings,
              Executor& executor);

// Sorts `rows` by the columns at `paths`, keeping the order of equal ones.
void SortRows(const StagedRows& staged, const std::vector<std::string>& paths,
              std::vector<RowRef>& rows);

}  // namespace parka
