#pragma once

#include <functional>
#include <string>
#include <vector>

#include "merge/slice_block.h"

namespace parka {

using CommitTest = std::function<bool(const std::string& instant)>;

// The data and delete blocks that make up a slice, in the order they apply: without those of
// failed, rolled-back or later writes, and with compacted blocks in place of their originals.
// Throws kCorrupt for damage that is not the debris of a failed write. Contents beyond a share of
// the memory budget are not kept. With `lazily`, those of large files are not even read.
std::vector<SliceBlock> SelectLogBlocks(const Snapshot& snapshot, const FileSlice& slice,
                                        bool lazily = false);
// Reads the contents that were left, if all fit in that share.
void LoadIfSmall(const Snapshot& snapshot, std::vector<SliceBlock>& blocks);

}  // namespace parka
