// Small string helpers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace parka {

std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);  // ASCII only
std::string ToUpper(std::string_view text);  // ASCII only
bool IsDigits(std::string_view text);        // false if empty

// Whether it is a later byte of a UTF-8 character.
constexpr bool IsContinuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
}

// Keeps empty pieces; empty text gives one.
std::vector<std::string> Split(std::string_view text, char separator);
// A comma list, trimmed, without empty pieces.
std::vector<std::string> SplitList(std::string_view text);
std::string Join(const std::vector<std::string>& pieces, std::string_view separator);

// The whole of `text` as a decimal integer.
std::optional<std::int64_t> ParseInt(std::string_view text);

// A user's value for an error message: quoted, shortened, control characters escaped.
std::string Quote(std::string_view text);

}  // namespace parka
