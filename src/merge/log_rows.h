// One log block, decoded for merging.
#pragma once

#include <cstdint>
#include <vector>

#include "base/ordering.h"
#include "format/log_block.h"
#include "merge/key_set.h"
#include "table/snapshot.h"

namespace parka {

struct LogRows {
  std::int64_t count = 0;
  BatchPtr rows;               // null for a delete block
  std::vector<bool> deleted;   // empty if no row is a delete
  std::vector<bool> supplied;  // by column; empty unless the block is a partial update
  OrderingValues ordering;
  bool has_ordering = true;  // a partial update may lack the column
  KeyColumn keys;            // only if asked for

  bool IsDelete(std::int64_t row) const { return !deleted.empty() && deleted[row]; }
  // Whether the row applies whatever ordering value it meets.
  bool IsUnconditional(std::int64_t row) const {
    return !has_ordering || (IsDelete(row) && ordering.AllNull(row));
  }
};

// The columns to decode in order to merge `wanted`, which come first.
SchemaPtr ColumnsForMerging(const Snapshot& snapshot, const arrow::Schema& wanted,
                            const KeyReader* keys);

// `columns` is from ColumnsForMerging, with the same `keys`.
LogRows DecodeLogRows(const LogBlock& block, const Snapshot& snapshot, const SchemaPtr& columns,
                      const KeyReader* keys);

// Which of `rows` carry one of the table's delete markers. Empty if none does.
std::vector<bool> MarkedAsDeleted(const arrow::RecordBatch& rows, const MergeRules& rules);

}  // namespace parka
