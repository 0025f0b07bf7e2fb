#include "format/adapt.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>

#include <bit>
#include <cmath>
#include <random>

#include "format/java_text.h"
#include "testing/testing.h"

namespace parka {
namespace {

using namespace arrow;  // NOLINT(google-build-using-namespace): the tables below are all types
using testing::ArrayOf;
using testing::BatchOf;
using testing::Throws;

TypePtr ListOf(const TypePtr& element, const char* name = "element") {
  return list(field(name, element));
}

// The expected texts are what OpenJDK 17 prints.
TEST(JavaText, PrintsFloatingPointAsJdk17Does) {
  const std::vector<std::pair<double, const char*>> doubles = {
      {100, "100.0"},
      {-0.0, "-0.0"},
      {0.001, "0.001"},
      {0.0001, "1.0E-4"},
      {9999999.5, "9999999.5"},
      {1e7, "1.0E7"},
      {2e23, "1.9999999999999998E23"},
      {2.82879384806159e17, "2.82879384806159008E17"},
      {4.9e-324, "4.9E-324"},
      {1.7976931348623157e308, "1.7976931348623157E308"},
      {-INFINITY, "-Infinity"},
      {NAN, "NaN"}};
  for (const auto& [value, text] : doubles) EXPECT_EQ(JavaDouble(value), text);
  const std::vector<std::pair<float, const char*>> floats = {
      {0.1F, "0.1"}, {1e10F, "1.0E10"}, {1.4e-45F, "1.4E-45"}, {2147483648.0F, "2.14748365E9"}};
  for (const auto& [value, text] : floats) EXPECT_EQ(JavaFloat(value), text);
}

TEST(JavaText, FloatingPointTextReadsBackAsTheSameNumber) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int i = 0; i < 5000; ++i) {
    const auto wide = std::bit_cast<double>(random());
    const auto narrow = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    if (std::isnan(wide) || std::isnan(narrow)) continue;
    ASSERT_EQ(std::strtod(JavaDouble(wide).c_str(), nullptr), wide);
    ASSERT_EQ(std::strtof(JavaFloat(narrow).c_str(), nullptr), narrow);
  }
}

TEST(JavaText, PrintsIntegersOfEveryWidth) {
  std::vector<std::int64_t> numbers = {INT64_MIN, INT64_MAX};
  for (std::int64_t n = 0; n < 10'000; ++n) numbers.push_back(n * 10'001);
  for (std::int64_t power = 1; power <= INT64_MAX / 10; power *= 10) {
    numbers.insert(numbers.end(), {power, -power, power * 10 - 1, power * 10});
  }
  const ArrayPtr text =
      JavaText(std::make_shared<Int64Array>(numbers.size(), Buffer::Wrap(numbers)));
  for (std::int64_t row = 0; row < text->length(); ++row) {
    ASSERT_EQ(static_cast<const StringArray&>(*text).GetView(row), std::to_string(numbers[row]));
  }
}

TEST(JavaText, PrintsDecimalsDatesAndTimestamps) {
  EXPECT_EQ(JavaDecimal(-150, 2), "-1.50");
  EXPECT_EQ(JavaDecimal(0, 2), "0.00");
  EXPECT_EQ(JavaDecimal(1, 6), "0.000001");
  EXPECT_EQ(JavaDecimal(1, 7), "1E-7");
  EXPECT_EQ(JavaDecimal(0, 10), "0E-10");
  EXPECT_EQ(JavaDate(-1), "1969-12-31");
  EXPECT_EQ(JavaDate(-719529), "-0001-12-31");
  EXPECT_EQ(JavaDate(INT32_MAX), "+5881580-07-11");
  EXPECT_EQ(JavaTimestamp(1705311000000), "2024-01-15 09:30:00.0");
  EXPECT_EQ(JavaTimestamp(-880), "1969-12-31 23:59:59.12");
}

