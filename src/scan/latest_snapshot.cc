#include "scan/latest_snapshot.h"

#include <algorithm>
#include <utility>

namespace parka {

LatestSnapshot::Kept LatestSnapshot::Find() {
  std::unique_lock lock(mutex_);
  Kept kept = kept_;
  lock.unlock();
  return kept.snapshot && kept.snapshot->table().IsCurrent() ? kept : Kept();
}

void LatestSnapshot::Keep(SnapshotPtr latest) {
  // Hudi may create a plan's file, or a completed one, before it fills it.
  const bool is_settled =
      std::ranges::all_of(latest->table().timeline().instants(), &Instant::completed) &&
      !latest->has_empty_commits();
  const std::scoped_lock lock(mutex_);
  kept_ = is_settled ? Kept{std::move(latest), std::make_shared<ListingMemo>()} : Kept();
}

}  // namespace parka
