#include "table/text_time.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <span>
#include <string>

#include "base/text.h"

namespace parka {
namespace {

using Form = WrittenMoment::Form;

constexpr std::int64_t kNanosPerSecond = 1'000'000'000;
constexpr std::array<std::string_view, 12> kLowerMonths = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kLowerWeekdays = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

struct Digits {
  int value = 0;
  int count = 0;
};

class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool AtEnd() const { return rest_.empty(); }
  char Peek() const { return rest_.empty() ? '\0' : rest_.front(); }
  bool AtDigit() const { return Peek() >= '0' && Peek() <= '9'; }

  bool Take(char c) {
    if (rest_.empty() || rest_.front() != c) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void Skip(std::string_view characters) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(characters), rest_.size()));
  }

  void SkipSpaces() {
    constexpr std::string_view kNarrowSpace = "\u202F";  // stands before AM and PM in some locales
    if (rest_.starts_with(kNarrowSpace)) rest_.remove_prefix(kNarrowSpace.size());
    while (Take(' ')) {
    }
  }

  Digits TakeDigits(int count_max = 9) {
    Digits digits;
    for (; digits.count < count_max && AtDigit(); ++digits.count) {
      digits.value = digits.value * 10 + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    return digits;
  }

  // Takes one of the lower-case `words`, or three or more of its first letters. Returns its
  // position from 1, or 0.
  int TakeWord(std::span<const std::string_view> words) {
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    const size_t size = std::ranges::find_if_not(rest_, is_letter) - rest_.begin();
    if (size == 0) return 0;
    const std::string word = ToLower(rest_.substr(0, size));
    for (size_t i = 0; i < words.size(); ++i) {
      if (words[i] == word || (size >= 3 && words[i].starts_with(word))) {
        rest_.remove_prefix(size);
        return static_cast<int>(i) + 1;
      }
    }
    return 0;
  }

 private:
  std::string_view rest_;
};

std::optional<std::int32_t> CivilDays(int year, int month, int day) {
  constexpr int kYearMax = 32767;
  if (year < -kYearMax || year > kYearMax || month > 12 || day > 31) return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return static_cast<std::int32_t>(std::chrono::sys_days(date).time_since_epoch().count());
}

// Two digits are a year from 1969 to 2068, as in POSIX.
std::optional<int> FullYear(Digits year) {
  if (year.count == 4) return year.value;
  if (year.count == 2) return year.value + (year.value < 69 ? 2000 : 1900);
  return std::nullopt;
}

bool IsDayOrMonth(Digits digits) { return digits.count == 1 || digits.count == 2; }

WrittenMoment OneReading(Form form, std::optional<std::int32_t> days) {
  return {.form = form, .day_first = days, .month_first = days};
}

// "Feb 1st, 2024", "1 February 2024", "01-Feb-24", "2024-Feb-01".
WrittenMoment TakeNamedDate(Cursor& cursor) {
  static constexpr std::array<std::string_view, 4> kOrdinals = {"st", "nd", "rd", "th"};
  constexpr std::string_view kGap = " ,.-/";
  if (cursor.TakeWord(kLowerWeekdays) != 0) cursor.Skip(kGap);
  int month = cursor.TakeWord(kLowerMonths);
  if (month != 0) cursor.Skip(kGap);
  Digits day = cursor.TakeDigits();
  cursor.TakeWord(kOrdinals);
  cursor.Skip(kGap);
  if (month == 0) month = cursor.TakeWord(kLowerMonths);
  cursor.Skip(kGap);
  Digits year = cursor.TakeDigits();
  if (day.count == 4) std::swap(day, year);
  const std::optional<int> full_year = FullYear(year);
  if (month == 0 || !full_year || !IsDayOrMonth(day)) return {};
  return OneReading(Form::kClear, CivilDays(*full_year, month, day.value));
}

WrittenMoment TakeDate(Cursor& cursor) {
  const Cursor start = cursor;
  const bool before_year_zero = cursor.Take('-');
  const bool has_sign = before_year_zero || cursor.Take('+');
  const Digits first = cursor.TakeDigits();
  if (first.count == 8 && !has_sign) {
    return OneReading(Form::kDigits,
                      CivilDays(first.value / 10000, first.value / 100 % 100, first.value % 100));
  }
  const char separator = cursor.Peek();
  const bool separated = separator == '-' || separator == '/' || separator == '.';
  if (!separated || !cursor.Take(separator) || !cursor.AtDigit()) {
    cursor = start;
    return TakeNamedDate(cursor);
  }
  const Digits second = cursor.TakeDigits();
  if (!IsDayOrMonth(second) || !cursor.Take(separator)) return {};
  const Digits third = cursor.TakeDigits();
  if (first.count >= 4 && IsDayOrMonth(third)) {
    const bool plain_year = first.count == 4 && !has_sign;
    const bool iso = separator == '-' && second.count == 2 && third.count == 2;
    if (!plain_year && !iso) return {};
    return OneReading(
        iso && plain_year ? Form::kIso : Form::kClear,
        CivilDays(before_year_zero ? -first.value : first.value, second.value, third.value));
  }
  const std::optional<int> year = FullYear(third);
  if (has_sign || !IsDayOrMonth(first) || !year) return {};
  const Form long_form = separator == '.' ? Form::kDotted : Form::kYearLast;
  return {.form = third.count == 2 ? Form::kShortYear : long_form,
          .day_first = CivilDays(*year, second.value, first.value),
          .month_first = CivilDays(*year, first.value, second.value)};
}

