#pragma once

#include <cstdint>

namespace parka {

enum class OptionScope : std::uint8_t {
  kTable,
  kWriter,   // kept with a table that is created with it
  kProcess,  // about this machine or this call, so never kept
};

inline constexpr OptionScope kKept = OptionScope::kWriter;

struct KnownOption {
  const char* name;
  OptionScope scope;
  // `bool`, `size`, `count` (from 1), `integer`, `fraction` (any number above 0), `text`, or the
  // values that Parka supports, with | between them.
  const char* values;
  const char* aliases = "";
};

}  // namespace parka
