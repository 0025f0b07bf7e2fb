// Gathers JSON values into a column shaped like a type, with text at every leaf. CastValues
// finishes the job, so that JSON and CSV read their values by the same rules.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/arrow_types.h"
#include "table/column_names.h"
#include "table/json_tape.h"

namespace parka {

class JsonColumn {
 public:
  explicit JsonColumn(const TypePtr& type, std::string path = "");
  JsonColumn(JsonColumn&&) noexcept;
  JsonColumn& operator=(JsonColumn&&) noexcept;
  ~JsonColumn();

  // Members that an object lacks are null. An array or object at a leaf stays JSON text. Throws
  // BadValue, with row 0, if the value has another shape than the type.
  void Append(const JsonTape& tape, size_t token);
  void AppendNull();
  // The values so far. Starts over.
  ArrayPtr Finish();

 private:
  void AppendMembers(const JsonTape& tape, size_t token);
  size_t FindMember(std::string_view name, size_t expected) const;
  void EndValue(bool valid);

  TypePtr type_;
  std::string path_;
  std::vector<JsonColumn> children_;  // fields, or the element, or key and value
  FieldIndex index_;
  std::vector<std::uint8_t> valid_;
  std::vector<std::int32_t> offsets_{0};  // into `text_` or the children
  std::string text_;
};

}  // namespace parka
