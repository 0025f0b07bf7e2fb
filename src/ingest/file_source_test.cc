#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <fstream>
#include <random>

#include "base/error.h"
#include "base/text.h"
#include "parka/input.h"
#include "table/conform.h"
#include "table/table_types.h"
#include "testing/testing.h"

namespace parka {
namespace {

using arrow::field;
using testing::Throws;
using std::string_literals::operator""s;

constexpr ErrorCode kBad = ErrorCode::kInvalidInput;

class FileSourceTest : public ::testing::Test {
 protected:
  std::string Write(const std::string& name, std::string_view bytes) const {
    const std::filesystem::path path = folder_.path() / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
    return path.string();
  }

  // The rows as "a|b/c|d". Sets `types_` and `places_`.
  std::string Read(const std::vector<std::string>& paths) {
    const Input input = Input::FromFiles(paths, options_);
    ConformedSource source(input.source(), hints_, {});
    std::vector<std::string> types;
    for (const FieldPtr& f : source.schema()->fields()) types.push_back(TypeName(*f->type()));
    types_ = Join(types, "|");
    places_.clear();
    std::vector<std::string> rows;
    while (const auto batch = source.Next()) {
      Check(batch->rows->ValidateFull());
      for (std::int64_t row = 0; row < batch->rows->num_rows(); ++row) {
        std::vector<std::string> cells;
        for (const ArrayPtr& column : batch->rows->columns()) {
          cells.push_back(Unwrap(column->GetScalar(row))->ToString());
        }
        rows.push_back(Join(cells, "|"));
        places_.push_back(batch->name_row(row).substr(folder_.path().string().size() + 1));
      }
    }
    return Join(rows, "/");
  }

  std::string Csv(std::string_view text) { return Read({Write("a.csv", text)}); }
  std::string Json(std::string_view text) { return Read({Write("a.json", text)}); }

  testing::TempDir folder_;
  FileOptions options_;
  SourceHints hints_{.note = [](const std::string&) {}};
  std::string types_;
  std::vector<std::string> places_;
};

TEST_F(FileSourceTest, OrdinaryCsvFilesGiveTheSameRows) {
  for (const std::string& text : {
           "id,name,x\n1,é,1.5\n2,b,1000\n"s,
           "\uFEFFid,name,x\r\n1,é,1.5\r\n2,b,1000"s,
           "id,name,x\r1,\xE9,1.5\r2,b,1000\r\x1A"s,
           "id;name;x\n1;é;1,5\n2;b;1.000\n"s,
           "sep=|\nid|name|x\n1|é|1.5\n2|b|1,000\n"s,
           "id\tname\tx\n1\té\t1.5\n2\tb\t1 000\n"s,
           "Sales, by day\n\nid,name,x,,\n1,é,1.5,,\n,,,,\n\n2,b,1000\n"s,
           "Sales;;\nid;name;x\n1;é;1,5\n2;b;1000\n"s,
           "id, name, x\n1, \"é\", 1.5\n2, b, 1e+3\n"s,
           "\"id\",\"name\",\"x\"\n\"1\",\"é\",\"1.5\"\nid,name,x\n2,b,\"1,000.00\"\n"s,
       }) {
    EXPECT_EQ(Csv(text), "1|é|1.5/2|b|1000") << text;
    EXPECT_EQ(types_, "int64|string|double") << text;
  }
  EXPECT_EQ(Csv("\xFF\xFE"
                "a\0\n\0\xE9\0"s),
            "é");
  EXPECT_EQ(Csv("\0a\0\n\0\xE9"s), "é");
  EXPECT_EQ(Csv("a,b\n1,\"x \\\"y\\\"\"\n"), "1|x \"y\"");
  EXPECT_EQ(Csv("a\tb\n1\t\"x\" y\n"), "1|\"x\" y");
  EXPECT_EQ(Csv("a,b,c\n1,,\"\"\n2,x,NULL\n"), "1|null|/2|x|NULL");
}

TEST_F(FileSourceTest, InfersOnlyTypesThatKeepEveryValue) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1\nNA\n-2", "int64"},
      {"1\n007", "string"},
      {"+15551234567", "string"},
      {"9223372036854775808", "string"},
      {"192.168.100.101\n192.168.100.102", "string"},
      {"12e3\n45", "string"},
      {"NA\nNone", "string"},
      {"1\n0.10000000000000001\nNaN", "double"},
      {"1234567890123456.7", "decimal(38, 1)"},
      {"9007199254740993\n0.25", "decimal(38, 2)"},
      {"1.5\n(2.5)\n3.5-", "double"},
      {"1\n(2)", "string"},
      {"TRUE\nfalse", "bool"},
      {"01/02/2024\n13/02/2024", "date"},
      {"20240201", "int64"},
      {"1.2.10", "string"},
      {"2024-01-01\n2024-01-01 10:00", "timestamp[us]"},
      {"2024-01-01T10:00:00Z", "timestamp[us, tz=UTC]"},
      {"2024-01-01T10:00:00Z\n2024-01-01T10:00:00", "string"},
      {"2024-01-01T10:00:00.123456789", "string"},
  };
  for (const auto& [values, type] : cases) {
    Csv("c\n" + values);
    EXPECT_EQ(types_, type) << values;
  }
  hints_.key_columns = {"C"};
  for (const std::string key : {"1.0", "-0", "NA", "2024-01-01", "1e3", " 1"}) {
    EXPECT_EQ(Csv("c\n5\n" + key), "5/" + key);
  }
}

