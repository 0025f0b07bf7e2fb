#include "cli/value_text.h"

#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <string>

namespace parka::cli {
namespace {

constexpr std::size_t kNumberSizeMax = 32;
constexpr std::int64_t kSecondsPerDay = 86'400;
constexpr std::string_view kHexDigits = "0123456789abcdef";

// The low `width` digits of a value that is not negative.
void AppendDigits(std::int64_t value, int width, TextBuffer& out) {
  char* start = out.Reserve(width);
  for (int i = width - 1; i >= 0; --i, value /= 10) start[i] = static_cast<char>('0' + value % 10);
  out.EndAt(start + width);
}

void AppendAtLeast(std::int64_t value, int width, std::int64_t limit, TextBuffer& out) {
  if (value < limit) {
    AppendDigits(value, width, out);
  } else {
    AppendInteger(value, out);
  }
}

template <typename Float>
void AppendShortest(Float value, TextBuffer& out) {
  if (!std::isfinite(value)) {
    out.Append(std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
    return;
  }
  // Beyond this, fixed notation would spell out digits that the value does not carry.
  constexpr Float kFixedMax = std::is_same_v<Float, float> ? 1e7 : 1e16;
  const Float size = std::abs(value);
  const bool fixed = size == 0 || (size >= static_cast<Float>(1e-4) && size < kFixedMax);
  char* start = out.Reserve(kNumberSizeMax);
  const auto notation = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  out.EndAt(std::to_chars(start, start + kNumberSizeMax, value, notation).ptr);
  if (fixed && std::trunc(value) == value) out.Append(".0");
}

void AppendScaled(std::string_view digits, int scale, TextBuffer& out) {
  if (digits.starts_with('-')) {
    out.Append('-');
    digits.remove_prefix(1);
  }
  const int whole = static_cast<int>(digits.size()) - scale;
  if (scale <= 0) {
    out.Append(digits);
    if (digits != "0") AppendDigits(0, -scale, out);
  } else if (whole > 0) {
    out.Append(digits.substr(0, whole));
    out.Append('.');
    out.Append(digits.substr(whole));
  } else {
    out.Append("0.");
    AppendDigits(0, -whole, out);
    out.Append(digits);
  }
}

}  // namespace

void AppendInteger(std::int64_t value, TextBuffer& out) {
  char* start = out.Reserve(kNumberSizeMax);
  out.EndAt(std::to_chars(start, start + kNumberSizeMax, value).ptr);
}

void AppendFloat(float value, TextBuffer& out) { AppendShortest(value, out); }
void AppendFloat(double value, TextBuffer& out) { AppendShortest(value, out); }

void AppendDecimal(const arrow::Decimal128& unscaled, int scale, TextBuffer& out) {
  const auto low = static_cast<std::int64_t>(unscaled.low_bits());
  if (unscaled.high_bits() != (low < 0 ? -1 : 0)) {
    AppendScaled(unscaled.ToIntegerString(), scale, out);
    return;
  }
  std::array<char, kNumberSizeMax> digits;
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), low).ptr;
  AppendScaled({digits.data(), end}, scale, out);
}

void AppendHex(std::string_view bytes, TextBuffer& out) {
  char* end = out.Reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) {
    *end++ = kHexDigits[byte >> 4U];
    *end++ = kHexDigits[byte & 15U];
  }
  out.EndAt(end);
}

void AppendDate(std::int64_t days, TextBuffer& out) {
  // <chrono> stops at the year 32767, but the calendar repeats every 400 years.
  constexpr std::int64_t kDaysPerCycle = 146'097;
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % kDaysPerCycle))};
  const std::int64_t year = static_cast<int>(date.year()) + days / kDaysPerCycle * 400;
  if (year < 0 || year > 9999) out.Append(year < 0 ? '-' : '+');
  AppendAtLeast(std::abs(year), 4, 10'000, out);
  out.Append('-');
  AppendDigits(static_cast<unsigned>(date.month()), 2, out);
  out.Append('-');
  AppendDigits(static_cast<unsigned>(date.day()), 2, out);
}

void AppendTime(std::int64_t ticks, std::int64_t ticks_per_second, TextBuffer& out) {
  if (ticks < 0) out.Append('-');  // not a time of day, but still shown as stored
  const std::int64_t seconds = std::abs(ticks / ticks_per_second);
  AppendAtLeast(seconds / 3600, 2, 100, out);
  out.Append(':');
  AppendDigits(seconds / 60 % 60, 2, out);
  out.Append(':');
  AppendDigits(seconds % 60, 2, out);

  std::int64_t fraction = std::abs(ticks % ticks_per_second);
  if (fraction != 0) out.Append('.');
  for (std::int64_t unit = ticks_per_second / 1000; fraction != 0; unit /= 1000) {
    AppendDigits(fraction / unit, 3, out);
    fraction %= unit;
  }
}

void AppendTimestamp(std::int64_t ticks, std::int64_t ticks_per_second, TextBuffer& out) {
  const std::int64_t ticks_per_day = kSecondsPerDay * ticks_per_second;
  const std::int64_t rest = ticks % ticks_per_day;
  AppendDate(ticks / ticks_per_day - (rest < 0 ? 1 : 0), out);
  out.Append('T');
  AppendTime(rest < 0 ? rest + ticks_per_day : rest, ticks_per_second, out);
}

void AppendCsvField(std::string_view text, TextBuffer& out) {
  static constexpr auto kNeedsQuotes = [] {
    std::array<bool, 256> table{};
    table[','] = table['"'] = table['\n'] = table['\r'] = true;
    return table;
  }();
  // Some readers trim fields that are not quoted.
  bool quoted = text.empty() || text.front() == ' ' || text.back() == ' ';
  for (const unsigned char byte : text) quoted |= kNeedsQuotes[byte];
  if (!quoted) {
    out.Append(text);
    return;
  }
  char* end = out.Reserve(2 * text.size() + 2);
  *end++ = '"';
  for (const char byte : text) {
    if (byte == '"') *end++ = '"';
    *end++ = byte;
  }
  *end++ = '"';
  out.EndAt(end);
}

void AppendJsonString(std::string_view text, TextBuffer& out) {
  out.Append('"');
  std::size_t copied = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte >= ' ' && byte != '"' && byte != '\\') continue;
    out.Append(text.substr(copied, i - copied));
    copied = i + 1;
    out.Append('\\');
    if (const std::size_t known = std::string_view("\"\\\n\r\t").find(text[i]);
        known != std::string_view::npos) {
      out.Append("\"\\nrt"[known]);
    } else {
      out.Append("u00");
      AppendHex(text.substr(i, 1), out);
    }
  }
  out.Append(text.substr(copied));
  out.Append('"');
}

}  // namespace parka::cli
