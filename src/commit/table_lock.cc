#include "commit/table_lock.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <utility>
#include <vector>

#include "base/random.h"
#include "commit/heartbeat.h"
#include "commit/hudi_file_lock.h"
#include "table/concurrency_settings.h"

namespace parka {
namespace {

struct LockName {
  const char* path;
  const char* holder;
};

// In the order of LockKind.
constexpr auto kLockNames = std::to_array<LockName>({
    {".hoodie/.locks/parka.lock", "another writer"},
    {".hoodie/.locks/parka-drain.lock", "a call that needs the table to itself"},
    {".hoodie/.locks/parka-services.lock", "a table service"},
    {".hoodie/.locks/parka-indexing.lock", "an index build"},
});
// That of Hudi's StorageBasedLockProvider.
constexpr const char* kObjectLockPath = ".hoodie/.locks/table_lock.json";

const char* LockPath(const Storage& storage, LockKind kind) {
  return kind == LockKind::kTable && storage.kind() == StoreKind::kObjects
             ? kObjectLockPath
             : kLockNames[static_cast<size_t>(kind)].path;
}

thread_local std::vector<LeasedLock*> held_by_thread;

class HeldLock final : public LeasedLock {
 public:
  // `shared` may be null.
  HeldLock(std::unique_ptr<TableLock> own, std::unique_ptr<TableLock> shared)
      : own_(std::move(own)), shared_(std::move(shared)) {
    held_by_thread.push_back(this);
  }
  ~HeldLock() override { std::erase(held_by_thread, this); }

  bool IsHeld() const override { return own_->IsHeld() && (!shared_ || shared_->IsHeld()); }

  void LetRunOut() override {
    for (TableLock* lock : {own_.get(), shared_.get()}) {
      if (auto* lease = dynamic_cast<LeasedLock*>(lock)) lease->LetRunOut();
    }
  }

 private:
  const std::unique_ptr<TableLock> own_;
  const std::unique_ptr<TableLock> shared_;  // released first
};

void CheckProvider(const Storage& storage, LockProvider provider) {
  const bool is_objects = storage.kind() == StoreKind::kObjects;
  if (provider != (is_objects ? LockProvider::kFileSystem : LockProvider::kStorageBased)) return;
  Fail(ErrorCode::kUnsupported, "the lock that ", option::kLockProvider, " names does not work on ",
       storage.Locate(""), ". Give all of the table's writers ",
       is_objects ? "StorageBasedLockProvider" : "FileSystemBasedLockProvider");
}

std::unique_ptr<TableLock> WaitFor(const TableContext& context, const char* holder,
                                   const std::function<std::unique_ptr<TableLock>()>& try_lock) {
  constexpr std::int64_t kNoteAfterMs = 1'000;
  // Elsewhere each try is a request.
  const std::int64_t pause_max = context.storage->kind() == StoreKind::kLocal ? 10 : 250;
  const std::int64_t wait_max = ConcurrencySettings(context.options.writer).lock_wait_ms;
  const auto start = std::chrono::steady_clock::now();
  bool noted = false;
  for (std::int64_t pause = 1;; pause = std::min(2 * pause, pause_max)) {
    if (auto lock = try_lock()) return lock;
    const std::int64_t waited =
        (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1);
    if (waited >= wait_max) {
      Fail(ErrorCode::kConflict, holder, " has held ", context.storage->Locate(""), " for over ",
           wait_max, " ms. Try again, or raise hoodie.write.lock.wait_time_ms");
    }
    context.CheckInterrupted();
    if (waited >= kNoteAfterMs && !std::exchange(noted, true)) {
      context.Note(Concat("waiting for ", holder, " to finish"));
    }
    context.clock->SleepMs(Jittered(pause));
  }
}

}  // namespace

std::unique_ptr<TableLock> TryLockTable(const TableContext& context, LockKind kind) {
  if (context.holds_locks) return std::make_unique<TableLock>();
  Storage& storage = *context.storage;
  const ConcurrencySettings settings(context.options.writer);
  CheckProvider(storage, settings.provider);
  std::unique_ptr<TableLock> own = storage.TryLock(LockPath(storage, kind), settings.lease_ms);
  if (!own) return nullptr;
  std::unique_ptr<TableLock> shared;
  if (kind == LockKind::kTable && storage.kind() != StoreKind::kObjects) {
    shared = TryHudiFileLock(context, settings);
    if (!shared) return nullptr;
  }
  return std::make_unique<HeldLock>(std::move(own), std::move(shared));
}

bool IsLockHeld(const TableContext& context, LockKind kind) {
  return !context.holds_locks && context.storage->IsLocked(LockPath(*context.storage, kind));
}

std::unique_ptr<TableLock> LockTable(const TableContext& context, LockKind kind) {
  return WaitFor(context, kLockNames[static_cast<size_t>(kind)].holder,
                 [&] { return TryLockTable(context, kind); });
}

std::unique_ptr<TableLock> LockExistingTable(const TableContext& context, LockKind kind) {
  LoadReadableConfig(*context.storage);
  return LockTable(context, kind);
}

std::unique_ptr<TableLock> LockIdleTable(const TableContext& context) {
  std::unique_ptr<TableLock> drain;
  // A write starts only under the table lock.
  return WaitFor(context, kLockNames[0].holder, [&]() -> std::unique_ptr<TableLock> {
    if (!IsAnyWriterLive(context, Writer::kParka)) {
      std::unique_ptr<TableLock> lock = TryLockTable(context, LockKind::kTable);
      if (!lock || !IsAnyWriterLive(context, Writer::kParka)) return lock;
    }
    if (!drain) drain = TryLockTable(context, LockKind::kDrain);
    return nullptr;
  });
}

void ConfirmLocks(const Storage& storage) {
  if (!std::ranges::all_of(held_by_thread, &TableLock::IsHeld)) {
    throw Overtaken(storage, "a lock ran out or was taken away");
  }
}

void LetLocksRunOut() { std::ranges::for_each(held_by_thread, &LeasedLock::LetRunOut); }

bool LockHold::IsHeld() {
  if (lock_ && !lock_->IsHeld()) lock_.reset();
  return lock_ != nullptr;
}

void LockHold::Take() {
  if (!IsHeld()) lock_ = LockTable(context_);
}

ExclusiveAccess::ExclusiveAccess(TableContext context)
    : context_(std::move(context)),
      indexing_lock_(LockExistingTable(context_, LockKind::kIndexing)),
      services_lock_(LockTable(context_, LockKind::kServices)),
      table_lock_(LockIdleTable(context_)) {
  context_.holds_locks = true;
}

}  // namespace parka
