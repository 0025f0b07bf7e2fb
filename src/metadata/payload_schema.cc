#include "metadata/payload_schema.h"

#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace parka {
namespace {

constexpr const char* kText = R"({"type":"string","avro.java.string":"String"})";
constexpr const char* kBooleanJson = R"("boolean")";
constexpr const char* kInt = R"("int")";
constexpr const char* kLong = R"("long")";

std::string Field(const std::string& name, const std::string& type,
                  const std::string& fallback = {}) {
  return Concat(R"({"name":")", name, R"(","type":)", type,
                fallback.empty() ? "" : R"(,"default":)" + fallback, "}");
}

std::string Optional(const std::string& name, const std::string& types) {
  return Field(name, Concat(R"(["null",)", types, "]"), "null");
}

std::string RecordJson(const std::string& name, const std::vector<std::string>& fields) {
  return Concat(R"({"type":"record","name":")", name,
                R"(","namespace":"org.apache.hudi.avro.model","fields":[)", Join(fields, ","),
                "]}");
}

// The branches of a bound, in the order of StoredBound::Wrapper: defined, and then by name.
std::pair<std::string, std::string> Wrappers(bool with_array) {
  std::vector<std::string> defined;
  std::vector<std::string> named;
  for (const auto& [name, type] : std::vector<std::pair<std::string, std::string>>{
           {"Boolean", kBooleanJson},
           {"Int", kInt},
           {"Long", kLong},
           {"Float", R"("float")"},
           {"Double", R"("double")"},
           {"Bytes", R"("bytes")"},
           {"String", kText},
           {"Date", kInt},
           {"Decimal", R"({"type":"bytes","logicalType":"decimal","precision":30,"scale":15})"},
           {"TimeMicros", R"({"type":"long","logicalType":"time-micros"})"},
           {"TimestampMicros", kLong},
           {"LocalDate", kInt}}) {
    defined.push_back(RecordJson(name + "Wrapper", {Field("value", type)}));
    named.push_back(Concat('"', name, "Wrapper\""));
  }
  if (with_array) {
    const std::string array = Concat(R"({"type":"array","items":["null",)", Join(named, ","), "]}");
    defined.push_back(RecordJson("ArrayWrapper", {Optional("wrappedValues", array)}));
    named.emplace_back(R"("ArrayWrapper")");
  }
  return {Join(defined, ","), Join(named, ",")};
}

std::string ColumnStats(bool with_types) {
  const auto [defined, named] = Wrappers(with_types);
  std::vector<std::string> fields = {
      Optional("fileName", kText),      Optional("columnName", kText),
      Optional("minValue", defined),    Optional("maxValue", named),
      Optional("valueCount", kLong),    Optional("nullCount", kLong),
      Optional("totalSize", kLong),     Optional("totalUncompressedSize", kLong),
      Field("isDeleted", kBooleanJson), Field("isTightBound", kBooleanJson, "false")};
  if (with_types) {
    fields.push_back(Optional(
        "valueType", RecordJson("HoodieValueTypeInfo",
                                {Field("typeOrdinal", kInt), Optional("additionalInfo", kText)})));
  }
  return RecordJson("HoodieMetadataColumnStats", fields);
}

}  // namespace

std::string PayloadSchema(int table_version) {
  const std::string is_deleted = Field("isDeleted", kBooleanJson);
  const std::string file = RecordJson("HoodieMetadataFileInfo", {Field("size", kLong), is_deleted});
  const std::string bloom =
      RecordJson("HoodieMetadataBloomFilter", {Field("type", kText), Field("timestamp", kText),
                                               Field("bloomFilter", R"("bytes")"), is_deleted});
  const std::string location = RecordJson(
      "HoodieRecordIndexInfo", {Optional("partitionName", kText), Optional("fileIdHighBits", kLong),
                                Optional("fileIdLowBits", kLong), Optional("fileIndex", kInt),
                                Optional("fileId", kText), Optional("instantTime", kLong),
                                Field("fileIdEncoding", kInt, "0"), Optional("position", kLong)});
  return RecordJson(
      "HoodieMetadataRecord",
      {Field("key", kText), Field("type", kInt),
       Field("filesystemMetadata", Concat(R"(["null",{"type":"map","values":)", file,
                                          R"(,"avro.java.string":"String"}])")),
       Optional("BloomFilterMetadata", bloom),
       Optional("ColumnStatsMetadata", ColumnStats(table_version >= 9)),
       Optional("recordIndexMetadata", location),
       Optional("SecondaryIndexMetadata", RecordJson("HoodieSecondaryIndexInfo", {is_deleted}))});
}

}  // namespace parka
