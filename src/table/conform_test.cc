#include "table/conform.h"

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/extension/uuid.h>
#include <arrow/record_batch.h>

#include <numeric>
#include <random>

#include "base/error.h"
#include "parka/input.h"
#include "table/value_cast.h"
#include "testing/testing.h"

namespace parka {
namespace {

using arrow::field;
using arrow::float32;
using arrow::float64;
using arrow::int32;
using arrow::int64;
using arrow::schema;
using arrow::struct_;
using arrow::utf8;
using testing::ArrayOf;
using testing::BatchOf;
using testing::Throws;

constexpr ErrorCode kBad = ErrorCode::kInvalidInput;
constexpr auto kMicro = arrow::TimeUnit::MICRO;
constexpr auto kNano = arrow::TimeUnit::NANO;
constexpr auto kSecond = arrow::TimeUnit::SECOND;

TypePtr ListOf(const TypePtr& type) { return arrow::list(field("element", type)); }

Input StreamOf(const std::shared_ptr<arrow::RecordBatchReader>& reader) {
  ArrowArrayStream stream{};
  Check(arrow::ExportRecordBatchReader(reader, &stream));
  return Input::FromStream(&stream);
}

class ConformTest : public ::testing::Test {
 protected:
  std::vector<ConformedBatch> Conform(const arrow::RecordBatchVector& batches) {
    const Input input = StreamOf(Unwrap(arrow::RecordBatchReader::Make(batches)));
    ConformedSource source(input.source(), hints_, options_);
    std::vector<ConformedBatch> result;
    while (auto batch = source.Next()) {
      Check(batch->rows->ValidateFull());
      result.push_back(*batch);
    }
    return result;
  }

  // Conforms one column named "c", to a table that has it with this type unless that is null.
  ArrayPtr Column(const ArrayPtr& values, const TypePtr& in_table = nullptr) {
    hints_.table_schema = in_table ? schema({field("c", in_table)}) : nullptr;
    const auto batch =
        arrow::RecordBatch::Make(schema({field("c", values->type())}), values->length(), {values});
    return Conform({batch}).at(0).rows->column(0);
  }

  static void ExpectSame(const ArrayPtr& actual, const ArrayPtr& expected) {
    EXPECT_EQ(actual->type()->ToString(), expected->type()->ToString());
    EXPECT_TRUE(actual->Equals(*expected)) << actual->ToString() << "\n" << expected->ToString();
  }

