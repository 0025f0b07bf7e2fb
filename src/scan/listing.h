#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "metadata/metadata_reader.h"
#include "table/snapshot.h"

namespace parka {

// What the metadata table has said of one snapshot, for the queries that follow. Thread-safe.
class ListingMemo {
 private:
  friend class Listing;
  std::mutex mutex_;
  std::int64_t entries_ = 0;
  std::optional<std::vector<std::string>> partitions_;
  std::unordered_map<std::string, std::vector<FileSlice>> slices_;  // by partition
  // By index and column, then by subject.
  std::map<std::pair<IndexKind, std::string>,
           std::unordered_map<std::string, std::optional<StatsRecord>>>
      stats_;
};

// A snapshot's files for a query: from the metadata table if there is one, and else from storage.
class Listing {
 public:
  // `snapshot` and `memo`, which may be null, must outlive this.
  Listing(const Snapshot& snapshot, bool uses_metadata, ListingMemo* memo);

  // Null without a usable metadata table. Opened when first needed.
  const MetadataReader* metadata() const;
  // Whether that is known to be null.
  bool lacks_metadata() const { return metadata_ && !*metadata_; }
  // Null if the table has no such index, or it is known to be unusable.
  const IndexDefinition* FindIndex(IndexKind kind) const;
  // Whether the snapshot is the table's latest state, which alone the record index, secondary
  // indexes and partition statistics describe.
  bool is_latest() const;

  // Sorted.
  std::vector<std::string> Partitions() const;
  // The live slices, in the order of `partitions`.
  std::vector<FileSlice> Slices(const std::vector<std::string>& partitions) const;
  // As LookUpStats. It finds nothing without a usable metadata table.
  void Stats(const IndexDefinition& index, const std::string& column,
             std::span<const std::string> subjects,
             const std::function<void(size_t subject, const StatsRecord& record)>& visit) const;

 private:
  std::vector<FileSlice> ReadSlices(const std::vector<std::string>& partitions) const;
  // Calls `add` under the memo's lock, if there is room for so many more entries.
  void Remember(size_t entries, const std::function<void()>& add) const;

  const Snapshot& snapshot_;
  ListingMemo* const memo_;
  mutable std::optional<MetadataPtr> metadata_;
};

// Calls `plan` with the snapshot's listing. If the metadata table proves damaged, it calls it again
// with a listing of storage, and leaves a note.
void WithListing(const Snapshot& snapshot, const std::function<void(const Listing&)>& plan,
                 ListingMemo* memo = nullptr);

}  // namespace parka
