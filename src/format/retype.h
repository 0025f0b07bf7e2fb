// The changes of type that Hudi allows in a table whose columns have ids.
#pragma once

#include "base/arrow_types.h"

namespace parka {

// For two table types that differ and are not nested.
bool CanRetype(const arrow::DataType& from, const arrow::DataType& to);
// Whether some values have no equal in the new type.
bool RetypeMayFail(const arrow::DataType& from, const arrow::DataType& to);
// Whether every value stays the same number, so that its bounds hold too. True for equal types.
bool RetypeKeepsValues(const arrow::DataType& from, const arrow::DataType& to);

// As Java converts them. Decimals are made from text and rounded half up. Throws kUnsupported,
// naming the value, for one that has no equal.
ArrayPtr Retype(const ArrayPtr& values, const TypePtr& type);

}  // namespace parka
