// Joda-Time date patterns, with English names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace parka {

// Times and offsets are in milliseconds. A local time is an instant plus its zone's offset.
class JodaPattern {
 public:
  enum class Use : std::uint8_t { kPrint, kPrintAndParse };

  struct Time {
    std::int64_t local = 0;
    std::optional<std::int64_t> offset;
  };

  // A run of one pattern letter, or literal text if `letter` is 0.
  struct Token {
    char letter = 0;
    size_t count = 0;
    std::string text;
  };

  // Throws kUnsupported, naming the letter, for one that Parka does not handle.
  JodaPattern(std::string_view pattern, Use use);

  std::string Print(std::int64_t local, std::int64_t offset) const;
  // Nothing unless the whole of `text` matches and names a real time.
  std::optional<Time> Parse(std::string_view text) const;

  // Local times within the same multiple of this print alike. 0 if the offset is printed too.
  std::int64_t Resolution() const;

 private:
  std::vector<Token> tokens_;
};

}  // namespace parka
