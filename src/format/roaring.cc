#include "format/roaring.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "base/error.h"
#include "format/bytes.h"

namespace parka {
namespace {

// A bucket holds the values that share their high 32 bits, and a container those that share 48.
using Values = std::span<const std::int64_t>;

constexpr std::uint32_t kCookieWithoutRuns = 12346;
constexpr std::uint32_t kCookieWithRuns = 12347;
constexpr std::size_t kContainerValues = 65536;
constexpr std::size_t kArrayValuesMax = 4096;
constexpr std::size_t kBitmapWords = kContainerValues / 64;

bool HasOffsets(bool has_runs, std::size_t containers) { return !has_runs || containers >= 4; }

std::vector<Values> GroupByHighBits(Values values, int low_bits) {
  std::vector<Values> groups;
  while (!values.empty()) {
    const std::int64_t last = values[0] | ((std::int64_t{1} << low_bits) - 1);
    groups.emplace_back(values.begin(), std::ranges::upper_bound(values, last));
    values = values.subspan(groups.back().size());
  }
  return groups;
}

// Writes the smallest form, and returns whether that is runs.
bool WriteContainer(Values values, ByteSink& out) {
  std::size_t runs = 1;
  for (std::size_t i = 1; i < values.size(); ++i) runs += values[i] - 1 != values[i - 1] ? 1 : 0;
  if (2 + 4 * runs < 2 * std::min(values.size(), kArrayValuesMax)) {
    out.AppendLittle(static_cast<std::uint16_t>(runs));
    for (std::size_t first = 0, i = 1; i <= values.size(); ++i) {
      if (i < values.size() && values[i] - 1 == values[i - 1]) continue;
      out.AppendLittle(static_cast<std::uint16_t>(values[first]));
      out.AppendLittle(static_cast<std::uint16_t>(i - first - 1));
      first = i;
    }
    return true;
  }
  if (values.size() <= kArrayValuesMax) {
    for (const std::int64_t value : values) out.AppendLittle(static_cast<std::uint16_t>(value));
  } else {
    std::array<std::uint64_t, kBitmapWords> words{};
    for (const std::int64_t value : values) {
      words[(value & 0xFFFF) / 64] |= std::uint64_t{1} << (value % 64);
    }
    out.AppendLittle(words);
  }
  return false;
}

void WriteBucket(Values values, ByteSink& out) {
  const std::vector<Values> containers = GroupByHighBits(values, 16);
  const auto count = static_cast<std::uint32_t>(containers.size());
  ByteSink bodies;
  std::vector<std::size_t> offsets(count);
  std::vector<std::uint8_t> run_flags((count + 7) / 8);
  bool has_runs = false;
  for (std::size_t i = 0; i < count; ++i) {
    offsets[i] = bodies.size();
    if (!WriteContainer(containers[i], bodies)) continue;
    run_flags[i / 8] |= 1U << (i % 8);
    has_runs = true;
  }

  out.AppendLittle(static_cast<std::uint32_t>(values[0] >> 32));
  const std::size_t start = out.size();
  if (has_runs) {
    out.AppendLittle(kCookieWithRuns | (count - 1) << 16);
    for (const std::uint8_t flags : run_flags) out.AppendLittle(flags);
  } else {
    out.AppendLittle(kCookieWithoutRuns);
    out.AppendLittle(count);
  }
  for (const Values container : containers) {
    out.AppendLittle(static_cast<std::uint16_t>(container[0] >> 16));
    out.AppendLittle(static_cast<std::uint16_t>(container.size() - 1));
  }
  if (HasOffsets(has_runs, count)) {
    const std::size_t head_size = out.size() - start + sizeof(std::uint32_t) * count;
    for (const std::size_t offset : offsets) {
      out.AppendLittle(static_cast<std::uint32_t>(head_size + offset));
    }
  }
  out.Append(bodies.view());
}

void ReadContainer(ByteCursor& in, std::int64_t base, std::size_t count, bool is_runs,
                   std::vector<std::int64_t>& out) {
  const std::size_t size_after = out.size() + count;
  if (is_runs) {
    for (auto runs = in.Little<std::uint16_t>(); runs > 0; --runs) {
      const std::int64_t first = in.Little<std::uint16_t>();
      const std::int64_t last = first + in.Little<std::uint16_t>();
      if (last > 0xFFFF || out.size() + (last - first) >= size_after) {
        FailCorrupt("a run in the bitmap is too long");
      }
      for (std::int64_t low = first; low <= last; ++low) out.push_back(base + low);
    }
  } else if (count <= kArrayValuesMax) {
    while (out.size() < size_after) out.push_back(base + in.Little<std::uint16_t>());
  } else {
    for (std::int64_t low = 0; low <= 0xFFFF; low += 64) {
      for (auto word = in.Little<std::uint64_t>(); word != 0; word &= word - 1) {
        out.push_back(base + low + std::countr_zero(word));
      }
    }
  }
  if (out.size() != size_after) FailCorrupt("the bitmap does not hold as many values as it says");
}

void ReadBucket(ByteCursor& in, std::int64_t count_max, std::vector<std::int64_t>& out) {
  const std::int64_t high = in.Little<std::int32_t>();
  if (high < 0) FailCorrupt("the bitmap holds a negative value");
  const auto cookie = in.Little<std::uint32_t>();
  const bool has_runs = (cookie & 0xFFFF) == kCookieWithRuns;
  if (!has_runs && cookie != kCookieWithoutRuns) FailCorrupt("not a Roaring bitmap");
  const std::size_t containers = has_runs ? (cookie >> 16) + 1 : in.Little<std::uint32_t>();
  const std::string_view run_flags = in.Take(has_runs ? (containers + 7) / 8 : 0);
  ByteCursor heads = ByteCursor::Over(in.Take(4 * containers));
  if (HasOffsets(has_runs, containers)) in.Take(4 * containers);
  for (std::size_t i = 0; i < containers; ++i) {
    const std::int64_t key = heads.Little<std::uint16_t>();
    const std::int64_t count = heads.Little<std::uint16_t>() + 1;
    if (std::ssize(out) + count > count_max) {
      Fail(ErrorCode::kCorrupt, "the bitmap holds more than ", count_max, " values");
    }
    const bool is_runs = has_runs && (run_flags[i / 8] >> (i % 8) & 1) != 0;
    ReadContainer(in, high << 32 | key << 16, count, is_runs, out);
  }
}

bool AscendStrictly(Values values) {
  return std::ranges::adjacent_find(values, std::greater_equal<>()) == values.end();
}

}  // namespace

std::string EncodeRoaring(Values values) {
  if (!AscendStrictly(values) || (!values.empty() && values[0] < 0)) {
    Fail(ErrorCode::kInternal, "the values of a bitmap must ascend from zero or more");
  }
  const std::vector<Values> buckets = GroupByHighBits(values, 32);
  ByteSink out;
  out.AppendLittle<std::uint64_t>(buckets.size());
  for (const Values bucket : buckets) WriteBucket(bucket, out);
  return std::string(out.view());
}

std::vector<std::int64_t> DecodeRoaring(std::string_view bytes, std::int64_t count_max) {
  ByteCursor in = ByteCursor::Over(bytes);
  std::vector<std::int64_t> values;
  for (auto buckets = in.Little<std::uint64_t>(); buckets > 0; --buckets) {
    ReadBucket(in, count_max, values);
  }
  if (in.remaining() != 0) FailCorrupt("bytes follow the bitmap");
  if (!AscendStrictly(values)) FailCorrupt("the bitmap's values are out of order");
  return values;
}

}  // namespace parka
