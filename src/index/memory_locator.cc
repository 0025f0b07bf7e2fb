#include "index/memory_locator.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "format/base_file.h"
#include "index/key_cache.h"
#include "index/logged_keys.h"
#include "table/snapshot_columns.h"

namespace parka {
namespace {

void AddHashes(const KeyColumn& keys, std::int64_t first_position, HashedKeys& hashes) {
  for (std::int64_t row = 0; row < keys.size(); ++row) {
    if (!keys.IsNull(row)) hashes.push_back(HashedKey::Of(keys.Hash(row), first_position + row));
  }
}

std::shared_ptr<const HashedKeys> Sorted(HashedKeys hashes) {
  std::ranges::sort(hashes, {}, &HashedKey::hash);
  hashes.shrink_to_fit();
  return std::make_shared<const HashedKeys>(std::move(hashes));
}

// Drops those below `hash`, at a cost that follows the logarithm of how many they are.
void SkipTo(std::uint64_t hash, std::span<const HashedKey>& keys) {
  size_t reach = 1;
  while (reach < keys.size() && keys[reach].hash() < hash) reach *= 2;
  const std::span<const HashedKey> near = keys.first(std::min(reach, keys.size()));
  keys = keys.subspan(std::ranges::lower_bound(near, hash, {}, &HashedKey::hash) - near.begin());
}

// For each two entries with one hash, the stored position and the sought key, grouped by key.
std::vector<KeyMatch> Intersect(std::span<const HashedKey> sought,
                                std::span<const HashedKey> stored) {
  std::vector<KeyMatch> matches;
  while (!sought.empty() && !stored.empty()) {
    const std::uint64_t hash = sought[0].hash();
    if (hash < stored[0].hash()) {
      SkipTo(stored[0].hash(), sought);
    } else if (stored[0].hash() < hash) {
      SkipTo(hash, stored);
    } else {
      for (size_t i = 0; i < stored.size() && stored[i].hash() == hash; ++i) {
        matches.push_back({stored[i].number, sought[0].number});
      }
      sought = sought.subspan(1);
    }
  }
  return matches;
}

bool HasLogOnlyKey(const HashedKeys& sought, const SliceKeys& keys) {
  return std::ranges::any_of(
      keys.logs, [&](const auto& log) { return !Intersect(sought, *log.second).empty(); });
}

class MemoryLocator final : public KeyLocator {
 public:
  MemoryLocator(const Snapshot& snapshot, Executor& executor)
      : snapshot_(snapshot),
        executor_(executor),
        reader_(snapshot),
        cache_(snapshot.table().context().cache->Get<KeyCache>()) {
    cache_->StartWrite(snapshot.table().settings().memory_bytes / 4);
  }

  std::vector<Candidate> Find(const BatchKeys& keys, KeyScope& scope) const override {
    if (const std::optional<std::string>& partition = scope.partition()) {
      cache_->KeepOnly(*partition, scope.SlicesIn(*partition));
    }
    std::vector<Candidate> candidates = EveryGroup(scope);
    if (candidates.empty()) return candidates;
    HashedKeys sought(keys.size());
    for (std::uint32_t key = 0; key < keys.size(); ++key) {
      sought[key] = HashedKey::Of(keys.Hash(key), key);
    }
    std::ranges::sort(sought, {}, &HashedKey::hash);
    executor_.ParallelFor(candidates.size(), [&](size_t i) { Narrow(sought, candidates[i]); });
    std::erase_if(candidates, [](const Candidate& one) { return one.slice == nullptr; });
    return candidates;
  }

 private:
  // Clears the candidate's slice if it holds none of the keys.
  void Narrow(const HashedKeys& sought, Candidate& candidate) const {
    const FileSlice& slice = *candidate.slice;
    std::shared_ptr<const SliceKeys> cached = cache_->Take(slice.group);
    if (cached && cached->are_integers != reader_.is_integer()) cached.reset();
    const auto now = std::make_shared<SliceKeys>();
    now->are_integers = reader_.is_integer();
    if (!RefreshBase(slice, cached.get(), *now)) return;
    const bool knows_logs = RefreshLogs(slice, cached.get(), *now);
    cache_->Put(slice.group, now);

    std::vector<KeyMatch> hints = Intersect(sought, *now->base);
    // Hints are for keys that have one row each, in the base file.
    if (!knows_logs || HasLogOnlyKey(sought, *now) ||
        std::ranges::adjacent_find(hints, {}, &KeyMatch::key) != hints.end()) {
      return;
    }
    if (hints.empty()) candidate.slice = nullptr;
    candidate.hints = std::move(hints);
  }

