// Types as Spark SQL spells them.
#pragma once

#include <string>
#include <string_view>

#include "base/arrow_types.h"

namespace parka {

// `bigint`, `decimal(10,2)`, `array<int>`, `struct<a:int>`. Throws kInvalidArgument.
TypePtr ParseSqlType(std::string_view text);

// For messages. A type that Spark lacks has Arrow's name.
std::string SqlTypeName(const arrow::DataType& type);

}  // namespace parka
