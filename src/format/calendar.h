// The proleptic Gregorian calendar, for more years than std::chrono holds.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace parka {

inline constexpr std::int64_t kMillisPerDay = 86'400'000;

// Rounds toward minus infinity. `divisor` is positive.
template <typename Integer>
constexpr Integer FloorDiv(Integer value, std::type_identity_t<Integer> divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

template <typename Integer>
constexpr Integer FloorMod(Integer value, std::type_identity_t<Integer> divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

struct CivilDate {
  std::int64_t year = 1970;
  std::int64_t month = 1;
  std::int64_t day = 1;
};

// The calendar repeats every 400 years.
inline constexpr std::int64_t kYearsPerEra = 400;
inline constexpr std::int64_t kDaysPerEra = 146'097;

inline CivilDate DateOfDay(std::int64_t days_since_epoch) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days{std::chrono::days{FloorMod(days_since_epoch, kDaysPerEra)}}};
  return {static_cast<int>(date.year()) + FloorDiv(days_since_epoch, kDaysPerEra) * kYearsPerEra,
          static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day())};
}

// Days since the epoch, or nothing if there is no such date.
inline std::optional<std::int64_t> DayOfDate(const CivilDate& date) {
  if (date.month < 1 || date.month > 12 || date.day < 1 || date.day > 31) return std::nullopt;
  const std::chrono::year_month_day in_era{
      std::chrono::year{static_cast<int>(FloorMod(date.year, kYearsPerEra))},
      std::chrono::month{static_cast<unsigned>(date.month)},
      std::chrono::day{static_cast<unsigned>(date.day)}};
  if (!in_era.ok()) return std::nullopt;
  return std::chrono::sys_days{in_era}.time_since_epoch().count() +
         FloorDiv(date.year, kYearsPerEra) * kDaysPerEra;
}

// The first day of a month, from 1 to 12.
inline std::int64_t FirstDayOf(std::int64_t year, std::int64_t month) {
  return DayOfDate({year, month, 1}).value_or(0);
}

// `value` with at least `width` digits.
inline std::string ZeroPadded(std::int64_t value, size_t width) {
  std::string text = std::to_string(value);
  const size_t sign = value < 0 ? 1 : 0;
  if (text.size() - sign < width) text.insert(sign, width - (text.size() - sign), '0');
  return text;
}

}  // namespace parka
