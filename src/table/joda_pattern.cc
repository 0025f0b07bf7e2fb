#include "table/joda_pattern.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "format/calendar.h"

namespace parka {
namespace {

using Token = JodaPattern::Token;

constexpr std::string_view kParsedLetters = "yYMdDEaHhKkmsSZ";
constexpr std::string_view kPrintedOnlyLetters = "xwe";
constexpr std::int64_t kMillisPerMinute = 60'000;
constexpr std::int64_t kMillisPerHour = 3'600'000;
constexpr auto kMonths =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                     "August", "September", "October", "November", "December"});
constexpr auto kWeekdays = std::to_array<std::string_view>(
    {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"});
constexpr auto kHalfDays = std::to_array<std::string_view>({"AM", "PM"});

bool IsOneOf(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool IsNumericField(const Token& token) {
  return IsOneOf(token.letter, "yYxweDdHhKkmsS") || (token.letter == 'M' && token.count <= 2);
}

// From 1 for Monday.
std::int64_t WeekdayOf(std::int64_t day) { return FloorMod(day + 3, 7) + 1; }

std::string PrintName(std::string_view name, const Token& token) {
  return std::string(token.count >= 4 ? name : name.substr(0, 3));
}

std::string PrintYear(std::int64_t year, const Token& token) {
  if (token.count == 2) return ZeroPadded(std::abs(year) % 100, 2);
  return ZeroPadded(token.letter == 'Y' && year < 1 ? 1 - year : year, token.count);
}

std::string PrintToken(const Token& token, std::int64_t local, std::int64_t offset) {
  const std::int64_t day = FloorDiv(local, kMillisPerDay);
  const std::int64_t millis = FloorMod(local, kMillisPerDay);
  const std::int64_t hour = millis / kMillisPerHour;
  // An ISO week belongs to the year of its Thursday.
  const std::int64_t thursday = day - WeekdayOf(day) + 4;
  const CivilDate date = DateOfDay(IsOneOf(token.letter, "xw") ? thursday : day);
  const auto number = [&](std::int64_t value) { return ZeroPadded(value, token.count); };
  switch (token.letter) {
    case 'y':
    case 'Y':
    case 'x':
      return PrintYear(date.year, token);
    case 'M':
      return token.count <= 2 ? number(date.month) : PrintName(kMonths[date.month - 1], token);
    case 'w':
      return number((thursday - FirstDayOf(date.year, 1)) / 7 + 1);
    case 'D':
      return number(day - FirstDayOf(date.year, 1) + 1);
    case 'd':
      return number(date.day);
    case 'e':
      return number(WeekdayOf(day));
    case 'E':
      return PrintName(kWeekdays[WeekdayOf(day) - 1], token);
    case 'a':
      return std::string(kHalfDays[hour / 12]);
    case 'H':
      return number(hour);
    case 'k':
      return number(hour == 0 ? 24 : hour);
    case 'K':
      return number(hour % 12);
    case 'h':
      return number((hour + 11) % 12 + 1);
    case 'm':
      return number(millis / kMillisPerMinute % 60);
    case 's':
      return number(millis / 1000 % 60);
    case 'S': {
      std::string fraction = ZeroPadded(millis % 1000, 3);
      fraction.resize(token.count, '0');
      return fraction;
    }
    case 'Z': {
      const std::int64_t minutes = std::abs(offset) / kMillisPerMinute;
      return (offset < 0 ? "-" : "+") + ZeroPadded(minutes / 60, 2) +
             (token.count == 2 ? ":" : "") + ZeroPadded(minutes % 60, 2);
    }
    default:
      return token.text;
  }
}

// Collects the fields of one text, token by token.
class FieldReader {
 public:
  explicit FieldReader(std::string_view text) : rest_(text) {}

  // `crowded` means that a number follows with nothing in between.
  void Read(const Token& token, bool crowded) {
    switch (token.letter) {
      case 'y':
      case 'Y':
        year_ = Year(token, crowded);
        break;
      case 'M':
        month_ = token.count <= 2 ? Number(2, 1, 12) : Name(kMonths) + 1;
        break;
      case 'd':
        day_ = Number(2, 1, 31);
        break;
      case 'D':
        day_of_year_ = Number(3, 1, 366);
        break;
      case 'E':
        weekday_ = Name(kWeekdays) + 1;
        break;
      case 'a':
        half_day_ = Name(kHalfDays);
        break;
      case 'H':
        hour_ = Number(2, 0, 23);
        break;
      case 'k':
        hour_ = Number(2, 1, 24) % 24;
        break;
      case 'K':
        hour_of_half_ = Number(2, 0, 11);
        break;
      case 'h':
        hour_of_half_ = Number(2, 1, 12) % 12;
        break;
      case 'm':
        minute_ = Number(2, 0, 59);
        break;
      case 's':
        second_ = Number(2, 0, 59);
        break;
      case 'S': {
        std::string fraction(Digits(token.count));
        fraction.resize(3, '0');
        milli_ = ParseInt(fraction).value_or(0);
        break;
      }
      case 'Z':
        offset_ = Offset();
        break;
      default:
        Require(Skip(token.text));
    }
  }

  std::optional<JodaPattern::Time> Finish() const {
    if (!matches_ || !rest_.empty()) return std::nullopt;
    // Joda puts a date without a year in a leap year.
    const std::int64_t year = year_.value_or(month_ || day_ || day_of_year_ ? 2000 : 1970);
    std::optional<std::int64_t> day = DayOfDate({year, month_.value_or(1), day_.value_or(1)});
    if (day_of_year_) day = FirstDayOf(year, 1) + *day_of_year_ - 1;
    if (!day || DateOfDay(*day).year != year) return std::nullopt;
    if (weekday_) *day += *weekday_ - WeekdayOf(*day);
    const std::int64_t hour = hour_.value_or(half_day_ * 12 + hour_of_half_);
    return JodaPattern::Time{
        *day * kMillisPerDay + ((hour * 60 + minute_) * 60 + second_) * 1000 + milli_, offset_};
  }

 private:
  void Require(bool condition) { matches_ = matches_ && condition; }

  // Ignores case.
  bool Skip(std::string_view text) {
    if (!rest_.starts_with(text) && ToLower(rest_.substr(0, text.size())) != ToLower(text)) {
      return false;
    }
    rest_.remove_prefix(text.size());
    return true;
  }

  size_t DigitsAhead() const {
    const auto end = std::ranges::find_if(rest_, [](char c) { return c < '0' || c > '9'; });
    return static_cast<size_t>(end - rest_.begin());
  }

  std::string_view Digits(size_t count_max) {
    const std::string_view digits = rest_.substr(0, std::min(count_max, DigitsAhead()));
    Require(!digits.empty());
    rest_.remove_prefix(digits.size());
    return digits;
  }

  std::int64_t Number(size_t digits_max, std::int64_t low, std::int64_t high) {
    const std::int64_t value = ParseInt(Digits(digits_max)).value_or(low - 1);
    Require(value >= low && value <= high);
    return std::clamp(value, low, high);
  }

  std::int64_t Name(std::span<const std::string_view> names) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (Skip(names[i]) || Skip(names[i].substr(0, 3))) return static_cast<std::int64_t>(i);
    }
    Require(false);
    return 0;
  }

  std::int64_t Year(const Token& token, bool crowded) {
    if (token.count == 2 && (crowded || DigitsAhead() == 2)) {
      Require(DigitsAhead() >= 2);
      // Two digits name a year from 80 before this one to 19 after it.
      const auto today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
      const std::int64_t first = DateOfDay(today.time_since_epoch().count()).year - 80;
      return first + FloorMod(Number(2, 0, 99) - first, 100);
    }
    const bool negative = token.letter == 'y' && Skip("-");
    const std::int64_t year = Number(crowded ? token.count : 9, 0, 99'999'999);
    return negative ? -year : year;
  }

  std::int64_t Offset() {
    if (Skip("Z")) return 0;
    const bool negative = Skip("-");
    Require((negative || Skip("+")) && DigitsAhead() >= 2);
    std::int64_t offset = Number(2, 0, 23) * kMillisPerHour;
    for (const std::int64_t unit : {kMillisPerMinute, std::int64_t{1000}}) {
      if (!Skip(":") && DigitsAhead() == 0) break;
      Require(DigitsAhead() >= 2);
      offset += Number(2, 0, 59) * unit;
    }
    return negative ? -offset : offset;
  }

  std::string_view rest_;
  bool matches_ = true;
  std::optional<std::int64_t> year_, month_, day_, day_of_year_, weekday_, hour_, offset_;
  std::int64_t half_day_ = 0, hour_of_half_ = 0, minute_ = 0, second_ = 0, milli_ = 0;
};

}  // namespace

