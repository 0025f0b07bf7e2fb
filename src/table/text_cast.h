// Columns of text as the values that they spell.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/arrow_types.h"
#include "table/value_cast.h"

namespace parka {

// Whether trimmed text is empty or a word such as NULL or N/A. Text columns never ask.
bool IsNullMarker(std::string_view text);

// `text` as a type that is neither text nor nested. Throws BadValue.
ArrayPtr ParseTextColumn(const arrow::StringArray& text, const TypePtr& type,
                         const TextStyle& style);

}  // namespace parka
