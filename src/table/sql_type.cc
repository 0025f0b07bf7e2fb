#include "table/sql_type.h"

#include <arrow/type.h>

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace parka {
namespace {

constexpr int kLevelsMax = 64;

// A type's first name here is the one that it is shown by.
const std::vector<std::pair<std::string_view, TypePtr>>& PlainTypes() {
  static const std::vector<std::pair<std::string_view, TypePtr>> types = {
      {"boolean", arrow::boolean()},
      {"int", arrow::int32()},
      {"integer", arrow::int32()},
      {"tinyint", arrow::int32()},
      {"smallint", arrow::int32()},
      {"byte", arrow::int32()},
      {"short", arrow::int32()},
      {"bigint", arrow::int64()},
      {"long", arrow::int64()},
      {"float", arrow::float32()},
      {"real", arrow::float32()},
      {"double", arrow::float64()},
      {"string", arrow::utf8()},
      {"binary", arrow::binary()},
      {"date", arrow::date32()},
      {"time", arrow::time64(arrow::TimeUnit::MICRO)},
      {"timestamp", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")},
      {"timestamp_ltz", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")},
      {"timestamp_ntz", arrow::timestamp(arrow::TimeUnit::MICRO)},
  };
  return types;
}

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : text_(text), rest_(text) {}

  TypePtr Whole() {
    TypePtr type = Type(0);
    if (!Trim(rest_).empty()) Refuse(Concat("unexpected ", Quote(Trim(rest_))));
    return type;
  }

 private:
  [[noreturn]] void Refuse(const std::string& reason) const {
    Fail(ErrorCode::kInvalidArgument, Quote(text_), " is not a type: ", reason,
         ". Types are spelled as in Spark SQL: bigint, string, decimal(10,2), array<int>, "
         "map<string,int>, struct<a:int>");
  }

  bool Take(char symbol) {
    rest_ = Trim(rest_);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void Expect(char symbol) {
    if (!Take(symbol)) Refuse(Concat("expected '", symbol, "'"));
  }

  std::string Word() {
    const bool is_quoted = Take('`');
    const auto* const end = std::ranges::find_if(rest_, [&](unsigned char c) {
      return is_quoted ? c == '`' : c < 0x80 && std::isalnum(c) == 0 && c != '_';
    });
    std::string word(rest_.begin(), end);
    if (word.empty()) Refuse("expected a word");
    rest_.remove_prefix(word.size());
    if (is_quoted) Expect('`');
    return word;
  }

  std::int64_t Number() {
    const std::optional<std::int64_t> number = ParseInt(Word());
    if (!number) Refuse("expected a number");
    return number.value_or(0);
  }

  TypePtr Decimal() {
    std::int64_t precision = 10;
    std::int64_t scale = 0;
    if (Take('(')) {
      precision = Number();
      if (Take(',')) scale = Number();
      Expect(')');
    }
    if (precision < 1 || precision > arrow::Decimal128Type::kMaxPrecision || scale > precision) {
      Refuse("a decimal has 1 to 38 digits, and no more than that after the point");
    }
    return arrow::decimal128(static_cast<int>(precision), static_cast<int>(scale));
  }

  TypePtr Nested(const std::string& kind, int level) {
    Expect('<');
    arrow::FieldVector parts;
    do {
      const std::string name = kind == "struct" ? Word() : "element";
      if (kind == "struct") Take(':');
      parts.push_back(arrow::field(name, Type(level + 1)));
    } while (Take(','));
    Expect('>');
    if (kind == "struct") return arrow::struct_(parts);
    if (parts.size() != (kind == "map" ? 2 : 1)) Refuse("an array takes one type, and a map two");
    return kind == "map" ? arrow::map(parts[0]->type(), parts[1]->type()) : arrow::list(parts[0]);
  }

  TypePtr Type(int level) {
    if (level > kLevelsMax) Refuse("it is nested too deeply");
    const std::string kind = ToLower(Word());
    if (kind == "array" || kind == "map" || kind == "struct") return Nested(kind, level);
    if (kind == "decimal" || kind == "dec" || kind == "numeric") return Decimal();
    if (kind == "varchar" || kind == "char") {
      if (Take('(')) {
        Number();
        Expect(')');
      }
      return arrow::utf8();
    }
    for (const auto& [name, type] : PlainTypes()) {
      if (name == kind) return type;
    }
    Refuse(Quote(kind) + " is unknown");
  }

  const std::string_view text_;
  std::string_view rest_;
};

}  // namespace

TypePtr ParseSqlType(std::string_view text) { return TypeParser(text).Whole(); }

std::string SqlTypeName(const arrow::DataType& type) {
  std::vector<std::string> parts;
  const bool is_map = type.id() == arrow::Type::MAP;
  const bool is_struct = type.id() == arrow::Type::STRUCT;
  for (const FieldPtr& part : (is_map ? *type.field(0)->type() : type).fields()) {
    parts.push_back((is_struct ? part->name() + ":" : "") + SqlTypeName(*part->type()));
  }
  if (!parts.empty()) {
    return Concat(is_map ? "map" : is_struct ? "struct" : "array", "<", Join(parts, ","), ">");
  }
  if (type.id() == arrow::Type::DECIMAL128) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    return Concat("decimal(", decimal.precision(), ",", decimal.scale(), ")");
  }
  for (const auto& [name, plain] : PlainTypes()) {
    if (plain->Equals(type)) return std::string(name);
  }
  return type.ToString();
}

}  // namespace parka
