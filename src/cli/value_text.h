// The exact text of single values. None of it needs quoting in CSV or escaping in JSON, except
// where a function says so.
#pragma once

#include <arrow/util/decimal.h>

#include <cstdint>
#include <string_view>

#include "cli/text_buffer.h"

namespace parka::cli {

void AppendInteger(std::int64_t value, TextBuffer& out);
// The shortest text that reads back as the same value: 20.0, 0.1, 1e+30, NaN, -Infinity.
void AppendFloat(float value, TextBuffer& out);
void AppendFloat(double value, TextBuffer& out);
// Every digit of the scale, and never an exponent.
void AppendDecimal(const arrow::Decimal128& unscaled, int scale, TextBuffer& out);
void AppendHex(std::string_view bytes, TextBuffer& out);

// ISO 8601. A fraction of a second has as many groups of three digits as it needs.
void AppendDate(std::int64_t days, TextBuffer& out);
void AppendTime(std::int64_t ticks, std::int64_t ticks_per_second, TextBuffer& out);
void AppendTimestamp(std::int64_t ticks, std::int64_t ticks_per_second, TextBuffer& out);

// Any text, quoted if CSV needs it. The empty string is quoted, to tell it from null.
void AppendCsvField(std::string_view text, TextBuffer& out);
void AppendJsonString(std::string_view text, TextBuffer& out);

}  // namespace parka::cli
