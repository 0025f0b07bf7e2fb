// Random filters of both kinds, with Arrow's own evaluation as the model.
#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/expression.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <random>

#include "base/compute.h"
#include "base/error.h"
#include "base/text.h"
#include "scan/filter.h"
#include "testing/testing.h"

namespace parka {
namespace {

namespace cp = arrow::compute;
using testing::ArrayOf;
using testing::Throws;
using Texts = std::vector<std::string>;

struct TestColumn {
  std::string name;
  TypePtr type;
  Texts values;  // ascending, as JSON
  std::vector<std::pair<TypePtr, std::string>> other_literals;
  Texts sql = values;
};

const std::vector<TestColumn>& Columns() {
  using arrow::TimeUnit;
  static const std::vector<TestColumn> columns = {
      {"i",
       arrow::int32(),
       {"-1", "0", "1", "2", "7"},
       {{arrow::float64(), "1.5"},
        {arrow::int64(), "9999999999"},
        {arrow::uint8(), "1"},
        {arrow::decimal128(5, 1), R"("0.5")"},
        {arrow::float32(), "-Inf"}}},
      {"j", arrow::int64(), {"-2", "0", "1", "7", "8"}, {{arrow::float64(), "7"}}},
      {"f",
       arrow::float32(),
       {"-1.5", "-0.0", "0.0", "0.1", "2"},
       {{arrow::float64(), "0.1"}, {arrow::float64(), "NaN"}, {arrow::int64(), "2"}}},
      {"n",
       arrow::decimal128(9, 2),
       {R"("-0.50")", R"("0.00")", R"("1.00")", R"("1.01")"},
       {{arrow::int64(), "1"}, {arrow::decimal128(9, 3), R"("1.005")"}, {arrow::float64(), "1.01"}},
       {"-0.5", "0", "1", "1.01"}},
      {"s",
       arrow::utf8(),
       {R"("")", R"("a")", R"("ab")", R"("b")", R"("é")"},
       {{arrow::large_utf8(), R"("aa")"}},
       {"''", "'a'", "'ab'", "'b'", "'é'"}},
      {"b", arrow::boolean(), {"false", "true"}, {}},
      {"day",
       arrow::date32(),
       {"-1", "0", "1"},
       {{arrow::timestamp(TimeUnit::SECOND), "1"}},
       {"'1969-12-31'", "'1970-01-01'", "DATE '1970-01-02'"}},
      {"ts",
       arrow::timestamp(TimeUnit::MICRO),
       {"0", "1", "1000000"},
       {{arrow::timestamp(TimeUnit::NANO), "500"}, {arrow::timestamp(TimeUnit::SECOND), "1"}},
       {"'1970-01-01'", "'1970-01-01 00:00:00.000001'", "'1970-01-01 00:00:01'"}},
  };
  return columns;
}

SchemaPtr TestSchema() {
  arrow::FieldVector fields;
  for (const TestColumn& column : Columns())
    fields.push_back(arrow::field(column.name, column.type));
  return arrow::schema(fields);
}

std::shared_ptr<arrow::Scalar> ScalarOf(const TypePtr& type, const std::string& json) {
  return Unwrap(ArrayOf(type, "[" + json + "]")->GetScalar(0));
}

Filter FilterOf(const cp::Expression& expression) {
  return Filter::FromArrow(Unwrap(cp::Serialize(expression))->ToString(), *TestSchema());
}

struct RowGroup {
  BatchPtr rows;
  std::map<std::string, ColumnBounds> bounds;

  bool MayMatch(const Filter& filter) const {
    return filter.MayMatch([&](const std::string& column) { return bounds.at(column); });
  }
};

// One condition in both spellings.
struct Condition {
  cp::Expression arrow;
  std::string sql;
};

class Generator {
 public:
  // With `portable`, only what SQL text and Arrow agree on: no NaN, and literals of the column's
  // type.
  explicit Generator(bool portable) : portable_(portable) {}

  RowGroup MakeRows() {
    RowGroup group;
    arrow::ArrayVector arrays;
    const size_t rows = 1 + Below(3);
    for (const TestColumn& column : Columns()) {
      ColumnBounds bounds{.may_have_nulls = false, .may_have_values = false};
      Texts cells;
      std::set<size_t> used;
      while (cells.size() < rows) {
        const size_t index = Below(column.values.size());
        const bool is_null = Below(5) == 0;
        const bool is_nan = !is_null && column.name == "f" && !portable_ && Below(4) == 0;
        cells.push_back(is_null ? "null" : is_nan ? "NaN" : column.values[index]);
        (is_null ? bounds.may_have_nulls : bounds.may_have_values) = true;
        if (!is_null && !is_nan) used.insert(index);
      }
      if (Below(4) == 0) used.insert(Below(column.values.size()));  // looser than need be
      if (!used.empty()) {
        if (Below(9) != 0) bounds.min = ScalarOf(column.type, column.values[*used.begin()]);
        if (Below(9) != 0) bounds.max = ScalarOf(column.type, column.values[*used.rbegin()]);
      }
      group.bounds[column.name] = bounds;
      arrays.push_back(ArrayOf(column.type, "[null," + Join(cells, ",") + "]")->Slice(1));
    }
    group.rows = arrow::RecordBatch::Make(TestSchema(), arrays[0]->length(), arrays);
    return group;
  }

