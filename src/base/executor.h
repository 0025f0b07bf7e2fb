// The threads of one call. There is no global pool, so a forked process starts clean.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace parka {

class TaskGroup;

// Runs tasks on at most `threads` threads, the creating one included. Tasks may start groups of
// their own; idle threads take the most deeply nested work first, which keeps memory low.
class Executor {
 public:
  // `poll` is called often, on the creating thread only, and returns true to stop the work.
  explicit Executor(int threads, std::function<bool()> poll = {});
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  int threads() const { return threads_; }

  // Throws kInterrupted once `poll` has said so.
  void CheckInterrupted();

  // Calls `body` with 0 to count - 1, started in that order. Rethrows the first failure.
  void ParallelFor(size_t count, const std::function<void(size_t)>& body);

 private:
  friend class TaskGroup;

  // These two need `mutex_` held.
  TaskGroup* DeepestGroupWithWork(int depth_min) const;
  void RunOne(TaskGroup& group, std::unique_lock<std::mutex>& lock);
  void Work();

  const int threads_;
  const std::function<bool()> poll_;
  const std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<bool> interrupted_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<TaskGroup*> groups_;
  std::vector<std::thread> workers_;  // started on demand
  bool stopping_ = false;
};

// Tasks that are waited for together. After one fails, those not yet started are dropped.
class TaskGroup {
 public:
  explicit TaskGroup(Executor& executor);
  ~TaskGroup();  // drops queued tasks and waits for running ones
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  void Add(std::function<void()> task);
  // Helps until at most `unfinished_max` tasks are queued or running. Rethrows the first failure.
  void Wait(size_t unfinished_max = 0);

 private:
  friend class Executor;

  Executor& executor_;
  const int depth_;
  std::deque<std::function<void()>> queued_;
  size_t running_ = 0;
  std::exception_ptr failure_;
};

// Takes results from many threads and passes them on one at a time, in index order from 0.
template <typename T>
class Sequencer {
 public:
  explicit Sequencer(std::function<void(T)> consume) : consume_(std::move(consume)) {}

  // May consume, on this thread, this and later results. After a failure nothing more is consumed.
  void Put(size_t index, T result) {
    std::unique_lock lock(mutex_);
    waiting_.emplace(index, std::move(result));
    while (auto next = waiting_.extract(next_)) {
      lock.unlock();
      consume_(std::move(next.mapped()));
      lock.lock();
      ++next_;
    }
  }

 private:
  const std::function<void(T)> consume_;
  std::mutex mutex_;
  std::map<size_t, T> waiting_;
  size_t next_ = 0;
};

}  // namespace parka