  // False if there is no room for the base file's keys.
  bool RefreshBase(const FileSlice& slice, const SliceKeys* cached, SliceKeys& now) const {
    if (!slice.base) {
      now.base = Sorted({});
      return true;
    }
    now.base_name = slice.base->ToString();
    now.base_instant = slice.base->instant;
    if (cached != nullptr && (cached->base_name == now.base_name ||
                              OnlyUpdated(slice.group, cached->base_instant, now.base_instant))) {
      now.base = cached->base;
      return true;
    }
    const std::string path = slice.PathOf(*slice.base);
    const auto file =
        InColumnsOf(snapshot_, path, BaseFile::Open(snapshot_.table().storage(), path));
    if (file->rows() > std::numeric_limits<std::uint32_t>::max() ||
        !cache_->MakeRoom(file->rows() * std::int64_t{sizeof(HashedKey)})) {
      return false;
    }
    HashedKeys hashes;
    hashes.reserve(file->rows());
    for (int group = 0; group < file->row_groups(); ++group) {
      executor_.CheckInterrupted();
      file->Read(group, reader_.columns(), [&](const BatchPtr& rows, std::int64_t first_row) {
        AddHashes(reader_.Of(*rows), file->FirstRow(group) + first_row, hashes);
        return true;
      });
    }
    now.base = Sorted(std::move(hashes));
    return true;
  }

  // Whether commits that kept every key lead from the group's base file of one time to that of a
  // later one. On merge-on-read a new base file also takes in the logs, which no count tells of.
  bool OnlyUpdated(const FileGroupId& group, const std::string& from, std::string to) const {
    const Timeline& timeline = snapshot_.table().timeline();
    if (snapshot_.table().config().merge_on_read() || to <= from) return false;
    while (to > from) {
      const Instant* commit = timeline.FindWrite(to);
      if (commit == nullptr) return false;
      const auto metadata = timeline.MetadataOf(*commit);
      const auto stat = std::ranges::find_if(metadata->stats, [&](const WriteStat& one) {
        return one.file_id == group.file_id && one.partition == group.partition;
      });
      if (stat == metadata->stats.end() || stat->inserts > 0 || stat->deletes > 0 ||
          stat->prev_commit >= to) {
        return false;
      }
      to = stat->prev_commit;
    }
    return to == from;
  }

  // False if a log file cannot be read.
  bool RefreshLogs(const FileSlice& slice, const SliceKeys* cached, SliceKeys& now) const {
    const bool same_base = cached != nullptr && cached->base_name == now.base_name;
    for (const LogFile& log : slice.logs) {
      const std::string identity = IdentityOf(slice, log);
      if (same_base && cached->logs.contains(identity)) {
        now.logs[identity] = cached->logs.at(identity);
        continue;
      }
      HashedKeys hashes;
      const auto add = [&](const KeyColumn& keys, const LogBlock&) { AddHashes(keys, 0, hashes); };
      if (!VisitLoggedKeys(snapshot_, slice, log, LoggedKeys::kMaybeNew, add)) return false;
      std::erase_if(hashes, [&](const HashedKey& key) {
        return std::ranges::binary_search(*now.base, key.hash(), {}, &HashedKey::hash);
      });
      now.logs[identity] = Sorted(std::move(hashes));
    }
    return true;
  }

  // In version 6 Hudi appends to a log file, and after a rollback its name is used again.
  std::string IdentityOf(const FileSlice& slice, const LogFile& log) const {
    const TableState& table = snapshot_.table();
    if (table.timeline().layout().has_completion_times) return log.name.ToString();
    const FileStatus status = table.storage().Stat(slice.PathOf(log.name)).value_or(FileStatus());
    return Concat(log.name.ToString(), " ", status.size, " ", status.modified_ms, " ",
                  status.version, " ", Join(log.committed_by, " "));
  }

  const Snapshot& snapshot_;
  Executor& executor_;
  const KeyReader reader_;
  const std::shared_ptr<KeyCache> cache_;
};

}  // namespace

std::unique_ptr<KeyLocator> MakeMemoryLocator(const Snapshot& snapshot, Executor& executor) {
  return std::make_unique<MemoryLocator>(snapshot, executor);
}

}  // namespace parka
