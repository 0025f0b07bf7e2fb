// Avro's binary encoding of single values. Bad bytes throw kCorrupt.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "format/avro/schema.h"
#include "format/bytes.h"

namespace parka::avro {

using Int128 = __int128_t;

// Items that take no bytes, such as empty records, are bounded by nothing else.
inline constexpr std::size_t kEmptyItemsMax = std::size_t{1} << 24;
// Only values of recursive types can nest this deep.
inline constexpr int kValueDepthMax = 2 * kSchemaDepthMax;

struct Varint {
  std::uint64_t value;
  const char* end;
};

// By value, so that callers' cursors can stay in registers.
Varint ReadVarintBytewise(ByteCursor in);

[[gnu::always_inline]] inline std::uint64_t ReadVarint(ByteCursor& in) {
  if (in.next != in.end && (*in.next & 0x80) == 0) return static_cast<std::uint8_t>(*in.next++);
  if (in.remaining() >= 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, in.next, 8);
    if (const std::uint64_t stops = ~word & 0x8080808080808080; stops != 0) {
      in.next += std::countr_zero(stops) / 8 + 1;
      // Drop what follows the last byte, then close the gaps between groups of 7, 14 and 28 bits.
      word &= stops ^ (stops - 1);
      word = (word & 0x007F007F007F007F) | (word & 0x7F007F007F007F00) >> 1;
      word = (word & 0x00003FFF00003FFF) | (word & 0x3FFF00003FFF0000) >> 2;
      return (word & 0x000000000FFFFFFF) | (word & 0x0FFFFFFF00000000) >> 4;
    }
  }
  const Varint varint = ReadVarintBytewise(in);
  in.next = varint.end;
  return varint.value;
}

[[gnu::always_inline]] inline std::int64_t ReadLong(ByteCursor& in) {
  const std::uint64_t zigzag = ReadVarint(in);
  return static_cast<std::int64_t>((zigzag >> 1) ^ -(zigzag & 1));
}

[[gnu::always_inline]] inline std::int32_t ReadInt(ByteCursor& in) {
  const std::int64_t value = ReadLong(in);
  if (value != static_cast<std::int32_t>(value)) FailCorrupt("an int is out of range");
  return static_cast<std::int32_t>(value);
}

inline bool ReadBoolean(ByteCursor& in) {
  const auto byte = in.Little<std::uint8_t>();
  if (byte > 1) FailCorrupt("a boolean is neither 0 nor 1");
  return byte == 1;
}

[[gnu::always_inline]] inline std::string_view ReadBytes(ByteCursor& in) {
  return in.Take(static_cast<std::uint64_t>(ReadLong(in)));
}

// Checked to be UTF-8.
std::string_view ReadString(ByteCursor& in);

const Type& ReadBranch(ByteCursor& in, const Type& union_type);
const std::string& ReadSymbol(ByteCursor& in, const Type& enum_type);

// The items in the next block of an array or map; 0 after the last block.
std::size_t ReadItemCount(ByteCursor& in, bool items_are_empty = false);

void SkipValue(ByteCursor& in, const Type& type, int depth = 0);

// Big-endian two's complement.
Int128 DecodeDecimal(std::string_view bytes);
// `exponent` is at most 38.
Int128 PowerOfTen(int exponent);

inline std::uint64_t ZigZag(std::int64_t value) {
  return (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
}

inline std::size_t LongSize(std::int64_t value) {
  return (static_cast<std::size_t>(std::bit_width(ZigZag(value) | 1)) + 6) / 7;
}

// Writes LongSize(value) bytes and returns their end.
inline char* PutLong(std::int64_t value, char* out) {
  std::uint64_t rest = ZigZag(value);
  for (; rest >= 0x80; rest >>= 7) *out++ = static_cast<char>(rest | 0x80);
  *out = static_cast<char>(rest);
  return out + 1;
}

inline void AppendLong(std::int64_t value, ByteSink& out) {
  PutLong(value, out.Extend(LongSize(value)));
}

inline void AppendBytes(std::string_view bytes, ByteSink& out) {
  AppendLong(std::ssize(bytes), out);
  out.Append(bytes);
}

}  // namespace parka::avro
