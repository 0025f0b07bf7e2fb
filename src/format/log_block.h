// The framing of Hudi log files.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/arrow_types.h"

namespace parka {

enum class LogBlockType : std::uint8_t {
  kCommand = 0,
  kDelete = 1,
  kCorrupt = 2,  // never stored: stands for bytes that do not frame
  kAvroData = 3,
  kHFileData = 4,
  kParquetData = 5,
  kCdcData = 6,
};

enum class LogHeader : std::uint8_t {
  kInstantTime = 0,
  kTargetInstantTime = 1,
  kSchema = 2,
  kCommandBlockType = 3,
  kCompactedBlockTimes = 4,
  kRecordPositions = 5,
  kBlockIdentifier = 6,
  kIsPartial = 7,
  kBaseInstantOfPositions = 8,
};

struct LogBlock {
  LogBlockType type = LogBlockType::kCorrupt;
  std::map<LogHeader, std::string> headers;
  BufferPtr content;        // null for none
  std::int64_t offset = 0;  // of the block in its file, when read
  std::string damage;       // kCorrupt only: what is wrong

  // Empty if absent.
  const std::string& Header(LogHeader key) const;
};

// Contents are slices of `file`. Damage does not throw: each run of bytes that does not frame
// becomes one kCorrupt block, with whichever headers could still be read, and parsing resumes at
// the next magic. The caller decides whether it belongs to a failed write.
std::vector<LogBlock> ParseLogFile(const BufferPtr& file);

// The block's bytes, in pieces, so that the content is not copied.
std::vector<BufferPtr> FrameLogBlock(const LogBlock& block);

}  // namespace parka
