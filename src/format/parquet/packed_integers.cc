#include "format/parquet/packed_integers.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>

#include "format/avro/binary.h"

namespace parka {
namespace {

using avro::ReadVarint;

template <typename T>
constexpr unsigned kBitsOf = std::numeric_limits<T>::digits;

template <typename T, unsigned kWidth>
void UnpackGroups(const char* in, std::size_t groups, T* out) {
  constexpr std::uint64_t kMask = kWidth == 0 ? 0 : ~std::uint64_t{0} >> ((64 - kWidth) % 64);
  for (; groups > 0; --groups, in += kWidth, out += kPackedGroup) {
#pragma GCC unroll 8
    for (unsigned i = 0; i < kPackedGroup; ++i) {
      const char* const first = in + (i * kWidth / 8);
      const unsigned shift = i * kWidth % 8;
      std::uint64_t word = 0;
      std::memcpy(&word, first, sizeof(word));
      word >>= shift;
      if (shift + kWidth > 64) {
        word |= std::uint64_t{static_cast<std::uint8_t>(first[8])} << ((64 - shift) % 64);
      }
      out[i] = static_cast<T>(word & kMask);
    }
  }
}

template <typename T, unsigned... kWidths>
constexpr auto Unpackers(std::integer_sequence<unsigned, kWidths...>) {
  return std::array{&UnpackGroups<T, kWidths>...};
}

// Takes the first `count` of `groups` groups. Some writers cut the last group's padding off.
template <typename T>
void Unpack(ByteCursor& in, unsigned width, std::uint64_t groups, std::size_t count, T* out) {
  static constexpr auto kUnpackers =
      Unpackers<T>(std::make_integer_sequence<unsigned, kBitsOf<T> + 1>());
  if (width > kBitsOf<T>) FailCorrupt("packed values are wider than their type");
  if ((count * width + 7) / 8 > in.remaining()) FailCorrupt("a page ends inside its values");
  kUnpackers[width](in.next, (count + kPackedGroup - 1) / kPackedGroup, out);
  in.Take(std::min<std::uint64_t>(groups * width, in.remaining()));
}

std::uint64_t ReadCount(ByteCursor& in) {
  const std::uint64_t count = ReadVarint(in);
  if (count > std::numeric_limits<std::uint32_t>::max()) FailCorrupt("a count is too large");
  return count;
}

}  // namespace

void DecodeRuns(ByteCursor in, unsigned width, std::size_t count, std::uint32_t* out) {
  if (width > kBitsOf<std::uint32_t>) FailCorrupt("packed values are wider than their type");
  while (count > 0) {
    const std::uint64_t header = ReadCount(in);
    const bool is_packed = header % 2 == 1;
    const std::size_t run =
        std::min<std::uint64_t>(header / 2 * (is_packed ? kPackedGroup : 1), count);
    if (is_packed) {
      Unpack(in, width, header / 2, run, out);
    } else {
      std::uint64_t value = 0;
      CopyBytes(in.Take((width + 7) / 8), reinterpret_cast<char*>(&value));
      if (value >> width != 0) FailCorrupt("a repeated value is wider than it should be");
      std::fill_n(out, run, static_cast<std::uint32_t>(value));
    }
    out += run;
    count -= run;
  }
}

bool StartsWithOnes(ByteCursor in, std::size_t count) {
  const std::uint64_t header = ReadCount(in);
  return header % 2 == 0 && header / 2 >= count && in.Little<std::uint8_t>() == 1;
}

template <typename T>
void DecodeDeltas(ByteCursor& in, std::size_t count, T* out) {
  const std::uint64_t block = ReadCount(in);
  const std::uint64_t parts = ReadCount(in);
  if (block == 0 || parts == 0 || block % (parts * kPackedGroup) != 0) {
    FailCorrupt("a block of deltas has an impossible size");
  }
  if (ReadCount(in) != count) FailCorrupt("a page does not hold the values that it claims");
  const std::uint64_t part = block / parts;
  auto value = static_cast<T>(avro::ReadLong(in));
  out[0] = value;
  for (std::size_t done = 1; done < count;) {
    const auto least = static_cast<T>(avro::ReadLong(in));
    for (const char width : in.Take(parts)) {
      if (done == count) break;
      const std::size_t end = done + std::min<std::uint64_t>(part, count - done);
      Unpack(in, static_cast<std::uint8_t>(width), part / kPackedGroup, end - done, out + done);
      for (; done < end; ++done) out[done] = value += out[done] + least;
    }
  }
}

template void DecodeDeltas(ByteCursor&, std::size_t, std::uint32_t*);
template void DecodeDeltas(ByteCursor&, std::size_t, std::uint64_t*);

}  // namespace parka
