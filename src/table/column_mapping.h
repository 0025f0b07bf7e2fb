// Reading rows that were stored under one version of a schema in the columns of another.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/arrow_types.h"
#include "table/schema_column.h"

namespace parka {

// A value goes through every type that its column has had, so it reads the same whether or not its
// file was rewritten in between. A column that no version has, such as a meta column, is found by
// name. Immutable and thread-safe.
class ColumnMapping {
 public:
  // The columns of each version, from the stored one to the wanted one.
  explicit ColumnMapping(const std::vector<const SchemaColumn*>& roots);

  // Whether matching by name gives the same.
  bool is_by_name() const { return is_by_name_; }

  // What to read for the top-level `column`. Null if the rows were stored before it was added.
  FieldPtr StoredAs(const arrow::Field& column) const;
  // Whether that has the column's values as they are, although perhaps under another name.
  bool IsVerbatim(const std::string& name) const;
  // Whether the stored values are in the order of those that they become.
  bool KeepsOrder(const std::string& name) const;
  // StoredAs for each of `columns`, without nulls and repeats.
  SchemaPtr StoredColumns(const arrow::Schema& columns) const;

  // These take what StoredAs and StoredColumns name. They throw kUnsupported for a value that has
  // no equal in its new type.
  ArrayPtr Convert(const ArrayPtr& stored, const arrow::Field& column) const;
  BatchPtr Convert(const arrow::RecordBatch& stored, const SchemaPtr& columns) const;

 private:
  // How one column, or one part of it, comes about.
  struct Source {
    FieldPtr wanted;
    FieldPtr stored;  // null if there is none
    bool is_verbatim = false;
    std::vector<TypePtr> steps;  // the types that a scalar takes in turn
    std::vector<Source> parts;
  };

  // `lineage` is one column in each version.
  static Source Trace(const std::vector<const SchemaColumn*>& lineage);
  static ArrayPtr Apply(const Source& source, const ArrayPtr& stored);
  static ArrayPtr ApplyToFields(const Source& source, const arrow::StructArray& stored,
                                const TypePtr& type);
  const Source* Find(const std::string& name) const;

  bool is_by_name_ = false;
  std::unordered_map<std::string, Source> sources_;
};

using MappingPtr = std::shared_ptr<const ColumnMapping>;

}  // namespace parka
