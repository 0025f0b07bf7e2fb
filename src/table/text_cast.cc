#include "table/text_cast.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/decimal.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "table/column_names.h"
#include "table/table_types.h"
#include "table/text_number.h"

namespace parka {
namespace {

// Each method gives the value, or nothing and perhaps a better reason than "is not a valid ...".
class ValueParser {
 public:
  ValueParser(const arrow::DataType& type, const TextStyle& style)
      : type_(type),
        style_(style),
        is_key_(std::ranges::find(style.key_paths, "") != style.key_paths.end()) {}

  std::string TakeReason() {
    return reason_.empty() ? "is not a valid " + TypeName(type_) : std::move(reason_);
  }

  static std::optional<bool> Boolean(std::string_view text) {
    const std::string word = ToLower(text);
    if (word == "true" || word == "1" || word == "t" || word == "yes" || word == "y") return true;
    if (word == "false" || word == "0" || word == "f" || word == "no" || word == "n") return false;
    return std::nullopt;
  }

  template <typename Int>
  std::optional<Int> Integer(std::string_view text) {
    Int plain = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), plain);
    const bool may_be_code = is_key_ && (text.starts_with('0') || text.starts_with("-0"));
    if (error == std::errc() && end == text.data() + text.size() && !may_be_code) return plain;
    const std::optional<PlainNumber> number = Number(text);
    if (!number) return std::nullopt;
    const std::optional<__int128> value = ToUnscaled(*number, 19, 0);
    using Limits = std::numeric_limits<Int>;
    if (!value || *value < Limits::min() || *value > Limits::max()) return DoesNotFit();
    return static_cast<Int>(*value);
  }

  template <typename Real>
  std::optional<Real> Float(std::string_view text) {
    const std::optional<PlainNumber> number = Number(text);
    if (!number) {
      const std::optional<double> special = ParseNonFinite(text);
      return special ? std::optional(static_cast<Real>(*special)) : std::nullopt;
    }
    const std::optional<NearestFloat> nearest = ToFloat(*number, sizeof(Real) == sizeof(float));
    if (!nearest) return DoesNotFit();
    if (!nearest->keeps_digits) {
      if (number->LooksWhole() || !style_.on_rounded) return DoesNotFit();
      style_.on_rounded(text);
    }
    return static_cast<Real>(nearest->value);
  }

  std::optional<arrow::Decimal128> Decimal(std::string_view text) {
    const auto& type = static_cast<const arrow::DecimalType&>(type_);
    const std::optional<PlainNumber> number = Number(text);
    if (!number) return std::nullopt;
    const std::optional<__int128> value = ToUnscaled(*number, type.precision(), type.scale());
    if (!value) return DoesNotFit();
    const auto bits = static_cast<unsigned __int128>(*value);
    return arrow::Decimal128(static_cast<std::int64_t>(bits >> 64U),
                             static_cast<std::uint64_t>(bits));
  }

  // A date or timestamp in units of `tick` nanoseconds.
  template <typename Int>
  std::optional<Int> Moment(std::string_view text, std::int64_t tick) {
    const std::optional<WrittenMoment> moment = ScanMoment(text);
    if (!moment) return std::nullopt;
    const std::optional<std::int32_t> days = moment->Days(style_.date_order);
    if (!days) {
      if (style_.date_order == DateOrder::kUnknown) {
        reason_ = "is an ambiguous date; pass --date-order dmy or mdy, or write it as YYYY-MM-DD";
      } else {
        reason_ = Concat("is not a date with the ",
                         style_.date_order == DateOrder::kDayFirst ? "day" : "month",
                         " first, as the column is read; see --date-order");
      }
      return std::nullopt;
    }
    std::int64_t ticks = 0;
    if (moment->nanos % tick != 0 || __builtin_mul_overflow(*days, kNanosPerDay / tick, &ticks) ||
        __builtin_add_overflow(ticks, moment->nanos / tick, &ticks)) {
      return DoesNotFit();
    }
    return static_cast<Int>(ticks);
  }

  template <typename Int>
  std::optional<Int> Time(std::string_view text, std::int64_t tick) {
    const std::optional<std::int64_t> nanos = ScanTimeOfDay(text);
    if (!nanos) return std::nullopt;
    if (*nanos % tick != 0) return DoesNotFit();
    return static_cast<Int>(*nanos / tick);
  }

  // Valid until the next call.
  std::optional<std::string_view> Hex(std::string_view text) {
    if (text.starts_with("0x") || text.starts_with("\\x")) text.remove_prefix(2);
    scratch_.resize(text.size() / 2);
    auto* bytes = reinterpret_cast<std::uint8_t*>(scratch_.data());
    const std::string upper = ToUpper(text);
    if (text.size() % 2 != 0 || !arrow::ParseHexValues(upper, bytes).ok()) {
      reason_ = "is not hexadecimal, as binary values in text must be";
      return std::nullopt;
    }
    if (type_.byte_width() >= 0 && scratch_.size() != static_cast<size_t>(type_.byte_width())) {
      return DoesNotFit();
    }
    return scratch_;
  }

 private:
  std::nullopt_t DoesNotFit() {
    reason_ = DoesNotFitReason(type_);
    return std::nullopt;
  }

