// Decoding goes by the stored schema's names, since every Hudi release has added fields.
#include "metadata/payload.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "format/avro/arrow_schema.h"
#include "format/avro/binary.h"
#include "metadata/payload_schema.h"

namespace parka {
namespace {

using avro::Kind;
using avro::Type;
using namespace std::string_view_literals;

// One value that is about to be read. A union has been resolved to its branch.
class Value {
 public:
  Value(ByteCursor& in, const Type& type)
      : in_(in), type_(type.kind == Kind::kUnion ? avro::ReadBranch(in, type) : type) {}

  const Type& type() const { return type_; }
  bool is_null() const { return type_.kind == Kind::kNull; }
  void Skip() const { avro::SkipValue(in_, type_); }

  std::int64_t Integer() const {
    if (type_.kind == Kind::kBoolean) return avro::ReadBoolean(in_) ? 1 : 0;
    Expect(type_.kind == Kind::kInt || type_.kind == Kind::kLong);
    return avro::ReadLong(in_);
  }
  double Real() const {
    return type_.kind == Kind::kFloat ? in_.Little<float>() : in_.Little<double>();
  }
  std::string_view Bytes() const {
    Expect(type_.kind == Kind::kString || type_.kind == Kind::kBytes);
    return avro::ReadBytes(in_);
  }

  // Calls `read` with the name and value of each field that is not null. It must consume the value.
  template <typename Read>
  void Fields(const Read& read) const {
    Expect(type_.kind == Kind::kRecord);
    for (const avro::Field& field : type_.fields) {
      if (const Value value(in_, *field.type); !value.is_null()) {
        read(std::string_view(field.name), value);
      }
    }
  }

  template <typename Read>
  void MapEntries(const Read& read) const {
    Expect(type_.kind == Kind::kMap);
    for (size_t left = avro::ReadItemCount(in_); left > 0; left = avro::ReadItemCount(in_)) {
      for (; left > 0; --left) {
        const std::string_view key = avro::ReadBytes(in_);
        read(key, Value(in_, *type_.item));
      }
    }
  }

 private:
  static void Expect(bool holds) {
    if (!holds) FailCorrupt("a field of a metadata record has the wrong type");
  }

