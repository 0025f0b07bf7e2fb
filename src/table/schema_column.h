// Columns with ids, which stay the same when their names, places and types change.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_types.h"

namespace parka {

// A column or a part of one. A table's columns are the children of a nameless struct.
struct SchemaColumn {
  enum class Shape : std::uint8_t { kScalar, kStruct, kList, kMap };
  static constexpr int kNoId = -1;

  int id = kNoId;
  std::string name;
  bool nullable = true;
  std::string comment;
  Shape shape = Shape::kStruct;
  TypePtr scalar;
  // Hudi's name for the scalar, if that says how it is encoded: `decimal_bytes(10, 2)`.
  std::string spelling;
  // A struct's fields, a list's `element`, or a map's `key` and `value`.
  std::vector<SchemaColumn> children;

  // `field` has a table type. The result has no ids.
  static SchemaColumn Of(const arrow::Field& field);
  // Comments become metadata only if asked for.
  FieldPtr ToField(bool with_comments = false) const;
  TypePtr type() const;

  // These return null, or "", if there is none. Paths are dotted and exact.
  const SchemaColumn* Child(std::string_view child_name) const;
  const SchemaColumn* Find(const std::string& path) const;
  const SchemaColumn* FindId(int wanted) const;
  std::string PathOf(int wanted) const;

  bool operator==(const SchemaColumn& other) const;
};

// Gives each part of `column` that lacks an id the next one, in Hudi's order.
void NumberColumns(SchemaColumn& column, int& last_id);

// `given`, with the ids of the columns of `known` that have the same names. Nothing becomes
// required or loses its comment. With `keeps_missing`, no column is dropped either.
SchemaColumn MatchByName(const SchemaColumn& known, SchemaColumn given, bool keeps_missing);

// Whether `fields` have the names of the children of `column` at every depth, in any order.
bool HasSameNames(const SchemaColumn& column, const arrow::FieldVector& fields);

}  // namespace parka
