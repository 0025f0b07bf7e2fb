#include "base/random.h"

#include <unistd.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace parka {

std::string RandomUuid() {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::array<std::uint8_t, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) {
    Fail(ErrorCode::kIo, "the system gave no random bytes");
  }
  bytes[6] = (bytes[6] & 0x0FU) | 0x40U;
  bytes[8] = (bytes[8] & 0x3FU) | 0x80U;
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += {kHex[bytes[i] >> 4U], kHex[bytes[i] & 15U]};
  }
  return text;
}

}  // namespace parka
