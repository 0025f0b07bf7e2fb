#include "stream/avro_defaults.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "format/avro/decoder.h"

namespace parka {
namespace {

void AppendLong(std::int64_t value, std::string& out) {
  std::array<char, 10> bytes{};
  out.append(bytes.data(), avro::PutLong(value, bytes.data()));
}

void AppendSized(const std::string& bytes, std::string& out) {
  AppendLong(std::ssize(bytes), out);
  out += bytes;
}

template <typename Number>
void AppendRaw(const Json& value, std::string& out) {
  const auto number = value.get<Number>();
  out.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

// Each code point stands for one byte.
std::string BytesOf(const std::string& text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto lead = static_cast<std::uint8_t>(text[i]);
    bytes += lead < 0x80 ? text[i] : static_cast<char>(lead << 6U | (text[++i] & 0x3F));
  }
  return bytes;
}

Json DefaultOf(const avro::Field& field) { return Json::parse(field.attributes.Get("default")); }

// Throws Json::exception for a value of another type.
void Encode(const avro::Type& type, const Json& value, std::string& out) {
  switch (type.kind) {
    case avro::Kind::kNull:
      return;
    case avro::Kind::kBoolean:
      return AppendRaw<bool>(value, out);
    case avro::Kind::kInt:
    case avro::Kind::kLong:
      return AppendLong(value.get<std::int64_t>(), out);
    case avro::Kind::kFloat:
      return AppendRaw<float>(value, out);
    case avro::Kind::kDouble:
      return AppendRaw<double>(value, out);
    case avro::Kind::kString:
      return AppendSized(value, out);
    case avro::Kind::kBytes:
      return AppendSized(BytesOf(value), out);
    case avro::Kind::kFixed:
      out += BytesOf(value);
      return;
    case avro::Kind::kEnum:
      return AppendLong(
          std::ranges::find(type.symbols, value.get<std::string>()) - type.symbols.begin(), out);
    case avro::Kind::kRecord:
      for (const avro::Field& field : type.fields)
        Encode(*field.type, value.contains(field.name) ? value[field.name] : DefaultOf(field), out);
      return;
    case avro::Kind::kArray:
    case avro::Kind::kMap:
      if (!value.empty()) AppendLong(std::ssize(value), out);
      for (const auto& item : value.items()) {
        if (type.kind == avro::Kind::kMap) AppendSized(item.key(), out);
        Encode(*type.item, item.value(), out);
      }
      return AppendLong(0, out);
    case avro::Kind::kUnion:
      // Tables hold only unions of one type with null.
      for (size_t i = 0; i < type.branches.size(); ++i) {
        if ((type.branches[i]->kind == avro::Kind::kNull) != value.is_null()) continue;
        AppendLong(static_cast<std::int64_t>(i), out);
        return Encode(*type.branches[i], value, out);
      }
  }
}

// Null where there is none. Java's Avro can be told to let an invalid one pass, and Hudi does so.
ArrayPtr DecodeDefault(const avro::Field& field) {
  try {
    std::string bytes;
    Encode(*field.type, DefaultOf(field), bytes);
    const avro::RecordPlan plan(
        R"({"type":"record","name":"parka.Default","fields":[{"name":"value","type":)" +
            avro::PrintSchema(*field.type) + "}]}",
        {.input_types = true});
    avro::Decoder decoder(plan);
    decoder.AllowFor(bytes.size());
    ByteCursor cursor;
    cursor.next = bytes.data();
    cursor.end = bytes.data() + bytes.size();
    decoder.Append(std::span(&cursor, 1));
    const ArrayPtr value = decoder.Finish()->column(0);
    return value->null_count() == 0 ? value : nullptr;
  } catch (const Json::exception&) {
    return nullptr;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    return nullptr;
  }
}

}  // namespace

BatchPtr DefaultsOf(const avro::Type& record) {
  arrow::FieldVector fields;
  arrow::ArrayVector values;
  for (const avro::Field& field : record.fields) {
    const ArrayPtr value = field.attributes.Get("default").empty() ? nullptr : DecodeDefault(field);
    if (!value) continue;
    fields.push_back(arrow::field(field.name, value->type()));
    values.push_back(value);
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), 1, std::move(values));
}

}  // namespace parka
