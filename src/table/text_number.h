// Numbers as people and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace parka {

// A number written as [-]digits[.digits][e[+-]digits]. Views the text that it was scanned from.
struct PlainNumber {
  std::string_view text;
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  bool has_mark = false;
  bool has_exponent = false;
  std::int32_t exponent = 0;

  bool LooksWhole() const { return !has_mark && !has_exponent; }
};

// Reads `text` with this decimal mark, allowing a plus sign, thousands separators in their proper
// places, and accountants' negatives: (5) and 5-. The result may view `scratch`.
std::optional<PlainNumber> ScanNumber(std::string_view text, char mark, std::string& scratch);

// Whether `text` is a different number under each decimal mark, as 1.234 and 1,234 are.
bool DependsOnDecimalMark(std::string_view text);

// The number times 10^scale, if that is whole and has at most `precision` digits (up to 38).
std::optional<__int128> ToUnscaled(const PlainNumber& number, int precision, int scale);

// NaN or an infinity.
std::optional<double> ParseNonFinite(std::string_view text);

struct NearestFloat {
  double value = 0;
  bool keeps_digits = false;  // printing `value` gives the number back
};

// The nearest double, or float if `single`. Nothing if the number is out of that type's range.
std::optional<NearestFloat> ToFloat(const PlainNumber& number, bool single);

}  // namespace parka
