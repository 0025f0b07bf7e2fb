#include "table/key_generator.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "testing/testing.h"

namespace parka {
namespace {

using arrow::field;
using testing::ArrayOf;
using testing::BatchOf;
using testing::Throws;
using Texts = std::vector<std::string>;

const std::string kHive = "hoodie.datasource.write.hive_style_partitioning";
const std::string kEscape = "hoodie.datasource.write.partitionpath.urlencode";
const std::string kSlashes = "hoodie.datasource.write.slash.separated.date.partitioning";
const std::string kTime = "hoodie.keygen.timebased.";
const std::string kDefault = "__HIVE_DEFAULT_PARTITION__";

TypePtr InstantType() { return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"); }
std::string NameRow(std::int64_t row) { return Concat("line ", row + 1); }

Properties TableOf(const std::string& type, const std::string& keys, const std::string& partitions,
                   Properties more = {}) {
  more.insert({{"hoodie.table.keygenerator.type", type},
               {"hoodie.table.recordkey.fields", keys},
               {"hoodie.table.partition.fields", partitions}});
  return more;
}

BatchPtr ColumnOf(const std::string& name, const TypePtr& type, std::string_view json) {
  const ArrayPtr values = ArrayOf(type, json);
  return arrow::RecordBatch::Make(arrow::schema({field(name, type)}), values->length(), {values});
}

Texts KeysOf(const Properties& table, const BatchPtr& rows, KeyEncoding encoding = {}) {
  const ArrayPtr keys = KeyGenerator(table, *rows->schema(), encoding).RecordKeys(*rows, NameRow);
  Check(keys->ValidateFull());
  Texts texts;
  for (const auto key : static_cast<const arrow::StringArray&>(*keys)) {
    texts.emplace_back(key.value_or("null"));
  }
  return texts;
}

Texts PathsOf(const Properties& table, const BatchPtr& rows, KeyEncoding encoding = {}) {
  const PartitionedRows split =
      KeyGenerator(table, *rows->schema(), encoding).PartitionPaths(*rows, NameRow);
  EXPECT_EQ(std::set(split.paths.begin(), split.paths.end()).size(), split.paths.size());
  Texts texts;
  for (const std::uint32_t index : split.of_row) texts.push_back(split.paths.at(index));
  return texts;
}

BatchPtr VectorRow(const nlohmann::json& row) {
  const std::map<std::string, TypePtr> types = {
      {"int", arrow::int32()},
      {"bigint", arrow::int64()},
      {"string", arrow::utf8()},
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"decimal(10,2)", arrow::decimal128(10, 2)},
      {"decimal(20,10)", arrow::decimal128(20, 10)},
      {"date", arrow::date32()},
      {"timestamp", InstantType()},
      {"timestamp_ntz", arrow::timestamp(arrow::TimeUnit::MICRO)},
      {"boolean", arrow::boolean()},
      {"binary", arrow::binary()}};
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const auto& [name, cell] : row.items()) {
    const TypePtr& type = types.at(cell[0]);
    const nlohmann::json text =
        cell[0] == "timestamp" ? nlohmann::json(cell[1].get<std::string>() + "Z") : cell[1];
    fields.push_back(field(name, type));
    columns.push_back(
        Unwrap(arrow::compute::Cast(*ArrayOf(arrow::utf8(), "[" + text.dump() + "]"), type)));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), 1, columns);
}

