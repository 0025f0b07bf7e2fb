#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <atomic>
#include <numeric>
#include <random>

#include "base/error.h"
#include "base/executor.h"
#include "base/ordering.h"
#include "base/rows.h"
#include "base/text.h"
#include "testing/testing.h"

namespace parka {
namespace {

using testing::ArrayOf;
using testing::Throws;

TEST(Executor, RunsNestedTasksOnNoMoreThreadsThanAllowed) {
  Executor executor(3);
  std::mutex mutex;
  std::set<std::thread::id> threads;
  std::atomic<int> sum = 0;
  executor.ParallelFor(20, [&](size_t outer) {
    executor.ParallelFor(20, [&](size_t inner) {
      sum += static_cast<int>((outer * 20) + inner);
      const std::scoped_lock lock(mutex);
      threads.insert(std::this_thread::get_id());
    });
  });
  EXPECT_EQ(sum, 399 * 400 / 2);
  EXPECT_LE(threads.size(), 3U);
}

TEST(Executor, RethrowsAFailureAndStopsWhenAsked) {
  Executor executor(2);
  EXPECT_TRUE(Throws(ErrorCode::kIo, "task 7", [&] {
    executor.ParallelFor(100, [](size_t i) {
      if (i == 7) Fail(ErrorCode::kIo, "task ", i);
    });
  }));
  Executor stopped(2, [] { return true; });
  EXPECT_TRUE(Throws(ErrorCode::kInterrupted, "", [&] { stopped.ParallelFor(1, [](size_t) {}); }));
}

TEST(Sequencer, ConsumesInIndexOrder) {
  std::vector<int> consumed;
  Sequencer<int> sequencer([&](int value) { consumed.push_back(value); });
  Executor(4).ParallelFor(500,
                          [&](size_t i) { sequencer.Put(499 - i, static_cast<int>(499 - i)); });
  std::vector<int> expected(500);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(consumed, expected);
}

// The model is a list of JSON values.
TEST(Rows, GatherAndReplaceAgreeWithAList) {
  const std::vector<std::pair<TypePtr, std::vector<std::string>>> cases = {
      {arrow::boolean(), {"true", "false", "null"}},
      {arrow::int32(), {"1", "-2", "null"}},
      {arrow::int64(), {"1", "9007199254740993", "3"}},
      {arrow::fixed_size_binary(3), {R"("abc")", R"("xyz")", "null"}},
      {arrow::decimal128(20, 2), {R"("1.25")", R"("-7.00")", "null"}},
      {arrow::utf8(), {R"("")", R"("a")", "null", '"' + std::string(40, 'x') + '"'}},
      {arrow::list(arrow::field("element", arrow::int32())), {"[]", "[1,null]", "null"}},
      {arrow::map(arrow::utf8(), arrow::int32()), {"[]", R"([["k",1]])", "null"}},
      {arrow::struct_({arrow::field("s", arrow::utf8())}), {R"(["a"])", "[null]", "null"}},
  };
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (const auto& [type, choices] : cases) {
    const auto draw = [&](size_t count) {
      std::vector<std::string> values(count);
      for (std::string& value : values) value = choices[random() % choices.size()];
      return values;
    };
    // Sliced, so that offsets are exercised.
    const auto array_of = [&](const std::vector<std::string>& values) {
      return ArrayOf(type, "[" + choices[1] + (values.empty() ? "" : ",") + Join(values, ",") + "]")
          ->Slice(1);
    };
    for (int round = 0; round < 30; ++round) {
      std::vector<std::string> model = draw(1 + (random() % 20));
      std::vector<std::int32_t> rows;
      for (std::int32_t row = 0; row < std::ssize(model); ++row) {
        if (random() % 3 == 0) rows.push_back(row);
      }
      const std::vector<std::string> values = draw(rows.size());
      const ArrayPtr replaced = Replace(array_of(model), rows, *array_of(values));
      for (size_t i = 0; i < rows.size(); ++i) model[rows[i]] = values[i];
      ASSERT_TRUE(replaced->ValidateFull().ok());
      ASSERT_TRUE(replaced->Equals(array_of(model))) << type->ToString();

      const std::vector<std::vector<std::string>> lists = {model, draw(5)};
      const SchemaPtr schema = arrow::schema({arrow::field("c", type)});
      const std::vector<BatchPtr> batches = {
          arrow::RecordBatch::Make(schema, std::ssize(model), {replaced}),
          arrow::RecordBatch::Make(schema, 5, {array_of(lists[1])})};
      std::vector<RowRef> refs(random() % 30);
      std::vector<std::string> expected;
      for (RowRef& ref : refs) {
        ref.batch = random() % 2;
        ref.row = random() % lists[ref.batch].size();
        expected.push_back(lists[ref.batch][ref.row]);
      }
      const ArrayPtr gathered = Gather(batches, 0, type, refs);
      ASSERT_TRUE(gathered->ValidateFull().ok());
      ASSERT_TRUE(gathered->Equals(array_of(expected))) << type->ToString();
    }
  }
}

TEST(Rows, ReplaceLeavesSharedBuffersAlone) {
  const ArrayPtr whole = ArrayOf(arrow::int64(), "[1, 2, 3]");
  const std::vector<std::int32_t> rows = {0};
  Replace(whole->Slice(1), rows, *ArrayOf(arrow::int64(), "[9]"));
  EXPECT_TRUE(whole->Equals(ArrayOf(arrow::int64(), "[1, 2, 3]")));
}

TEST(OrderingValues, RanksEachTypeAsHudiDoes) {
  for (const ArrayPtr& ascending : {
           ArrayOf(arrow::int32(), "[null, -5, 0, 7]"),
           ArrayOf(arrow::int64(), "[null, -9007199254740993, 9007199254740992, 9007199254740993]"),
           ArrayOf(arrow::float64(), "[null, -Inf, -0.0, 0.0, Inf, NaN]"),
           ArrayOf(arrow::utf8(), R"([null, "", "10", "9", "z", "é"])"),
           ArrayOf(arrow::decimal128(30, 1), R"([null, "-1.0", "0.5", "99999999999999999999.0"])"),
           ArrayOf(arrow::boolean(), "[null, false, true]"),
       }) {
    const OrderingValues values({ascending});
    for (std::int64_t a = 0; a < ascending->length(); ++a) {
      for (std::int64_t b = 0; b < ascending->length(); ++b) {
        EXPECT_EQ(values.Compare(a, values, b) <=> 0, a <=> b) << ascending->ToString();
      }
    }
  }
}

}  // namespace
}  // namespace parka