  std::vector<std::string> notes_;
  SourceHints hints_{.note = [this](const std::string& note) { notes_.push_back(note); }};
  ConformOptions options_;
};

struct Conversion {
  TypePtr from;
  const char* given;
  TypePtr to;
  const char* expected;  // or part of the error
};

TEST_F(ConformTest, NewColumnsTakeTableTypesWithoutLoss) {
  const std::vector<Conversion> cases = {
      {arrow::int8(), "[1, -128, null]", int32(), nullptr},
      {arrow::uint32(), "[1, 4294967295]", int64(), nullptr},
      {arrow::uint64(), "[1, 18446744073709551615]", arrow::decimal128(20, 0),
       R"(["1", "18446744073709551615"])"},
      {arrow::float16(), "[1, 1.5, null]", float32(), nullptr},
      {arrow::large_utf8(), R"(["x", "a", null, ""])", utf8(), nullptr},
      {arrow::utf8_view(), R"(["x", "longer than twelve bytes", null])", utf8(), nullptr},
      {arrow::binary_view(), R"(["x", "a", null])", arrow::binary(), nullptr},
      {arrow::dictionary(arrow::int8(), utf8()), R"(["x", "a", null, "x"])", utf8(), nullptr},
      {arrow::null(), "[null, null]", utf8(), nullptr},
      {arrow::date64(), "[0, 172800000]", arrow::date32(), "[0, 2]"},
      {arrow::time32(kSecond), "[0, 2]", arrow::time64(kMicro), "[0, 2000000]"},
      {arrow::timestamp(kNano), "[0, -2000, null]", arrow::timestamp(kMicro), "[0, -2, null]"},
      {arrow::timestamp(kSecond, "Asia/Tokyo"), "[0, 1]", arrow::timestamp(kMicro, "UTC"),
       "[0, 1000000]"},
      {arrow::decimal32(5, 2), R"(["0.00", "-1.25"])", arrow::decimal128(5, 2), nullptr},
      {arrow::decimal256(30, 10), R"(["0.0000000000", "0.0000000001"])", arrow::decimal128(30, 10),
       nullptr},
      {arrow::large_list(arrow::uint8()), "[[9], [1, null], null, []]", ListOf(int32()), nullptr},
      {arrow::list_view(arrow::utf8_view()), R"([["x"], ["a"], null])", ListOf(utf8()), nullptr},
      {arrow::fixed_size_list(int64(), 2), "[[0, 0], null, [1, 2]]", ListOf(int64()), nullptr},
      {arrow::map(arrow::large_utf8(), arrow::int16()), R"([[["x", 0]], [["a", 1]], null, []])",
       arrow::map(utf8(), int32()), nullptr},
      {struct_({field("a", arrow::list(arrow::uint16()), false)}), "[[[0]], [[1]], null]",
       struct_({field("a", ListOf(int32()))}), nullptr},
  };
  for (const Conversion& c : cases) {
    SCOPED_TRACE(c.from->ToString());
    const ArrayPtr expected = ArrayOf(c.to, c.expected != nullptr ? c.expected : c.given);
    ExpectSame(Column(ArrayOf(c.from, c.given)), expected);
    ExpectSame(Column(ArrayOf(c.from, c.given)->Slice(1)), expected->Slice(1));
  }
}

TEST_F(ConformTest, DecodesRunsViewDictionariesAndUuids) {
  const ArrayPtr words = ArrayOf(arrow::utf8_view(), R"(["a", null, "b"])");
  const ArrayPtr runs =
      Unwrap(arrow::RunEndEncodedArray::Make(5, ArrayOf(int32(), "[2, 3, 5]"), words));
  ExpectSame(Column(runs->Slice(1, 3)), ArrayOf(utf8(), R"(["a", null, "b"])"));
  ExpectSame(
      Column(Unwrap(arrow::DictionaryArray::FromArrays(ArrayOf(int32(), "[2, 1, null]"), words))),
      ArrayOf(utf8(), R"(["b", null, null])"));
  const ArrayPtr bytes = ArrayOf(arrow::fixed_size_binary(16), R"(["0123456789:;<=>?", null])");
  ExpectSame(Column(arrow::ExtensionType::WrapArray(arrow::extension::uuid(), bytes)),
             ArrayOf(utf8(), R"(["30313233-3435-3637-3839-3a3b3c3d3e3f", null])"));
}

TEST_F(ConformTest, RefusesTypesThatHudiLacksByName) {
  for (const TypePtr& type : {arrow::duration(kMicro), arrow::month_interval(),
                              arrow::decimal256(50, 2), arrow::map(int32(), utf8()), struct_({})}) {
    EXPECT_TRUE(Throws(kBad, "column 'a.b' has type", [&] {
      ToTableSchema(*schema({field("a", arrow::list(struct_({field("b", type)})))}));
    }));
  }
}

TEST_F(ConformTest, CastsToTheTablesType) {
  const std::vector<Conversion> cases = {
      {float64(), "[1, null, -3]", int32(), nullptr},
      {arrow::uint64(), "[1, 2]", int32(), nullptr},
      {int64(), "[1, 0]", arrow::boolean(), "[true, false]"},
      {int64(), "[7, null]", utf8(), R"(["7", null])"},
      {float64(), "[7, 0.1]", utf8(), R"(["7", "0.1"])"},
      {float64(), "[19.99, 1e2]", arrow::decimal128(5, 2), R"(["19.99", "100.00"])"},
      {int64(), "[12]", arrow::decimal128(4, 2), R"(["12.00"])"},
      {arrow::decimal128(4, 2), R"(["12.10"])", float64(), "[12.1]"},
      {arrow::date32(), "[1]", arrow::timestamp(kMicro, "UTC"), "[86400000000]"},
      {arrow::timestamp(kSecond), "[-86400]", arrow::date32(), "[-1]"},
      {float64(), "[null]", ListOf(utf8()), nullptr},
      {utf8(), R"([" 007", "1e3", "N/A", "", "1,234,567"])", int32(),
       "[7, 1000, null, null, 1234567]"},
      {utf8(), R"(["Yes", "0"])", arrow::boolean(), "[true, false]"},
      {utf8(), R"(["1970-01-02", "Jan 3rd, 1970", "13/1/1970", "02.01.1970", "4-Jan-70"])",
       arrow::date32(), "[1, 2, 12, 1, 3]"},
      {utf8(), R"(["1970-01-01T01:00:00.5+01:00", "1970-01-01 12:01 AM"])",
       arrow::timestamp(kMicro, "UTC"), "[500000, 60000000]"},
      {utf8(), R"(["{\"A\": [1, null]}", "{}", null])", struct_({field("a", ListOf(int64()))}),
       "[[[1, null]], [null], null]"},
      {utf8(), R"(["{\"k\": 12345678901234567.89}"])", arrow::map(utf8(), arrow::decimal128(20, 2)),
       R"([[["k", "12345678901234567.89"]]])"},
  };
  for (const Conversion& c : cases) {
    SCOPED_TRACE(c.given);
    ExpectSame(Column(ArrayOf(c.from, c.given), c.to),
               ArrayOf(c.to, c.expected != nullptr ? c.expected : c.given));
  }
  EXPECT_TRUE(notes_.empty());
}

