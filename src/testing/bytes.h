// Helpers for tests of byte formats.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <string_view>

#include "parka/error.h"

namespace parka::testing {

// Pairs of hexadecimal digits and 'quoted text'; spaces between them are ignored.
inline std::string Bytes(std::string_view spelled) {
  std::string bytes;
  while (!spelled.empty()) {
    std::size_t size = 1;
    if (spelled[0] == '\'') {
      size = spelled.find('\'', 1) + 1;
      bytes += spelled.substr(1, size - 2);
    } else if (spelled[0] != ' ') {
      size = 2;
      bytes += static_cast<char>(std::stoi(std::string(spelled.substr(0, 2)), nullptr, 16));
    }
    spelled.remove_prefix(size);
  }
  return bytes;
}

// Calls `read` with seeded damaged copies of `bytes`, and returns how many it refused. It may throw
// only kCorrupt or kUnsupported.
template <typename Read>
int CountRefusedMutations(const std::string& bytes, int rounds, Read read) {
  std::mt19937 random(bytes.size());
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string damaged = bytes;
    for (auto edits = 1 + random() % 3; edits > 0 && !damaged.empty(); --edits) {
      const std::size_t at = random() % damaged.size();
      const auto kind = random() % 12;
      if (kind == 0) damaged.resize(at);
      if (kind == 1) damaged.erase(at, 1);
      if (kind == 2) damaged.insert(at, 1, static_cast<char>(random()));
      if (kind == 3) damaged.replace(at, 9, 9, '\xFF');
      if (kind >= 4 && kind < 8) damaged[at] = static_cast<char>(random());
      if (kind >= 8) damaged[at] = static_cast<char>(damaged[at] ^ 1 << random() % 8);
    }
    damaged.shrink_to_fit();  // so that a sanitizer sees reads past the end
    try {
      read(damaged);
    } catch (const Error& error) {
      EXPECT_TRUE(error.code() == ErrorCode::kCorrupt || error.code() == ErrorCode::kUnsupported)
          << "round " << round << ": " << error.what();
      ++refused;
    }
  }
  return refused;
}

}  // namespace parka::testing
