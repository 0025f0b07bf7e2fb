// Changes to a table's columns. See docs/schema-evolution.md.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

struct ArrowSchema;

namespace parka {

// A column, or a field inside one: {"address", "city"}. Case is ignored. The parts of lists and
// maps are called `element`, `key` and `value`.
using ColumnPath = std::vector<std::string>;

// Cheap to copy.
class ColumnType {
 public:
  // As Spark SQL spells it: bigint, decimal(10,2), array<int>, struct<a:int>.
  static ColumnType FromSql(const std::string& text);
  // `type` is released.
  static ColumnType FromArrow(ArrowSchema* type);

  struct State;
  const State& state() const { return *state_; }

 private:
  explicit ColumnType(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

// It is null in the rows that exist. It goes last, unless `first` or `after` says otherwise.
struct AddColumn {
  ColumnPath column;
  ColumnType type;
  std::string comment;
  bool first = false;
  std::string after;  // a sibling's name
};

struct DropColumn {
  ColumnPath column;
};

struct RenameColumn {
  ColumnPath column;
  std::string name;  // without its parents
};

// One of `first` and `after` must be given.
struct MoveColumn {
  ColumnPath column;
  bool first = false;
  std::string after;
};

// Where a value may not convert, as from text to a date, the stored ones are read first.
struct RetypeColumn {
  ColumnPath column;
  ColumnType type;
};

// Before a column becomes required, its stored values are read.
struct SetNullable {
  ColumnPath column;
  bool nullable = true;
};

struct CommentColumn {
  ColumnPath column;
  std::string comment;  // empty for none
};

using ColumnChange = std::variant<AddColumn, DropColumn, RenameColumn, MoveColumn, RetypeColumn,
                                  SetNullable, CommentColumn>;

}  // namespace parka