TEST_F(ConformTest, NamesTheRowColumnAndValueThatDoNotFit) {
  const TypePtr required = struct_({field("a", int32(), false)});
  const std::vector<Conversion> cases = {
      {arrow::timestamp(kNano, "UTC"), "[0, 1]", nullptr,
       "row 2, column 'c': '1970-01-01 00:00:00.000000001Z' does not fit"},
      {arrow::timestamp(kSecond), "[9223372036854775807]", nullptr, "row 1, column 'c'"},
      {arrow::date64(), "[0, 0, 5]", nullptr, "row 3, column 'c'"},
      {arrow::uint64(), "[1, 2, 18446744073709551615, 4]", int64(),
       "row 3, column 'c': '18446744073709551615' does not fit int64"},
      {int64(), "[9007199254740993]", float64(), "'9007199254740993' does not fit"},
      {float64(), "[1.005]", arrow::decimal128(5, 2), "'1.005' does not fit decimal(5, 2)"},
      {float64(), "[1, NaN]", arrow::decimal128(5, 2), "row 2, column 'c': 'nan'"},
      {arrow::decimal128(9, 2), R"(["1000.00"])", arrow::decimal128(5, 2), "'1000.00' does not"},
      {utf8(), R"(["1", "2147483648"])", int32(), "row 2, column 'c': '2147483648' does not fit"},
      {utf8(), R"(["x"])", int32(), "'x' is not a valid int32"},
      {utf8(), R"(["1,234"])", float64(), "--decimal-mark"},
      {utf8(), R"(["01/02/2024"])", arrow::date32(), "--date-order"},
      {utf8(), R"(["2023-02-29"])", arrow::date32(), "not a valid date"},
      {utf8(), R"(["2024-01-01 10:00"])", arrow::date32(), "does not fit date"},
      {utf8(), R"(["{\"b\": 1}"])", required, "no field 'b'"},
      {arrow::list(struct_({field("a", utf8())})), R"([[["1"], ["2"]], null, [], [["x"]]])",
       ListOf(required), "row 4, column 'c.a': 'x'"},
      {struct_({field("a", int32())}), "[null, [null]]", required,
       "row 2, column 'c.a': the value"},
      {arrow::boolean(), "[true]", arrow::date32(), "column 'c' has type bool"},
  };
  for (const Conversion& c : cases) {
    EXPECT_TRUE(Throws(kBad, c.expected, [&] { Column(ArrayOf(c.from, c.given), c.to); }))
        << c.given;
  }
}

