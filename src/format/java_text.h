// Values as Java's toString prints them. Hudi puts this text in keys, paths and evolved columns.
#pragma once

#include <cstdint>
#include <string>

#include "base/arrow_types.h"

namespace parka {

// `100.0`, `1.0E7`. The digits are those of JDK 17 and older, which are not always the shortest.
std::string JavaDouble(double value);
std::string JavaFloat(float value);
// BigDecimal: `1.50`, `1.000E-7`.
std::string JavaDecimal(const arrow::Decimal128& unscaled, int scale);
// LocalDate: `2024-01-15`.
std::string JavaDate(std::int64_t days_since_epoch);
// java.sql.Timestamp in UTC: `2024-01-15 09:30:00.0`.
std::string JavaTimestamp(std::int64_t millis_since_epoch);

// A utf8 array with the same nulls. Takes every table type that is not binary or nested; times and
// timestamps print as the stored integer. Text is returned as it is.
ArrayPtr JavaText(const ArrayPtr& values);
bool HasJavaText(const arrow::DataType& type);

// Hudi widens through decimal text, so that 0.1f becomes 0.1.
double WidenFloat(float value);

}  // namespace parka
