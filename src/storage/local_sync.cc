#include "storage/local_sync.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <system_error>

#include "base/error.h"
#include "base/executor.h"

namespace parka {
namespace {

// A sync mostly waits, and a disk serves several with one flush.
constexpr size_t kThreadsMax = 8;
constexpr size_t kPathsPerThreadMin = 5;
constexpr size_t kRememberedFoldersMax = 4'096;
constexpr std::int64_t kNsPerSecond = 1'000'000'000;

void SyncPath(const std::string& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = fd < 0 || fsync(fd) != 0 ? errno : 0;
  if (fd >= 0) close(fd);
  // Some file systems cannot sync a folder, and say so with EINVAL.
  const bool is_harmless = fd < 0 ? error == ENOENT || error == ENOTDIR || error == EACCES
                                  : error == 0 || error == EINVAL;
  if (!is_harmless) {
    Fail(ErrorCode::kIo, "cannot sync ", path, ": ", std::generic_category().message(error));
  }
}

// Whether a further change would get another time. File systems count in ticks of up to 10 ms, or
// in steps of up to 2 s.
bool HasTicked(std::int64_t changed_ns) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return now.count() - changed_ns >
         (changed_ns % kNsPerSecond == 0 ? 3 * kNsPerSecond : kNsPerSecond / 40);
}

}  // namespace

size_t LocalSync::Sync(std::vector<std::string> paths, const std::vector<std::string>& ancestors) {
  std::map<std::string, Stamp> settled;
  for (const std::string& dir : ancestors) {
    struct stat status{};
    const bool is_there = stat(dir.c_str(), &status) == 0;
    const Stamp stamp(status.st_ino,
                      (status.st_ctim.tv_sec * kNsPerSecond) + status.st_ctim.tv_nsec);
    const std::scoped_lock lock(mutex_);
    const auto known = synced_.find(dir);
    if (is_there && known != synced_.end() && known->second == stamp) continue;
    paths.push_back(dir);
    if (is_there && HasTicked(stamp.second)) settled.emplace(dir, stamp);
  }
  Executor(static_cast<int>(std::min(paths.size() / kPathsPerThreadMin, kThreadsMax)))
      .ParallelFor(paths.size(), [&](size_t i) { SyncPath(paths[i]); });
  const std::scoped_lock lock(mutex_);
  if (synced_.size() > kRememberedFoldersMax) synced_.clear();
  for (const auto& [dir, stamp] : settled) synced_[dir] = stamp;
  return paths.size();
}

}  // namespace parka