TEST_F(ConformTest, IgnoresWhatLiesUnderANullStruct) {
  const auto hidden = std::make_shared<arrow::StructArray>(
      struct_({field("a", utf8())}), 2, arrow::ArrayVector{ArrayOf(utf8(), R"(["junk", "1"])")},
      ArrayOf(int32(), "[null, 1]")->null_bitmap());
  const TypePtr type = struct_({field("a", int32(), false)});
  const ArrayPtr result = Column(hidden, type);
  ExpectSame(result, ArrayOf(type, "[null, [1]]"));
  EXPECT_EQ(static_cast<const arrow::StructArray&>(*result).field(0)->null_count(), 0);
}

TEST_F(ConformTest, WidensAsHudiDoes) {
  const auto widened = [&](const TypePtr& table, const TypePtr& from, const char* values) {
    return Column(ArrayOf(from, values), table)->type()->ToString();
  };
  EXPECT_EQ(widened(int32(), int64(), "[1]"), "int64");
  EXPECT_EQ(widened(ListOf(float32()), arrow::list(float64()), "[[1]]"), "list<element: double>");
  EXPECT_EQ(widened(int64(), int32(), "[1]"), "int64");
  EXPECT_TRUE(notes_.empty());
  EXPECT_EQ(widened(int32(), float64(), "[1, 3e9]"), "int64");
  EXPECT_EQ(widened(ListOf(int64()), arrow::list(float64()), "[[1], [1.5]]"),
            "list<element: double>");
  EXPECT_EQ(notes_.size(), 2);

  hints_.key_columns = {"C"};
  EXPECT_EQ(widened(int32(), int64(), "[1]"), "int32");
  EXPECT_EQ(widened(int32(), int64(), "[3000000000]"), "int64");
  EXPECT_TRUE(Throws(kBad, "'1.5' does not fit", [&] { widened(int32(), float64(), "[1.5]"); }));
  hints_.ordering_columns = {"c"};
  EXPECT_TRUE(
      Throws(kBad, "does not fit int32", [&] { widened(int32(), int64(), "[3000000000]"); }));
}

TEST_F(ConformTest, LooksAheadPastTheFirstBatch) {
  hints_.table_schema = schema({field("c", int64())});
  const SchemaPtr floats = schema({field("c", float64())});
  const auto batches =
      Conform({BatchOf(floats, "[[1]]"), BatchOf(floats, "[]"), BatchOf(floats, "[[2.5]]")});
  ASSERT_EQ(batches.size(), 2);
  ExpectSame(batches[0].rows->column(0), ArrayOf(float64(), "[1]"));
  EXPECT_EQ(batches[1].name_row(0), "row 2");
}

TEST_F(ConformTest, MatchesNamesLooselyAndAddsColumns) {
  hints_.table_schema =
      schema({field("order_id", int32()), field("s", struct_({field("a", int32())}))});
  const auto given = schema({field("2nd é", utf8()),
                             field("S", struct_({field("b", utf8()), field("A ", int32())})),
                             field(" Order ID ", int32()), field("_hoodie_commit_time", utf8())});
  const auto expected = schema({field("order_id", int32()),
                                field("s", struct_({field("a", int32()), field("b", utf8())})),
                                field("_2nd__u00e9", utf8())});
  EXPECT_TRUE(Conform({BatchOf(given, R"([["x", ["y", 1], 2, "t"]])")})[0].rows->Equals(
      *BatchOf(expected, R"([[2, [1, "y"], "x"]])")));
  ASSERT_EQ(notes_.size(), 3);
  EXPECT_EQ(notes_[0], "column 's.b' (string) is added to the table");
  EXPECT_TRUE(Throws(kBad, "'a b' and 'A-B' both stand for",
                     [] { ToTableSchema(*schema({field("a b", utf8()), field("A-B", utf8())})); }));
}

