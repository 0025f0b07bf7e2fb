#include "table/column_changes.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/meta_columns.h"
#include "format/retype.h"
#include "table/column_names.h"
#include "table/sql_type.h"

namespace parka {
namespace {

using Shape = SchemaColumn::Shape;

template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  Fail(ErrorCode::kInvalidArgument, parts...);
}

bool IsHudis(const std::string& name) {
  return IsMetaColumn(NameKey(name)) || NameKey(name) == kOperationColumn;
}

// Where a column is, or is to be.
struct Place {
  SchemaColumn* parent;
  std::string parent_path;  // as the table spells it
  std::string name;         // as the user does

  std::optional<int> IndexOf(const std::string& sibling) const {
    FieldIndex index;
    for (const SchemaColumn& child : parent->children) index.Add(child.name);
    return index.Find(sibling);
  }

  std::vector<SchemaColumn>::iterator Find(const std::string& sibling) const {
    const std::optional<int> index = IndexOf(sibling);
    if (!index) {
      Refuse("there is no column ", Quote(ChildPath(parent_path, sibling)), "; ",
             parent_path.empty() ? "the table" : Quote(parent_path), " has ",
             parent->shape == Shape::kMap ? "'key', 'value'" : ListNames(parent->type()->fields()));
    }
    return parent->children.begin() + index.value_or(0);
  }

  SchemaColumn& column() const { return *Find(name); }
  std::string path() const { return ChildPath(parent_path, column().name); }
};

class Editor {
 public:
  Editor(SchemaColumn& root, const NoteSink& note) : root_(root), note_(note) {}

  void operator()(const AddColumn& change) const {
    const Place place = Locate(change.column);
    if (place.parent->shape != Shape::kStruct) {
      Refuse("a field can only be added to a struct, and ", Quote(place.parent_path), " is ",
             SqlTypeName(*place.parent->type()), "; the structs in it are called ",
             Quote(ChildPath(place.parent_path, place.parent->children.back().name)));
    }
    const std::string name = NewName(place, place.name, nullptr);
    const TypePtr type = TableTypeOf(change.type, ChildPath(place.parent_path, name));
    if (place.parent == &root_ && NameKey(name) == kIsDeletedColumn &&
        (name != kIsDeletedColumn || type->id() != arrow::Type::BOOL)) {
      Refuse("the column that marks deletes must be called ", kIsDeletedColumn, ", and be boolean");
    }
    SchemaColumn column = SchemaColumn::Of(arrow::Field(name, type));
    column.comment = change.comment;
    Insert(place, std::move(column), change.first, change.after);
  }

  void operator()(const DropColumn& change) const {
    const Place place = LocateField(change.column, "dropped");
    place.parent->children.erase(place.Find(place.name));
  }

  void operator()(const RenameColumn& change) const {
    const Place place = LocateField(change.column, "renamed");
    SchemaColumn& column = place.column();
    if (place.parent == &root_ && NameKey(change.name) == kIsDeletedColumn) {
      Refuse("no column can be renamed to ", kIsDeletedColumn, ", which marks deletes");
    }
    column.name = NewName(place, change.name, &column);
  }

  void operator()(const MoveColumn& change) const {
    const Place place = LocateField(change.column, "moved");
    if (!change.first && change.after.empty()) {
      Refuse("say where ", Quote(place.path()), " goes: first, or after another column");
    }
    const auto from = place.Find(place.name);
    if (!change.after.empty() && place.Find(change.after) == from) {
      Refuse(Quote(place.path()), " cannot come after itself");
    }
    SchemaColumn column = std::move(*from);
    place.parent->children.erase(from);
    Insert(place, std::move(column), change.first, change.after);
  }

  void operator()(const RetypeColumn& change) const {
    const Place place = Locate(change.column);
    SchemaColumn& column = place.column();
    const TypePtr from = column.type();
    if (from->Equals(*change.type.state().type)) return;
    const TypePtr to = TableTypeOf(change.type, place.path());
    if (from->Equals(*to)) return;
    CheckNotMapKey(place);
    if (column.shape != Shape::kScalar || !CanRetype(*from, *to)) {
      Refuse("column ", Quote(place.path()), " cannot change from ", SqlTypeName(*from), " to ",
             SqlTypeName(*to), WayOut(column, place.path()));
    }
    column.scalar = to;
    column.spelling.clear();
  }

  void operator()(const SetNullable& change) const {
    const Place place = Locate(change.column);
    if (change.nullable) CheckNotMapKey(place);
    place.column().nullable = change.nullable;
  }

