#pragma once

#include <string>

namespace parka {

// A lower-case version 4 UUID from the system's generator, so that forked processes differ.
std::string RandomUuid();

}  // namespace parka