TEST_F(FileSourceTest, NotesTheValueThatTurnsNumbersIntoText) {
  std::vector<std::string> notes;
  hints_.note = [&](const std::string& note) { notes.push_back(note); };
  Csv("n,zip,name\n1,007,a\n2,1,b\nTotal,2,3\n");
  ASSERT_EQ(notes.size(), 1);
  EXPECT_NE(notes[0].find("column 'n' will hold text, because 'Total'"), std::string::npos);
  Csv("n\n1\n2\n(3)\n");
  EXPECT_NE(notes.back().find("because '(3)'"), std::string::npos);
}

TEST_F(FileSourceTest, SaysWhereAndHowAFileIsWrong) {
  hints_.table_schema = arrow::schema({field("n", arrow::int32()), field("d", arrow::date32())});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"Title\n\nn,d,t\n1,,\"a\nb\"\n\nx,,\n", "a.csv, line 7, column 'n': 'x' is not a valid"},
      {"n,d\n1,01/02/2024\n", "line 2, column 'd': '01/02/2024' is an ambiguous date; pass --date"},
      {"n,d\n1,13/02/2024\n2,02/13/2024\n", "line 3, column 'd': '02/13/2024' is not a date with"},
      {"n;d\n1.234;\n", "line 2, column 'n': '1.234' is an ambiguous number; pass --decimal-mark"},
      {"n,d\n1,\n2\n", "line 3: the row starting '2' has 1 field"},
      {"n,d\n1,,3\n", "line 2: the row starting '1' has 3 fields"},
      {"n,d\n1,\"\n2,\n", "line 2: a quote is opened"},
      {"n,d\n\"1\"2,\n", "line 2: text follows a closing quote"},
      {"n,d,t\n1,,é\n2,,\xE9\n", "line 3: the text is not valid UTF-8"},
      {"n,d,N\n1,,2\n", "'n' and 'N' both stand for"},
      {"\n", "a.csv is empty"},
      {"{\"n\": 1}\n{\"n\": 2,}\n", "line 2: invalid JSON"},
      {"[{\"n\": 1, \"d\": null},\r\n{\"n\": 1.5}]", "line 2, column 'n': '1.5' does not fit"},
      {"[{\"n\": 1},\n", "the file ends before its array does"},
      {"{\"n\": 1, \"d\": null, \"n\": 2}", "column 'n': the object has this member twice"},
      {"{\"n\":" + std::string(100'000, '[') + "}", "nested more than 64 levels"},
  };
  for (const auto& c : cases)
    EXPECT_TRUE(Throws(kBad, c.second, [&] { Csv(c.first); })) << c.second;
  options_ = {.date_order = "mdy", .decimal_mark = ","};
  EXPECT_EQ(Csv("n;d\n1.234;01/02/24\n"), "1234|2024-01-02");
}

TEST_F(FileSourceTest, JsonKeepsDigitsAndShapes) {
  for (const char* text : {R"({"a": 1, "b": "1"} {"b": "x", "a": 2.5})",
                           "[\n {\"a\": 1,\n  \"b\": \"1\"},\n {\"A\": 2.5, \"b\": \"x\"}\n]\n"}) {
    EXPECT_EQ(Json(text), "1|1/2.5|x");
    EXPECT_EQ(types_, "double|string");
  }
  EXPECT_EQ(places_.back(), "a.json, line 4");
  EXPECT_EQ(Json(R"({"a": 123456789012345678901, "b": 0.12345678901234567891, "c": [1, "}"]}
                    {"c": 7})"),
            "123456789012345678901|0.12345678901234567891|[1,\"}\"]/null|null|7");
  EXPECT_EQ(Json(R"({"a": null, "t": "\"NaN", "x": -Infinity} {"x": NaN, "a": 1} {"x": 1})"),
            "null|\"NaN|-inf/1|null|nan/null|null|1");
  EXPECT_EQ(types_, "int64|string|double");
  Json(R"({"s": {"x": [], "t": "2024-01-01"}} {"s": {"x": [{"y": true}, null]}})");
  EXPECT_EQ(types_, "struct<x: list<element: struct<y: bool>>, t: date32[day]>");

  const TypePtr map = arrow::map(arrow::utf8(), arrow::int32());
  hints_.table_schema =
      arrow::schema({field("s", arrow::struct_({field("m", map), field("z", map)}))});
  Json(R"({"s": {"new": 1, "m": {"a b": 1}}})");
  EXPECT_EQ(types_, "struct<m: map<string, int32>, z: map<string, int32>, new: int64>");
  EXPECT_EQ(Json("[]"), "");
}