TEST_F(ConformTest, MissingColumnsNeedTheOption) {
  hints_.table_schema = schema({field("id", int32(), false), field("v", utf8()),
                                field("_hoodie_is_deleted", arrow::boolean(), false)});
  const SchemaPtr ids = schema({field("id", int32())});
  EXPECT_TRUE(Throws(kBad, "hoodie.write.set.null.for.missing.columns=true",
                     [&] { Conform({BatchOf(ids, "[[1]]")}); }));
  options_.null_for_missing_columns = true;
  EXPECT_TRUE(Conform({BatchOf(ids, "[[1]]")})[0].rows->Equals(
      *BatchOf(hints_.table_schema, "[[1, null, false]]")));
  EXPECT_TRUE(Throws(kBad, "row 2, column 'id': the value is null",
                     [&] { Conform({BatchOf(ids, "[[1], [null]]")}); }));
  hints_.ordering_columns = {"v"};
  EXPECT_TRUE(Throws(kBad, "ordering column 'v' is missing; the columns are 'id'",
                     [&] { Conform({BatchOf(ids, "[[1]]")}); }));
}

TEST_F(ConformTest, KeysKeepOnlyTheHintedColumns) {
  options_.purpose = ConformOptions::Purpose::kKeys;
  hints_.table_schema = schema({field("s", struct_({field("x", utf8()), field("id", int32())})),
                                field("ts", int64()), field("v", int32())});
  hints_.key_columns = {"s.id"};
  hints_.ordering_columns = {"ts"};
  const auto given =
      schema({field("v", utf8()), field("s", struct_({field("ID", int64())})),
              field("_hoodie_record_key", utf8()), field("_hoodie_is_deleted", utf8())});
  const ConformedBatch batch = Conform({BatchOf(given, R"([["junk", [1], "k", "true"]])")})[0];
  EXPECT_TRUE(batch.rows->Equals(
      *BatchOf(schema({field("s", struct_({field("id", int32())}))}), "[[[1]]]")));
  ExpectSame(batch.record_key, ArrayOf(utf8(), R"(["k"])"));
  ExpectSame(batch.is_deleted, ArrayOf(arrow::boolean(), "[true]"));
}

TEST_F(ConformTest, SlicesLargeBatchesWithoutCopying) {
  const auto values = std::make_shared<arrow::Int64Array>(
      70'000, arrow::Buffer::FromVector(std::vector<std::int64_t>(70'000)));
  const auto batches =
      Conform({arrow::RecordBatch::Make(schema({field("c", int64())}), 70'000, {values})});
  ASSERT_EQ(batches.size(), 2);
  EXPECT_EQ(batches[1].rows->column_data(0)->GetValues<std::int64_t>(1),
            values->raw_values() + 65'536);
  EXPECT_EQ(batches[1].name_row(1), "row 65538");
}

TEST_F(ConformTest, AFailingStreamIsInvalidInput) {
  struct Failing : arrow::RecordBatchReader {
    SchemaPtr schema() const override { return arrow::schema({field("c", int32())}); }
    arrow::Status ReadNext(BatchPtr* /*batch*/) override { return arrow::Status::IOError("gone"); }
  };
  const Input input = StreamOf(std::make_shared<Failing>());
  ConformedSource source(input.source(), hints_, options_);
  EXPECT_TRUE(Throws(kBad, "gone", [&] { source.Next(); }));
}

TEST_F(ConformTest, RandomValuesSurviveATripThroughText) {
  std::mt19937_64 random(7);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  const auto signed_below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random()) % limit;
  };
  const std::vector<std::pair<TypePtr, std::function<std::int64_t()>>> cases = {
      {int64(), [&] { return static_cast<std::int64_t>(random()); }},
      {float64(), [&] { return static_cast<std::int64_t>(random() & ~(std::uint64_t{1} << 52U)); }},
      {arrow::timestamp(kMicro), [&] { return signed_below(500'000'000'000'000'000); }},
      {arrow::time64(kMicro), [&] { return std::abs(signed_below(86'400'000'000)); }},
  };
  for (const auto& [type, draw] : cases) {
    std::vector<std::int64_t> bits(2000);
    std::ranges::generate(bits, draw);
    const ArrayPtr values =
        Unwrap(arrow::Int64Array(2000, arrow::Buffer::FromVector(bits)).View(type));
    ExpectSame(CastValues(CastValues(values, utf8(), {}), type, {}), values);
  }
}

}  // namespace
}  // namespace parka
