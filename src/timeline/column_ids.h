#pragma once

#include "timeline/timeline.h"

namespace parka {

// Whether the table matches columns by id, so that a name in an old file may mean another column.
bool CommitsCarryColumnIds(const Timeline& timeline);

}  // namespace parka
