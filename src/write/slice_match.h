// A reduced batch meets the rows of one file slice.
#pragma once

#include <cstdint>
#include <vector>

#include "base/executor.h"
#include "index/key_locator.h"
#include "write/reduced_batch.h"
#include "write/write_plan.h"

namespace parka {

// What happens to one live row whose key is in the batch.
enum class RowFate : std::uint8_t {
  kKept,           // it outranks the batch's row
  kKeptElsewhere,  // the same, and had it not, it would have moved out
  kChanged,        // updated or deleted
  kMovedOut,       // deleted, since the batch's row belongs in another partition
};

struct SliceMatch {
  struct Live {
    std::uint32_t key;
    RowFate fate;
  };
  // A row that the logs have deleted, of a key that the batch brings a row for.
  struct Grave {
    KeyMatch match;
    bool can_log;  // whether Hudi would read a logged row as outranking the delete
  };

  std::vector<Live> live;
  std::vector<Grave> graves;
  std::vector<RowChange> updates;
  std::vector<RowDelete> deletes;
  std::int64_t base_rows = 0;
  bool cannot_log = false;  // Hudi would fold these changes wrongly
  bool updates_off_path = false;
  bool needs_whole_rows = false;  // see GroupPlan
};

struct MatchOptions {
  bool is_global = false;  // otherwise every key belongs in the slice's partition
  bool moves_rows = false;
  // If set, the rows at other positions are passed over. They ascend.
  const std::vector<std::int64_t>* only = nullptr;
};

SliceMatch MatchSlice(const Snapshot& snapshot, const ReducedBatch& batch,
                      const Candidate& candidate, const MatchOptions& options, Executor& executor);

}  // namespace parka
