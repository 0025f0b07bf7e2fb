// pyarrow expressions. Arrow evaluates them; a tree of Parka's own only prunes.
#pragma once

#include <string_view>

#include "scan/filter_node.h"

namespace arrow::compute {
class Expression;
}

namespace parka::filter {

// Throws kInvalidArgument for damaged bytes, unknown columns and mismatched types.
NodePtr ParseArrow(std::string_view serialized, const arrow::Schema& schema);

// A tree whose Possible allows at least the outcomes of `bound`. It must not be evaluated.
NodePtr PruningTree(const arrow::compute::Expression& bound, const arrow::Schema& schema);

// The names along a field reference.
std::vector<std::string> PathOf(const arrow::FieldRef& reference);

}  // namespace parka::filter
