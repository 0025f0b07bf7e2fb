#include "table/timestamp_partitioner.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "format/calendar.h"
#include "table/key_field.h"

namespace parka {
namespace {

constexpr std::string_view kPrefix = "hoodie.keygen.timebased.";
constexpr std::string_view kOldPrefix = "hoodie.deltastreamer.keygen.timebased.";
// Leaves room to add offsets.
constexpr std::int64_t kInstantLimit = std::int64_t{1} << 62U;

std::optional<std::string> Setting(const Properties& properties, std::string_view name) {
  for (const std::string_view prefix : {kPrefix, kOldPrefix}) {
    const auto found = properties.find(Concat(prefix, name));
    if (found != properties.end()) return found->second;
  }
  return std::nullopt;
}

std::string RequiredSetting(const Properties& properties, std::string_view name) {
  std::string value = Setting(properties, name).value_or("");
  if (value.empty()) {
    Fail(ErrorCode::kUnsupported, "timestamp partitions need the option ", kPrefix, name);
  }
  return value;
}

std::optional<JavaZone> ZoneSetting(const Properties& properties, std::string_view name) {
  const std::string id =
      Setting(properties, "timezone").value_or(Setting(properties, name).value_or(""));
  if (Trim(id).empty()) return std::nullopt;
  const std::optional<JavaZone> zone = JavaZone::Named(id);
  if (!zone) {
    Fail(ErrorCode::kUnsupported, "the partition time zone ", Quote(id),
         " is unknown on this machine; use a name such as Europe/Paris, UTC or GMT+8:00");
  }
  return zone;
}

// The setting is a regular expression, of which only plain and escaped characters are supported.
std::string FormatDelimiter(const Properties& properties) {
  constexpr std::string_view kName = "input.dateformat.list.delimiter.regex";
  constexpr std::string_view kSpecial = R"(\.[]{}()*+?^$|)";
  const std::string regex(Trim(Setting(properties, kName).value_or("")));
  std::string delimiter;
  for (size_t i = 0; i < regex.size(); ++i) {
    const bool escaped = regex[i] == '\\' && i + 1 < regex.size();
    if (escaped) ++i;
    if (escaped != (kSpecial.find(regex[i]) != std::string_view::npos)) {
      Fail(ErrorCode::kUnsupported, kPrefix, kName, " is ", Quote(regex),
           ", but Parka supports only a fixed delimiter");
    }
    delimiter += regex[i];
  }
  return delimiter.empty() ? "," : delimiter;
}

void RequireBuiltInParser(const Properties& properties) {
  for (const char* key : {"hoodie.keygen.datetime.parser.class",
                          "hoodie.deltastreamer.keygen.datetime.parser.class"}) {
    const auto found = properties.find(key);
    if (found != properties.end() &&
        !found->second.starts_with("org.apache.hudi.keygen.parser.HoodieDateTimeParser")) {
      Fail(ErrorCode::kUnsupported, "partition dates are parsed by the Java class ",
           Quote(found->second), ", which Parka cannot run");
    }
  }
}

std::int64_t Truncate(double value) {
  constexpr auto kLimit = static_cast<double>(kInstantLimit);
  return std::isnan(value) ? 0 : static_cast<std::int64_t>(std::clamp(value, -kLimit, kLimit));
}

std::int64_t WholeNumberAt(const arrow::Array& numbers, std::int64_t row) {
  const arrow::ArrayData& data = *numbers.data();
  switch (numbers.type_id()) {
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return data.GetValues<std::int32_t>(1)[row];
    case arrow::Type::FLOAT:
      return Truncate(data.GetValues<float>(1)[row]);
    case arrow::Type::DOUBLE:
      return Truncate(data.GetValues<double>(1)[row]);
    case arrow::Type::DECIMAL128: {
      const int scale = static_cast<const arrow::DecimalType&>(*data.type).scale();
      const arrow::Decimal128 value(static_cast<const arrow::Decimal128Array&>(numbers).Value(row));
      const arrow::Decimal128 whole = value.ReduceScaleBy(scale, /*round=*/false);
      return whole.ToInteger<std::int64_t>().ValueOr(std::numeric_limits<std::int64_t>::max());
    }
    case arrow::Type::STRING: {
      const std::string_view text = static_cast<const arrow::StringArray&>(numbers).GetView(row);
      if (const std::optional<std::int64_t> number = ParseInt(text)) return *number;
      Fail(ErrorCode::kInvalidInput, Quote(text),
           " is not a whole number; correct it, or for dates set ", kPrefix,
           "timestamp.type to DATE_STRING");
    }
    default:
      return data.GetValues<std::int64_t>(1)[row];
  }
}

std::string PrintIn(const JodaPattern& pattern, const JavaZone& zone, std::int64_t instant) {
  const std::int64_t offset = zone.OffsetAt(instant);
  return pattern.Print(instant + offset, offset);
}

}  // namespace

std::optional<TimestampPartitioner::Unit> TimestampPartitioner::UnitOf(
    const Properties& properties) {
  const std::string type = RequiredSetting(properties, "timestamp.type");
  if (type == "DATE_STRING" || type == "MIXED") return std::nullopt;
  if (type == "UNIX_TIMESTAMP") return Unit{.times = 1000};
  if (type == "EPOCHMILLISECONDS") return Unit{};
  if (type == "EPOCHMICROSECONDS") return Unit{.per = 1000};
  if (type != "SCALAR") {
    Fail(
        ErrorCode::kUnsupported, kPrefix, "timestamp.type is ", Quote(type),
        "; use UNIX_TIMESTAMP, EPOCHMILLISECONDS, EPOCHMICROSECONDS, SCALAR, DATE_STRING or MIXED");
  }
  const std::string unit =
      ToUpper(Setting(properties, "timestamp.scalar.time.unit").value_or("SECONDS"));
  if (unit == "NANOSECONDS") return Unit{.per = 1'000'000};
  if (unit == "MICROSECONDS") return Unit{.per = 1000};
  if (unit == "MILLISECONDS") return Unit{};
  if (unit == "SECONDS") return Unit{.times = 1000};
  if (unit == "MINUTES") return Unit{.times = 60'000};
  if (unit == "HOURS") return Unit{.times = 3'600'000};
  if (unit == "DAYS") return Unit{.times = kMillisPerDay};
  Fail(ErrorCode::kUnsupported, kPrefix, "timestamp.scalar.time.unit is ", Quote(unit),
       "; use DAYS, HOURS, MINUTES, SECONDS, MILLISECONDS, MICROSECONDS or NANOSECONDS");
}

TimestampPartitioner::TimestampPartitioner(const Properties& properties, bool true_instants)
    : true_instants_(true_instants),
      unit_(UnitOf(properties)),
      output_(RequiredSetting(properties, "output.dateformat"), JodaPattern::Use::kPrint),
      input_zone_(ZoneSetting(properties, "input.timezone")),
      output_zone_(ZoneSetting(properties, "output.timezone")) {
  RequireBuiltInParser(properties);
  if (!input_zone_ || !output_zone_) local_zone_ = JavaZone::Local();
  if (unit_) return;
  input_formats_ = RequiredSetting(properties, "input.dateformat");
  const std::string delimiter = FormatDelimiter(properties);
  for (size_t start = 0; start < input_formats_.size();) {
    const size_t end = std::min(input_formats_.find(delimiter, start), input_formats_.size());
    inputs_.emplace_back(Trim(std::string_view(input_formats_).substr(start, end - start)),
                         JodaPattern::Use::kPrintAndParse);
    start = end + delimiter.size();
  }
}

std::string TimestampPartitioner::TypeRefusal(const std::string& field,
                                              const arrow::DataType& type) const {
  using enum arrow::Type::type;
  const auto id = type.id();
  const bool is_number = id == INT32 || id == INT64 || id == FLOAT || id == DOUBLE ||
                         id == DECIMAL128 || id == DATE32 || id == TIMESTAMP;
  // Spark SQL turns a numeric partition column into a string of its digits.
  if (IsInstant(type) || id == STRING || (unit_ && is_number)) return "";
  const std::string_view way_out = id == DATE32 ? "set it to SCALAR, with the unit DAYS"
                                   : is_number  ? "set it to the unit that the column counts in"
                                                : "partition by a string, number, date or time";
  return Concat("the partition column ", Quote(field), " has type ", type, ", which does not suit ",
                kPrefix, "timestamp.type; ", way_out);
}

std::int64_t TimestampPartitioner::InstantAt(const arrow::Array& numbers, std::int64_t row) const {
  Unit unit = unit_.value_or(Unit{});
  if (numbers.IsNull(row)) return unit.times / unit.per;  // Hudi reads null as the number 1
  if ((true_instants_ || !unit_) && IsInstant(*numbers.type())) {
    unit = {.per = TicksPerMilli(*numbers.type())};
  }
  std::int64_t instant = WholeNumberAt(numbers, row);
  if (unit.per > 1) instant /= unit.per;
  if (__builtin_mul_overflow(instant, unit.times, &instant)) return kInstantLimit;
  return std::clamp(instant, -kInstantLimit, kInstantLimit);
}

ArrayPtr TimestampPartitioner::Coarsen(const ArrayPtr& values) const {
  const std::int64_t resolution = output_.Resolution();
  if (values->type_id() == arrow::Type::STRING || resolution == 0) return values;
  const JavaZone zone = output_zone_.value_or(local_zone_);
  const BufferPtr buffer = Unwrap(arrow::AllocateBuffer(values->length() * 8));
  auto* const periods = buffer->mutable_data_as<std::int64_t>();
  // Nulls and values out of range each get a period of their own.
  for (std::int64_t row = 0; row < values->length(); ++row) {
    const std::int64_t instant = InstantAt(*values, row);
    periods[row] = values->IsNull(row) ? std::numeric_limits<std::int64_t>::min()
                   : std::abs(instant) == kInstantLimit
                       ? std::numeric_limits<std::int64_t>::max()
                       : FloorDiv(instant + zone.OffsetAt(instant), resolution);
  }
  return std::make_shared<arrow::Int64Array>(values->length(), buffer);
}

std::string TimestampPartitioner::Print(const arrow::Array& values, std::int64_t row) const {
  if (!unit_ && values.IsNull(row)) {
    const JavaZone zone = input_zone_.value_or(output_zone_.value_or(JavaZone()));
    return PrintText(PrintIn(inputs_[0], zone, 1));
  }
  if (!unit_ && values.type_id() == arrow::Type::STRING) {
    return PrintText(static_cast<const arrow::StringArray&>(values).GetView(row));
  }
  const std::int64_t instant = InstantAt(values, row);
  if (std::abs(instant) == kInstantLimit) {
    Fail(ErrorCode::kInvalidInput, "the value is too large to be a time; check it against ",
         kPrefix, "timestamp.type");
  }
  return PrintIn(output_, output_zone_.value_or(local_zone_), instant);
}

std::string TimestampPartitioner::PrintText(std::string_view text) const {
  for (const JodaPattern& input : inputs_) {
    const std::optional<JodaPattern::Time> time = input.Parse(text);
    if (!time) continue;
    const JavaZone written_in =
        time->offset ? JavaZone::Fixed(*time->offset) : input_zone_.value_or(local_zone_);
    const std::optional<std::int64_t> instant = written_in.InstantOf(time->local);
    if (!instant) {
      Fail(ErrorCode::kInvalidInput, "clocks skipped the time ", Quote(text),
           " in the input time zone; correct the value");
    }
    return PrintIn(output_, output_zone_.value_or(input_zone_.value_or(written_in)), *instant);
  }
  Fail(ErrorCode::kInvalidInput, Quote(text), " is not a time in the table's format ",
       Quote(input_formats_), "; correct the value");
}

size_t TimestampPartitioner::slashes() const {
  return static_cast<size_t>(std::ranges::count(output_.Print(0, 0), '/'));
}

}  // namespace parka
