// 64-bit Roaring bitmaps in the portable serialization format.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace parka {

// `values` are not negative and ascend strictly.
std::string EncodeRoaring(std::span<const std::int64_t> values);

// Throws kCorrupt for bad bytes, or before holding more than `count_max` values.
std::vector<std::int64_t> DecodeRoaring(std::string_view bytes, std::int64_t count_max);

}  // namespace parka
