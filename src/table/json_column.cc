#include "table/json_column.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/util/bitmap_builders.h>

#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "table/table_types.h"
#include "table/value_cast.h"

namespace parka {

using arrow::Type;
using Kind = JsonTape::Kind;

JsonColumn::JsonColumn(const TypePtr& type, std::string path)
    : type_(type), path_(std::move(path)) {
  if (type->id() == Type::STRUCT) {
    index_ = FieldIndex(type->fields());
    for (const FieldPtr& field : type->fields()) {
      children_.emplace_back(field->type(), ChildPath(path_, field->name()));
    }
  } else if (type->id() == Type::LIST || type->id() == Type::MAP) {
    if (type->id() == Type::MAP) children_.emplace_back(arrow::utf8(), path_);
    children_.emplace_back(ElementField(*type)->type(), path_);
  }
}

JsonColumn::JsonColumn(JsonColumn&&) noexcept = default;
JsonColumn& JsonColumn::operator=(JsonColumn&&) noexcept = default;
JsonColumn::~JsonColumn() = default;

void JsonColumn::Append(const JsonTape& tape, size_t token) {
  const Kind kind = tape.kind(token);
  const Type::type id = type_->id();
  if (kind == Kind::kNull) {
    AppendNull();
    return;
  }
  if (id != Type::STRUCT && id != Type::LIST && id != Type::MAP) {
    if (kind == Kind::kArray || kind == Kind::kObject) {
      tape.AppendJson(token, text_);
    } else {
      text_ += tape.Text(token);
    }
  } else if (kind != (id == Type::LIST ? Kind::kArray : Kind::kObject)) {
    std::string json;
    tape.AppendJson(token, json);
    throw BadValue(0, Concat(Quote(json), " is not a JSON ", id == Type::LIST ? "array" : "object"),
                   path_);
  } else if (id == Type::STRUCT) {
    AppendMembers(tape, token);
  } else {
    size_t count = 0;
    for (size_t child = token + 1; child < tape.End(token); child = tape.End(child)) {
      children_[count++ % children_.size()].Append(tape, child);
    }
  }
  EndValue(true);
}

void JsonColumn::AppendNull() {
  if (type_->id() == Type::STRUCT) {
    for (JsonColumn& child : children_) child.AppendNull();
  }
  EndValue(false);
}

size_t JsonColumn::FindMember(std::string_view name, size_t expected) const {
  // Members nearly always come in the order of the fields.
  if (expected < children_.size() && type_->fields()[expected]->name() == name) return expected;
  const std::optional<int> position = index_.Find(std::string(name));
  return position ? static_cast<size_t>(*position) : children_.size();
}

void JsonColumn::AppendMembers(const JsonTape& tape, size_t token) {
  size_t expected = 0;
  for (size_t key = token + 1; key < tape.End(token); key = tape.End(key + 1)) {
    const size_t position = FindMember(tape.Text(key), expected);
    if (position == children_.size()) {
      throw BadValue(0, "the table has no field " + Quote(tape.Text(key)) + " here", path_);
    }
    JsonColumn& child = children_[position];
    if (child.valid_.size() > valid_.size()) {
      throw BadValue(0, "the object has this member twice", child.path_);
    }
    child.Append(tape, key + 1);
    expected = position + 1;
  }
  for (JsonColumn& child : children_) {
    if (child.valid_.size() == valid_.size()) child.AppendNull();
  }
}

void JsonColumn::EndValue(bool valid) {
  valid_.push_back(valid ? 1 : 0);
  if (type_->id() == Type::STRUCT) return;
  const size_t end = children_.empty() ? text_.size() : children_.front().valid_.size();
  if (end > std::numeric_limits<std::int32_t>::max()) throw TooLarge();
  offsets_.push_back(static_cast<std::int32_t>(end));
}

ArrayPtr JsonColumn::Finish() {
  const auto length = static_cast<std::int64_t>(valid_.size());
  const BufferPtr validity = Unwrap(arrow::internal::BytesToBits(valid_));
  const BufferPtr offsets = arrow::Buffer::FromVector(std::exchange(offsets_, {0}));
  valid_.clear();
  arrow::ArrayVector children;
  for (JsonColumn& child : children_) children.push_back(child.Finish());
  switch (type_->id()) {
    case Type::STRUCT: {
      arrow::FieldVector fields;
      for (size_t i = 0; i < children.size(); ++i) {
        fields.push_back(arrow::field(type_->fields()[i]->name(), children[i]->type()));
      }
      return std::make_shared<arrow::StructArray>(arrow::struct_(fields), length, children,
                                                  validity);
    }
    case Type::LIST:
      return std::make_shared<arrow::ListArray>(arrow::list(children[0]->type()), length, offsets,
                                                children[0], validity);
    case Type::MAP:
      return std::make_shared<arrow::MapArray>(arrow::map(arrow::utf8(), children[1]->type()),
                                               length, offsets, children[0], children[1], validity);
    default:
      return std::make_shared<arrow::StringArray>(
          length, offsets, arrow::Buffer::FromString(std::exchange(text_, {})), validity);
  }
}

}  // namespace parka