  Condition MakeCondition(int depth, const TestColumn& usual) {
    if (depth == 0 || Below(4) == 0) return MakeLeaf(Below(3) == 0 ? AnyColumn() : usual);
    const Condition a = MakeCondition(depth - 1, usual);
    if (Below(3) == 0) return {cp::not_(a.arrow), "NOT (" + a.sql + ")"};
    if (Below(9) == 0) return {cp::is_null(a.arrow), "(" + a.sql + ") IS NULL"};
    const Condition b = MakeCondition(depth - 1, usual);
    if (Below(2) == 0) return {cp::and_(a.arrow, b.arrow), "(" + a.sql + " AND " + b.sql + ")"};
    return {cp::or_(a.arrow, b.arrow), "(" + a.sql + " OR " + b.sql + ")"};
  }

  const TestColumn& AnyColumn() { return Columns()[Below(Columns().size())]; }

 private:
  size_t Below(size_t limit) { return random_() % limit; }

  Condition MakeLeaf(const TestColumn& column) {
    const cp::Expression ref = cp::field_ref(column.name);
    const size_t index = Below(column.values.size());
    auto [type, json] = std::pair(column.type, column.values[index]);
    if (!portable_ && !column.other_literals.empty() && Below(2) == 0) {
      std::tie(type, json) = column.other_literals[Below(column.other_literals.size())];
    }
    const size_t shape = Below(8);
    if (shape == 0)
      return {cp::is_null(ref, !portable_ && Below(2) == 0), column.name + " IS NULL"};
    if (shape == 1 && !portable_) {
      const cp::SetLookupOptions set(ArrayOf(type, "[" + json + (Below(2) == 0 ? ",null]" : "]")),
                                     /*skip_nulls=*/Below(2) == 0);
      return {cp::call("is_in", {ref}, set), column.name + " IN (" + column.sql[index] + ")"};
    }
    if (shape == 2 && column.name == "s") {
      const std::string pattern = Texts{"a%", "a_", "%b", "é", "a%b"}[Below(5)];
      return {cp::call("match_like", {ref}, cp::MatchSubstringOptions(pattern)),
              "s LIKE '" + pattern + "'"};
    }
    if (shape == 2 && column.name == "b") return {ref, "b"};
    Condition left{ref, column.name};
    Condition right{cp::literal(ScalarOf(type, json)), column.sql[index]};
    if (shape == 3) {
      const bool is_number = column.name.size() == 1 && column.name != "s" && column.name != "b";
      const std::string other = is_number ? "j" : column.name == "day" ? "ts" : column.name;
      right = {cp::field_ref(other), other};
    }
    if (Below(4) == 0) std::swap(left, right);
    const size_t op = Below(6);
    const Texts functions = {"equal",      "not_equal", "less",
                             "less_equal", "greater",   "greater_equal"};
    return {cp::call(functions[op], {left.arrow, right.arrow}),
            left.sql + Texts{"=", "!=", "<", "<=", ">", ">="}[op] + right.sql};
  }

