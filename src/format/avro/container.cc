#include "format/avro/container.h"

#include <arrow/io/memory.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/recent_results.h"
#include "base/text.h"
#include "format/avro/binary.h"
#include "format/avro/container_blocks.h"
#include "format/limits.h"

namespace parka::avro {
namespace {

// Values can outnumber bytes, as records and nulls take none, but not without bound.
constexpr std::size_t kValuesPerStoredByte = 16;
constexpr std::size_t kSpareValuesOfFile = std::size_t{1} << 20;
constexpr std::size_t kSpareValuesOfDatum = 64;  // few, since one block has many datums

class JsonReader {
 public:
  JsonReader(std::size_t stored_bytes, std::size_t spare_values)
      : values_max_(spare_values + (kValuesPerStoredByte * stored_bytes)) {}

  // For bytes that the stored size does not bound: decompressed ones, and names from the schema.
  void ChargeBytes(std::size_t bytes) {
    constexpr std::size_t kBytesPerValue = 64;
    Charge(bytes / kBytesPerValue);
  }

  Json Read(ByteCursor& in, const Type& type, int depth) {
    if (depth > kValueDepthMax) {
      FailLimit("a value is nested too deeply (over ", kValueDepthMax, " levels)");
    }
    Charge(1);
    switch (type.kind) {
      case Kind::kNull:
        return nullptr;
      case Kind::kBoolean:
        return ReadBoolean(in);
      case Kind::kInt:
        return ReadInt(in);
      case Kind::kLong:
        return ReadLong(in);
      case Kind::kFloat:
        return in.Little<float>();
      case Kind::kDouble:
        return in.Little<double>();
      case Kind::kBytes:
      case Kind::kFixed: {
        const std::string_view bytes =
            type.kind == Kind::kFixed ? in.Take(type.size) : ReadBytes(in);
        return Json::binary(std::vector<std::uint8_t>(bytes.begin(), bytes.end()));
      }
      case Kind::kString:
        return ReadString(in);
      case Kind::kEnum:
        return ChargeName(ReadSymbol(in, type));
      case Kind::kUnion:
        return Read(in, ReadBranch(in, type), depth);
      case Kind::kRecord:
        return ReadRecord(in, type, depth + 1);
      default:
        return ReadItems(in, type, depth + 1);
    }
  }

 private:
  void Charge(std::size_t values) {
    values_ += values;
    if (values_ > values_max_) {
      FailLimit("the data declares far more values than the ", values_max_,
                " that its size allows");
    }
  }

  std::string ChargeName(const std::string& name) {
    ChargeBytes(name.size());
    return name;
  }

  Json ReadRecord(ByteCursor& in, const Type& type, int depth) {
    Json record = Json::object();
    for (const Field& field : type.fields) {
      record[ChargeName(field.name)] = Read(in, *field.type, depth);
    }
    return record;
  }

  Json ReadItems(ByteCursor& in, const Type& type, int depth) {
    const bool is_map = type.kind == Kind::kMap;
    Json items = is_map ? Json::object() : Json::array();
    while (std::size_t count = ReadItemCount(in, !is_map && type.item->is_empty)) {
      for (; count > 0; --count) {
        Json& item = is_map ? items[std::string(ReadString(in))] : items.emplace_back();
        item = Read(in, *type.item, depth);
      }
    }
    return items;
  }