JodaPattern::JodaPattern(std::string_view pattern, Use use) {
  bool quoted = false;
  for (size_t at = 0; at < pattern.size();) {
    const char c = pattern[at];
    if (!quoted && IsLetter(c)) {
      const size_t count = std::min(pattern.find_first_not_of(c, at), pattern.size()) - at;
      const bool known =
          IsOneOf(c, kParsedLetters) || (use == Use::kPrint && IsOneOf(c, kPrintedOnlyLetters));
      if (!known || (c == 'Z' && count > 2)) {
        Fail(ErrorCode::kUnsupported, "the date pattern ", Quote(pattern), " uses ",
             Quote(pattern.substr(at, count)), ", which Parka does not support");
      }
      tokens_.push_back({.letter = c, .count = count});
      at += count;
    } else if (c == '\'' && !pattern.substr(at).starts_with("''")) {
      quoted = !quoted;
      ++at;
    } else {
      if (tokens_.empty() || tokens_.back().letter != 0) tokens_.emplace_back();
      tokens_.back().text += c;
      at += c == '\'' ? 2 : 1;
    }
  }
  if (tokens_.empty()) Fail(ErrorCode::kUnsupported, "a date pattern is empty");
}

std::string JodaPattern::Print(std::int64_t local, std::int64_t offset) const {
  std::string text;
  for (const Token& token : tokens_) text += PrintToken(token, local, offset);
  return text;
}

std::optional<JodaPattern::Time> JodaPattern::Parse(std::string_view text) const {
  FieldReader reader(text);
  for (size_t i = 0; i < tokens_.size(); ++i) {
    reader.Read(tokens_[i], i + 1 < tokens_.size() && IsNumericField(tokens_[i + 1]));
  }
  return reader.Finish();
}

std::int64_t JodaPattern::Resolution() const {
  const auto uses = [&](std::string_view letters) {
    return std::ranges::any_of(tokens_, [&](const Token& t) { return IsOneOf(t.letter, letters); });
  };
  if (uses("Z")) return 0;
  if (uses("S")) return 1;
  if (uses("s")) return 1000;
  if (uses("m")) return kMillisPerMinute;
  return uses("aHhKk") ? kMillisPerHour : kMillisPerDay;
}

}  // namespace parka
