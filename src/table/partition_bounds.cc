// PartitionFormat::Bounds: the values that a path can have come from.
#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/util/uri.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/java_text.h"
#include "table/partition_format.h"

namespace parka {
namespace {

using ScalarPtr = std::shared_ptr<arrow::Scalar>;

// Where tables from before Hudi 0.12 put nulls.
constexpr std::string_view kOldDefaultPartition = "default";

// The share of `path` that holds `column`, unless slashes inside values leave that in doubt.
std::optional<std::string> PartOf(const PartitionFormat& format, std::string_view path,
                                  const std::string& column) {
  std::optional<size_t> position;
  size_t depth = 0;
  for (const PartitionFormat::Field& field : format.fields) {
    if (field.time_based && !format.times) return std::nullopt;
    if (!field.time_based && field.name == column) position = depth;
    depth += 1 + (field.time_based && !format.escaped ? format.times->slashes() : 0);
  }
  if (!position || path.empty()) return std::nullopt;
  if (format.fields.size() == 1) return std::string(path);
  const std::vector<std::string> segments = Split(path, '/');
  if (segments.size() != depth) return std::nullopt;
  return segments[*position];
}

// The value that prints as `text`, or null.
ScalarPtr ParseValue(const std::string& text, const TypePtr& type) {
  if (type->id() == arrow::Type::STRING) return arrow::MakeScalar(text);
  if (!HasJavaText(*type) || text == "NaN") return nullptr;
  ScalarPtr value;
  if (type->id() == arrow::Type::TIMESTAMP) {
    // Timestamp text is in its writer's zone, so only the stored integer proves anything.
    const std::optional<std::int64_t> ticks = ParseInt(text);
    if (ticks) value = std::make_shared<arrow::TimestampScalar>(*ticks, type);
  } else if (type->id() == arrow::Type::DECIMAL128) {
    arrow::Decimal128 unscaled;
    std::int32_t precision = 0;
    std::int32_t scale = 0;
    if (arrow::Decimal128::FromString(text, &unscaled, &precision, &scale).ok()) {
      value = std::make_shared<arrow::Decimal128Scalar>(unscaled, type);
    }
  } else {
    value = arrow::Scalar::Parse(type, text).ValueOr(nullptr);
  }
  if (!value) return nullptr;
  const ArrayPtr printed = JavaText(Unwrap(arrow::MakeArrayFromScalar(*value, 1)));
  return static_cast<const arrow::StringArray&>(*printed).GetView(0) == text ? value : nullptr;
}

}  // namespace

ColumnBounds PartitionFormat::Bounds(std::string_view path, const std::string& column,
                                     const TypePtr& type) const {
  const std::optional<std::string> part = PartOf(*this, path, column);
  const std::string prefix = column + "=";
  // A writer may have used another style than the table records.
  if (!part || part->starts_with(prefix) != hive_style) return {};
  std::string text = part->substr(hive_style ? prefix.size() : 0);
  const bool is_string = type->id() == arrow::Type::STRING;
  if (dashes_as_slashes) {
    if (is_string && !escaped && text.find('/') != std::string::npos) return {};
    std::ranges::replace(text, '/', '-');
  }
  if (escaped) {
    std::string plain = arrow::util::UriUnescape(text);
    if (EscapePartitionValue(plain) != text) return {};
    text = std::move(plain);
  }
  if (text == kDefaultPartition || text == kOldDefaultPartition) {
    if (!is_string) return {.may_have_values = false};
    return {.min = arrow::MakeScalar(std::string()), .max = arrow::MakeScalar(text)};
  }
  const ScalarPtr value = ParseValue(text, type);
  if (!value) return {};
  return {.min = value, .max = value, .may_have_nulls = false};
}

}  // namespace parka
