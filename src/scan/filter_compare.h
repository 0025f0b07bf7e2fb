// Comparisons. Each throws kInvalidArgument if its two sides do not compare.
#pragma once

#include "scan/filter_column.h"
#include "scan/filter_literal.h"

namespace parka::filter {

// The orders of the two sides under which a comparison holds: `<=` is less or equal.
struct Comparison {
  bool less = false;
  bool equal = false;
  bool greater = false;

  Comparison Swapped() const { return {greater, equal, less}; }
  bool Accepts(std::strong_ordering order) const {
    return std::is_lt(order) ? less : std::is_eq(order) ? equal : greater;
  }
};

NodePtr Compare(const ColumnPtr& left, Comparison comparison, const Literal& right);
NodePtr Compare(const ColumnPtr& left, Comparison comparison, const ColumnPtr& right);
NodePtr Compare(const Literal& left, Comparison comparison, const Literal& right);

}  // namespace parka::filter
