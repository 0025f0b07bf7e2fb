#include "table/partition_format.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "format/java_text.h"
#include "table/key_field.h"

namespace parka {
namespace {

constexpr size_t kSegmentBytesMax = 255;
// Leaves room under PATH_MAX for the table's own path and a file name.
constexpr size_t kPathBytesMax = 3072;

// Rows numbered by their value, in order of first appearance.
struct Groups {
  std::vector<std::uint32_t> of_row;
  std::vector<std::int64_t> first_rows;
};

Groups GroupRows(const ArrayPtr& values) {
  using Options = arrow::compute::DictionaryEncodeOptions;
  const auto encoded =
      Unwrap(arrow::compute::DictionaryEncode(values, Options(Options::ENCODE))).array();
  const auto* const codes = encoded->GetValues<std::uint32_t>(1);
  Groups groups{.of_row = {codes, codes + encoded->length}};
  const auto count = static_cast<size_t>(encoded->dictionary->length);
  for (std::int64_t row = 0; row < encoded->length && groups.first_rows.size() < count; ++row) {
    if (codes[row] == groups.first_rows.size()) groups.first_rows.push_back(row);
  }
  return groups;
}

Groups Intersect(const Groups& left, const Groups& right) {
  std::vector<std::uint64_t> pairs(left.of_row.size());
  for (size_t row = 0; row < pairs.size(); ++row) {
    pairs[row] = left.of_row[row] * right.first_rows.size() + right.of_row[row];
  }
  return GroupRows(std::make_shared<arrow::UInt64Array>(pairs.size(), arrow::Buffer::Wrap(pairs)));
}

// One field's share of the path, for each of its distinct values.
struct Parts {
  Groups groups;
  std::vector<std::string> texts;
};

Parts TimeParts(const PartitionFormat& format, const TimestampPartitioner& times,
                const std::string& field, const ArrayPtr& values, const RowNamer& name_row) {
  Parts parts{GroupRows(times.Coarsen(values))};
  for (const std::int64_t row : parts.groups.first_rows) {
    try {
      const std::string text = times.Print(*values, row);
      parts.texts.push_back(format.escaped ? EscapePartitionValue(text) : text);
    } catch (const Error& error) {
      Fail(error.code(), name_row(row), ", partition column ", Quote(field), ": ", error.what());
    }
  }
  return parts;
}

Parts PlainParts(const PartitionFormat& format, const ArrayPtr& values) {
  Parts parts{GroupRows(values)};
  const std::vector<std::int64_t>& rows = parts.groups.first_rows;
  const arrow::Int64Array indices(static_cast<std::int64_t>(rows.size()),
                                  arrow::Buffer::Wrap(rows));
  const bool sql_style = format.encoding.sql_timestamp_paths && IsInstant(*values->type());
  const ArrayPtr distinct = KeyFieldText(Unwrap(arrow::compute::Take(*values, indices)),
                                         format.encoding.timestamps_as_text || sql_style);
  for (const auto value : static_cast<const arrow::StringArray&>(*distinct)) {
    std::string text(value.value_or(""));
    if (sql_style) text = text.substr(0, text.find('.'));
    if (text.empty()) text = kDefaultPartition;
    if (format.escaped || sql_style) text = EscapePartitionValue(text);
    if (format.dashes_as_slashes) std::ranges::replace(text, '-', '/');
    parts.texts.push_back(std::move(text));
  }
  return parts;
}

// What is wrong with one field's share of a path, and the way out; or empty.
std::string PartFault(std::string_view part, bool starts_path) {
  const std::string escape =
      "; change the value, or create the table with "
      "hoodie.datasource.write.partitionpath.urlencode=true";
  if (part.find('\0') != std::string_view::npos) return "holds a NUL character" + escape;
  for (const std::string& segment : Split(part, '/')) {
    if (segment.empty()) return "has a leading, trailing or doubled slash" + escape;
    if (segment == "." || segment == ".." || ToLower(segment).starts_with(".hoodie")) {
      return "uses the reserved folder name " + Quote(segment) + "; change the value";
    }
    if (segment.size() > kSegmentBytesMax) {
      return Concat("needs a folder name of more than ", kSegmentBytesMax,
                    " bytes; shorten the value");
    }
    if (starts_path && segment.find(':') != std::string::npos) {
      return "has a colon in its first folder name, which Hudi rejects" + escape;
    }
    starts_path = false;
  }
  return "";
}

Parts CheckedParts(const PartitionFormat& format, size_t index, const arrow::RecordBatch& rows,
                   const RowNamer& name_row) {
  const PartitionFormat::Field& field = format.fields[index];
  const ArrayPtr values = KeyFieldValues(rows, field.name);
  const std::string refusal = format.TypeRefusal(field, *values->type());
  if (!refusal.empty()) Fail(ErrorCode::kInvalidInput, refusal);
  Parts parts = field.time_based && format.times
                    ? TimeParts(format, *format.times, field.name, values, name_row)
                    : PlainParts(format, values);
  for (size_t i = 0; i < parts.texts.size(); ++i) {
    std::string& text = parts.texts[i];
    if (format.hive_style) text.insert(0, field.name + "=");
    if (const std::string fault = PartFault(text, index == 0); !fault.empty()) {
      Fail(ErrorCode::kInvalidInput, name_row(parts.groups.first_rows[i]), ", partition column ",
           Quote(field.name), ": the path ", Quote(text), " ", fault);
    }
  }
  return parts;
}

}  // namespace

std::string EscapePartitionValue(std::string_view value) {
  constexpr std::string_view kEscaped = "\"#%'*/:=?\\{[]^\x7F";
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string text;
  for (const char c : value) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || kEscaped.find(c) != std::string_view::npos) {
      text += {'%', kHex[byte >> 4U], kHex[byte & 15U]};
    } else {
      text += c;
    }
  }
  return text;
}