TEST(Adapt, ConvertsEveryAllowedPairInEverySlice) {
  struct Case {
    TypePtr from;
    const char* stored;
    TypePtr to;
    const char* expected = stored;
  };
  const TypePtr micros = timestamp(TimeUnit::MICRO, "UTC");
  const TypePtr old_point =
      struct_({field("Y", int32()), field("gone", utf8()), field("x", int8())});
  const TypePtr point = struct_({field("x", int64()), field("y", utf8()), field("z", boolean())});
  const std::vector<Case> cases = {
      {int8(), "[-1, null, 3]", int32()},
      {int16(), "[-1, null, 3]", float64()},
      {uint32(), "[4294967295, null]", int64()},
      {int32(), "[16777217, null]", float32(), "[16777216, null]"},
      {int64(), "[9007199254740993, null]", float64(), "[9007199254740992, null]"},
      {int64(), "[null, -9223372036854775808]", utf8(), R"([null, "-9223372036854775808"])"},
      {float32(), "[0.1, null, -Inf]", float64()},
      {float32(), "[1, null, 1e10]", utf8(), R"(["1.0", null, "1.0E10"])"},
      {float64(), "[0.5, null]", utf8(), R"(["0.5", null])"},
      {utf8(), R"(["é", null, ""])", binary()},
      {binary(), R"(["é", null, ""])", utf8()},
      {large_utf8(), R"(["a", null])", utf8()},
      {dictionary(int32(), utf8()), R"(["a", null, "a"])", utf8()},
      {null(), "[null, null]", point},
      {timestamp(TimeUnit::MICRO), "[1, null]", micros},
      {timestamp(TimeUnit::MILLI, "+01:00"), "[1, null]", micros, "[1000, null]"},
      {timestamp(TimeUnit::NANO), "[-1, null, 1999]", micros, "[-1, null, 1]"},
      {micros, "[-2000, null]", timestamp(TimeUnit::MILLI, "UTC"), "[-2, null]"},
      {int64(), "[5, null]", timestamp(TimeUnit::MICRO)},
      {decimal32(5, 2), R"(["-1.25", null])", decimal128(5, 2)},
      {decimal64(18, 2), R"(["-1.25", null])", decimal128(10, 2)},
      {decimal128(5, 2), R"(["1.25", null])", decimal128(9, 3), R"(["1.250", null])"},
      {ListOf(int32(), "array"), "[[1], null, [], [2, 3]]", ListOf(int32())},
      {ListOf(int32(), "item"), "[[1], null, [], [2, null]]", ListOf(int64())},
      {large_list(int32()), "[[1], null, [2, 3]]", ListOf(int32())},
      {ListOf(null()), "[[null], []]", ListOf(utf8())},
      {ListOf(old_point), R"([[[1, "a", 2]], null, [null, [3, "b", null]]])", ListOf(point),
       R"([[[2, "1", null]], null, [null, [null, "3", null]]])"},
      {map(binary(), int32()), R"([[["a", 1]], null, [["b", null], ["c", 2]]])",
       map(utf8(), float64())},
      {ListOf(struct_({field("k", utf8()), field("v", int32())})), R"([[["a", 1]], []])",
       map(utf8(), int32())},
      {struct_({field("a", int32(), false)}), "[[1], [2]]", struct_({field("a", int32())})},
  };
  for (const Case& c : cases) {
    const ArrayPtr stored = ArrayOf(c.from, c.stored);
    const ArrayPtr expected = ArrayOf(c.to, c.expected);
    for (std::int64_t first = 0; first <= stored->length(); ++first) {
      for (std::int64_t rows = 0; first + rows <= stored->length(); ++rows) {
        SCOPED_TRACE(c.from->ToString() + " to " + c.to->ToString());
        const ArrayPtr adapted = AdaptArray(stored->Slice(first, rows), c.to);
        ASSERT_TRUE(adapted->ValidateFull().ok());
        EXPECT_EQ(adapted->type()->ToString(), c.to->ToString());
        EXPECT_TRUE(adapted->Equals(expected->Slice(first, rows))) << adapted->ToString();
      }
    }
  }
}

TEST(Adapt, SharesBuffersWhenOnlyNamesOrNullabilityDiffer) {
  const ArrayPtr stored =
      ArrayOf(list(field("array", utf8(), false)), R"([["a"], ["b"]])")->Slice(1);
  const ArrayPtr adapted = AdaptArray(stored, ListOf(utf8()));
  EXPECT_EQ(adapted->data()->buffers, stored->data()->buffers);
  EXPECT_EQ(adapted->data()->child_data[0]->buffers, stored->data()->child_data[0]->buffers);
}

TEST(Adapt, ReplacesBytesThatAreNotUtf8) {
  const ArrayPtr stored = *MakeArrayFromScalar(BinaryScalar("a\xFF\xC3\xA9\xE2\x82z"), 1);
  EXPECT_TRUE(AdaptArray(stored, utf8())->Equals(ArrayOf(utf8(), R"(["a\uFFFDé\uFFFDz"])")));
}

TEST(Adapt, RefusesNarrowingAndLoss) {
  const std::vector<std::tuple<TypePtr, const char*, TypePtr>> cases = {
      {int64(), "[1]", int32()},
      {float64(), "[1]", float32()},
      {utf8(), R"(["1"])", int32()},
      {boolean(), "[true]", utf8()},
      {int32(), "[1]", ListOf(int32())},
      {ListOf(int32()), "[[1]]", map(utf8(), int32())},
      {decimal128(9, 2), R"(["1234.56"])", decimal128(4, 2)},
      {timestamp(TimeUnit::MICRO), "[1001]", timestamp(TimeUnit::MILLI)},
  };
  for (const auto& c : cases) {
    const BatchPtr stored = RecordBatch::Make(schema({field("v", std::get<0>(c))}), 1,
                                              {ArrayOf(std::get<0>(c), std::get<1>(c))});
    EXPECT_TRUE(Throws(ErrorCode::kUnsupported, "column 'v': values stored as",
                       [&] { AdaptBatch(*stored, schema({field("v", std::get<2>(c))})); }));
  }
}

TEST(Adapt, MatchesColumnsByNameAndThenIgnoringCase) {
  const BatchPtr stored =
      BatchOf(schema({field("a", int32()), field("City", utf8())}), R"([[1, "x"]])");
  const SchemaPtr table = schema({field("city", utf8()), field("A", int32()), field("a", int64())});
  EXPECT_TRUE(AdaptBatch(*stored, table)->Equals(*BatchOf(table, R"([["x", null, 1]])")));
  EXPECT_EQ(AdaptBatch(*stored, schema(FieldVector{}))->num_rows(), 1);
}

}  // namespace
}  // namespace parka
