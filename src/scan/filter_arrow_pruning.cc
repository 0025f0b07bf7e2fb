// PruningTree: the parts of an Arrow expression that bounds can decide.
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/expression.h>
#include <arrow/scalar.h>

#include <charconv>
#include <map>

#include "base/error.h"
#include "scan/filter_arrow.h"
#include "scan/filter_compare.h"
#include "scan/filter_ranges.h"

namespace parka::filter {
namespace {

using arrow::Type;
using arrow::compute::Expression;
using Call = Expression::Call;

class UndecidedNode final : public Node {
 public:
  Verdicts Evaluate(const arrow::RecordBatch& /*rows*/) const override {
    Fail(ErrorCode::kInternal, "a pruning tree cannot be evaluated");
  }
  Outcomes Possible(const Filter::BoundsOf& /*bounds_of*/) const override { return {}; }
  void AddColumns(std::vector<std::string>& /*columns*/) const override {}
};

NodePtr Undecided() { return std::make_shared<UndecidedNode>(); }

// For a condition that can be true only where `necessary` is.
NodePtr AtMost(const NodePtr& necessary) { return AllOf({necessary, Undecided()}); }

bool IsText(Type::type id) {
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id);
}
bool IsMoment(Type::type id) { return id == Type::TIMESTAMP || id == Type::DATE32; }

// Whether a safe cast between these types either keeps a value exactly or fails.
bool KeepsValues(Type::type from, Type::type to) {
  const auto is_exact = [](Type::type id) {
    return arrow::is_integer(id) || arrow::is_decimal(id);
  };
  return (is_exact(from) && is_exact(to)) || (IsText(from) && IsText(to)) ||
         (IsMoment(from) && to == Type::TIMESTAMP) ||
         (to == Type::DOUBLE && (from == Type::FLOAT || arrow::is_integer(from))) ||
         (to == Type::FLOAT && arrow::is_integer(from));
}

// The column that `expression` reads, through casts that keep its values; or null.
ColumnPtr ColumnOf(const Expression& expression, const arrow::Schema& schema) {
  if (const arrow::FieldRef* const reference = expression.field_ref()) {
    return FindColumn(schema, PathOf(*reference), NameCase::kExact);
  }
  const Call* const call = expression.call();
  if (call == nullptr || call->function_name != "cast") return nullptr;
  const auto* const options = dynamic_cast<const arrow::compute::CastOptions*>(call->options.get());
  const bool keeps_values = options != nullptr && options->is_safe() &&
                            KeepsValues(call->arguments[0].type()->id(), expression.type()->id());
  return keeps_values ? ColumnOf(call->arguments[0], schema) : nullptr;
}

// All the digits of a double, of which there can be 767.
std::string ExactText(double value) {
  std::string text(800, '\0');
  const auto written = std::to_chars(text.data(), text.data() + text.size(), value,
                                     std::chars_format::scientific, 767);
  text.resize(static_cast<size_t>(written.ptr - text.data()));
  return text;
}

double DoubleOf(const arrow::Scalar& scalar) {
  if (scalar.type->id() == Type::FLOAT) return static_cast<const arrow::FloatScalar&>(scalar).value;
  return static_cast<const arrow::DoubleScalar&>(scalar).value;
}

bool IsFloat(Type::type id) { return id == Type::FLOAT || id == Type::DOUBLE; }

// The scalar as a literal that Compare takes with `column`.
std::optional<Literal> LiteralOf(const arrow::Scalar& scalar, const Column& column) {
  const Type::type id = scalar.type->id();
  if (column.domain == Domain::kBool && id == Type::BOOL) {
    return static_cast<const arrow::BooleanScalar&>(scalar).value;
  }
  if (column.domain == Domain::kText && (IsText(id) || id == Type::FIXED_SIZE_BINARY)) {
    return std::string(static_cast<const arrow::BaseBinaryScalar&>(scalar).view());
  }
  if (column.domain == Domain::kMoment && IsMoment(id)) {
    const Key ticks = id == Type::DATE32 ? static_cast<const arrow::Date32Scalar&>(scalar).value
                                         : static_cast<const arrow::TimestampScalar&>(scalar).value;
    return Moment{ticks * Column({}, scalar.type).nanos_per_tick};
  }
  if (column.domain == Domain::kExact) {
    if (IsFloat(id)) return ParseNumber(ExactText(DoubleOf(scalar)));
    if (arrow::is_integer(id) || arrow::is_decimal(id)) return ParseNumber(scalar.ToString());
  }
  return std::nullopt;
}

// Unlike in SQL text, NaN is neither less nor greater, and literals do not round to the column.
NodePtr CompareFloats(const ColumnPtr& column, Comparison comparison, double value) {
  const Key key = FloatKey(value);
  if (comparison.less && comparison.greater) return Not(InRange(column, key, key + 1));
  const Key at_or_above = comparison.equal ? key : key + 1;
  const Key beyond = comparison.equal ? key + 1 : key;
  return InRange(column, comparison.less ? std::nullopt : std::optional(at_or_above),
                 comparison.greater ? kNanKey : beyond);
}

NodePtr ComparisonTree(const Expression& left, Comparison comparison, const Expression& right,
                       const arrow::Schema& schema) {
  if (left.literal() != nullptr && right.literal() == nullptr) {
    return ComparisonTree(right, comparison.Swapped(), left, schema);
  }
  const ColumnPtr column = ColumnOf(left, schema);
  if (!column || column->domain == Domain::kUnordered) return Undecided();
  if (right.literal() == nullptr) {
    const ColumnPtr other = ColumnOf(right, schema);
    return other && other->domain == column->domain ? Compare(column, comparison, other)
                                                    : Undecided();
  }
  const arrow::Scalar& scalar = *right.literal()->scalar();
  if (!scalar.is_valid) return Constant(Truth::kUnknown);
  if (IsFloat(scalar.type->id())) {
    const double value = DoubleOf(scalar);
    if (std::isnan(value)) return Undecided();
    if (column->domain == Domain::kFloat) return CompareFloats(column, comparison, value);
  }
  const std::optional<Literal> literal = LiteralOf(scalar, *column);
  return literal ? Compare(column, comparison, *literal) : Undecided();
}

NodePtr MembershipTree(const ColumnPtr& column, const Expression& input,
                       const arrow::compute::SetLookupOptions& options) {
  using enum arrow::compute::SetLookupOptions::NullMatchingBehavior;
  const auto nulls = options.GetNullMatchingBehavior();
  if (column->domain == Domain::kUnordered || (nulls != MATCH && nulls != SKIP) ||
      !options.value_set.is_array()) {
    return Undecided();
  }
  const ArrayPtr given = options.value_set.make_array();
  // Arrow casts one side to the other's type. Where that could round, the set proves nothing.
  const auto is_alike = [&](const arrow::DataType& type) {
    return type.Equals(*column->type) ||
           (KeepsValues(type.id(), column->type->id()) && column->domain != Domain::kFloat);
  };
  if (!is_alike(*given->type()) || !is_alike(*input.type())) return Undecided();
  const auto values = arrow::compute::Cast(*given, column->type);
  if (!values.ok()) return Undecided();
  const NodePtr among = Map(InValues(column, **values),
                            {.if_unknown = TruthOf(nulls == MATCH && given->null_count() > 0)});
  // Arrow tells the two zeros apart here.
  return column->domain == Domain::kFloat ? AtMost(among) : among;
}

// For a function of one column.
NodePtr UnaryTree(const Call& call, const ColumnPtr& column) {
  const std::string& function = call.function_name;
  const arrow::compute::FunctionOptions* const options = call.options.get();
  if (function == "is_valid") return Not(IsNull(column));
  if (function == "is_null") {
    const auto* const nulls = dynamic_cast<const arrow::compute::NullOptions*>(options);
    const bool counts_nan = nulls != nullptr && nulls->nan_is_null;
    return counts_nan && column->domain == Domain::kFloat ? Undecided() : IsNull(column);
  }
  const auto* const set = dynamic_cast<const arrow::compute::SetLookupOptions*>(options);
  if (function == "is_in" && set != nullptr) return MembershipTree(column, call.arguments[0], *set);
  const auto* const match = dynamic_cast<const arrow::compute::MatchSubstringOptions*>(options);
  if (match != nullptr && !match->ignore_case && column->type->id() == Type::STRING) {
    const std::string& pattern = match->pattern;
    if (function == "starts_with") return StartsWith(column, pattern);
    if (function == "match_like") {
      return AtMost(StartsWith(column, pattern.substr(0, pattern.find_first_of("%_\\"))));
    }
  }
  return Undecided();
}

// Gathers a whole chain at once, since joining it pair by pair would sort its values many times.
void CollectChain(const Expression& expression, const std::string& function,
                  const arrow::Schema& schema, std::vector<NodePtr>& parts) {
  const Call* const call = expression.call();
  if (call == nullptr || call->function_name != function) {
    parts.push_back(PruningTree(expression, schema));
    return;
  }
  for (const Expression& part : call->arguments) CollectChain(part, function, schema, parts);
}

}  // namespace

