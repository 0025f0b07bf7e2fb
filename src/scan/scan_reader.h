#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "parka/scan.h"
#include "scan/scan_plan.h"
#include "scan/slice_scan.h"

namespace parka {

// Reads a plan on all the threads it is allowed, a bounded way ahead of its one consumer, and
// delivers the batches in the plan's order.
class ScanReader {
 public:
  explicit ScanReader(std::shared_ptr<const ScanPlan> plan);
  ~ScanReader();
  ScanReader(const ScanReader&) = delete;
  ScanReader& operator=(const ScanReader&) = delete;

  // Null at the end. Once it has thrown, it keeps throwing.
  BatchPtr Next();
  ScanStats stats() const;

 private:
  struct Part {
    std::deque<std::pair<BatchPtr, std::int64_t>> batches;  // with their sizes
    bool done = false;
  };
  struct OpenSlice {
    std::unique_ptr<SliceScan> scan;  // null while being opened
    std::vector<Part> parts;
    size_t started = 0;
    size_t consumed = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  void Work();
  bool TryOpenSlice(Lock& lock, size_t open_max);
  bool TryReadPart(Lock& lock);
  bool IsAwaited(const Part& part) const;
  BatchPtr Take(Lock& lock);

  const std::shared_ptr<const ScanPlan> plan_;
  const int threads_;
  const std::int64_t buffered_bytes_max_;

  mutable std::mutex mutex_;
  std::condition_variable work_ready_;
  std::condition_variable batch_ready_;
  std::deque<OpenSlice> open_;  // from the one being consumed on
  size_t slices_started_ = 0;
  std::int64_t buffered_bytes_ = 0;
  std::int64_t rows_left_;
  ScanStats stats_;
  std::exception_ptr failure_;
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace parka
