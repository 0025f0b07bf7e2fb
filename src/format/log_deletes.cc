// Delete blocks: one Avro datum of Hudi's HoodieDeleteRecordList, whose schema no file holds.
#include <arrow/array.h>
#include <arrow/buffer_builder.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <array>
#include <charconv>
#include <limits>
#include <optional>
#include <utility>

#include "base/error.h"
#include "format/avro/binary.h"
#include "format/java_text.h"
#include "format/log_content.h"

namespace parka {
namespace {

constexpr int kWrapperDecimalScale = 15;

// The branches of the ordering value's union.
enum class Wrapper : std::uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kDate,
  kDecimal,
  kTimeMicros,
  kTimestampMicros,
  kArray,  // inside an array this branch is another date
};

struct OrderingValue {
  Wrapper wrapper = Wrapper::kNull;
  std::int64_t integer = 0;
  double real = 0;
  std::string_view bytes;

  bool is_integer() const { return wrapper == Wrapper::kInt || wrapper == Wrapper::kLong; }
};

OrderingValue ReadValue(ByteCursor& in, bool in_array) {
  const std::int64_t branch = avro::ReadLong(in);
  if (branch < 0 || branch > static_cast<int>(Wrapper::kArray)) {
    Fail(ErrorCode::kCorrupt, "unknown kind of ordering value ", branch);
  }
  OrderingValue value{.wrapper = static_cast<Wrapper>(branch)};
  if (in_array && value.wrapper == Wrapper::kArray) value.wrapper = Wrapper::kDate;
  switch (value.wrapper) {
    case Wrapper::kNull:
    case Wrapper::kArray:
      break;
    case Wrapper::kBoolean:
      value.integer = avro::ReadBoolean(in) ? 1 : 0;
      break;
    case Wrapper::kInt:
    case Wrapper::kDate:
      value.integer = avro::ReadInt(in);
      break;
    case Wrapper::kLong:
    case Wrapper::kTimeMicros:
    case Wrapper::kTimestampMicros:
      value.integer = avro::ReadLong(in);
      break;
    case Wrapper::kFloat:
      value.real = in.Little<float>();
      break;
    case Wrapper::kDouble:
      value.real = in.Little<double>();
      break;
    case Wrapper::kBytes:
    case Wrapper::kDecimal:
      value.bytes = avro::ReadBytes(in);
      break;
    case Wrapper::kString:
      value.bytes = avro::ReadString(in);
      break;
  }
  return value;
}

// Reads the index of a ["null", T] union.
bool ReadPresent(ByteCursor& in) {
  const std::int64_t branch = avro::ReadLong(in);
  if (branch != 0 && branch != 1) FailCorrupt("a union has no such branch");
  return branch == 1;
}

// The value for a column that Arrow stores as int32 or int64.
std::optional<std::int64_t> ToInteger(const OrderingValue& value, const arrow::DataType& type) {
  constexpr std::int64_t kMillisPerDay = 86'400'000;
  const auto in_unit = [&](Wrapper micros, bool millis) -> std::optional<std::int64_t> {
    if (value.is_integer()) return value.integer;
    if (value.wrapper != micros) return std::nullopt;
    return millis ? value.integer / 1000 - (value.integer % 1000 < 0 ? 1 : 0) : value.integer;
  };
  switch (type.id()) {
    case arrow::Type::TIMESTAMP:
      return in_unit(
          Wrapper::kTimestampMicros,
          static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::MILLI);
    case arrow::Type::TIME32:
    case arrow::Type::TIME64: {
      const bool millis = type.id() == arrow::Type::TIME32;
      const auto time = in_unit(Wrapper::kTimeMicros, millis);
      const bool valid = time && *time >= 0 && *time < kMillisPerDay * (millis ? 1 : 1000);
      return valid ? time : std::nullopt;
    }
    case arrow::Type::DATE32:
      if (value.wrapper == Wrapper::kDate) return value.integer;
      [[fallthrough]];
    default:
      return value.is_integer() ? std::optional(value.integer) : std::nullopt;
  }
}

// Builds one array of a table type from ordering values.
class ValueColumn {
 public:
  explicit ValueColumn(TypePtr type)
      : type_(std::move(type)),
        width_(std::max(type_->byte_width(), 0)),
        has_offsets_(arrow::is_binary_like(type_->id())) {
    if (has_offsets_) offsets_.AppendLittle<std::int32_t>(0);
  }

  // Converts `value` for the next Append. False if it cannot be compared with this column.
  bool Stage(const OrderingValue& value) {
    staged_.reset();
    if (value.wrapper == Wrapper::kNull) return true;
    Convert(value);
    return staged_.has_value();
  }

