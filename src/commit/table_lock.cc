#include "commit/table_lock.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.h"

namespace parka {

std::unique_ptr<TableLock> LockTable(const TableContext& context) {
  using std::chrono::milliseconds;
  constexpr milliseconds kPauseMax(10);
  constexpr milliseconds kNoteAfter(1'000);
  const milliseconds wait_max(Settings(context.options.writer).lock_wait_ms);
  const auto start = std::chrono::steady_clock::now();
  bool noted = false;
  for (milliseconds pause(1);; pause = std::min(2 * pause, kPauseMax)) {
    if (auto lock = context.storage->TryLock()) return lock;
    const auto waited =
        std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now() - start);
    if (waited >= wait_max) {
      Fail(ErrorCode::kConflict, "another writer has held ", context.storage->Locate(""),
           " for over ", wait_max.count(),
           " ms. Try again, or raise hoodie.write.lock.wait_time_ms");
    }
    context.CheckInterrupted();
    if (waited >= kNoteAfter && !std::exchange(noted, true)) {
      context.Note("waiting for another writer to finish");
    }
    std::this_thread::sleep_for(pause);
  }
}

std::unique_ptr<TableLock> LockExistingTable(const TableContext& context) {
  LoadReadableConfig(*context.storage);
  return LockTable(context);
}

}  // namespace parka