NodePtr PruningTree(const Expression& bound, const arrow::Schema& schema) {
  static const std::map<std::string, Comparison> comparisons = {
      {"equal", {.equal = true}},     {"not_equal", {.less = true, .greater = true}},
      {"less", {.less = true}},       {"less_equal", {.less = true, .equal = true}},
      {"greater", {.greater = true}}, {"greater_equal", {.equal = true, .greater = true}},
  };
  if (bound.type()->id() != Type::BOOL) return Undecided();
  if (const arrow::Datum* const literal = bound.literal()) {
    const auto& flag = literal->scalar_as<arrow::BooleanScalar>();
    return Constant(flag.is_valid ? TruthOf(flag.value) : Truth::kUnknown);
  }
  const Call* const call = bound.call();
  if (call == nullptr) return Compare(ColumnOf(bound, schema), {.equal = true}, Literal(true));
  const std::string& function = call->function_name;
  if (function == "and_kleene" || function == "or_kleene") {
    std::vector<NodePtr> parts;
    CollectChain(bound, function, schema, parts);
    return function == "and_kleene" ? AllOf(parts) : AnyOf(parts);
  }
  // How DuckDB writes IN.
  if (function == "if_else" && call->arguments[2].IsNullLiteral()) {
    return AtMost(PruningTree(call->arguments[1], schema));
  }
  if (function == "invert") return Not(PruningTree(call->arguments[0], schema));
  if (const auto found = comparisons.find(function); found != comparisons.end()) {
    return ComparisonTree(call->arguments[0], found->second, call->arguments[1], schema);
  }
  const ColumnPtr column =
      call->arguments.size() == 1 ? ColumnOf(call->arguments[0], schema) : nullptr;
  return column ? UnaryTree(*call, column) : Undecided();
}

}  // namespace parka::filter