// Checks one release's result for one operation.
void CheckVector(const nlohmann::json& vector, const nlohmann::json& result,
                 const std::string& release, const std::string& operation) {
  Properties table = vector.value("options", Properties());
  table["hoodie.table.keygenerator.class"] =
      "org.apache.hudi.keygen." + vector["generator"].get<std::string>();
  table["hoodie.table.recordkey.fields"] = vector["key_fields"];
  table["hoodie.table.partition.fields"] = vector["partition_fields"];
  table.insert({"hoodie.write.table.version", release == "1.1.1" ? "9" : "6"});
  table["hoodie.table.version"] = table["hoodie.write.table.version"];
  const BatchPtr row = VectorRow(vector["row"]);
  const KeyGenerator generator(table, *row->schema());
  KeyEncoding encoding = generator.PossibleEncodings().at(0);
  if (release != "1.1.1") encoding.name_single_field = false;
  if (operation == "bulk_insert") encoding.timestamps_as_text = true;

  const std::string error = result.value("error", "");
  if (error == "null or empty key") {
    EXPECT_TRUE(Throws(ErrorCode::kInvalidInput, "needs a key", [&] { KeysOf(table, row); }));
  } else if (error == "colon in the first path segment") {
    EXPECT_TRUE(Throws(ErrorCode::kInvalidInput, "colon", [&] { PathsOf(table, row); }));
  }
  if (!error.empty()) return;  // the other errors are limits of one release
  EXPECT_EQ(PathsOf(table, row, encoding), Texts{result["path"]});

  Texts accepted = generator.key_fields();
  std::string key = result["key"].is_null() ? "" : result["key"];
  const size_t refused = std::erase_if(accepted, [&](const std::string& name) {
    const std::string type = vector["row"][name][0];
    if (type != "float" && type != "double" && type != "binary") return false;
    if (const size_t at = key.find(name + ":"); at != std::string::npos) {
      key.erase(at, key.find(',', at) + 1 - at);
    }
    return true;
  });
  EXPECT_EQ(generator.refusal().empty(), refused == 0);
  table["hoodie.table.recordkey.fields"] = Join(accepted, ",");
  if (!accepted.empty()) {
    EXPECT_EQ(KeysOf(table, row, encoding), Texts{key});
  }
}

TEST(KeyGenerator, MatchesWhatEachHudiReleaseWrote) {
  if (testing::SamplesDir().empty()) GTEST_SKIP() << "$PARKA_SAMPLES does not name a folder";
  const auto vectors =
      nlohmann::json::parse(std::ifstream(testing::SamplesDir() / "key-vectors.json"))["vectors"];
  ASSERT_FALSE(vectors.empty());
  for (const auto& vector : vectors) {
    for (const auto& result : vector["results"]) {
      SCOPED_TRACE(vector["name"].dump() + result.dump());
      for (const auto& release : result["versions"]) {
        for (const auto& operation : result["operations"]) {
          CheckVector(vector, result, release, operation);
        }
      }
    }
  }
}

TEST(KeyGenerator, BuildsKeysFromSlicesAndDottedPaths) {
  const auto schema = arrow::schema(
      {field("id", arrow::int64()), field("who", arrow::struct_({field("name", arrow::utf8())}))});
  const BatchPtr rows =
      BatchOf(schema, R"([[0, null], [-9223372036854775808, ["a"]], [2, null], [null, ["c"]]])");
  EXPECT_EQ(KeysOf(TableOf("CUSTOM_AVRO", "id, who.name", ""), rows->Slice(1)),
            (Texts{"id:-9223372036854775808,who.name:a", "id:2,who.name:__null__",
                   "id:__null__,who.name:c"}));
  EXPECT_EQ(KeysOf(TableOf("NON_PARTITION", "id", ""), rows->Slice(2, 1)), Texts{"2"});
  EXPECT_EQ(KeysOf(TableOf("COMPLEX", "id", ""), rows->Slice(0, 0)), Texts{});
  EXPECT_EQ(PathsOf(TableOf("SIMPLE", "id", "who.name", {{kHive, "true"}}), rows->Slice(1, 2)),
            (Texts{"who.name=a", "who.name=" + kDefault}));
}

TEST(KeyGenerator, UsesAStringColumnAsItsKeysWithoutCopying) {
  const BatchPtr rows = ColumnOf("k", arrow::utf8(), R"(["a", " "])");
  EXPECT_EQ(KeyGenerator(TableOf("", "k", ""), *rows->schema()).RecordKeys(*rows, NameRow),
            rows->column(0));
}

TEST(KeyGenerator, NamesTheRowAndColumnOfAMissingKey) {
  const BatchPtr rows = ColumnOf("k", arrow::utf8(), R"(["a", "", null])");
  const KeyGenerator keys(TableOf("COMPLEX", "k", ""), *rows->schema());
  EXPECT_TRUE(Throws(ErrorCode::kInvalidInput, "line 2: the key column 'k' is empty; every row",
                     [&] { keys.ValidateKeys(*rows, NameRow); }));
  EXPECT_TRUE(Throws(ErrorCode::kInvalidInput, "line 1: the key column 'k' is null",
                     [&] { keys.RecordKeys(*rows->Slice(2), NameRow); }));
  EXPECT_TRUE(Throws(ErrorCode::kInvalidInput, "no column 'k'",
                     [&] { keys.RecordKeys(*ColumnOf("x", arrow::utf8(), "[]"), NameRow); }));
}