  const std::size_t values_max_;
  std::size_t values_ = 0;
};

std::string_view BytesOf(const Json& value) {
  if (value.is_string()) return value.get_ref<const std::string&>();
  const auto& bytes = value.get_binary();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Whether `value` is of the right sort, without looking inside it.
bool Fits(const Json& value, const Type& type) {
  const bool is_long = value.is_number_unsigned()
                           ? std::in_range<std::int64_t>(value.get<std::uint64_t>())
                           : value.is_number_integer();
  switch (type.kind) {
    case Kind::kNull:
      return value.is_null();
    case Kind::kBoolean:
      return value.is_boolean();
    case Kind::kInt:
      return is_long && std::in_range<std::int32_t>(value.get<std::int64_t>());
    case Kind::kLong:
      return is_long;
    case Kind::kFloat:
    case Kind::kDouble:
      return value.is_number();
    case Kind::kBytes:
      return value.is_binary();
    case Kind::kFixed:
      return value.is_binary() && BytesOf(value).size() == type.size;
    case Kind::kString:
      return value.is_string() && IsUtf8(BytesOf(value));
    case Kind::kEnum:
      return value.is_string() && std::ranges::count(type.symbols, BytesOf(value)) > 0;
    case Kind::kArray:
      return value.is_array();
    case Kind::kRecord:
    case Kind::kMap:
      return value.is_object();
    default:
      return std::ranges::any_of(type.branches,
                                 [&](const Type* branch) { return Fits(value, *branch); });
  }
}

// `name` is that of the nearest field, for errors.
void Write(const Json& value, const Type& type, std::string_view name, ByteSink& out);

void WriteRecord(const Json& record, const Type& type, ByteSink& out) {
  for (const Field& field : type.fields) {
    if (const auto given = record.find(field.name); given != record.end()) {
      Write(*given, *field.type, field.name, out);
      continue;
    }
    const std::string_view fallback = field.attributes.Get("default");
    Write(fallback.empty() || fallback == "null" ? Json() : Json::parse(fallback), *field.type,
          field.name, out);
  }
}

void Write(const Json& value, const Type& type, std::string_view name, ByteSink& out) {
  if (!Fits(value, type)) {
    Fail(ErrorCode::kInternal, "the Avro field ", Quote(name), " cannot hold this ",
         value.type_name(), " value");
  }
  switch (type.kind) {
    case Kind::kNull:
      return;
    case Kind::kBoolean:
      return out.AppendLittle(value.get<bool>());
    case Kind::kInt:
    case Kind::kLong:
      return AppendLong(value.get<std::int64_t>(), out);
    case Kind::kFloat:
      return out.AppendLittle(value.get<float>());
    case Kind::kDouble:
      return out.AppendLittle(value.get<double>());
    case Kind::kBytes:
    case Kind::kString:
      return AppendBytes(BytesOf(value), out);
    case Kind::kFixed:
      return out.Append(BytesOf(value));
    case Kind::kEnum:
      return AppendLong(std::ranges::find(type.symbols, BytesOf(value)) - type.symbols.begin(),
                        out);
    case Kind::kRecord:
      return WriteRecord(value, type, out);
    case Kind::kArray:
    case Kind::kMap:
      if (!value.empty()) AppendLong(std::ssize(value), out);
      for (auto item = value.begin(); item != value.end(); ++item) {
        if (type.kind == Kind::kMap) AppendBytes(item.key(), out);
        Write(*item, *type.item, name, out);
      }
      return AppendLong(0, out);
    case Kind::kUnion: {
      const auto branch = std::ranges::find_if(
          type.branches, [&](const Type* candidate) { return Fits(value, *candidate); });
      AppendLong(branch - type.branches.begin(), out);
      return Write(value, **branch, name, out);
    }
  }
}

}  // namespace

std::vector<Json> ReadContainer(std::string_view bytes) {
  BlockReader blocks(
      std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes)));
  const Schema schema(blocks.schema_json());
  JsonReader reader(bytes.size(), kSpareValuesOfFile);
  std::vector<Json> records;
  while (auto block = blocks.Next()) {
    reader.ChargeBytes(block->records.remaining());
    for (std::size_t i = 0; i < block->count; ++i) {
      records.push_back(reader.Read(block->records, schema.root(), 0));
    }
    if (block->records.remaining() != 0) FailCorrupt("bytes follow an Avro block's last record");
  }
  return records;
}

std::string WriteContainer(std::string_view schema_json, const Json& record) {
  struct Printed {
    explicit Printed(std::string_view json) : schema(json), text(PrintSchema(schema.root())) {}
    Schema schema;
    std::string text;
  };
  static RecentResults<std::shared_ptr<const Printed>> recent;
  const auto printed = recent.Get(
      schema_json, [](std::string_view json) { return std::make_shared<const Printed>(json); });
  const Type& root = printed->schema.root();
  ByteSink datum;
  Write(record, root, root.full_name, datum);
  return FrameContainer(printed->text, 1, datum.view());
}

Json ReadDatum(std::string_view bytes, const Type& type) {
  ByteCursor in = ByteCursor::Over(bytes);
  Json value = JsonReader(bytes.size(), kSpareValuesOfDatum).Read(in, type, 0);
  if (in.remaining() != 0) FailCorrupt("bytes follow an Avro value");
  return value;
}

std::string WriteDatum(const Json& value, const Type& type) {
  ByteSink datum;
  Write(value, type, type.full_name, datum);
  return std::string(datum.view());
}

}  // namespace parka::avro
