#include "timeline/timeline.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "timeline/archive.h"
#include "timeline/json_fields.h"

namespace parka {
namespace {

constexpr size_t kCachedFilesMax = 256;
constexpr size_t kCachedCompletionsMax = 200'000;

const Instant* FindWriteIn(const std::vector<Instant>& instants, const std::string& time) {
  for (const Instant& instant : std::ranges::equal_range(instants, time, {}, &Instant::time)) {
    if (instant.writes()) return &instant;
  }
  return nullptr;
}

std::vector<std::string> InstantFilesIn(const std::vector<DirEntry>& entries) {
  std::vector<std::string> names;
  for (const DirEntry& entry : entries) {
    if (IsDigits(entry.name.substr(0, 1))) names.push_back(entry.name);
  }
  std::ranges::sort(names);
  return names;
}

// A long listing takes several reads. It can show a new commit without an earlier one, or, during
// archival, an old one without a later one. So it is repeated until nothing has gone in between,
// and the second listing is cut off at the newest commit of the first.
std::vector<Instant> ListConsistently(const Storage& storage, const std::string& dir,
                                      std::vector<std::string>& first) {
  constexpr size_t kOneReadEntries = 128;
  const std::vector<DirEntry> entries = storage.List(dir);
  first = InstantFilesIn(entries);
  std::vector<std::string> second = first;
  if (entries.size() > kOneReadEntries) {
    for (second = InstantFilesIn(storage.List(dir)); !std::ranges::includes(second, first);) {
      first = std::exchange(second, InstantFilesIn(storage.List(dir)));
    }
  }
  std::vector<Instant> files;
  std::string newest;
  for (const std::string& name : first) {
    std::optional<Instant> file = ParseInstantFileName(name);
    if (!file) continue;
    if (file->completed()) newest = std::max(newest, file->completion_or_time());
    files.push_back(std::move(*file));
  }
  for (const std::string& name : second) {
    if (std::ranges::binary_search(first, name)) continue;
    std::optional<Instant> file = ParseInstantFileName(name);
    if (file && file->completion_or_time() <= newest) files.push_back(std::move(*file));
  }
  return files;
}

// Drops the oldest entry of a cache that is keyed by file name, if it is full.
template <typename Value>
void Remember(std::map<std::string, Value>& cache, const std::string& name, const Value& value) {
  cache[name] = value;
  if (cache.size() > kCachedFilesMax) cache.erase(cache.begin());
}

}  // namespace

Timeline::Timeline(std::shared_ptr<const Storage> storage, TimelineLayout layout,
                   std::shared_ptr<CommitCache> cache)
    : storage_(std::move(storage)), layout_(std::move(layout)), cache_(std::move(cache)) {
  List();
  ReadPendingPlans();

  // Archival may pass over a savepointed commit, so such a one does not mark the start.
  for (const Instant& instant : instants_) {
    if (!instant.writes() || !instant.completed()) continue;
    active_start_ = instant.time;
    if (!HasSavepoint(instant.time)) break;
  }
}

void Timeline::List() {
  // A savepoint shares its time with a commit, and three kinds of write change name on completion.
  std::map<std::pair<std::string, Action>, Instant> furthest;
  for (const Instant& file : ListConsistently(*storage_, layout_.dir, file_names_)) {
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

bool Timeline::IsCurrent() const {
  return InstantFilesIn(storage_->List(layout_.dir)) == file_names_;
}

void Timeline::ReadPendingPlans() {
  for (const Instant& instant : instants_) {
    if (!instant.writes() || instant.completed()) continue;
    if (instant.action == Action::kCommit || instant.action == Action::kDeltaCommit) {
      pending_writes_.push_back(instant);
      continue;
    }
    // The plan is gone if its writer has given up since the listing.
    const std::string path = layout_.PathOf(instant.In(InstantState::kRequested));
    const BufferPtr stored = storage_->TryRead(path);
    const std::string_view plan = stored ? std::string_view(*stored) : "";
    WithContext(ErrorCode::kCorrupt, storage_->Locate(path), [&] {
      if (instant.action == Action::kCompaction || instant.action == Action::kLogCompaction) {
        auto& groups = instant.action == Action::kCompaction ? compacting_ : log_compacting_;
        for (const FileGroupId& group : ParseCompactionInputs(plan)) groups[group] = instant.time;
      } else if (const auto inputs = ParseClusteringInputs(plan)) {
        for (const FileGroupId& group : *inputs) clustering_[group] = instant.time;
      } else if (instant.action == Action::kReplaceCommit) {
        pending_writes_.push_back(instant);
        return;
      }
      pending_plans_.push_back(instant);
    });
  }
}

std::string Timeline::ReadBytes(const std::string& path) const {
  return storage_->Read(path)->ToString();
}

const Instant* Timeline::FindWrite(const std::string& time) const {
  return FindWriteIn(instants_, time);
}

std::vector<Instant> Timeline::OfAction(Action action) const {
  std::vector<Instant> found;
  std::ranges::copy_if(instants_, std::back_inserter(found),
                       [&](const Instant& instant) { return instant.action == action; });
  return found;
}

bool Timeline::HasSavepoint(const std::string& time) const {
  return std::ranges::any_of(
      std::ranges::equal_range(instants_, time, {}, &Instant::time),
      [](const Instant& instant) { return instant.action == Action::kSavepoint; });
}

bool Timeline::IsInPlan(const FileGroupId& group) const {
  return compacting_.contains(group) || log_compacting_.contains(group) ||
         clustering_.contains(group);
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
  if (const Instant* write = FindWrite(time)) return write->completion_or_time();
  if (time >= active_start_ || !layout_.has_completion_times) return time;
  const std::scoped_lock lock(cache_->mutex_);
  std::map<std::string, std::string>& known = cache_->archived_completions_;
  if (const auto found = known.find(time); found != known.end()) return found->second;
  if (known.size() > kCachedCompletionsMax) known.clear();
  for (const Instant& instant : ReadArchivedAround(*storage_, layout_.history_dir, time)) {
    if (instant.writes()) known[instant.time] = instant.completion_or_time();
  }
  return known.try_emplace(time, time).first->second;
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
  Remember(cache_->by_file_name_, name, metadata);
  return metadata;
}

std::shared_ptr<const CleanSummary> Timeline::SummaryOf(const Instant& clean) const {
  const Instant file = clean.completed() ? clean : clean.In(InstantState::kRequested);
  const std::string name = InstantFileName(file);
  std::unique_lock lock(cache_->mutex_);
  const auto cached = cache_->cleans_by_file_name_.find(name);
  if (cached != cache_->cleans_by_file_name_.end()) return cached->second;
  lock.unlock();
  auto summary = std::make_shared<const CleanSummary>(Parse(file, ParseCleanSummary));
  lock.lock();
  if (!summary->Horizon().empty()) Remember(cache_->cleans_by_file_name_, name, summary);
  return summary;
}

std::string Timeline::CleanHorizon(bool by_parka) const {
  const auto horizon_of = [&](const CleanSummary& summary) {
    return by_parka ? summary.parka_horizon : summary.Horizon();
  };
  // A later clean under a laxer policy does not bring files back.
  const std::vector<Instant> cleans = OfAction(Action::kClean);
  std::string horizon;
  for (const Instant& clean : cleans) horizon = std::max(horizon, horizon_of(*SummaryOf(clean)));
  if (!cleans.empty()) return horizon;
  for (const Instant& clean : archived() | std::views::reverse) {
    if (clean.action != Action::kClean) continue;
    return WithContext(ErrorCode::kCorrupt, storage_->Locate(layout_.history_dir), [&] {
      const std::string bytes = ReadArchivedMetadata(*storage_, layout_.history_dir, clean);
      return horizon_of(IsSchemaless(bytes) ? CleanSummary{.last_commit = clean.time}
                                            : ParseCleanSummary(bytes));
    });
  }
  return horizon;
}

}  // namespace parka