TEST(KeyGenerator, ParsesOnlyIntegerKeysThatItWouldWrite) {
  const auto schema = arrow::schema({field("id", arrow::int32()), field("day", arrow::date32())});
  const KeyGenerator keys(TableOf("COMPLEX", "id", ""), *schema);
  EXPECT_EQ(keys.IntegerKeyColumn(), "id");
  EXPECT_EQ(keys.ParseIntegerKey("id:-7"), -7);
  EXPECT_EQ(keys.ParseIntegerKey("0"), 0);
  for (const char* key : {"007", "-0", "+1", "id:", "", "x:1", "1.0", "99999999999999999999"}) {
    EXPECT_EQ(keys.ParseIntegerKey(key), std::nullopt) << key;
  }
  for (const char* fields : {"day", "id,day", ""}) {
    EXPECT_EQ(KeyGenerator(TableOf("COMPLEX", fields, ""), *schema).IntegerKeyColumn(),
              std::nullopt);
  }
}

TEST(KeyGenerator, ListsTheEncodingsThatMatterWithTheConfiguredOneFirst) {
  const auto schema = arrow::schema({field("id", arrow::int32()), field("at", InstantType())});
  const auto encodings = [&](const Properties& table) {
    return KeyGenerator(table, *schema).PossibleEncodings();
  };
  using List = std::vector<KeyEncoding>;
  const KeyEncoding bare{.name_single_field = false};
  EXPECT_EQ(encodings(TableOf("SIMPLE", "id", "id")), List(1));
  Properties table =
      TableOf("COMPLEX", "id", "id", {{"hoodie.write.complex.keygen.new.encoding", "true"}});
  table["hoodie.table.version"] = "9";
  EXPECT_EQ(encodings(table), (List{{}, bare}));
  table["hoodie.table.version"] = "8";
  EXPECT_EQ(encodings(table), (List{bare, {}}));
  table = TableOf("SIMPLE", "at", "id");
  table["hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled"] = "true";
  EXPECT_EQ(encodings(table), (List{{.timestamps_as_text = true}, {}}));

  const BatchPtr rows = BatchOf(schema, "[[1, 1705311000120000]]");
  table = TableOf("SIMPLE", "id", "at", {{kHive, "true"}, {kEscape, "true"}});
  std::set<std::string> paths;
  for (const KeyEncoding& each : encodings(table)) paths.insert(PathsOf(table, rows, each).at(0));
  EXPECT_EQ(paths, (std::set<std::string>{"at=1705311000120000", "at=2024-01-15 09%3A30%3A00.12",
                                          "at=2024-01-15 09%3A30%3A00"}));
  EXPECT_EQ(PathsOf(TableOf("SPARK_SQL", "id", "at"), rows), Texts{"2024-01-15 09%3A30%3A00"});
}

TEST(KeyGenerator, RefusesWhatItCannotComputeWithoutThrowingAtOpen) {
  const auto schema = arrow::schema({field("id", arrow::int32()), field("s", arrow::utf8()),
                                     field("list", arrow::list(arrow::int32()))});
  const auto timed = [](Properties settings) {
    settings.insert(
        {{kTime + "timestamp.type", "UNIX_TIMESTAMP"}, {kTime + "output.dateformat", "yyyy"}});
    return TableOf("TIMESTAMP", "id", "id", settings);
  };
  const std::vector<std::pair<Properties, const char*>> cases = {
      {TableOf("USER_PROVIDED", "id", "s"), "'USER_PROVIDED'"},
      {TableOf("SIMPLE", "id", "s", {{"hoodie.table.keygenerator.class", "a.SimpleKeyGenerator"}}),
       "'a.SimpleKeyGenerator'"},
      {TableOf("SIMPLE", "nope", "s"), "key column 'nope'"},
      {TableOf("SIMPLE", "list", "s"), "key column 'list' has type"},
      {TableOf("SIMPLE", "id", "list"), "partition column 'list' has type"},
      {TableOf("CUSTOM", "id", "s"), "partitionpath.field"},
      {TableOf("TIMESTAMP", "id", "s"), "timestamp.type"},
      {timed({{kTime + "output.dateformat", "yyyy-QQ"}}), "uses 'QQ'"},
      {timed({{kTime + "timezone", "Mars/Olympus"}}), "'Mars/Olympus'"},
      {timed({{kTime + "timestamp.type", "DATE_STRING"}, {kTime + "input.dateformat", "yyyy"}}),
       "does not suit"},
  };
  for (const auto& [table, reason] : cases) {
    const std::string refusal = KeyGenerator(table, *schema).refusal();
    EXPECT_NE(refusal.find(reason), std::string::npos) << refusal;
  }
}

