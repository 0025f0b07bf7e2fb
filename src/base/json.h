#pragma once

#include <nlohmann/json_fwd.hpp>

namespace parka {

// Include <nlohmann/json.hpp> only where values are built or read: it is slow to compile.
using Json = nlohmann::json;

}  // namespace parka
