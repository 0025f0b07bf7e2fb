// LIKE and ILIKE.
#pragma once

#include <string>
#include <string_view>

#include "scan/filter_column.h"

namespace parka::filter {

struct LikeOptions {
  std::string escape = "\\";  // one character, or empty for none
  bool ignore_case = false;
};

// Throws kInvalidArgument for a column that is not a string, or a misplaced escape.
NodePtr Like(const ColumnPtr& column, std::string_view pattern, const LikeOptions& options);

}  // namespace parka::filter