  ByteCursor& in_;
  const Type& type_;
};

Payload ReadFileList(const Value& map) {
  FileList list;
  map.MapEntries([&](std::string_view file, const Value& info) {
    std::int64_t size = 0;
    bool is_deleted = false;
    info.Fields([&](std::string_view name, const Value& value) {
      if (name == "size") return void(size = std::max<std::int64_t>(value.Integer(), 0));
      if (name == "isDeleted") return void(is_deleted = value.Integer() != 0);
      value.Skip();
    });
    list.sizes.emplace_hint(list.sizes.end(), file, is_deleted ? FileList::kDeleted : size);
  });
  return list;
}

// Reads a record with `read`, except for its `isDeleted`.
template <typename Record, typename Read>
Payload ReadUnlessDeleted(const Value& stored, const Read& read) {
  Record record;
  bool is_deleted = false;
  stored.Fields([&](std::string_view name, const Value& value) {
    if (name == "isDeleted") return void(is_deleted = value.Integer() != 0);
    read(name, value, record);
  });
  if (is_deleted) return Erased();
  return record;
}

void ReadBloomField(std::string_view name, const Value& value, BloomRecord& bloom) {
  if (name == "type") return void(bloom.type_code = value.Bytes());
  if (name == "timestamp") return void(bloom.instant = value.Bytes());
  if (name == "bloomFilter") return void(bloom.filter = value.Bytes());
  value.Skip();
}

StoredBound ReadBound(const Value& wrapper) {
  // In the order of StoredBound::Wrapper, after kNull.
  constexpr std::array kNames = {".BooleanWrapper"sv,
                                 ".IntWrapper"sv,
                                 ".LongWrapper"sv,
                                 ".FloatWrapper"sv,
                                 ".DoubleWrapper"sv,
                                 ".BytesWrapper"sv,
                                 ".StringWrapper"sv,
                                 ".DateWrapper"sv,
                                 ".DecimalWrapper"sv,
                                 ".TimeMicrosWrapper"sv,
                                 ".TimestampMicrosWrapper"sv,
                                 ".LocalDateWrapper"sv};
  const auto* known = std::ranges::find_if(
      kNames, [&](std::string_view name) { return wrapper.type().full_name.ends_with(name); });
  StoredBound bound{.wrapper = static_cast<StoredBound::Wrapper>(1 + (known - kNames.begin()))};
  wrapper.Fields([&](std::string_view /*name*/, const Value& value) {
    const Kind kind = value.type().kind;
    if (known == kNames.end()) return value.Skip();
    if (kind == Kind::kFloat || kind == Kind::kDouble) return void(bound.real = value.Real());
    if (kind == Kind::kBytes || kind == Kind::kString) return void(bound.bytes = value.Bytes());
    bound.integer = value.Integer();
  });
  return bound;
}

void ReadStatsField(std::string_view name, const Value& value, StatsRecord& stats) {
  if (name == "fileName") return void(stats.file_name = value.Bytes());
  if (name == "columnName") return void(stats.column = value.Bytes());
  if (name == "minValue") return void(stats.min = ReadBound(value));
  if (name == "maxValue") return void(stats.max = ReadBound(value));
  if (name == "valueCount") return void(stats.values = value.Integer());
  if (name == "nullCount") return void(stats.nulls = value.Integer());
  if (name == "totalSize") return void(stats.bytes = value.Integer());
  if (name == "totalUncompressedSize") return void(stats.raw_bytes = value.Integer());
  if (name == "isTightBound") return void(stats.is_tight = value.Integer() != 0);
  if (name == "typeOrdinal") {
    return void(stats.type_ordinal = static_cast<std::int32_t>(value.Integer()));
  }
  if (name == "additionalInfo") return void(stats.type_info = value.Bytes());
  if (name != "valueType") return value.Skip();
  value.Fields([&](std::string_view part, const Value& inner) {
    part == "valueType" ? inner.Skip() : ReadStatsField(part, inner, stats);
  });
}

std::string UnpackFileId(std::array<std::uint64_t, 2> halves, std::int64_t index) {
  std::string id;
  id.reserve(40);
  for (unsigned digit = 0; digit < 32; ++digit) {
    if (digit == 8 || digit == 12 || digit == 16 || digit == 20) id += '-';
    id += "0123456789abcdef"[(halves[digit / 16] >> (60 - (4 * (digit % 16)))) & 15U];
  }
  if (index >= 0) id.append("-").append(std::to_string(index));
  return id;
}

Payload ReadLocation(const Value& stored) {
  KeyLocation location;
  std::array<std::uint64_t, 2> halves{};
  std::int64_t index = -1;
  bool is_packed = true;
  stored.Fields([&](std::string_view name, const Value& value) {
    if (name == "partitionName") return void(location.partition = value.Bytes());
    if (name == "fileIdHighBits") return void(halves[0] = value.Integer());
    if (name == "fileIdLowBits") return void(halves[1] = value.Integer());
    if (name == "fileIndex") return void(index = value.Integer());
    if (name == "fileId") return void(location.file_id = value.Bytes());
    if (name == "instantTime") return void(location.instant_ms = value.Integer());
    if (name == "fileIdEncoding") return void(is_packed = value.Integer() == 0);
    if (name == "position") return void(location.position = value.Integer());
    value.Skip();
  });
  if (is_packed) location.file_id = UnpackFileId(halves, index);
  if (location.position < 0) location.position.reset();
  return location;
}

void SkipField(std::string_view /*name*/, const Value& value, SecondaryRecord& /*record*/) {
  value.Skip();
}

}  // namespace

PayloadCodec::PayloadCodec(std::string schema_json)
    : schema_json_(std::move(schema_json)), schema_(schema_json_) {}

const PayloadCodec& PayloadCodec::ForVersion(int table_version) {
  const auto make = [](int version) {
    PayloadCodec codec(avro::AddMetaColumns(PayloadSchema(version)));
    codec.table_version_ = version;
    return codec;
  };
  if (table_version >= 9) {
    static const PayloadCodec codec = make(9);
    return codec;
  }
  static const PayloadCodec codec = make(8);
  return codec;
}

std::shared_ptr<const PayloadCodec> PayloadCodec::ForSchema(const std::string& schema_json) {
  for (const int version : {9, 8}) {
    const PayloadCodec& own = ForVersion(version);
    if (own.schema_json() == schema_json) return {std::shared_ptr<void>(), &own};
  }
  // A table has few schemas, and its files are read one after another.
  thread_local std::shared_ptr<const PayloadCodec> last;
  if (!last || last->schema_json() != schema_json) {
    last = std::make_shared<const PayloadCodec>(schema_json);
  }
  return last;
}

Payload PayloadCodec::Decode(std::string_view value) const {
  ByteCursor in = ByteCursor::Over(value);
  Payload payload;
  std::int64_t type = 0;
  Value(in, schema_.root()).Fields([&](std::string_view name, const Value& field) {
    if (name == "type") {
      type = field.Integer();
    } else if (name == "filesystemMetadata") {
      payload = ReadFileList(field);
    } else if (name == "BloomFilterMetadata") {
      payload = ReadUnlessDeleted<BloomRecord>(field, ReadBloomField);
    } else if (name == "ColumnStatsMetadata") {
      payload = ReadUnlessDeleted<StatsRecord>(field, ReadStatsField);
    } else if (name == "recordIndexMetadata") {
      payload = ReadLocation(field);
    } else if (name == "SecondaryIndexMetadata") {
      payload = ReadUnlessDeleted<SecondaryRecord>(field, SkipField);
    } else {
      field.Skip();
    }
  });
  if (auto* list = std::get_if<FileList>(&payload)) list->of_partitions = type == 1;
  if (auto* stats = std::get_if<StatsRecord>(&payload)) stats->of_partition = type == 6;
  return payload;
}

}  // namespace parka