  // 007, +15551234 or 12e3.
  bool IsCode(std::string_view text, const PlainNumber& number) const {
    return (number.whole.size() > 1 && number.whole.front() == '0') || text.starts_with('+') ||
           (number.has_exponent && arrow::is_integer(type_.id()));
  }

  std::optional<PlainNumber> Number(std::string_view text) {
    const DecimalMark mark = style_.decimal_mark;
    const bool in_doubt =
        mark == DecimalMark::kUnknown ||
        (mark == DecimalMark::kLikelyPoint && text.find(',') != std::string_view::npos);
    if (in_doubt && DependsOnDecimalMark(text)) {
      reason_ = "is an ambiguous number; pass --decimal-mark . or --decimal-mark ,";
      return std::nullopt;
    }
    const bool comma = mark == DecimalMark::kComma;
    auto number = ScanNumber(text, comma ? ',' : '.', scratch_);
    if (!number && ScanNumber(text, comma ? '.' : ',', scratch_)) {
      reason_ = Concat("is not a number with a decimal ", comma ? "comma" : "point",
                       ", as the column is read; see --decimal-mark");
    }
    if (is_key_ && number && IsCode(text, *number)) {
      reason_ = Concat("would lose its spelling in this key column of type ", TypeName(type_),
                       ", and could match another key; write it as a plain number, or keep such "
                       "keys in a new table whose key column is text");
      return std::nullopt;
    }
    return number;
  }

  const arrow::DataType& type_;
  const TextStyle& style_;
  bool is_key_;
  std::string scratch_;
  std::string reason_;
};

template <typename Builder, typename Parse>
ArrayPtr ParseEach(const arrow::StringArray& text, const TypePtr& type, ValueParser& parser,
                   const Parse& parse) {
  Builder builder(type, arrow::default_memory_pool());
  Check(builder.Reserve(text.length()));
  for (std::int64_t row = 0; row < text.length(); ++row) {
    if (text.IsValid(row)) {
      const std::string_view trimmed = TrimSpaces(text.GetView(row));
      if (const auto value = parse(trimmed)) {
        Check(builder.Append(*value));
        continue;
      }
      std::string reason = parser.TakeReason();
      if (!IsNullMarker(trimmed)) throw BadValue(row, Quote(text.GetView(row)) + " " + reason);
    }
    Check(builder.AppendNull());
  }
  return Unwrap(builder.Finish());
}

}  // namespace

bool IsNullMarker(std::string_view text) {
  static constexpr std::array<std::string_view, 13> kMarkers = {
      "", "null", "na", "n/a", "#n/a", "\\n", "none", "nil", "nan", "nat", "<na>", "(null)", "-"};
  return text.size() <= 6 && std::ranges::find(kMarkers, ToLower(text)) != kMarkers.end();
}

ArrayPtr ParseTextColumn(const arrow::StringArray& text, const TypePtr& type,
                         const TextStyle& style) {
  using arrow::Type;
  using std::int32_t;
  using std::int64_t;
  using std::string_view;
  ValueParser parser(*type, style);
  const int64_t tick = NanosPerTick(*type);
  const auto hex = [&](string_view v) { return parser.Hex(v); };
  switch (type->id()) {
    case Type::BOOL:
      return ParseEach<arrow::BooleanBuilder>(text, type, parser, ValueParser::Boolean);
    case Type::INT32:
      return ParseEach<arrow::Int32Builder>(
          text, type, parser, [&](string_view v) { return parser.Integer<int32_t>(v); });
    case Type::INT64:
      return ParseEach<arrow::Int64Builder>(
          text, type, parser, [&](string_view v) { return parser.Integer<int64_t>(v); });
    case Type::FLOAT:
      return ParseEach<arrow::FloatBuilder>(text, type, parser,
                                            [&](string_view v) { return parser.Float<float>(v); });
    case Type::DOUBLE:
      return ParseEach<arrow::DoubleBuilder>(
          text, type, parser, [&](string_view v) { return parser.Float<double>(v); });
    case Type::DECIMAL128:
      return ParseEach<arrow::Decimal128Builder>(text, type, parser,
                                                 [&](string_view v) { return parser.Decimal(v); });
    case Type::DATE32:
      return ParseEach<arrow::Date32Builder>(
          text, type, parser, [&](string_view v) { return parser.Moment<int32_t>(v, tick); });
    case Type::TIMESTAMP:
      return ParseEach<arrow::TimestampBuilder>(
          text, type, parser, [&](string_view v) { return parser.Moment<int64_t>(v, tick); });
    case Type::TIME32:
      return ParseEach<arrow::Time32Builder>(
          text, type, parser, [&](string_view v) { return parser.Time<int32_t>(v, tick); });
    case Type::TIME64:
      return ParseEach<arrow::Time64Builder>(
          text, type, parser, [&](string_view v) { return parser.Time<int64_t>(v, tick); });
    case Type::BINARY:
      return ParseEach<arrow::BinaryBuilder>(text, type, parser, hex);
    case Type::FIXED_SIZE_BINARY:
      return ParseEach<arrow::FixedSizeBinaryBuilder>(text, type, parser, hex);
    default:
      Fail(ErrorCode::kInternal, "text cannot be read as ", TypeName(*type));
  }
}

}  // namespace parka