std::optional<std::int64_t> TakeTime(Cursor& cursor) {
  static constexpr std::array<std::string_view, 2> kHalves = {"am", "pm"};
  Digits hour = cursor.TakeDigits(2);
  const bool colons = cursor.Take(':');
  const Digits minute = cursor.TakeDigits(2);
  if (hour.count == 0 || minute.count != 2) return std::nullopt;
  Digits second;
  Digits fraction;
  if (!colons || cursor.Take(':')) {
    second = cursor.TakeDigits(2);
    if (second.count != 2) return std::nullopt;
    if (cursor.Take('.') || cursor.Take(',')) {
      fraction = cursor.TakeDigits();
      if (fraction.count == 0) return std::nullopt;
      for (; fraction.count < 9; ++fraction.count) fraction.value *= 10;
      cursor.Skip("0");
    }
  }
  cursor.SkipSpaces();
  if (const int half = cursor.TakeWord(kHalves); half != 0) {
    if (hour.value < 1 || hour.value > 12) return std::nullopt;
    hour.value = hour.value % 12 + (half - 1) * 12;
    cursor.SkipSpaces();
  }
  if (hour.value > 23 || minute.value > 59 || second.value > 59) return std::nullopt;
  return ((hour.value * 60 + minute.value) * 60 + second.value) * kNanosPerSecond + fraction.value;
}

// Seconds east of UTC.
std::optional<int> TakeZone(Cursor& cursor) {
  static constexpr std::array<std::string_view, 3> kUtcNames = {"z", "utc", "gmt"};
  if (cursor.TakeWord(kUtcNames) != 0 && cursor.AtEnd()) return 0;
  const bool west = cursor.Take('-');
  if (!west && !cursor.Take('+')) return std::nullopt;
  const Digits hours = cursor.TakeDigits(2);
  const bool colon = cursor.Take(':');
  const Digits minutes = cursor.TakeDigits(2);
  const bool complete = hours.count > 0 && (minutes.count == 2 || (minutes.count == 0 && !colon));
  if (!complete || hours.value > 18 || minutes.value > 59) return std::nullopt;
  return (hours.value * 60 + minutes.value) * (west ? -60 : 60);
}

}  // namespace

bool WrittenMoment::IsAmbiguous() const {
  return form == Form::kShortYear ||
         (form == Form::kYearLast && day_first && month_first && day_first != month_first);
}

std::optional<std::int32_t> WrittenMoment::Days(DateOrder order) const {
  if (order == DateOrder::kDayFirst) return day_first;
  if (order == DateOrder::kMonthFirst) return month_first;
  if (IsAmbiguous()) return std::nullopt;
  return day_first || form == Form::kDotted ? day_first : month_first;
}

std::optional<WrittenMoment> ScanMoment(std::string_view text) {
  Cursor cursor(text);
  WrittenMoment moment = TakeDate(cursor);
  if (!moment.day_first && !moment.month_first) return std::nullopt;
  if (cursor.AtEnd()) return moment;
  if (!cursor.Take('T') && !cursor.Take('t') && !cursor.Take(',') && !cursor.Take(' ')) {
    return std::nullopt;
  }
  cursor.SkipSpaces();
  const std::optional<std::int64_t> nanos = TakeTime(cursor);
  if (!nanos) return std::nullopt;
  moment.has_time = true;
  moment.nanos = *nanos;
  if (cursor.AtEnd()) return moment;
  const std::optional<int> offset = TakeZone(cursor);
  if (!offset || !cursor.AtEnd()) return std::nullopt;
  moment.has_zone = true;
  moment.nanos -= *offset * kNanosPerSecond;
  return moment;
}

std::optional<std::int64_t> ScanTimeOfDay(std::string_view text) {
  if (text.find(':') == std::string_view::npos) return std::nullopt;
  Cursor cursor(text);
  const std::optional<std::int64_t> nanos = TakeTime(cursor);
  return cursor.AtEnd() ? nanos : std::nullopt;
}

}  // namespace parka