TEST_F(FileSourceTest, UnifiesFilesAndTakesColumnsFromFolders) {
  Write("in/city=S%C3%A3o+P/b.csv", "v,id\n1.5,007\n");
  Write("in/city=__HIVE_DEFAULT_PARTITION__/a.jsonl", R"({"ID": 1, "v": 2})");
  Write("in/_SUCCESS", "");
  Write("in/.a.crc", "x");
  Write("in/empty.csv", "");
  const std::string in = (folder_.path() / "in").string();
  EXPECT_EQ(Read({in}), "1.5|007|São+P/2|1|null");
  EXPECT_EQ(Read({in + "/"}), "1.5|007|São+P/2|1|null");
  EXPECT_EQ(Read({in + "/**/*.jsonl", in + "/c*/?.csv"}), "1|2|null/007|1.5|São+P");
  EXPECT_TRUE(Throws(kBad, "no file matches", [&] { Read({in + "/*.orc"}); }));

  hints_.table_schema = arrow::schema({field("id", arrow::utf8()), field("v", arrow::float64())});
  EXPECT_TRUE(Throws(kBad, "ids.csv: the table's column 'v' is missing",
                     [&] { Read({in, Write("ids.csv", "id\n1\n")}); }));
  Write("in/t/.hoodie/hoodie.properties", "");
  EXPECT_TRUE(Throws(kBad, "parka read", [&] { Read({in}); }));
}

TEST_F(FileSourceTest, RandomCsvKeepsItsValuesAndLinesAcrossBlocks) {
  const std::vector<std::string> pieces = {"a",    "é", "\"", ",", "\n",
                                           "\r\n", " ", "\\", ";", "日本語"};
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  std::string text = "id,t\r\n";
  std::vector<std::string> rows;
  std::int64_t line = 2;
  for (int id = 0; id < 70'000; ++id, ++line) {
    std::string value;
    std::string quoted;
    for (auto count = random() % 5; count > 0; --count) {
      const std::string& piece = pieces[random() % pieces.size()];
      value += piece;
      quoted += piece == "\"" ? "\"\"" : piece;
      if (piece.back() == '\n') ++line;
    }
    text += std::to_string(id) + ",\"" + quoted + "\"\r\n";
    rows.push_back(std::to_string(id) + "|" + value);
  }
  // Only the last row shows that `id` is not a number.
  rows.emplace_back("late|x");
  EXPECT_TRUE(Csv(text + "late,x") == Join(rows, "/"));
  EXPECT_EQ(places_.back(), Concat("a.csv, line ", line));
}

}  // namespace
}  // namespace parka
