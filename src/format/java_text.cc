#include "format/java_text.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/buffer.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "format/calendar.h"
#include "format/java_digits.h"

namespace parka {
namespace {

// `digits` with a point after the first `whole` of them, padded with zeros on either side.
std::string WithPoint(std::string digits, int whole) {
  if (whole <= 0) return "0." + std::string(static_cast<size_t>(-whole), '0') + digits;
  const auto point = static_cast<size_t>(whole);
  if (digits.size() <= point) digits.resize(point + 1, '0');
  return digits.insert(point, 1, '.');
}

template <typename Real>
std::string RealText(Real value) {
  if (std::isnan(value)) return "NaN";
  const std::string sign = std::signbit(value) ? "-" : "";
  if (std::isinf(value)) return sign + "Infinity";
  if (value == 0) return sign + "0.0";
  const auto [digits, exponent] = JavaDigits(std::abs(value));
  if (exponent >= -3 && exponent < 7) return sign + WithPoint(digits, exponent + 1);
  return sign + WithPoint(digits, 1) + "E" + std::to_string(exponent);
}

constexpr std::uint64_t kEightDigitLimit = 100'000'000;

// The eight digits of `value`, one in each byte, found by splitting all lanes in two at once.
std::uint64_t EightDigits(std::uint64_t value) {
  static_assert(std::endian::native == std::endian::little);
  const std::uint64_t fours = value / 10'000 | (value % 10'000) << 32U;
  const std::uint64_t hundreds = (fours * 10'486 >> 20U) & 0x0000'007F'0000'007FU;
  const std::uint64_t twos = hundreds | (fours - hundreds * 100) << 16U;
  const std::uint64_t tens = (twos * 103 >> 10U) & 0x000F'000F'000F'000FU;
  return tens | (twos - tens * 10) << 8U;
}

// Like std::to_chars, which is too slow for every key of a load. May write 7 bytes past the end.
char* WriteDigits(char* out, std::uint64_t value) {
  const bool leading = value < kEightDigitLimit;
  if (!leading) out = WriteDigits(out, value / kEightDigitLimit);
  const std::uint64_t digits = EightDigits(leading ? value : value % kEightDigitLimit);
  const unsigned skipped = leading ? std::min(std::countr_zero(digits) / 8, 7) : 0;
  const std::uint64_t text = (digits | 0x3030'3030'3030'3030U) >> (skipped * 8);
  std::memcpy(out, &text, sizeof text);
  return out + sizeof text - skipped;
}

template <typename Integer>
ArrayPtr IntegerText(const arrow::Array& values) {
  const std::int64_t rows = values.length();
  const auto* const numbers = values.data()->GetValues<Integer>(1);
  // Sizing the buffer for the widest number spares a copy to shrink it.
  std::uint64_t magnitude = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    magnitude |= static_cast<std::uint64_t>(numbers[row] < 0 ? ~numbers[row] : numbers[row]);
  }
  const std::int64_t chars_max = 1 + std::ssize(std::to_string(magnitude + 1));
  const BufferPtr offsets = Unwrap(arrow::AllocateBuffer((rows + 1) * 4));
  const std::shared_ptr<arrow::ResizableBuffer> chars =
      Unwrap(arrow::AllocateResizableBuffer(rows * chars_max + 7));
  auto* const ends = offsets->mutable_data_as<std::int32_t>();
  char* const first = chars->mutable_data_as<char>();
  char* next = first;
  ends[0] = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto bits = static_cast<std::uint64_t>(numbers[row]);
    const bool negative = numbers[row] < 0;
    if (negative) *next++ = '-';
    next = WriteDigits(next, negative ? 0 - bits : bits);
    ends[row + 1] = static_cast<std::int32_t>(next - first);
  }
  if (next - first > std::numeric_limits<std::int32_t>::max()) {
    Fail(ErrorCode::kUnsupported, "one batch of ", rows, " numbers exceeds 2 GiB as text");
  }
  Check(chars->Resize(next - first, /*shrink_to_fit=*/false));
  BufferPtr validity;
  if (values.null_count() > 0) {
    validity = Unwrap(arrow::internal::CopyBitmap(
        arrow::default_memory_pool(), values.null_bitmap_data(), values.offset(), rows));
  }
  return std::make_shared<arrow::StringArray>(rows, offsets, chars, validity, values.null_count());
}

template <typename ArrayType, typename Print>
ArrayPtr EachText(const arrow::Array& values, const Print& print) {
  const auto& typed = static_cast<const ArrayType&>(values);
  arrow::StringBuilder text;
  Check(text.Reserve(values.length()));
  for (std::int64_t row = 0; row < values.length(); ++row) {
    Check(typed.IsNull(row) ? text.AppendNull() : text.Append(print(typed.Value(row))));
  }
  return Unwrap(text.Finish());
}

}  // namespace

