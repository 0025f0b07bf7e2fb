#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace parka {

// Numbers the distinct positions of some lists in ascending order. Positions are not negative.
class PositionRanks {
 public:
  // Each list ascends.
  explicit PositionRanks(std::span<const std::span<const std::int64_t>> lists) {
    std::int64_t count = 0;
    std::int64_t last = 0;
    for (const std::span<const std::int64_t> list : lists) {
      count += std::ssize(list);
      if (!list.empty()) last = std::max(last, list.back());
    }
    if (last / kWordBits >= count * kWordsPerPositionMax) {
      for (const auto list : lists) sparse_.insert(sparse_.end(), list.begin(), list.end());
      std::ranges::sort(sparse_);
      sparse_.erase(std::ranges::unique(sparse_).begin(), sparse_.end());
      size_ = sparse_.size();
      return;
    }
    words_.resize((last / kWordBits) + 1);
    for (const std::span<const std::int64_t> list : lists) {
      for (const std::int64_t position : list) words_[position / kWordBits].bits |= BitOf(position);
    }
    for (Word& word : words_) {
      word.before = static_cast<std::uint32_t>(size_);
      size_ += std::popcount(word.bits);
    }
  }

  size_t size() const { return size_; }
  // `position` is in one of the lists.
  std::uint32_t Of(std::int64_t position) const {
    if (words_.empty()) {
      return static_cast<std::uint32_t>(std::ranges::lower_bound(sparse_, position) -
                                        sparse_.begin());
    }
    const Word& word = words_[position / kWordBits];
    return word.before + std::popcount(word.bits & (BitOf(position) - 1));
  }

 private:
  struct Word {
    std::uint64_t bits = 0;
    std::uint32_t before = 0;  // the positions in earlier words
  };
  static constexpr std::int64_t kWordBits = 64;
  // Positions that are fewer than this allows are sorted, so that the cost follows their number.
  static constexpr std::int64_t kWordsPerPositionMax = 4;

  static std::uint64_t BitOf(std::int64_t position) {
    return std::uint64_t{1} << (position % kWordBits);
  }

  std::vector<Word> words_;
  std::vector<std::int64_t> sparse_;
  size_t size_ = 0;
};

}  // namespace parka
