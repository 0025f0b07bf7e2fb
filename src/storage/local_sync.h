#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace parka {

// Makes local files and folders survive a power loss. Thread-safe.
class LocalSync {
 public:
  // Full paths; a missing one is passed over. Those of `ancestors` that have not changed since this
  // object synced them are left out. Returns the number of syncs.
  size_t Sync(std::vector<std::string> paths, const std::vector<std::string>& ancestors);

 private:
  using Stamp = std::pair<std::uint64_t, std::int64_t>;  // inode, and its last change in ns

  std::mutex mutex_;
  std::map<std::string, Stamp> synced_;
};

}  // namespace parka
