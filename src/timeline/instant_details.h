// What the files of one action say, for people and their tools.
#pragma once

#include <optional>
#include <string>

#include "timeline/timeline.h"

namespace parka {

// As Table::DescribeInstant gives it. Nullopt if no action, active or archived, has that time.
std::optional<std::string> InstantDetailsJson(const Storage& storage, const Timeline& timeline,
                                              const std::string& time);

}  // namespace parka