TEST(KeyGenerator, RefusesPathsThatAreUnsafeOrThatHudiRejects) {
  const Properties table = TableOf("SIMPLE", "", "p");
  for (const std::string& value : Texts{"..", "a/../b", ".", ".hoodie", "a/.hoodie_x", "/a", "a/",
                                        "a//b", "a:b", "a\\u0000", std::string(256, 'x')}) {
    const BatchPtr rows = ColumnOf("p", arrow::utf8(), R"(["ok", "ok", ")" + value + "\"]");
    EXPECT_TRUE(Throws(ErrorCode::kInvalidInput, "line 3, partition column 'p'", [&] {
      PathsOf(table, rows);
    })) << value;
  }
  EXPECT_EQ(PathsOf(table, ColumnOf("p", arrow::utf8(), R"(["a/b:c", null, "", "..."])")),
            (Texts{"a/b:c", kDefault, kDefault, "..."}));
  EXPECT_EQ(PathsOf(table, ColumnOf("p", arrow::float64(), "[0.0, -0.0, NaN, 0.0]")),
            (Texts{"0.0", "-0.0", "NaN", "0.0"}));
  EXPECT_EQ(PathsOf(TableOf("SIMPLE", "", "p", {{kSlashes, "true"}}),
                    ColumnOf("p", arrow::date32(), "[19737]")),
            Texts{"2024/01/15"});
}

TEST(KeyGenerator, FormatsTimestampPartitionsAsJodaDoes) {
  struct Case {
    Properties settings;
    TypePtr type;
    const char* values;
    Texts paths;
  };
  const auto numbers = [](const char* type, const char* output, const char* zone = "UTC") {
    return Properties{{"timestamp.type", type}, {"output.dateformat", output}, {"timezone", zone}};
  };
  const auto strings = [](const char* input, const char* output, Properties more) {
    more.insert({{"timestamp.type", "DATE_STRING"},
                 {"input.dateformat", input},
                 {"output.dateformat", output}});
    return more;
  };
  Properties days = numbers("SCALAR", "xxxx-'W'ww-e/DDD/EEE d MMMM ''yy");
  days["timestamp.scalar.time.unit"] = "days";
  const std::vector<Case> cases = {
      {numbers("EPOCHMILLISECONDS", "yyyy/MM/dd/HH"),
       arrow::int64(),
       "[1705311000000, 1705312799999, 1705312800000, null, -1]",
       {"2024/01/15/09", "2024/01/15/09", "2024/01/15/10", "1970/01/01/00", "1969/12/31/23"}},
      {numbers("UNIX_TIMESTAMP", "yyyyMMdd/hha", "GMT+8:00"),
       arrow::float64(),
       "[1705334399.9, 1705334400]",
       {"20240115/11PM", "20240116/12AM"}},
      {numbers("UNIX_TIMESTAMP", "yyyy-MM-dd HHmmZ", "America/New_York"),
       arrow::decimal128(12, 1),
       R"(["1699162200.5", "1699165800.0", "4118083200.0"])",
       {"2023-11-05 0130-0400", "2023-11-05 0130-0500", "2100-06-30 2000-0400"}},
      {numbers("EPOCHMICROSECONDS", "ss.SS"), InstantType(), "[1705311000129999]", {"00.12"}},
      {days, arrow::date32(), "[18628]", {"2020-W53-5/001/Fri 1 January '21"}},
      {strings("yyyy-MM-dd'T'HH:mm:ss.SSSZ, yyyyMMdd", "yyyy/MM/dd/HH", {{"timezone", "UTC"}}),
       arrow::utf8(),
       R"(["2023-04-01T12:01:00.123Z", "2023-04-01T01:01:00.1+05:30", "20230402", null])",
       {"2023/04/01/12", "2023/03/31/19", "2023/04/02/00", "1970/01/01/00"}},
      {strings("yyyy-MM-dd HH:mmZ", "dd/HH", {}),
       arrow::utf8(),
       R"(["2023-04-01 23:00-0700"])",
       {"01/23"}},
      {strings("d MMM yyyy h:mm a", "yyyyMMddHH",
               {{"input.timezone", "PST"}, {"output.timezone", "Asia/Tokyo"}}),
       arrow::utf8(),
       R"(["5 November 2023 1:30 am"])",
       {"2023110517"}},
  };
  for (const Case& c : cases) {
    for (const std::string& prefix : Texts{kTime, "hoodie.deltastreamer.keygen.timebased."}) {
      Properties table = TableOf("TIMESTAMP_AVRO", "", "p");
      for (const auto& [name, value] : c.settings) table[prefix + name] = value;
      EXPECT_EQ(PathsOf(table, ColumnOf("p", c.type, c.values)), c.paths);
    }
  }
}

