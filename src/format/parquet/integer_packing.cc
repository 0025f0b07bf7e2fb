#include "format/parquet/integer_packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "format/avro/binary.h"
#include "format/parquet/packed_integers.h"
#include "format/parquet/thrift.h"

namespace parka {
namespace {

using thrift::AppendVarint;

// A shorter run saves little, and is slower to read than packed values.
constexpr std::size_t kRunMin = 16;
// As in Java's writer, whose header for them is one byte.
constexpr std::size_t kPackedGroupsMax = 63;

// It may write a word past the groups' end.
template <typename T, unsigned kWidth>
void PackGroups(const T* in, std::size_t groups, char* out) {
  for (; groups > 0; --groups, in += kPackedGroup, out += kWidth) {
    std::uint64_t word = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < kPackedGroup; ++i) {
      const unsigned shift = i * kWidth % 64;
      word |= std::uint64_t{in[i]} << shift;
      if (shift + kWidth < 64) continue;
      std::memcpy(out + (i * kWidth / 64 * sizeof(word)), &word, sizeof(word));
      word = shift == 0 ? 0 : std::uint64_t{in[i]} >> ((64 - shift) % 64);
    }
    std::memcpy(out + (kWidth / kPackedGroup * sizeof(word)), &word, sizeof(word));
  }
}

template <typename T, unsigned... kWidths>
constexpr auto Packers(std::integer_sequence<unsigned, kWidths...>) {
  return std::array{&PackGroups<T, kWidths>...};
}

// Returns the end of the groups.
template <typename T>
char* Pack(const T* values, std::size_t groups, unsigned width, char* out) {
  static constexpr auto kPackers =
      Packers<T>(std::make_integer_sequence<unsigned, std::numeric_limits<T>::digits + 1>());
  kPackers[width](values, groups, out);
  return out + (groups * width);
}

void AppendPacked(std::span<const std::uint16_t> values, unsigned width, std::string& out) {
  if (values.empty()) return;
  std::array<char, (kPackedGroupsMax + 1) * kPackedGroup * sizeof(std::uint16_t)> packed;
  const std::size_t whole = values.size() / kPackedGroup;
  char* end = Pack(values.data(), whole, width, packed.data());
  const bool is_padded = values.size() % kPackedGroup != 0;
  if (is_padded) {
    std::array<std::uint16_t, kPackedGroup> last{};
    std::ranges::copy(values.subspan(whole * kPackedGroup), last.begin());
    end = Pack(last.data(), 1, width, end);
  }
  AppendVarint((2 * (whole + (is_padded ? 1 : 0))) + 1, out);
  out.append(packed.data(), end);
}

bool StartsRun(std::span<const std::uint16_t> values) {
  if (values.size() < kRunMin) return false;
  std::array<std::uint64_t, kRunMin / 4> words{};
  std::memcpy(words.data(), values.data(), sizeof(words));
  const std::uint64_t four = values[0] * 0x0001'0001'0001'0001U;
  return ((words[0] ^ four) | (words[1] ^ four) | (words[2] ^ four) | (words[3] ^ four)) == 0;
}

}  // namespace

void AppendRuns(std::span<const std::uint16_t> values, unsigned width, std::string& out) {
  while (!values.empty()) {
    std::size_t count = 0;
    if (StartsRun(values)) {
      const std::uint16_t value = values[0];
      while (StartsRun(values.subspan(count)) && values[count] == value) count += kRunMin;
      while (count < values.size() && values[count] == value) ++count;
      AppendVarint(2 * count, out);
      out.append(reinterpret_cast<const char*>(&value), (width + 7) / 8);
    } else {
      const std::size_t most = std::min(values.size(), kPackedGroupsMax * kPackedGroup);
      while (count < most && !StartsRun(values.subspan(count))) count += kPackedGroup;
      count = std::min(count, most);
      AppendPacked(values.first(count), width, out);
    }
    values = values.subspan(count);
  }
}

void AppendOneRun(std::int64_t count, char value, std::string& out) {
  AppendVarint(static_cast<std::uint64_t>(count) << 1U, out);
  out += value;
}

template <typename T>
void AppendDeltas(std::span<const T> values, std::string& out) {
  using Bits = std::make_unsigned_t<T>;
  constexpr std::size_t kBlock = 32 * sizeof(T);  // as Arrow writes them
  constexpr std::size_t kParts = 4;
  constexpr std::size_t kPart = kBlock / kParts;
  for (const std::uint64_t number : {kBlock, kParts, values.size()}) AppendVarint(number, out);
  AppendVarint(avro::ZigZag(values.empty() ? 0 : values[0]), out);

  std::array<Bits, kBlock> deltas{};
  std::array<char, sizeof(deltas) + 32> packed{};
  for (std::size_t done = 1; done < values.size(); done += kBlock) {
    const std::size_t count = std::min(kBlock, values.size() - done);
    const T* const in = values.data() + done;
    T least = std::numeric_limits<T>::max();
    for (std::size_t i = 0; i < count; ++i) {
      deltas[i] = static_cast<Bits>(in[i]) - static_cast<Bits>(*(in + i - 1));
      least = std::min(least, static_cast<T>(deltas[i]));
    }
    std::fill(deltas.begin() + count, deltas.end(), static_cast<Bits>(least));
    char* const widths = avro::PutLong(least, packed.data());
    char* end = widths + kParts;
    for (std::size_t part = 0; part < kParts; ++part) {
      Bits* const some = deltas.data() + (part * kPart);
      Bits all = 0;
      for (std::size_t i = 0; i < kPart; ++i) all |= some[i] -= static_cast<Bits>(least);
      widths[part] = static_cast<char>(std::bit_width(all));
      end = Pack(some, kPart / kPackedGroup, std::bit_width(all), end);
    }
    out.append(packed.data(), end);
  }
}

template void AppendDeltas(std::span<const std::int32_t>, std::string&);
template void AppendDeltas(std::span<const std::int64_t>, std::string&);

}  // namespace parka