  void operator()(const CommentColumn& change) const {
    LocateField(change.column, "given a comment").column().comment = change.comment;
  }

 private:
  Place Locate(const ColumnPath& path) const {
    if (path.empty() || std::ranges::any_of(path, [](auto& p) { return TrimSpaces(p).empty(); })) {
      Refuse(Quote(Join(path, ".")), " is not the name of a column");
    }
    if (IsHudis(path[0])) Refuse(Quote(path[0]), " is one of Hudi's meta columns, which are fixed");
    Place place{.parent = &root_, .name = path[0]};
    for (const std::string& name : std::span(path).subspan(1)) {
      place = {.parent = &place.column(), .parent_path = place.path(), .name = name};
      if (place.parent->shape == Shape::kScalar) {
        Refuse("column ", Quote(place.parent_path), " is ", SqlTypeName(*place.parent->scalar),
               ", and has no fields");
      }
    }
    return place;
  }

  Place LocateField(const ColumnPath& path, std::string_view done) const {
    Place place = Locate(path);
    if (place.parent->shape != Shape::kStruct) {
      Refuse(Quote(place.path()), " is part of a list or a map, and cannot be ", done);
    }
    return place;
  }

  static void CheckNotMapKey(const Place& place) {
    if (place.parent->shape == Shape::kMap && &place.column() == place.parent->children.data()) {
      Refuse(Quote(place.path()), " cannot change: the keys of Hudi's maps are required strings");
    }
  }

  static std::string WayOut(const SchemaColumn& column, const std::string& path) {
    if (column.shape != Shape::kScalar) {
      return "; change what is inside it, such as " +
             Quote(ChildPath(path, column.children.back().name));
    }
    return column.scalar->id() == arrow::Type::DECIMAL128
               ? "; a decimal may become a string, or gain digits on either side of its point"
               : ", which Hudi does not allow. Add a new column, and fill it from this one";
  }

  // `self` is the column that gets the name, if it exists.
  std::string NewName(const Place& place, const std::string& given,
                      const SchemaColumn* self) const {
    if (TrimSpaces(given).empty()) Refuse("a column's name cannot be empty");
    if (place.parent == &root_ && IsHudis(given)) {
      Refuse(Quote(given), " is the name of one of Hudi's meta columns");
    }
    std::string name = AvroName(given);
    for (const SchemaColumn& other : place.parent->children) {
      if (&other == self || NameKey(other.name) != NameKey(name)) continue;
      Refuse("there is already a column ", Quote(ChildPath(place.parent_path, other.name)));
    }
    if (name != TrimSpaces(given)) {
      note_(Concat("column ", Quote(given), " is stored as ", Quote(name), ", a name Hudi allows"));
    }
    return name;
  }

  TypePtr TableTypeOf(const ColumnType& type, const std::string& path) const {
    const FieldPtr field = arrow::field(path, type.state().type);
    CheckNesting(arrow::Schema({field}));
    RefusePeriods(*field);
    return ToTableType(field->type(), path, note_);
  }

  static void Insert(const Place& place, SchemaColumn column, bool first,
                     const std::string& after) {
    if (first && !after.empty()) {
      Refuse(Quote(column.name), " cannot come both first and after ", Quote(after));
    }
    std::vector<SchemaColumn>& siblings = place.parent->children;
    const auto at = first           ? siblings.begin()
                    : after.empty() ? siblings.end()
                                    : place.Find(after) + 1;
    siblings.insert(at, std::move(column));
  }

  SchemaColumn& root_;
  const NoteSink& note_;
};

// Only at the end, so that a struct's one field can be replaced.
void CheckNotEmpty(const SchemaColumn& column, const std::string& path) {
  if (column.shape == Shape::kStruct && column.children.empty()) {
    if (path.empty()) Refuse("a table needs at least one column");
    Refuse("the struct ", Quote(path), " needs at least one field; drop all of it instead");
  }
  for (const SchemaColumn& child : column.children) {
    CheckNotEmpty(child, ChildPath(path, child.name));
  }
}

}  // namespace

SchemaColumn ApplyColumnChanges(SchemaColumn root, std::span<const ColumnChange> changes,
                                const NoteSink& note) {
  for (const ColumnChange& change : changes) std::visit(Editor(root, note), change);
  CheckNotEmpty(root, "");
  CheckNesting(arrow::Schema(root.type()->fields()));
  return root;
}

}  // namespace parka
