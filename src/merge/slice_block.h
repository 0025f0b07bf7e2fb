// The blocks of one log file, as readers of a slice hold them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/log_block.h"
#include "table/snapshot.h"

namespace parka {

// The base rows that a block's entries are for, decoded on first use. Thread-safe.
class BlockPositions {
 public:
  explicit BlockPositions(std::string header);

  // Whether the block says that the base file has none of its keys.
  bool are_none() const { return are_none_; }
  // They ascend. Throws kCorrupt for bad bytes, or before decoding more than `count_max`.
  std::span<const std::int64_t> Get(std::int64_t count_max) const;
  std::int64_t bytes() const { return bytes_; }  // in memory

 private:
  const std::string header_;
  const bool are_none_;
  mutable std::atomic<std::int64_t> bytes_;
  mutable std::mutex mutex_;
  mutable std::optional<std::vector<std::int64_t>> decoded_;
};

struct SliceBlock {
  LogBlock block;                                   // without its positions
  std::string file;                                 // for messages
  std::shared_ptr<const BlockPositions> positions;  // null if it lists none
  // Where the content is, if it was not kept in `block`.
  std::string path;
  std::int64_t content_offset = 0;
  std::int64_t content_bytes = 0;

  std::string Place() const;
  bool is_loaded() const { return path.empty(); }
  LogBlock Load(const Storage& storage) const;
};

// The blocks of a log of `slice`, damaged ones included. Contents are kept if they fit in `room`,
// which shrinks by them. With `lazily`, those of a large file are not even read, and the handle
// remembers the rest.
std::vector<SliceBlock> ReadSliceBlocks(const TableState& table, const FileSlice& slice,
                                        const LogFile& log, bool lazily, std::int64_t& room);

// Whether the logs are sound, and known to hold no key that the base file lacks. It costs no more
// than reading them lazily, and far less once the handle remembers them.
bool AreLogsWithinBase(const TableState& table, const FileSlice& slice);

[[noreturn]] void FailDamagedLog(const std::string& place, const std::string& cause);

}  // namespace parka
