// Matching users' column names with a table's.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/arrow_types.h"

namespace parka {

// Without surrounding spaces, no-break spaces and byte-order marks.
std::string_view TrimSpaces(std::string_view text);

// `name` trimmed, with `_` before a leading digit and for each space or ASCII character that Avro
// forbids. Any other character becomes `_u` and its code point in four or eight hex digits.
std::string AvroName(std::string_view name);

// Equal for names that stand for the same column.
std::string NameKey(std::string_view name);

// Finds fields by their exact name, or failing that by NameKey.
class FieldIndex {
 public:
  FieldIndex() = default;
  explicit FieldIndex(const arrow::FieldVector& fields);

  // Gives `name` the next position.
  void Add(const std::string& name);
  std::optional<int> Find(const std::string& name) const;

 private:
  int size_ = 0;
  std::unordered_map<std::string, int> by_name_;
  std::unordered_map<std::string, int> by_key_;
};

// For each of `wanted`, the position of the field of `given` that stands for it.
std::vector<std::optional<int>> MatchFields(const arrow::FieldVector& wanted,
                                            const arrow::FieldVector& given);

// The dotted path, as `fields` spell it, of the column that a user calls `name`.
std::optional<std::string> ResolveColumn(const arrow::FieldVector& fields, std::string_view name);

// Whether the dotted `path` is one of `columns`, however either is spelled.
bool IsAmong(std::string_view path, const std::vector<std::string>& columns);

// What is left of those dotted `paths` that start with the column `name`; "" for that column.
std::vector<std::string> PathsWithin(const std::string& name,
                                     const std::vector<std::string>& paths);

// Whether this is the name under which pandas saves an unnamed index: row numbers, not data.
bool IsPandasIndex(std::string_view name);

inline std::string ChildPath(const std::string& parent, const std::string& name) {
  return parent.empty() ? name : parent + "." + name;
}

// "'a', 'b', 'c'" for an error message, cut short if there are very many.
std::string ListNames(const arrow::FieldVector& fields);

}  // namespace parka
