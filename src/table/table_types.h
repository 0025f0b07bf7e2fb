// How Arrow's many types relate to the few that a table holds (format/avro/arrow_schema.h).
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/arrow_types.h"

namespace parka {

using NoteSink = std::function<void(const std::string&)>;

inline constexpr std::int64_t kNanosPerDay = 86'400'000'000'000;
inline constexpr int kDecimalDigitsMax = 38;

// What the values of a type mean, whatever their width or layout.
enum class Family : std::uint8_t {
  kNull,
  kBoolean,
  kInteger,
  kFloat,
  kDecimal,
  kText,
  kBinary,
  kMoment,  // dates and timestamps
  kTime,
  kList,
  kMap,
  kStruct,
  kUnsupported,
};

// The type of the values behind a dictionary, run-end or extension type. UUIDs count as text.
TypePtr ValueType(const TypePtr& type);
Family FamilyOf(const TypePtr& type);

inline bool IsNumber(Family family) {
  return family == Family::kInteger || family == Family::kFloat || family == Family::kDecimal;
}
inline bool IsNested(Family family) {
  return family == Family::kList || family == Family::kMap || family == Family::kStruct;
}

// The elements of any list, or the values of a map.
FieldPtr ElementField(const arrow::DataType& type);
// A table's list or map, as `like` is one or the other.
TypePtr WithElement(const arrow::DataType& like, const TypePtr& element, bool nullable = true);

// The unit of a date, time or timestamp; 0 for other types.
std::int64_t NanosPerTick(const arrow::DataType& type);

// For messages.
std::string TypeName(const arrow::DataType& type);

// The type of a new column at the dotted `path` for values of `type`. Refuses what Hudi lacks.
TypePtr ToTableType(const TypePtr& type, const std::string& path, const NoteSink& note);
// New nullable columns, or fields of the struct at `parent`, with names that Avro allows.
arrow::FieldVector ToTableFields(const arrow::FieldVector& fields, const std::string& parent,
                                 const NoteSink& note);

// Refuses types nested so deeply that walking them could exhaust the stack.
void CheckNesting(const arrow::Schema& schema);

// pandas stores a period as a count, which means nothing without its frequency.
bool HoldsPeriods(const arrow::Field& field);
void RefusePeriods(const arrow::Field& field);

}  // namespace parka
