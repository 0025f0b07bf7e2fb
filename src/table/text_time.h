// Dates and times as people and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace parka {

enum class DateOrder : std::uint8_t { kUnknown, kDayFirst, kMonthFirst };

// A date, with or without a time of day.
struct WrittenMoment {
  enum class Form : std::uint8_t {
    kIso,        // 2024-02-01
    kClear,      // 2024/2/1, 1 Feb 2024: only one reading
    kDigits,     // 20240201
    kYearLast,   // 01/02/2024
    kDotted,     // 01.02.2024, which has the day first wherever it is in use
    kShortYear,  // 01/02/24, where the year might even come first
  };
  Form form = Form::kIso;
  // Days since 1970 under each order, if that gives a real date. At least one is set.
  std::optional<std::int32_t> day_first;
  std::optional<std::int32_t> month_first;
  bool has_time = false;
  bool has_zone = false;
  std::int64_t nanos = 0;  // since midnight, less the zone's offset

  bool IsAmbiguous() const;
  // Nothing if the date is ambiguous and the order unknown, or is no date in that order.
  std::optional<std::int32_t> Days(DateOrder order) const;
};

std::optional<WrittenMoment> ScanMoment(std::string_view text);

// Nanoseconds since midnight.
std::optional<std::int64_t> ScanTimeOfDay(std::string_view text);

}  // namespace parka
