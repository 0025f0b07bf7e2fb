#pragma once

#include <memory>
#include <mutex>

#include "scan/listing.h"

namespace parka {

// The snapshot of a handle's last query, which the next one takes over if the table is unchanged.
// Thread-safe.
class LatestSnapshot {
 public:
  struct Kept {
    SnapshotPtr snapshot;
    std::shared_ptr<ListingMemo> memo;
  };

  // Without a snapshot unless one is kept and current.
  Kept Find();
  // Does nothing unless the names of the timeline's files settle all that `latest` holds.
  void Keep(SnapshotPtr latest);

 private:
  std::mutex mutex_;
  Kept kept_;
};

}  // namespace parka
