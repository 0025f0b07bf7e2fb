#include "timeline/timeline.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <ranges>

#include "timeline/archive.h"

namespace parka {
namespace {

constexpr size_t kCachedCommitsMax = 256;

const Instant* FindWriteIn(const std::vector<Instant>& instants, const std::string& time) {
  for (const Instant& instant : std::ranges::equal_range(instants, time, {}, &Instant::time)) {
    if (instant.writes()) return &instant;
  }
  return nullptr;
}

// A long listing takes several reads, and so can show a new commit without an earlier one. A second
// listing has everything up to the newest commit of the first, and is cut off there.
std::vector<Instant> ListConsistently(const Storage& storage, const std::string& dir) {
  constexpr size_t kOneReadEntries = 128;
  const std::vector<DirEntry> entries = storage.List(dir);
  std::vector<Instant> files;
  std::string newest;
  for (const DirEntry& entry : entries) {
    std::optional<Instant> file = ParseInstantFileName(entry.name);
    if (!file) continue;
    if (file->completed()) newest = std::max(newest, file->completion_or_time());
    files.push_back(std::move(*file));
  }
  if (entries.size() <= kOneReadEntries) return files;
  const std::vector<DirEntry> again = storage.List(dir);
  if (std::ranges::equal(entries, again, {}, &DirEntry::name, &DirEntry::name)) return files;
  for (const DirEntry& entry : again) {
    std::optional<Instant> file = ParseInstantFileName(entry.name);
    if (file && file->completion_or_time() <= newest) files.push_back(std::move(*file));
  }
  return files;
}

}  // namespace

Timeline::Timeline(std::shared_ptr<const Storage> storage, TimelineLayout layout,
                   std::shared_ptr<CommitCache> cache)
    : storage_(std::move(storage)), layout_(std::move(layout)), cache_(std::move(cache)) {
  List();
  ReadPendingPlans();

  // Archival may pass over a savepointed commit, so such a one does not mark the start.
  std::set<std::string> savepoints;
  for (const Instant& instant : instants_) {
    if (instant.action == Action::kSavepoint) savepoints.insert(instant.time);
  }
  for (const Instant& instant : instants_) {
    if (!instant.writes() || !instant.completed()) continue;
    active_start_ = instant.time;
    if (!savepoints.contains(instant.time)) break;
  }
}

void Timeline::List() {
  // A savepoint shares its time with a commit, and three kinds of write change name on completion.
  std::map<std::pair<std::string, Action>, Instant> furthest;
  for (const Instant& file : ListConsistently(*storage_, layout_.dir)) {
    const auto [known, is_first] =
        furthest.try_emplace({file.time, file.writes() ? Action::kCommit : file.action}, file);
    if (is_first) continue;
    Instant& instant = known->second;
    const Action requested_as = file.completed() ? instant.action : file.action;
    if (file.state > instant.state) instant = file;
    if (CompletedAction(requested_as) == CompletedAction(instant.action)) {
      instant.action = requested_as;
    }
  }
  for (auto& [key, instant] : furthest) instants_.push_back(std::move(instant));
}

void Timeline::ReadPendingPlans() {
  for (const Instant& instant : instants_) {
    if (!instant.writes() || instant.completed() || instant.action == Action::kLogCompaction) {
      continue;
    }
    if (instant.action == Action::kCommit || instant.action == Action::kDeltaCommit) {
      pending_writes_.push_back(instant);
      continue;
    }
    // The plan is gone if its writer has given up since the listing.
    const std::string path = layout_.PathOf(instant.In(InstantState::kRequested));
    const BufferPtr stored = storage_->TryRead(path);
    const std::string_view plan = stored ? std::string_view(*stored) : "";
    WithContext(ErrorCode::kCorrupt, storage_->Locate(path), [&] {
      if (instant.action == Action::kCompaction) {
        for (const FileGroupId& group : ParseCompactionInputs(plan)) {
          compacting_[group] = instant.time;
        }
      } else if (const auto inputs = ParseClusteringInputs(plan)) {
        for (const FileGroupId& group : *inputs) clustering_[group] = instant.time;
      } else if (instant.action == Action::kReplaceCommit) {
        pending_writes_.push_back(instant);
      }
    });
  }
}

std::string Timeline::ReadBytes(const std::string& path) const {
  return storage_->Read(path)->ToString();
}

const Instant* Timeline::FindWrite(const std::string& time) const {
  return FindWriteIn(instants_, time);
}

std::vector<Instant> Timeline::CompletedWrites() const {
  std::vector<Instant> writes;
  for (const Instant& instant : instants_) {
    if (instant.writes() && instant.completed()) writes.push_back(instant);
  }
  return writes;
}

std::string Timeline::NewestTime() const {
  std::string newest;
  for (const Instant& instant : instants_) {
    newest = std::max({newest, instant.time, instant.completion});
  }
  return newest;
}

bool Timeline::IsCommitted(const std::string& time) const {
  const Instant* active = FindWrite(time);
  return active != nullptr ? active->completed() : time < active_start_;
}

std::string Timeline::CompletionOf(const std::string& time) const {
  const Instant* write = FindWrite(time);
  if (write == nullptr && time < active_start_) write = FindWriteIn(archived(), time);
  return write != nullptr ? write->completion_or_time() : time;
}

const std::vector<Instant>& Timeline::archived() const {
  const std::scoped_lock lock(archive_mutex_);
  if (archived_) return *archived_;
  return archived_.emplace(layout_.has_completion_times
                               ? ReadArchivedInstants(*storage_, layout_.history_dir)
                               : std::vector<Instant>());
}

std::shared_ptr<const CommitMetadata> Timeline::MetadataOf(const Instant& instant) const {
  const std::string name = InstantFileName(instant);
  {
    const std::scoped_lock lock(cache_->mutex_);
    const auto cached = cache_->by_file_name_.find(name);
    if (cached != cache_->by_file_name_.end()) return cached->second;
  }
  auto metadata = std::make_shared<const CommitMetadata>(
      FindWrite(instant.time) != nullptr
          ? Parse(instant, ParseCommitMetadata)
          : WithContext(ErrorCode::kCorrupt, storage_->Locate(layout_.history_dir), [&] {
              return ParseCommitMetadata(
                  ReadArchivedMetadata(*storage_, layout_.history_dir, instant));
            }));
  // Hudi may create a completed file before it fills it.
  if (metadata->operation.empty()) return metadata;
  const std::scoped_lock lock(cache_->mutex_);
  cache_->by_file_name_[name] = metadata;
  if (cache_->by_file_name_.size() > kCachedCommitsMax) {
    cache_->by_file_name_.erase(cache_->by_file_name_.begin());
  }
  return metadata;
}

std::string Timeline::CleanHorizon() const {
  const auto is_clean = [](const Instant& i) {
    return i.action == Action::kClean && i.completed();
  };
  // A later clean under a laxer policy does not bring files back.
  std::string horizon;
  for (const Instant& clean : instants_ | std::views::filter(is_clean)) {
    horizon = std::max(horizon, Parse(clean, ParseCleanHorizon));
  }
  if (!horizon.empty()) return horizon;
  for (const Instant& clean : archived() | std::views::reverse) {
    if (!is_clean(clean)) continue;
    return WithContext(ErrorCode::kCorrupt, storage_->Locate(layout_.history_dir), [&] {
      return ParseCleanHorizon(ReadArchivedMetadata(*storage_, layout_.history_dir, clean));
    });
  }
  return horizon;
}

}  // namespace parka
