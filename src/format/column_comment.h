// A column's comment, which Arrow keeps in its field's metadata and Avro as its `doc`.
#pragma once

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <string>

#include "base/arrow_types.h"

namespace parka {

inline constexpr const char* kCommentKey = "comment";

// Empty if it has none.
inline std::string CommentOf(const arrow::Field& field) {
  return field.HasMetadata() ? field.metadata()->Get(kCommentKey).ValueOr("") : "";
}

inline FieldPtr WithComment(const FieldPtr& field, const std::string& comment) {
  if (comment.empty()) return field;
  return field->WithMetadata(arrow::key_value_metadata({kCommentKey}, {comment}));
}

}  // namespace parka
