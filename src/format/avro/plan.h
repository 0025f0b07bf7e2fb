// How each Avro field corresponds to an Arrow column. Compiled once; decoding, encoding and schema
// evolution all follow it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_types.h"
#include "format/avro/binary.h"
#include "format/avro/schema.h"

namespace parka::avro {

// Records are decoded and encoded a column at a time in chunks this long, which stay in cache.
inline constexpr std::size_t kChunkSize = 64;

// A pair of Avro encoding and Arrow layout.
enum class Layout : std::uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kRaw,  // the same bytes on both sides: float, double, fixed
  kBytes,
  kString,
  kEnum,
  kFixedDecimal,
  kBytesDecimal,
  kList,  // also a map, whose one child is a struct of key and value
  kStruct,
};

struct ColumnPlan {
  static constexpr int kNoTag = -1;

  FieldPtr field;
  std::string path;                // dotted, for errors
  const Type* declared = nullptr;  // may be a union; null for a map's entries and keys
  const Type* type = nullptr;      // the same without its union
  Layout layout = Layout::kNull;
  // The byte that starts a value, and the one that stands for null, if the type is a union.
  int value_tag = kNoTag;
  int null_tag = kNoTag;
  Int128 limit = 0;  // exclusive bound on the magnitude of a decimal or a time of day
  // What one value takes in Arrow even when it is null, with the fields of a struct.
  std::size_t slot_bytes = 0;
  std::vector<ColumnPlan> children;
};

struct PlanOptions {
  // The wanted top-level fields, or null for all. A name that no field has exactly matches
  // ignoring case, or else is left out. Other fields may have any Avro type.
  const std::vector<std::string>* columns = nullptr;
  // Also allow what users' files hold but tables cannot: nanosecond timestamps and the null type.
  bool input_types = false;
};

// Immutable, so threads may share it.
class RecordPlan {
 public:
  // Throws kUnsupported, naming the column, for a wanted type with no Arrow equal.
  explicit RecordPlan(std::string_view schema_json, const PlanOptions& options = {});

  const Type& record() const { return avro_schema_.root(); }
  const SchemaPtr& schema() const { return schema_; }
  const std::vector<ColumnPlan>& columns() const { return columns_; }
  // For each column, its index among the record's fields. Ascending.
  const std::vector<std::size_t>& field_indices() const { return field_indices_; }

 private:
  Schema avro_schema_;
  SchemaPtr schema_;
  std::vector<ColumnPlan> columns_;
  std::vector<std::size_t> field_indices_;
};

// An Avro type without parameters, and its Arrow equal.
struct ScalarMapping {
  Kind kind;
  std::string_view logical_type;
  Layout layout;
  TypePtr arrow_type;
  bool input_only = false;
};

// Logical types come before the plain types that they refine.
const std::vector<ScalarMapping>& ScalarMappings();

// The fewest bytes that hold every decimal of this precision, which is at most 38.
std::size_t DecimalSize(int precision);

}  // namespace parka::avro
