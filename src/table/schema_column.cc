#include "table/schema_column.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/text.h"
#include "format/column_comment.h"
#include "table/column_names.h"

namespace parka {
namespace {

using Shape = SchemaColumn::Shape;

const arrow::FieldVector& PartsOf(const arrow::DataType& type) {
  return type.id() == arrow::Type::MAP ? type.field(0)->type()->fields() : type.fields();
}

// Most schemas keep their order, so `hint` is tried first.
const SchemaColumn* ChildNear(const SchemaColumn& parent, const std::string& name, size_t hint) {
  const bool is_there = hint < parent.children.size() && parent.children[hint].name == name;
  return is_there ? &parent.children[hint] : parent.Child(name);
}

}  // namespace

SchemaColumn SchemaColumn::Of(const arrow::Field& field) {
  SchemaColumn column{
      .name = field.name(), .nullable = field.nullable(), .comment = CommentOf(field)};
  const arrow::Type::type kind = field.type()->id();
  column.shape = kind == arrow::Type::STRUCT ? Shape::kStruct
                 : kind == arrow::Type::LIST ? Shape::kList
                 : kind == arrow::Type::MAP  ? Shape::kMap
                                             : Shape::kScalar;
  if (column.shape == Shape::kScalar) column.scalar = field.type();
  for (const FieldPtr& part : PartsOf(*field.type())) column.children.push_back(Of(*part));
  return column;
}

TypePtr SchemaColumn::type() const { return ToField()->type(); }

FieldPtr SchemaColumn::ToField(bool with_comments) const {
  arrow::FieldVector parts;
  parts.reserve(children.size());
  for (const SchemaColumn& child : children) parts.push_back(child.ToField(with_comments));
  TypePtr whole = shape == Shape::kStruct ? arrow::struct_(parts)
                  : shape == Shape::kList ? arrow::list(parts[0])
                  : shape == Shape::kMap  ? arrow::map(parts[0]->type(), parts[1])
                                          : scalar;
  const FieldPtr field = arrow::field(name, std::move(whole), nullable);
  return with_comments ? WithComment(field, comment) : field;
}

const SchemaColumn* SchemaColumn::Child(std::string_view child_name) const {
  const auto found = std::ranges::find(children, child_name, &SchemaColumn::name);
  return found == children.end() ? nullptr : &*found;
}

const SchemaColumn* SchemaColumn::Find(const std::string& path) const {
  const SchemaColumn* column = this;
  for (const std::string& part : Split(path, '.')) {
    column = column->Child(part);
    if (column == nullptr) break;
  }
  return column;
}

const SchemaColumn* SchemaColumn::FindId(int wanted) const {
  for (const SchemaColumn& child : children) {
    if (child.id == wanted) return &child;
    if (const SchemaColumn* found = child.FindId(wanted)) return found;
  }
  return nullptr;
}

std::string SchemaColumn::PathOf(int wanted) const {
  for (const SchemaColumn& child : children) {
    if (child.id == wanted) return child.name;
    if (const std::string rest = child.PathOf(wanted); !rest.empty()) {
      return ChildPath(child.name, rest);
    }
  }
  return "";
}

bool SchemaColumn::operator==(const SchemaColumn& other) const {
  return id == other.id && name == other.name && nullable == other.nullable &&
         comment == other.comment && shape == other.shape &&
         (shape != Shape::kScalar || scalar->Equals(*other.scalar)) && children == other.children;
}

void NumberColumns(SchemaColumn& column, int& last_id) {
  for (SchemaColumn& child : column.children) {
    if (child.id == SchemaColumn::kNoId) child.id = ++last_id;
  }
  for (SchemaColumn& child : column.children) NumberColumns(child, last_id);
}

SchemaColumn MatchByName(const SchemaColumn& known, SchemaColumn given, bool keeps_missing) {
  if (known.shape != given.shape) return given;
  given.id = known.id;
  given.nullable = given.nullable || known.nullable;
  if (given.comment.empty()) given.comment = known.comment;
  if (given.scalar && given.scalar->Equals(*known.scalar)) given.spelling = known.spelling;
  for (size_t i = 0; i < given.children.size(); ++i) {
    SchemaColumn& child = given.children[i];
    if (const SchemaColumn* match = ChildNear(known, child.name, i)) {
      child = MatchByName(*match, std::move(child), keeps_missing);
    }
  }
  for (size_t i = 0; keeps_missing && i < known.children.size(); ++i) {
    if (ChildNear(given, known.children[i].name, i) != nullptr) continue;
    given.children.push_back(known.children[i]);
    given.children.back().nullable = true;
  }
  return given;
}

bool HasSameNames(const SchemaColumn& column, const arrow::FieldVector& fields) {
  if (column.children.size() != fields.size()) return false;
  for (size_t i = 0; i < fields.size(); ++i) {
    const SchemaColumn* child = ChildNear(column, fields[i]->name(), i);
    if (child == nullptr || !HasSameNames(*child, PartsOf(*fields[i]->type()))) return false;
  }
  return true;
}

}  // namespace parka
