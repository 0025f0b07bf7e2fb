#pragma once

#include <string>
#include <vector>

#include "format/log_block.h"
#include "table/snapshot.h"

namespace parka {

struct SliceBlock {
  LogBlock block;
  std::string file;  // for messages

  std::string Place() const;
};

// The data and delete blocks that make up a slice, in the order they apply: without those of
// failed, rolled-back or later writes, and with compacted blocks in place of their originals.
// Throws kCorrupt for damage that is not the debris of a failed write.
std::vector<SliceBlock> SelectLogBlocks(const Snapshot& snapshot, const FileSlice& slice);

}  // namespace parka
