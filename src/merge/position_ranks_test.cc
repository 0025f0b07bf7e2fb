#include "merge/position_ranks.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace parka {
namespace {

TEST(PositionRanks, NumbersLikeASetWhetherDenseOrSparse) {
  for (const std::int64_t range : {1, 64, 65, 1'000, 100'000, 1'000'000'000}) {
    std::mt19937_64 random(range);
    std::set<std::int64_t> all;
    std::vector<std::vector<std::int64_t>> lists;
    for (const int count : {0, 200, 1, 90}) {
      std::set<std::int64_t> some;
      for (int i = 0; i < count; ++i) some.insert(static_cast<std::int64_t>(random() % range));
      lists.emplace_back(some.begin(), some.end());
      all.merge(some);
    }
    const std::vector<std::span<const std::int64_t>> spans(lists.begin(), lists.end());
    const PositionRanks ranks(spans);
    EXPECT_EQ(ranks.size(), all.size());
    std::uint32_t rank = 0;
    for (const std::int64_t position : all) EXPECT_EQ(ranks.Of(position), rank++);
  }
  EXPECT_EQ(PositionRanks({}).size(), 0);
}

}  // namespace
}  // namespace parka
