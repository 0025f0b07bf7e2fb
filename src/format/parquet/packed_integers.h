// Parquet's two ways of packing integers into bits. Bad bytes throw kCorrupt.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/bytes.h"

namespace parka {

inline constexpr std::size_t kPackedGroup = 8;  // values that fill whole bytes at any width

// Decoding works in whole blocks. So this many bytes must be readable after its input, and writable
// after its output.
inline constexpr std::size_t kPageSlack = 128;

// Room for `count` values and the slack, in place of what `scratch` held.
template <typename T>
T* Refill(ByteSink& scratch, std::size_t count) {
  scratch.Truncate(0);
  return reinterpret_cast<T*>(scratch.Extend((count * sizeof(T)) + kPageSlack));
}

// The hybrid of runs and bit packing, of values `width` bits wide.
void DecodeRuns(ByteCursor in, unsigned width, std::size_t count, std::uint32_t* out);
// Whether that hybrid, of single bits, starts with a run of at least `count` ones.
bool StartsWithOnes(ByteCursor in, std::size_t count);

// DELTA_BINARY_PACKED, which must hold exactly `count` values. T is uint32_t or uint64_t.
template <typename T>
void DecodeDeltas(ByteCursor& in, std::size_t count, T* out);

}  // namespace parka