std::string PartitionFormat::TypeRefusal(const Field& field, const arrow::DataType& type) const {
  if (field.time_based && times) return times->TypeRefusal(field.name, type);
  if (HasJavaText(type)) return "";
  return Concat("the partition column ", Quote(field.name), " has type ", type,
                "; partition by a string, number, boolean, date or timestamp column");
}

PartitionedRows PartitionFormat::Build(const arrow::RecordBatch& rows,
                                       const RowNamer& name_row) const {
  if (rows.num_rows() == 0) return {};
  if (fields.empty()) {
    return {{""}, std::vector<std::uint32_t>(static_cast<size_t>(rows.num_rows()))};
  }
  std::vector<Parts> parts;
  parts.reserve(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    parts.push_back(CheckedParts(*this, i, rows, name_row));
  }
  Groups groups = parts[0].groups;
  for (size_t i = 1; i < parts.size(); ++i) groups = Intersect(groups, parts[i].groups);

  // Different values can share a path, as null and the empty string do.
  PartitionedRows result{.of_row = std::move(groups.of_row)};
  std::unordered_map<std::string, std::uint32_t> known;
  std::vector<std::uint32_t> path_of_group;
  for (const std::int64_t row : groups.first_rows) {
    std::string path;
    for (const Parts& part : parts) {
      if (!path.empty()) path += '/';
      path += part.texts[part.groups.of_row[row]];
    }
    if (path.size() > kPathBytesMax) {
      Fail(ErrorCode::kInvalidInput, name_row(row), ": the partition path ", Quote(path),
           " is longer than ", kPathBytesMax, " bytes; shorten the values");
    }
    const auto [entry, is_new] = known.try_emplace(path, result.paths.size());
    if (is_new) result.paths.push_back(std::move(path));
    path_of_group.push_back(entry->second);
  }
  if (result.paths.size() < path_of_group.size()) {
    for (std::uint32_t& index : result.of_row) index = path_of_group[index];
  }
  return result;
}

}  // namespace parka
