// SQL text as a filter tree.
#pragma once

#include <string_view>

#include "scan/filter_node.h"

namespace parka::filter {

// Throws kInvalidArgument, pointing at the word that is wrong.
NodePtr ParseSql(std::string_view text, const arrow::Schema& schema);

}  // namespace parka::filter
