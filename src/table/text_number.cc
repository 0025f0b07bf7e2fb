#include "table/text_number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace parka {
namespace {

inline std::string_view TakeDigits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

inline bool Take(std::string_view& text, char c) {
  if (text.empty() || text.front() != c) return false;
  text.remove_prefix(1);
  return true;
}

bool Take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<std::int32_t> ScanExponent(std::string_view text) {
  constexpr size_t kDigitsMax = 4;
  if (!Take(text, 'e') && !Take(text, 'E')) return std::nullopt;
  const bool negative = Take(text, '-');
  if (!negative) Take(text, '+');
  if (!IsDigits(text) || text.size() > kDigitsMax) return std::nullopt;
  return static_cast<std::int32_t>(ParseInt(text).value_or(0)) * (negative ? -1 : 1);
}

inline std::optional<PlainNumber> ScanPlain(std::string_view text) {
  std::string_view rest = text;
  const bool negative = Take(rest, '-');
  const std::string_view whole = TakeDigits(rest);
  const bool has_mark = Take(rest, '.');
  const std::string_view fraction = TakeDigits(rest);
  if (whole.empty() && fraction.empty()) return std::nullopt;
  const std::optional<std::int32_t> exponent = rest.empty() ? 0 : ScanExponent(rest);
  if (!exponent) return std::nullopt;
  return PlainNumber{text, negative, whole, fraction, has_mark, !rest.empty(), *exponent};
}

// Moves the digits of 1,234,567 or the Indian 12,34,567 to `out`. False if a group is misplaced.
bool TakeGroupedDigits(std::string_view& text, char mark, std::string& out) {
  const std::string_view first = TakeDigits(text);
  out += first;
  const std::array<std::string_view, 7> separators = {
      mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"};
  const auto* separator =
      std::ranges::find_if(separators, [&](std::string_view s) { return text.starts_with(s); });
  if (separator == separators.end()) return true;
  if (first.empty() || first.size() > 3 || first.front() == '0') return false;
  size_t inner_size = 0;
  while (Take(text, *separator)) {
    const std::string_view group = TakeDigits(text);
    out += group;
    if (!text.starts_with(*separator)) return group.size() == 3;
    if (inner_size == 0) inner_size = group.size();
    const bool indian = inner_size == 2 && *separator == "," && first.size() <= 2;
    if (group.size() != inner_size || (inner_size != 3 && !indian)) return false;
  }
  return false;
}

// The digits without leading zeros.
std::string SignificantDigits(const PlainNumber& number) {
  std::string digits = std::string(number.whole).append(number.fraction);
  return digits.erase(0, digits.find_first_not_of('0'));
}

template <typename Float>
bool PrintsAs(Float value, std::string digits) {
  constexpr size_t kDigitsMax = 800;  // the exact decimal form of a double has at most 767
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.empty()) return true;
  if (digits.size() > kDigitsMax) return false;
  std::array<char, kDigitsMax + 16> buffer;  // NOLINT(*-member-init)
  char* const first = buffer.data();
  char* const last = first + buffer.size();
  const auto matches = [&](std::to_chars_result printed) {
    const auto number = ScanPlain({first, printed.ptr});
    return number && SignificantDigits(*number) == digits;
  };
  constexpr auto kFormat = std::chars_format::scientific;
  return matches(std::to_chars(first, last, value, kFormat)) ||
         matches(std::to_chars(first, last, value, kFormat, static_cast<int>(digits.size()) - 1));
}

template <typename Float>
std::optional<NearestFloat> Nearest(const PlainNumber& number) {
  Float value = 0;
  const std::string_view text = number.text;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
    return std::nullopt;
  }
  const bool few_digits =
      number.whole.size() + number.fraction.size() <= std::numeric_limits<Float>::digits10 &&
      std::fpclassify(value) != FP_SUBNORMAL;
  return NearestFloat{value, few_digits || PrintsAs(value, SignificantDigits(number))};
}

}  // namespace

std::optional<PlainNumber> ScanNumber(std::string_view text, char mark, std::string& scratch) {
  const bool plain_is_right = mark == '.' || text.find('.') == std::string_view::npos;
  if (plain_is_right) {
    if (auto number = ScanPlain(text)) return number;
  }
  scratch.clear();
  if (Take(text, '-') || Take(text, "\u2212")) {
    scratch += '-';
  } else if (text.ends_with('-') || (text.ends_with(')') && Take(text, '('))) {
    text.remove_suffix(1);
    scratch += '-';
  } else {
    Take(text, '+');
  }
  if (!TakeGroupedDigits(text, mark, scratch) || text.starts_with('-')) return std::nullopt;
  if (Take(text, mark)) scratch += '.';
  scratch += text;
  return ScanPlain(scratch);
}

bool DependsOnDecimalMark(std::string_view text) {
  if (text.find_first_of(".,") == std::string_view::npos) return false;
  std::string scratch;
  return ScanNumber(text, '.', scratch) && ScanNumber(text, ',', scratch);
}

std::optional<__int128> ToUnscaled(const PlainNumber& number, int precision, int scale) {
  // How many of the digits stand left of the mark once the number is scaled.
  std::int64_t kept = static_cast<std::int64_t>(number.whole.size()) + number.exponent + scale;
  __int128 value = 0;
  int digits = 0;
  for (const std::string_view part : {number.whole, number.fraction}) {
    for (const char c : part) {
      if (kept <= 0) {
        if (c != '0') return std::nullopt;
        continue;
      }
      --kept;
      if ((value != 0 || c != '0') && ++digits > precision) return std::nullopt;
      value = value * 10 + (c - '0');
    }
  }
  for (; kept > 0 && value != 0; --kept) {
    if (++digits > precision) return std::nullopt;
    value *= 10;
  }
  return number.negative ? -value : value;
}

std::optional<double> ParseNonFinite(std::string_view text) {
  if (text.size() > std::string_view("-infinity").size()) return std::nullopt;
  const bool negative = Take(text, '-');
  if (!negative) Take(text, '+');
  const std::string word = ToLower(text);
  if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (word != "inf" && word != "infinity") return std::nullopt;
  return (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
}

std::optional<NearestFloat> ToFloat(const PlainNumber& number, bool single) {
  return single ? Nearest<float>(number) : Nearest<double>(number);
}

}  // namespace parka
