// The two questions that merging and writing ask of a base file. Each reads only the columns it is
// about, and only in row groups whose statistics leave the answer open.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/executor.h"
#include "base/ordering.h"
#include "format/base_file.h"
#include "merge/key_set.h"

namespace parka {

// The slice's base file, which it must have, in the snapshot's columns. The handle remembers its
// layout, since parsing a footer can cost more than the pages that are wanted. On a remote store
// that costs a request, and is done only for a table with a record index.
std::unique_ptr<BaseFile> OpenBase(const Snapshot& snapshot, const FileSlice& slice);
std::unique_ptr<BaseFile> OpenBase(const Snapshot& snapshot, const std::string& path);

// Calls `visit` with the rows at `positions`, which ascend strictly, and the positions of each
// batch.
using PlacedVisitor = std::function<void(BatchPtr rows, std::span<const std::int64_t> positions)>;
void ReadPositions(const BaseFile& base, const SchemaPtr& columns,
                   std::span<const std::int64_t> positions, const PlacedVisitor& visit);

// The rows whose key is in `keys`, by position.
std::vector<KeyMatch> FindKeys(const BaseFile& base, const KeyReader& reader, const KeySet& keys,
                               Executor& executor);

// The same, for keys that each have at most one row, where an index expects them. `hints` has one
// entry per key that the file should hold, in any order; a position is -1 if unknown, and may be
// out of date. With good hints the cost follows the keys, not the file.
std::vector<KeyMatch> FindKeysNear(const BaseFile& base, const KeyReader& reader,
                                   const KeySet& keys, std::span<const KeyMatch> hints,
                                   Executor& executor);

// A newer version of the base row at `position`.
struct Challenge {
  std::int64_t position = 0;
  // Its ordering value. Null wins whatever is stored, and asks for `stored`.
  const OrderingValues* values = nullptr;
  std::uint32_t row = 0;

  bool wins = true;
  std::int64_t stored = 0;  // the base row's value, for one integer ordering column
};

// Decides each under event-time ordering. `challenges` ascend by position.
void JudgeChallenges(const BaseFile& base, const Snapshot& snapshot,
                     std::span<Challenge> challenges, Executor& executor);

// The type of the table's ordering column, if there is just one and it is int32 or int64.
TypePtr IntegerOrderingType(const Snapshot& snapshot);

}  // namespace parka