  bool portable_;
  std::mt19937 random_{11};  // NOLINT(bugprone-random-generator-seed): the test must repeat
};

std::vector<bool> Passed(const arrow::Array& mask) {
  std::vector<bool> passed;
  for (const auto flag : static_cast<const arrow::BooleanArray&>(mask))
    passed.push_back(flag == true);
  return passed;
}

void CheckRandomFilters(bool portable) {
  RequireComputeKernels();
  Generator generator(portable);
  std::vector<RowGroup> groups(40);
  for (RowGroup& group : groups) group = generator.MakeRows();
  int pruned = 0;
  int empty = 0;
  for (int round = 0; round < 600; ++round) {
    const Condition condition = generator.MakeCondition(round % 4, generator.AnyColumn());
    SCOPED_TRACE(condition.arrow.ToString() + " or " + condition.sql);
    const auto bound = condition.arrow.Bind(*TestSchema());
    if (!bound.ok() && !portable) continue;
    const Filter from_arrow = FilterOf(condition.arrow);
    const Filter from_sql = Filter::FromSql(condition.sql, *TestSchema());
    for (const RowGroup& group : groups) {
      const auto result = cp::ExecuteScalarExpression(*bound, cp::ExecBatch(*group.rows));
      if (!result.ok() && !portable) continue;
      const std::vector<bool> expected = Passed(*result->make_array());
      ASSERT_EQ(Passed(*from_arrow.Evaluate(*group.rows)), expected);
      if (portable) {
        ASSERT_EQ(Passed(*from_sql.Evaluate(*group.rows)), expected);
      }
      for (const Filter& filter : {from_arrow, from_sql}) {
        const bool any = std::ranges::count(Passed(*filter.Evaluate(*group.rows)), true) > 0;
        const bool may_match = group.MayMatch(filter);
        ASSERT_TRUE(may_match || !any) << group.rows->ToString();
        empty += any ? 0 : 1;
        pruned += may_match ? 0 : 1;
      }
    }
  }
  EXPECT_GT(pruned, empty / 2);
}

TEST(RandomFilters, SqlAndArrowAgreeAndPruningKeepsEveryMatch) { CheckRandomFilters(true); }
TEST(RandomFilters, PruningKeepsEveryMatchWithNanAndMixedTypes) { CheckRandomFilters(false); }

RowGroup SmallGroup() {
  RowGroup group{testing::BatchOf(TestSchema(), R"([{"i": 1, "f": NaN, "s": "ab"}])")};
  for (const TestColumn& column : Columns()) group.bounds[column.name] = {};
  group.bounds["i"] = {arrow::MakeScalar(1), arrow::MakeScalar(2), false};
  group.bounds["f"] = {arrow::MakeScalar(0.0F), arrow::MakeScalar(1.0F), false};
  group.bounds["s"] = {arrow::MakeScalar("a"), arrow::MakeScalar("b"), false};
  return group;
}

TEST(ArrowFilter, PrunesThroughImplicitCastsButNotLossyOnes) {
  const RowGroup group = SmallGroup();
  const cp::Expression i = cp::field_ref("i");
  const cp::Expression f = cp::field_ref("f");
  for (const cp::Expression& ruled_out :
       {cp::greater(i, cp::literal(2.5)), cp::equal(cp::literal(std::int64_t{1} << 40), i),
        cp::greater(f, cp::literal(1.1)), cp::is_null(i), cp::not_(cp::is_valid(i)),
        cp::call("is_in", {i}, cp::SetLookupOptions(ArrayOf(arrow::int64(), "[0, 3]"))),
        cp::call("starts_with", {cp::field_ref("s")}, cp::MatchSubstringOptions("c")),
        cp::literal(false)}) {
    EXPECT_FALSE(group.MayMatch(FilterOf(ruled_out))) << ruled_out.ToString();
  }
  const cp::Expression as_text = cp::call("cast", {i}, cp::CastOptions::Safe(arrow::utf8()));
  for (const cp::Expression& passes :
       {cp::not_(cp::less_equal(f, cp::literal(5.0))), cp::less(as_text, cp::literal("10")),
        cp::equal(cp::call("add", {i, cp::literal(9)}), cp::literal(10)), cp::literal(true)}) {
    EXPECT_TRUE(group.MayMatch(FilterOf(passes))) << passes.ToString();
    EXPECT_EQ(Passed(*FilterOf(passes).Evaluate(*group.rows)), std::vector{true});
  }
}

TEST(ArrowFilter, TakesLongChainsButBoundsOtherNesting) {
  cp::Expression chain = cp::literal(false);
  cp::Expression nested = cp::field_ref("b");
  for (int n = 0; n < 1500; ++n) {
    chain = cp::or_(chain, cp::equal(cp::field_ref("i"), cp::literal(n + 3)));
    nested = cp::not_(nested);
  }
  EXPECT_FALSE(SmallGroup().MayMatch(FilterOf(chain)));
  const Filter with_one = FilterOf(cp::or_(chain, cp::is_valid(cp::field_ref("s"))));
  EXPECT_EQ(Passed(*with_one.Evaluate(*SmallGroup().rows)), std::vector{true});
  EXPECT_EQ(with_one.columns(), (Texts{"i", "s"}));
  EXPECT_TRUE(Throws(ErrorCode::kInvalidArgument, "nest more than", [&] { FilterOf(nested); }));
}

TEST(ArrowFilter, ExplainsMistakes) {
  const cp::Expression i = cp::field_ref("i");
  const std::vector<std::pair<cp::Expression, const char*>> cases = {
      {cp::is_null(cp::field_ref("Day")), "did you mean 'day'?"},
      {cp::is_null(cp::field_ref(arrow::FieldRef("i", "x"))), "not a struct"},
      {i, "gives int32"},
      {cp::equal(i, cp::literal("a")), "equal"},
      {cp::call("no_such_function", {i}), "no_such_function"},
      {cp::equal(cp::call("cumulative_sum", {i}), i), "bad filter"},
      {cp::equal(cp::call("divide", {i, cp::literal(0)}), i), "divide by zero"},
  };
  for (const auto& c : cases) {
    EXPECT_TRUE(Throws(ErrorCode::kInvalidArgument, c.second,
                       [&] { FilterOf(c.first).Evaluate(*SmallGroup().rows); }));
  }
  const std::string bytes = Unwrap(cp::Serialize(cp::is_null(i)))->ToString();
  for (size_t size = 1; size < bytes.size(); size += 7) {
    EXPECT_TRUE(Throws(ErrorCode::kInvalidArgument, "bad filter",
                       [&] { Filter::FromArrow(bytes.substr(0, size), *TestSchema()); }));
  }
}

}  // namespace
}  // namespace parka
