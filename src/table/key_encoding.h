#pragma once

#include "table/key_generator.h"
#include "table/snapshot.h"

namespace parka {

// The encoding of the keys and paths that the table already holds, found by computing some of
// them again. Throws kUnsupported if no one encoding explains them.
KeyEncoding FindKeyEncoding(const Snapshot& snapshot);

}  // namespace parka