TEST(KeyGenerator, NamesTheRowOfAValueThatIsNoTime) {
  Properties table = TableOf("TIMESTAMP", "", "p",
                             {{kTime + "timestamp.type", "DATE_STRING"},
                              {kTime + "input.dateformat", "yyyy-MM-dd HH"},
                              {kTime + "output.dateformat", "yyyy"},
                              {kTime + "timezone", "Europe/Paris"}});
  for (const std::string& text : Texts{"", "2023-02-29 01", "2024-01-15 01x", "2024-03-31 02"}) {
    const BatchPtr rows = ColumnOf("p", arrow::utf8(), R"(["2024-01-15 01", ")" + text + "\"]");
    EXPECT_TRUE(Throws(ErrorCode::kInvalidInput, "line 2, partition column 'p'",
                       [&] { PathsOf(table, rows); }));
  }
  table[kTime + "timestamp.type"] = "UNIX_TIMESTAMP";
  EXPECT_TRUE(
      Throws(ErrorCode::kInvalidInput, "line 2, partition column 'p': the value is too",
             [&] { PathsOf(table, ColumnOf("p", arrow::int64(), "[1, 9223372036854775807]")); }));
}

TEST(KeyGenerator, UsesTheLocalZoneWhenNoneIsSet) {
  const Properties table = TableOf(
      "TIMESTAMP", "", "p",
      {{kTime + "timestamp.type", "UNIX_TIMESTAMP"}, {kTime + "output.dateformat", "HHmm"}});
  const char* const variable = std::getenv("TZ");
  const std::string before = variable != nullptr ? variable : "";
  setenv("TZ", "Asia/Kolkata", 1);
  EXPECT_EQ(PathsOf(table, ColumnOf("p", arrow::int32(), "[0]")), Texts{"0530"});
  setenv("TZ", before.c_str(), 1);
  if (variable == nullptr) unsetenv("TZ");
}

TEST(KeyGenerator, NewTablesOfEveryVersionReadBackTheirGenerator) {
  const auto schema = arrow::schema({field("city", arrow::utf8()), field("ts", arrow::int64())});
  for (const int version : {6, 8, 9}) {
    Properties table = KeyGeneratorProperties("", {"ts"}, {"ts:TIMESTAMP", "city:simple"}, version);
    EXPECT_EQ(table.at("hoodie.table.partition.fields"),
              version == 6 ? "ts,city" : "ts:timestamp,city:simple");
    table.insert({{kHive, "true"},
                  {kTime + "timestamp.type", "UNIX_TIMESTAMP"},
                  {kTime + "output.dateformat", "yyyy/MM"},
                  {kTime + "timezone", "GMT"}});
    EXPECT_EQ(PathsOf(table, BatchOf(schema, R"([["Oslo", 0]])")), Texts{"ts=1970/01/city=Oslo"});
    const KeyGenerator keys(table, *schema);
    EXPECT_EQ(keys.partition_fields(), (Texts{"ts", "city"}));
    EXPECT_EQ(keys.BoundsFromPath("ts=1970/01/city=Oslo", "city").min->ToString(), "Oslo");
    EXPECT_EQ(keys.BoundsFromPath("ts=1970/01/city=Oslo", "ts").min, nullptr);
  }
  const char* const type = "hoodie.table.keygenerator.type";
  EXPECT_EQ(KeyGeneratorProperties("", {"a", "b"}, {}, 9).at(type), "NON_PARTITION");
  EXPECT_EQ(KeyGeneratorProperties("", {}, {"p"}, 9).at(type), "SIMPLE");
  EXPECT_EQ(KeyGeneratorProperties("", {"a"}, {"p", "q"}, 6).at("hoodie.table.keygenerator.class"),
            "org.apache.hudi.keygen.ComplexKeyGenerator");
  EXPECT_TRUE(Throws(ErrorCode::kUnsupported, "'my.Keys'",
                     [] { KeyGeneratorProperties("my.Keys", {"a"}, {}, 9); }));
  EXPECT_TRUE(Throws(ErrorCode::kInvalidArgument, "one key column",
                     [] { KeyGeneratorProperties("simple", {"a", "b"}, {"p"}, 9); }));
  EXPECT_TRUE(SameKeyGenerator("org.apache.hudi.keygen.SimpleAvroKeyGenerator", "simple"));
  EXPECT_FALSE(SameKeyGenerator("SIMPLE", "COMPLEX"));
}