  // Appends the staged value, or null.
  void Append(bool use_staged) {
    const bool valid = use_staged && staged_;
    Check(validity_.Append(valid));
    if (type_->id() == arrow::Type::BOOL) {
      Check(booleans_.Append(valid && staged_->front() != 0));
    } else if (valid) {
      values_.Append(*staged_);
    } else {
      std::memset(values_.Extend(width_), 0, width_);
    }
    if (has_offsets_) offsets_.AppendLittle(static_cast<std::int32_t>(values_.size()));
  }

  ArrayPtr Finish() {
    const std::int64_t length = validity_.length();
    const std::int64_t nulls = validity_.false_count();
    if (arrow::is_nested(type_->id())) return Unwrap(arrow::MakeArrayOfNull(type_, length));
    arrow::BufferVector buffers = {nulls == 0 ? nullptr : Unwrap(validity_.Finish())};
    if (has_offsets_) buffers.push_back(offsets_.Finish());
    buffers.push_back(type_->id() == arrow::Type::BOOL ? Unwrap(booleans_.Finish())
                                                       : values_.Finish());
    return arrow::MakeArray(arrow::ArrayData::Make(type_, length, std::move(buffers), nulls));
  }

 private:
  template <typename T>
  void StageNumber(T number) {
    std::memcpy(number_.data(), &number, sizeof(T));
    staged_.emplace(number_.data(), sizeof(T));
  }

  void Convert(const OrderingValue& value) {
    const Wrapper wrapper = value.wrapper;
    const bool is_bytes = wrapper == Wrapper::kBytes;
    switch (type_->id()) {
      case arrow::Type::BOOL:
        if (wrapper == Wrapper::kBoolean) StageNumber(value.integer != 0);
        break;
      case arrow::Type::INT32:
      case arrow::Type::DATE32:
      case arrow::Type::TIME32:
        if (const auto n = ToInteger(value, *type_); n && std::in_range<std::int32_t>(*n)) {
          StageNumber(static_cast<std::int32_t>(*n));
        }
        break;
      case arrow::Type::INT64:
      case arrow::Type::TIME64:
      case arrow::Type::TIMESTAMP:
        if (const auto n = ToInteger(value, *type_)) StageNumber(*n);
        break;
      case arrow::Type::FLOAT:
        if (value.is_integer()) StageNumber(static_cast<float>(value.integer));
        if (wrapper == Wrapper::kFloat) StageNumber(static_cast<float>(value.real));
        break;
      case arrow::Type::DOUBLE:
        if (value.is_integer()) StageNumber(static_cast<double>(value.integer));
        if (wrapper == Wrapper::kFloat) StageNumber(WidenFloat(static_cast<float>(value.real)));
        if (wrapper == Wrapper::kDouble) StageNumber(value.real);
        break;
      case arrow::Type::STRING:
        if (wrapper == Wrapper::kString || (is_bytes && IsUtf8(value.bytes))) staged_ = value.bytes;
        break;
      case arrow::Type::BINARY:
        if (wrapper == Wrapper::kString || is_bytes) staged_ = value.bytes;
        break;
      case arrow::Type::FIXED_SIZE_BINARY:
        if (is_bytes && value.bytes.size() == width_) staged_ = value.bytes;
        break;
      case arrow::Type::DECIMAL128:
        if (wrapper == Wrapper::kDecimal) ConvertDecimal(avro::DecodeDecimal(value.bytes));
        break;
      default:
        break;
    }
  }

  void ConvertDecimal(avro::Int128 unscaled) {
    const auto& type = static_cast<const arrow::Decimal128Type&>(*type_);
    const avro::Int128 factor = avro::PowerOfTen(std::abs(type.scale() - kWrapperDecimalScale));
    if (type.scale() < kWrapperDecimalScale) {
      if (unscaled % factor != 0) return;
      unscaled /= factor;
    } else if (__builtin_mul_overflow(unscaled, factor, &unscaled)) {
      return;
    }
    const avro::Int128 limit = avro::PowerOfTen(type.precision());
    if (unscaled > -limit && unscaled < limit) StageNumber(unscaled);
  }

