// Undoing the layouts that Arrow has and tables do not.
#pragma once

#include <cstdint>
#include <vector>

#include "base/arrow_types.h"

namespace parka {

// The same values without dictionary, run-end or extension encoding, and with large or viewed
// strings and binaries as ordinary ones. Children are left as they are. Throws TooLarge.
ArrayPtr ToPlainLayout(const ArrayPtr& values);

struct FlatList {
  std::vector<std::int32_t> offsets;  // from 0, one more than there are lists
  ArrayPtr elements;                  // of the lists that are not null; a map's entries
};

// For any kind of list, or a map. Throws TooLarge.
FlatList FlattenList(const arrow::Array& lists);

// The validity bitmap for an array with no offset; null if no value is null.
BufferPtr AlignedValidity(const arrow::Array& values);

}  // namespace parka
