#include "cli/text_column.h"

#include <arrow/array.h>
#include <arrow/type.h>

#include <cmath>
#include <string>

#include "base/error.h"
#include "cli/value_text.h"

namespace parka::cli {
namespace {

template <typename Value>
const Value* ValuesOf(const arrow::Array& array) {
  return array.data()->GetValues<Value>(1);
}

std::int64_t TicksPerSecond(arrow::TimeUnit::type unit) {
  switch (unit) {
    case arrow::TimeUnit::SECOND:
      return 1;
    case arrow::TimeUnit::MILLI:
      return 1'000;
    case arrow::TimeUnit::MICRO:
      return 1'000'000;
    default:
      return 1'000'000'000;
  }
}

// The JSON of the part of `child` that the rows of `lists` cover.
TextColumn RenderElements(const arrow::ListArray& lists, const arrow::Array& child) {
  const std::int64_t first = lists.value_offset(0);
  TextColumn elements;
  elements.Render(*child.Slice(first, lists.value_offset(lists.length()) - first),
                  TextStyle::kJson);
  return elements;
}

}  // namespace

template <typename AppendValue>
void TextColumn::Fill(const arrow::Array& array, TextStyle style, AppendValue append_value) {
  const std::string_view null = style == TextStyle::kPlain  ? "NULL"
                                : style == TextStyle::kJson ? "null"
                                                            : "";
  const bool has_nulls = array.null_count() != 0;
  for (std::int64_t row = 0; row < array.length(); ++row) {
    if (has_nulls && array.IsNull(row)) {
      text_.Append(null);
    } else {
      append_value(row);
    }
    offsets_[row + 1] = text_.size();
  }
}

template <typename Float>
void TextColumn::RenderFloats(const arrow::Array& array, TextStyle style) {
  Fill(array, style, [&, values = ValuesOf<Float>(array)](std::int64_t row) {
    // JSON has no number for NaN or infinity.
    const bool quoted = style == TextStyle::kJson && !std::isfinite(values[row]);
    if (quoted) text_.Append('"');
    AppendFloat(values[row], text_);
    if (quoted) text_.Append('"');
  });
}

template <typename Bytes>
void TextColumn::RenderHex(const Bytes& array, TextStyle style) {
  Fill(array, style, [&](std::int64_t row) {
    const std::string_view bytes = array.GetView(row);
    const bool quoted = style == TextStyle::kJson || (style == TextStyle::kCsv && bytes.empty());
    if (quoted) text_.Append('"');
    AppendHex(bytes, text_);
    if (quoted) text_.Append('"');
  });
}

void TextColumn::Render(const arrow::Array& array, TextStyle style) {
  text_.Clear();
  offsets_.assign(array.length() + 1, 0);
  if (array.length() == 0) return;
  switch (array.type_id()) {
    case arrow::Type::NA:
      return Fill(array, style, [](std::int64_t) {});
    case arrow::Type::BOOL:
      return Fill(array, style, [&](std::int64_t row) {
        text_.Append(static_cast<const arrow::BooleanArray&>(array).Value(row) ? "true" : "false");
      });
    case arrow::Type::INT32:
      return Fill(array, style, [&, values = ValuesOf<std::int32_t>(array)](std::int64_t row) {
        AppendInteger(values[row], text_);
      });
    case arrow::Type::INT64:
      return Fill(array, style, [&, values = ValuesOf<std::int64_t>(array)](std::int64_t row) {
        AppendInteger(values[row], text_);
      });
    case arrow::Type::FLOAT:
      return RenderFloats<float>(array, style);
    case arrow::Type::DOUBLE:
      return RenderFloats<double>(array, style);
    case arrow::Type::DECIMAL128: {
      const auto& decimals = static_cast<const arrow::Decimal128Array&>(array);
      const int scale = static_cast<const arrow::DecimalType&>(*array.type()).scale();
      return Fill(array, style, [&](std::int64_t row) {
        AppendDecimal(arrow::Decimal128(decimals.GetValue(row)), scale, text_);
      });
    }
    case arrow::Type::STRING:
      return Fill(array, style, [&](std::int64_t row) {
        const std::string_view text = static_cast<const arrow::StringArray&>(array).GetView(row);
        if (style == TextStyle::kCsv) {
          AppendCsvField(text, text_);
        } else if (style == TextStyle::kJson) {
          AppendJsonString(text, text_);
        } else {
          text_.Append(text);
        }
      });
    case arrow::Type::BINARY:
      return RenderHex(static_cast<const arrow::BinaryArray&>(array), style);
    case arrow::Type::FIXED_SIZE_BINARY:
      return RenderHex(static_cast<const arrow::FixedSizeBinaryArray&>(array), style);
    case arrow::Type::DATE32:
    case arrow::Type::TIME32:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      return RenderTemporal(array, style);
    case arrow::Type::LIST:
    case arrow::Type::MAP:
    case arrow::Type::STRUCT:
      return RenderNested(array, style);
    default:
      Fail(ErrorCode::kUnsupported, "cannot print values of type ", array.type()->ToString(),
           "; use --format parquet or --format arrow");
  }
}

void TextColumn::RenderTemporal(const arrow::Array& array, TextStyle style) {
  const std::string_view quote = style == TextStyle::kJson ? "\"" : "";
  const auto fill = [&](auto append_value) {
    Fill(array, style, [&](std::int64_t row) {
      text_.Append(quote);
      append_value(row);
      text_.Append(quote);
    });
  };
  if (array.type_id() == arrow::Type::DATE32) {
    fill([&, days = ValuesOf<std::int32_t>(array)](std::int64_t row) {
      AppendDate(days[row], text_);
    });
  } else if (array.type_id() == arrow::Type::TIMESTAMP) {
    const auto& type = static_cast<const arrow::TimestampType&>(*array.type());
    const std::int64_t per_second = TicksPerSecond(type.unit());
    const std::string_view zone = type.timezone().empty() ? "" : "Z";
    fill([&, ticks = ValuesOf<std::int64_t>(array)](std::int64_t row) {
      AppendTimestamp(ticks[row], per_second, text_);
      text_.Append(zone);
    });
  } else {
    const auto& type = static_cast<const arrow::TimeType&>(*array.type());
    const bool narrow = type.id() == arrow::Type::TIME32;
    fill([&, per_second = TicksPerSecond(type.unit())](std::int64_t row) {
      AppendTime(narrow ? ValuesOf<std::int32_t>(array)[row] : ValuesOf<std::int64_t>(array)[row],
                 per_second, text_);
    });
  }
}

void TextColumn::RenderNested(const arrow::Array& array, TextStyle style) {
  if (style == TextStyle::kCsv) {
    TextColumn json;
    json.Render(array, TextStyle::kJson);
    Fill(array, style, [&](std::int64_t row) { AppendCsvField(json[row], text_); });
  } else if (array.type_id() == arrow::Type::LIST) {
    RenderLists(static_cast<const arrow::ListArray&>(array), style);
  } else if (array.type_id() == arrow::Type::MAP) {
    RenderMaps(static_cast<const arrow::MapArray&>(array), style);
  } else {
    RenderStructs(static_cast<const arrow::StructArray&>(array), style);
  }
}

void TextColumn::RenderLists(const arrow::ListArray& array, TextStyle style) {
  const TextColumn elements = RenderElements(array, *array.values());
  Fill(array, style, [&](std::int64_t row) {
    const std::int64_t first = array.value_offset(row) - array.value_offset(0);
    text_.Append('[');
    for (std::int64_t i = 0; i < array.value_length(row); ++i) {
      if (i > 0) text_.Append(',');
      text_.Append(elements[first + i]);
    }
    text_.Append(']');
  });
}

// Hudi's map keys are strings, so their JSON is a valid member name.
void TextColumn::RenderMaps(const arrow::MapArray& array, TextStyle style) {
  const auto& entries = static_cast<const arrow::StructArray&>(*array.values());
  const TextColumn keys = RenderElements(array, *entries.field(0));
  const TextColumn items = RenderElements(array, *entries.field(1));
  Fill(array, style, [&](std::int64_t row) {
    const std::int64_t first = array.value_offset(row) - array.value_offset(0);
    text_.Append('{');
    for (std::int64_t i = 0; i < array.value_length(row); ++i) {
      if (i > 0) text_.Append(',');
      text_.Append(keys[first + i]);
      text_.Append(':');
      text_.Append(items[first + i]);
    }
    text_.Append('}');
  });
}

void TextColumn::RenderStructs(const arrow::StructArray& array, TextStyle style) {
  std::vector<TextColumn> fields(array.num_fields());
  std::vector<TextBuffer> labels(fields.size());
  for (int i = 0; i < array.num_fields(); ++i) {
    fields[i].Render(*array.field(i), TextStyle::kJson);
    if (i > 0) labels[i].Append(',');
    AppendJsonString(array.type()->field(i)->name(), labels[i]);
    labels[i].Append(':');
  }
  Fill(array, style, [&](std::int64_t row) {
    text_.Append('{');
    for (std::size_t i = 0; i < fields.size(); ++i) {
      text_.Append(labels[i].view());
      text_.Append(fields[i][row]);
    }
    text_.Append('}');
  });
}

}  // namespace parka::cli