  TypePtr type_;
  std::size_t width_;
  bool has_offsets_;
  std::array<char, sizeof(avro::Int128)> number_{};
  std::optional<std::string_view> staged_;  // in Arrow's layout
  arrow::TypedBufferBuilder<bool> validity_;
  arrow::TypedBufferBuilder<bool> booleans_;
  ByteSink offsets_;
  ByteSink values_;
};

// Stages one value in each column. False if the delete holds whatever the ordering.
bool StageOrdering(ByteCursor& in, std::vector<ValueColumn>& columns) {
  const OrderingValue value = ReadValue(in, /*in_array=*/false);
  if (value.wrapper != Wrapper::kArray) {
    const bool unconditional = value.wrapper == Wrapper::kInt && value.integer == 0;
    return !unconditional && columns.size() == 1 && columns[0].Stage(value);
  }
  if (!ReadPresent(in)) return false;
  std::size_t items = 0;
  bool comparable = true;
  while (std::size_t count = avro::ReadItemCount(in)) {
    for (; count > 0; --count, ++items) {
      const OrderingValue item = ReadValue(in, /*in_array=*/true);
      comparable &= items < columns.size() && columns[items].Stage(item);
    }
  }
  return comparable && items == columns.size();
}

void AppendOrdering(const arrow::Array* ordering, std::int64_t row, ByteSink& out) {
  Wrapper wrapper = Wrapper::kInt;
  std::int64_t value = 0;
  if (ordering != nullptr && ordering->IsValid(row)) {
    if (ordering->type_id() == arrow::Type::INT64) {
      wrapper = Wrapper::kLong;
      value = static_cast<const arrow::Int64Array*>(ordering)->Value(row);
    } else {
      value = static_cast<const arrow::Int32Array*>(ordering)->Value(row);
    }
  }
  avro::AppendLong(static_cast<std::int64_t>(wrapper), out);
  avro::AppendLong(value, out);
}

}  // namespace

DeletedKeys DecodeDeleteBlock(const arrow::Buffer& content,
                              const std::vector<TypePtr>& ordering_types) {
  ByteCursor in = ByteCursor::Over(std::string_view(content));
  const auto version = in.Big<std::uint32_t>();
  if (version == 1 || version == 2) {
    Fail(ErrorCode::kUnsupported, "the delete block has version ", version,
         ", which Hudi wrote with Kryo before 0.14; compact the table with Hudi first");
  }
  if (version != kLogContentVersion) {
    Fail(ErrorCode::kCorrupt, "unknown delete block version ", version);
  }
  const std::int64_t length = in.Big<std::int32_t>();
  if (std::cmp_not_equal(length, in.remaining())) {
    Fail(ErrorCode::kCorrupt, "the delete block declares ", length, " bytes but has ",
         in.remaining());
  }

  ValueColumn keys(arrow::utf8());
  std::vector<ValueColumn> columns(ordering_types.begin(), ordering_types.end());
  while (std::size_t count = avro::ReadItemCount(in)) {
    for (; count > 0; --count) {
      if (!ReadPresent(in)) FailCorrupt("a delete has no record key");
      keys.Append(keys.Stage({.wrapper = Wrapper::kString, .bytes = avro::ReadString(in)}));
      if (ReadPresent(in)) avro::ReadBytes(in);  // the partition path, which the file implies
      const bool conditional = StageOrdering(in, columns);
      for (ValueColumn& column : columns) column.Append(conditional);
    }
  }
  if (in.remaining() != 0) FailCorrupt("bytes follow the block's last delete");

  DeletedKeys deletes{.keys = keys.Finish()};
  for (ValueColumn& column : columns) deletes.ordering.push_back(column.Finish());
  return deletes;
}

BufferPtr EncodeDeleteBlock(const DeletedKeys& deletes, std::string_view partition_path) {
  const std::int64_t count = deletes.keys->length();
  const arrow::Array* ordering = deletes.ordering.empty() ? nullptr : deletes.ordering[0].get();
  if (deletes.keys->type_id() != arrow::Type::STRING || deletes.keys->null_count() != 0) {
    Fail(ErrorCode::kInternal, "deleted keys must be strings and not null");
  }
  if (ordering != nullptr &&
      (deletes.ordering.size() != 1 || ordering->length() != count ||
       (ordering->type_id() != arrow::Type::INT32 && ordering->type_id() != arrow::Type::INT64))) {
    Fail(ErrorCode::kInternal, "a delete's ordering value must be one int32 or int64");
  }

  ByteSink out;
  out.AppendBig(kLogContentVersion);
  out.AppendBig<std::uint32_t>(0);  // the payload's length, filled in below
  const std::size_t payload_start = out.size();
  const auto& keys = static_cast<const arrow::StringArray&>(*deletes.keys);
  if (count > 0) avro::AppendLong(count, out);
  for (std::int64_t row = 0; row < count; ++row) {
    for (const std::string_view text : {keys.GetView(row), partition_path}) {
      avro::AppendLong(1, out);
      avro::AppendBytes(text, out);
    }
    AppendOrdering(ordering, row, out);
  }
  avro::AppendLong(0, out);
  if (out.size() > std::numeric_limits<std::int32_t>::max()) {
    Fail(ErrorCode::kInvalidInput, "a block of ", count, " deletes exceeds Hudi's 2 GiB limit");
  }
  const auto length = ReverseBytes(static_cast<std::uint32_t>(out.size() - payload_start));
  std::memcpy(out.data() + payload_start - sizeof(length), &length, sizeof(length));
  return out.Finish();
}

}  // namespace parka
