#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "storage/storage.h"

namespace parka {

// What was learnt of the files that were used last. A Value has `bytes()`, its size in memory,
// which may grow between uses. Thread-safe.
template <typename Value>
class FileCache {
 public:
  using ValuePtr = std::shared_ptr<Value>;

  // Calls `learn` unless the file is as it was when its value was kept. All values together stay
  // within `bytes_max`.
  template <typename Learn>
  ValuePtr Get(const std::string& path, const FileStatus& status, std::int64_t bytes_max,
               const Learn& learn) {
    std::unique_lock lock(mutex_);
    auto found = by_path_.find(path);
    if (found == by_path_.end() || found->second->status != status) {
      lock.unlock();
      Kept fresh{path, status, learn()};
      lock.lock();
      if (const auto old = by_path_.find(path); old != by_path_.end()) Drop(old->second);
      kept_.push_front(std::move(fresh));
      found = by_path_.emplace(path, kept_.begin()).first;
    }
    kept_.splice(kept_.begin(), kept_, found->second);
    Kept& kept = kept_.front();
    ValuePtr value = kept.value;
    bytes_ -= std::exchange(kept.bytes, value->bytes());
    bytes_ += kept.bytes;
    if (kept.bytes > bytes_max) Drop(kept_.begin());
    while (bytes_ > bytes_max) Drop(std::prev(kept_.end()));
    return value;
  }

 private:
  struct Kept {
    std::string path;
    FileStatus status;
    ValuePtr value;
    std::int64_t bytes = 0;
  };
  using Place = std::list<Kept>::iterator;

  void Drop(Place kept) {
    bytes_ -= kept->bytes;
    by_path_.erase(kept->path);
    kept_.erase(kept);
  }

  std::mutex mutex_;
  std::list<Kept> kept_;  // the latest first
  std::unordered_map<std::string, Place> by_path_;
  std::int64_t bytes_ = 0;
};

}  // namespace parka
