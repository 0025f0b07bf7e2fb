#include "metadata/metadata_view.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "storage/file_cache.h"
#include "timeline/instant_time.h"

namespace parka {
namespace {

// Files are checked against the commits since the last compaction, up to this many.
constexpr size_t kCheckedCommitsMax = 32;
constexpr size_t kCachedCommitsMax = 128;

struct OwnCommitCache {
  std::mutex mutex;
  // By name, size and time of the file.
  std::map<std::string, std::shared_ptr<const OwnCommit>> commits;
};

OwnCommit ParseOwnCommit(std::string_view bytes) {
  CommitMetadata metadata = ParseCommitMetadata(bytes);
  OwnCommit commit{.creates_index = metadata.operation.starts_with("BULK_INSERT"),
                   .redefines_index = metadata.extra.contains(kRedefinesKey),
                   .own_action = metadata.extra[kOwnCommitKey]};
  for (const WriteStat& stat : metadata.stats) {
    if (!stat.path.empty()) commit.files[stat.path] += stat.bytes;
  }
  for (const std::string& path : SplitList(metadata.extra[kKeptFilesKey])) commit.files[path];
  return commit;
}

bool IsCompaction(const Instant& write) { return CompletedAction(write.action) == Action::kCommit; }

}  // namespace

const Instant* FindFollowed(const Timeline& data, const std::string& time) {
  for (const Instant& instant :
       std::ranges::equal_range(data.instants(), time, {}, &Instant::time)) {
    if (instant.action != Action::kSavepoint) return &instant;
  }
  return nullptr;
}

MetadataViewPtr MetadataView::Load(const TablePtr& data) {
  const IndexCatalog& catalog = data->indexes();
  if (catalog.suspended || catalog.Find(IndexKind::kFiles) == nullptr) return nullptr;
  TablePtr own = LoadMetadataTable(*data);
  if (!own || own->config().version() != data->config().version()) return nullptr;
  auto view = std::make_shared<const MetadataView>(data, std::move(own));
  return view->IsCurrent() ? view : nullptr;
}

MetadataView::MetadataView(TablePtr data, TablePtr own)
    : data_(std::move(data)),
      own_(std::move(own)),
      has_completion_times_(own_->timeline().layout().has_completion_times),
      data_newest_(data_->timeline().NewestTime()) {
  const std::vector<Instant> writes = own_->timeline().CompletedWrites();
  for (const Instant& write : writes) {
    if (first_active_.empty() && !write.time.starts_with(kCreationTimePrefix)) {
      first_active_ = write.time;
    }
    if ((ahead_from_.empty() || write.completion_or_time() < ahead_from_) && IsAhead(write)) {
      ahead_from_ = write.completion_or_time();
    }
  }
  for (const Instant& write : writes) {
    if (IsCompaction(write) && HasCommitted(write.time)) compacted_at_ = write.time;
  }
}

// Whether it follows an action that the data table's state has as pending, or does not have yet.
bool MetadataView::IsAhead(const Instant& write) const {
  if (write.action != Action::kDeltaCommit) return false;
  if (const Instant* followed = FindFollowed(data_->timeline(), write.time)) {
    return !followed->completed();
  }
  if (write.time <= data_newest_ || write.time.size() > kInstantDigits ||
      write.time.starts_with(kCreationTimePrefix)) {
    return false;
  }
  const auto commit = CommitAt(write);
  return !commit->creates_index && commit->own_action.empty();
}

bool MetadataView::IsCurrent() const {
  const Timeline& timeline = own_->timeline();
  // It holds the commits that came before it was built.
  const auto was_built_after = [&](const Instant& commit) {
    return std::ranges::any_of(timeline.CompletedWrites(), [&](const Instant& write) {
      return write.completion_or_time() >= commit.completion_or_time() &&
             write.action == Action::kDeltaCommit && CommitAt(write)->creates_index &&
             std::ranges::any_of(CommitAt(write)->files, [](const auto& file) {
               return ParentPath(file.first) == IndexName(IndexKind::kFiles);
             });
    });
  };
  const std::vector<Instant> commits = data_->timeline().CompletedWrites();
  if (commits.empty()) return !timeline.active_start().empty();
  const Instant& last = *std::ranges::max_element(commits, {}, &Instant::completion_or_time);
  // Only the last commit is sure not to be archived there.
  const auto has = [&](const Instant& commit) {
    if (const Instant* own = timeline.FindWrite(commit.time)) return own->completed();
    return (&commit != &last && (first_active_.empty() || commit.time < first_active_)) ||
           was_built_after(commit);
  };
  return std::ranges::all_of(commits, has);
}

std::shared_ptr<const OwnCommit> MetadataView::CommitAt(const Instant& completed) const {
  const Timeline& timeline = own_->timeline();
  std::string name = InstantFileName(completed);
  // A name with a completion time is never used again, which saves a remote store a request.
  if (completed.completion.empty() || own_->storage().kind() == StoreKind::kLocal) {
    const FileStatus status =
        own_->storage().Stat(timeline.layout().PathOf(completed)).value_or(FileStatus());
    name += Concat(" ", status.size, " ", status.modified_ms, " ", status.version);
  }
  const auto cache = data_->context().cache->Get<OwnCommitCache>();
  std::unique_lock lock(cache->mutex);
  if (const auto found = cache->commits.find(name); found != cache->commits.end()) {
    return found->second;
  }
  lock.unlock();
  auto commit = std::make_shared<const OwnCommit>(timeline.Parse(completed, ParseOwnCommit));
  lock.lock();
  if (cache->commits.size() >= kCachedCommitsMax) cache->commits.erase(cache->commits.begin());
  return cache->commits[name] = commit;
}

// Whether the metadata table has committed it, and the data table's state has all that it holds.
bool MetadataView::HasCommitted(const std::string& time) const {
  const Instant* followed = FindFollowed(data_->timeline(), time);
  if (followed != nullptr && !followed->completed()) return false;
  const Instant* own = own_->timeline().FindWrite(time);
  if (own == nullptr) return time < first_active_;
  if (!own->completed()) return false;
  if (followed != nullptr || ahead_from_.empty()) return true;
  if ((IsCompaction(*own) ? own->time : own->completion_or_time()) < ahead_from_) return true;
  // In version 6 a plan completes under its old time, and so sorts before an index that was built
  // while it was pending. That index has the time of the last commit in it, and a suffix.
  if (has_completion_times_ || IsCompaction(*own) ||
      time.substr(0, kInstantDigits) > data_newest_) {
    return false;
  }
  const auto commit = CommitAt(*own);
  return commit->creates_index || commit->own_action == kCatchUp;
}

bool MetadataView::BlockCounts(const std::string& time) const {
  if (!HasCommitted(time)) return false;
  // In version 6 a commit stays on the timeline of the metadata table until Hudi's next write, even
  // if the data table has rolled it back.
  return has_completion_times_ || time.size() > kInstantDigits ||
         time < data_->timeline().active_start() || time.starts_with(kCreationTimePrefix) ||
         FindFollowed(data_->timeline(), time) != nullptr;
}

// Whether a base file of that time lacks what the log holds.
bool MetadataView::Follows(const LogFileName& log, const std::string& base_time) const {
  if (log.instant >= base_time || !has_completion_times_) return log.instant >= base_time;
  // A commit is archived only once a compaction has taken it in, or a later log repeats it.
  const Instant* own = own_->timeline().FindWrite(log.instant);
  return own != nullptr && own->completion_or_time() >= base_time;
}

ShardSets MetadataView::ListShards(const IndexDefinition& index) const {
  std::map<std::string, FileSlice> groups;
  for (const DirEntry& entry : own_->storage().List(index.name)) {
    if (auto base = BaseFileName::Parse(entry.name)) {
      if (!HasCommitted(base->instant)) continue;
      std::optional<BaseFileName>& newest = groups[base->file_id].base;
      if (!newest || std::tie(base->instant, base->write_token) >
                         std::tie(newest->instant, newest->write_token)) {
        newest = std::move(base);
      }
    } else if (const auto log = LogFileName::Parse(entry.name)) {
      // Hudi makes a shard with an empty log, whose instant need not be a commit.
      FileSlice& group = groups[log->file_id];
      if (!has_completion_times_ || HasCommitted(log->instant)) group.logs.push_back({*log});
    }
  }
  // Logs apply in the order in which their commits completed, and archived ones came first.
  const auto order = [this](const LogFile& log) {
    const LogFileName& name = log.name;
    const Instant* own = has_completion_times_ ? own_->timeline().FindWrite(name.instant) : nullptr;
    return std::tuple<bool, const std::string&, int, const std::string&>(
        own != nullptr, own != nullptr ? own->completion_or_time() : name.instant, name.version,
        name.write_token);
  };
  ShardSets sets;
  for (auto& [file_id, slice] : groups) {
    slice.group = {index.name, file_id};
    const std::string start = slice.base ? slice.base->instant : "";
    std::erase_if(slice.logs, [&](const LogFile& log) { return !Follows(log.name, start); });
    std::ranges::sort(slice.logs, {}, order);
    sets[index.partitioned ? ShardPrefixOf(file_id) : ShardPrefix(index)].push_back(
        std::move(slice));
  }
  return sets;
}

// What the commits since the last compaction wrote there, with the sizes.
std::map<std::string, std::int64_t> MetadataView::PromisedFiles(
    const std::string& partition) const {
  std::vector<Instant> writes = own_->timeline().CompletedWrites();
  std::erase_if(writes, [this](const Instant& write) {
    return write.completion_or_time() < compacted_at_ || !BlockCounts(write.time);
  });
  std::ranges::sort(writes, {}, &Instant::completion_or_time);
  std::map<std::string, std::int64_t> promised;
  for (const Instant& write : writes | std::views::reverse | std::views::take(kCheckedCommitsMax)) {
    const auto commit = CommitAt(write);
    bool is_about_it = false;
    for (auto file = commit->files.lower_bound(partition + "/");
         file != commit->files.end() && ParentPath(file->first) == partition; ++file) {
      promised[BaseName(file->first)] += file->second;
      is_about_it = true;
    }
    // Earlier commits wrote to an index of that name that has been dropped.
    if (is_about_it && commit->creates_index) break;
  }
  return promised;
}

void MetadataView::CheckShards(const IndexDefinition& index, ShardSets& sets) const {
  const Storage& storage = own_->storage();
  std::map<std::string, FileSlice*> by_id;
  for (auto& [prefix, shards] : sets) {
    for (size_t i = 0; i < shards.size(); ++i) {
      const std::string& id = shards[i].group.file_id;
      const std::string number = ShardId{"-", i}.FileId();
      if (!id.ends_with(number) && !(id + "-0").ends_with(number)) {
        Fail(ErrorCode::kCorrupt, storage.Locate(index.name), " lacks the file group ",
             ShardId{prefix, i}.FileId());
      }
      by_id[id] = &shards[i];
    }
  }
  if (sets.empty() && !index.partitioned) {
    Fail(ErrorCode::kCorrupt, storage.Locate(index.name), " is missing or empty");
  }
  for (const auto& [name, bytes] : PromisedFiles(index.name)) {
    const auto base = BaseFileName::Parse(name);
    const auto log = LogFileName::Parse(name);
    if (!base && !log) continue;
    const auto group = by_id.find(base ? base->file_id : log->file_id);
    if (group != by_id.end()) {
      FileSlice& shard = *group->second;
      const std::string start = shard.base ? shard.base->instant : "";
      // A retried task can leave a second file, and the commit names the right one.
      if (base && base->instant == start) shard.base = base;
      if (base ? base->instant <= start : !Follows(*log, start)) continue;
      const auto listed = std::ranges::find(
          shard.logs, name, [](const LogFile& each) { return each.name.ToString(); });
      if (listed != shard.logs.end()) {
        listed->committed_bytes = bytes;
        continue;
      }
    }
    Fail(ErrorCode::kCorrupt, storage.Locate(JoinPath(index.name, name)), " is missing");
  }
}

const ShardSets& MetadataView::Shards(const IndexDefinition& index) const {
  const std::scoped_lock lock(mutex_);
  if (const auto known = shards_.find(index.name); known != shards_.end()) return known->second;
  ShardSets sets = ListShards(index);
  CheckShards(index, sets);
  return shards_[index.name] = std::move(sets);
}

std::vector<MetadataView::LiveSegment> MetadataView::SegmentsOf(const FileSlice& shard) const {
  const Storage& storage = own_->storage();
  const auto cache = data_->context().cache->Get<FileCache<const StoredFile>>();
  const auto read = [&](const std::string& path) {
    const std::optional<FileStatus> status = storage.Stat(path);
    if (!status) Fail(ErrorCode::kCorrupt, storage.Locate(path), " is missing");
    return cache->Get(path, *status, data_->settings().memory_bytes / 16,
                      [&] { return StoredFile::Read(storage, path, *status); });
  };
  std::vector<LiveSegment> live;
  if (shard.base) {
    const auto file = read(shard.PathOf(*shard.base));
    live.push_back({file, &file->segments.front()});
  }
  for (const LogFile& log : shard.logs) {
    const auto file = read(shard.PathOf(log.name));
    // A version 6 log can also hold the torn block of a failed write.
    if (!file->damage.empty() && file->damage_offset < log.committed_bytes) {
      Fail(ErrorCode::kCorrupt, storage.Locate(file->path), ": the block at offset ",
           file->damage_offset, " is damaged: ", file->damage);
    }
    if (file->status.size < log.committed_bytes) {
      Fail(ErrorCode::kCorrupt, storage.Locate(file->path), " is damaged: it has ",
           file->status.size, " of ", log.committed_bytes, " bytes");
    }
    // A block's header has no checksum. Only a version 6 log can hold blocks of other commits.
    const auto counted = std::ranges::count_if(
        file->segments, [this](const Segment& segment) { return BlockCounts(segment.instant); });
    if (log.committed_bytes > 0 &&
        counted < (has_completion_times_ ? std::ssize(file->segments) : 1)) {
      Fail(ErrorCode::kCorrupt, storage.Locate(file->path),
           " is damaged: a block does not name the commit that wrote it");
    }
    for (const Segment& segment : file->segments) {
      if (!segment.cancels.empty()) {
        std::erase_if(live,
                      [&](const auto& old) { return old.segment->instant == segment.cancels; });
      } else if (segment.entries() > 0 && BlockCounts(segment.instant)) {
        live.push_back({file, &segment});
      }
    }
  }
  return live;
}

MergedRecords MetadataView::Read(const FileSlice& shard, std::optional<KeyRange> range) const {
  std::vector<std::unique_ptr<EntryRun>> runs;
  std::map<const StoredFile*, InputFile> opened;
  for (const auto& [file, segment] : SegmentsOf(shard)) {
    if (range && segment->records && !segment->records->MayHold(range->first, range->second)) {
      continue;
    }
    runs.push_back(RunOver(own_->storage(), file, *segment, opened[file.get()]));
  }
  return {std::move(runs), FoldStored};
}

std::int64_t MetadataView::CountEntries(const FileSlice& shard) const {
  std::int64_t entries = 0;
  for (const LiveSegment& live : SegmentsOf(shard)) entries += live.segment->entries();
  return entries;
}

}  // namespace parka