TEST(KeyGenerator, BoundsFromAPathHoldEveryRowUnderIt) {
  const std::vector<std::pair<TypePtr, Texts>> columns = {
      {arrow::utf8(),
       {"null", R"("")", R"("a")", R"("a/b")", R"("a-b")", R"("a%2Fb")", R"("p=a")", R"("a+ é")",
        R"("default")", '"' + kDefault + '"'}},
      {arrow::int32(), {"null", "0", "7"}},
      {arrow::boolean(), {"null", "true", "false"}},
      {arrow::float32(), {"null", "0.1", "1e10"}},
      {arrow::date32(), {"null", "19737"}},
      {arrow::decimal128(20, 10), {R"("0.0000000000")", R"("1.5000000000")"}},
      {InstantType(), {"null", "1705311000123456"}}};
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int round = 0; round < 1500; ++round) {
    const auto& [p_type, p_values] = columns[random() % 2 * (random() % columns.size())];
    const auto& [q_type, q_values] = columns[random() % columns.size()];
    const BatchPtr row = BatchOf(arrow::schema({field("p", p_type), field("q", q_type)}),
                                 Concat("[[", p_values[random() % p_values.size()], ",",
                                        q_values[random() % q_values.size()], "]]"));
    Properties table = TableOf("COMPLEX", "", Texts{"p", "p,q", "q,p"}[random() % 3]);
    table[random() % 3 == 0 ? kSlashes : kHive] = random() % 2 == 0 ? "true" : "false";
    table[kEscape] = random() % 2 == 0 ? "true" : "false";
    if (p_type->id() == arrow::Type::DECIMAL128) table.erase(kSlashes);
    const std::string path = PathsOf(table, row).at(0);
    const ColumnBounds bounds = KeyGenerator(table, *row->schema()).BoundsFromPath(path, "p");
    const auto value = Unwrap(row->column(0)->GetScalar(0));
    SCOPED_TRACE(path);
    ASSERT_TRUE(value->is_valid ? bounds.may_have_values : bounds.may_have_nulls);
    if (!value->is_valid) continue;
    if (p_type->id() == arrow::Type::STRING && bounds.min) {
      ASSERT_LE(bounds.min->ToString(), value->ToString());
      ASSERT_GE(bounds.max->ToString(), value->ToString());
    } else if (bounds.min) {
      ASSERT_TRUE(bounds.min->Equals(*value) && bounds.max->Equals(*value));
    }
    // Escaping keeps the depth fixed, so the path settles the value.
    if (table[kEscape] == "true") {
      ASSERT_NE(bounds.min, nullptr);
    }
  }
}

TEST(KeyGenerator, PathsProveNothingWhereRowsMayHaveStrayed) {
  const auto schema = arrow::schema({field("p", arrow::utf8())});
  const auto min = [&](const Properties& table, const char* path) {
    return KeyGenerator(table, *schema).BoundsFromPath(path, "p").min;
  };
  EXPECT_NE(min(TableOf("SIMPLE", "", "p"), "a"), nullptr);
  EXPECT_EQ(min(TableOf("SIMPLE", "", "p"), "p=a"), nullptr);
  EXPECT_EQ(min(TableOf("USER_PROVIDED", "", "p"), "a"), nullptr);
  EXPECT_EQ(
      min(TableOf("SIMPLE", "", "p", {{"hoodie.table.metadata.partitions", "files,record_index"}}),
          "a"),
      nullptr);
}

}  // namespace
}  // namespace parka