std::string JavaDouble(double value) { return RealText(value); }
std::string JavaFloat(float value) { return RealText(value); }

std::string JavaDecimal(const arrow::Decimal128& unscaled, int scale) {
  std::string digits = unscaled.ToIntegerString();
  if (scale == 0) return digits;
  const std::string sign = unscaled.IsNegative() ? "-" : "";
  digits.erase(0, sign.size());
  const int exponent = static_cast<int>(digits.size()) - 1 - scale;
  if (scale > 0 && exponent >= -6) return sign + WithPoint(digits, exponent + 1);
  return sign + (digits.size() > 1 ? WithPoint(digits, 1) : digits) + (exponent > 0 ? "E+" : "E") +
         std::to_string(exponent);
}

std::string JavaDate(std::int64_t days_since_epoch) {
  const CivilDate date = DateOfDay(days_since_epoch);
  return (date.year > 9999 ? "+" : "") + ZeroPadded(date.year, 4) + "-" +
         ZeroPadded(date.month, 2) + "-" + ZeroPadded(date.day, 2);
}

std::string JavaTimestamp(std::int64_t millis_since_epoch) {
  const std::int64_t millis = FloorMod(millis_since_epoch, kMillisPerDay);
  std::string text = JavaDate(FloorDiv(millis_since_epoch, kMillisPerDay));
  if (text.front() == '+') text.erase(0, 1);
  text += " " + ZeroPadded(millis / 3'600'000, 2) + ":" + ZeroPadded(millis / 60'000 % 60, 2) +
          ":" + ZeroPadded(millis / 1000 % 60, 2) + "." + ZeroPadded(millis % 1000, 3);
  for (int i = 0; i < 2 && text.back() == '0'; ++i) text.pop_back();
  return text;
}

bool HasJavaText(const arrow::DataType& type) {
  using enum arrow::Type::type;
  for (const auto id :
       {STRING, BOOL, INT32, INT64, FLOAT, DOUBLE, DECIMAL128, DATE32, TIME32, TIME64, TIMESTAMP}) {
    if (type.id() == id) return true;
  }
  return false;
}

ArrayPtr JavaText(const ArrayPtr& values) {
  switch (values->type_id()) {
    case arrow::Type::STRING:
      return values;
    case arrow::Type::INT32:
    case arrow::Type::TIME32:
      return IntegerText<std::int32_t>(*values);
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      return IntegerText<std::int64_t>(*values);
    case arrow::Type::BOOL:
      return EachText<arrow::BooleanArray>(
          *values, [](bool value) { return std::string_view(value ? "true" : "false"); });
    case arrow::Type::FLOAT:
      return EachText<arrow::FloatArray>(*values, JavaFloat);
    case arrow::Type::DOUBLE:
      return EachText<arrow::DoubleArray>(*values, JavaDouble);
    case arrow::Type::DATE32:
      return EachText<arrow::Date32Array>(*values, JavaDate);
    case arrow::Type::DECIMAL128: {
      const int scale = static_cast<const arrow::DecimalType&>(*values->type()).scale();
      return EachText<arrow::Decimal128Array>(*values, [scale](const std::uint8_t* bytes) {
        return JavaDecimal(arrow::Decimal128(bytes), scale);
      });
    }
    default:
      Fail(ErrorCode::kUnsupported, "values of type ", *values->type(), " have no text form");
  }
}

double WidenFloat(float value) {
  double wide = value;
  if (std::isfinite(value)) {
    const std::string text = JavaFloat(value);
    std::from_chars(text.data(), text.data() + text.size(), wide);
  }
  return wide;
}

}  // namespace parka
