#include "table/snapshot.h"

#include <arrow/type.h>

#include <algorithm>
#include <ranges>
#include <tuple>

#include "base/error.h"
#include "format/avro/arrow_schema.h"
#include "format/meta_columns.h"
#include "storage/storage.h"
#include "table/bucket_ring.h"
#include "table/definition.h"
#include "table/schema_files.h"
#include "timeline/commit_schema.h"
#include "timeline/rollback_plan.h"

namespace parka {
namespace {

// Files are checked against this many commits, which is more than Hudi keeps active by default.
constexpr size_t kCheckedCommitsMax = 32;
// And against the oldest few, since archival stops at a commit whose file is lost.
constexpr size_t kCheckedOldestCommits = 4;

void FindPartitions(const Storage& storage, const std::string& dir, int depth,
                    std::vector<std::string>& partitions) {
  if (depth > kFolderDepthMax) {
    Fail(ErrorCode::kCorrupt, storage.Locate(dir), " is over ", kFolderDepthMax,
         " folders deep; remove the link that leads back into the table");
  }
  const std::vector<DirEntry> entries = storage.List(dir);
  // A table inside this table's folder is not part of it.
  if (!dir.empty() && std::ranges::find(entries, kMetaDir, &DirEntry::name) != entries.end())
    return;
  const bool marked = std::ranges::any_of(entries, [](const DirEntry& entry) {
    return !entry.is_dir && entry.name.starts_with(kPartitionMarkerName);
  });
  if (marked) partitions.push_back(dir);
  if (marked && dir.empty()) return;
  for (const DirEntry& entry : entries) {
    if (entry.is_dir && entry.name != kMetaDir) {
      FindPartitions(storage, JoinPath(dir, entry.name), depth + 1, partitions);
    }
  }
}

// Spark SQL turns the column of a timestamp partition into text, and then reads it so at any time.
std::string WithPartitionTypes(const std::string& past, const std::string& latest,
                               const TableConfig& config) {
  const SchemaPtr then = avro::ToArrowSchema(past);
  const SchemaPtr now = avro::ToArrowSchema(latest);
  arrow::FieldVector fields = then->fields();
  for (const std::string& name : FieldNames(config.properties(), property::kPartitionFields)) {
    const int index = then->GetFieldIndex(name);
    const FieldPtr current = now->GetFieldByName(name);
    if (index >= 0 && current && current->type()->id() == arrow::Type::STRING) {
      fields[index] = fields[index]->WithType(current->type());
    }
  }
  const arrow::Schema retyped(fields);
  return retyped.Equals(*then) ? past : avro::EvolveSchema(past, retyped);
}

// A restore passes through states whose files were cleaned, so readers see its end from the start.
Cutoff BeforeAnyRestore(const Timeline& timeline, Cutoff cutoff) {
  for (const Instant& restore : timeline.OfAction(Action::kRestore)) {
    if (restore.completed()) continue;
    std::string savepoint =
        timeline.Parse(restore.In(InstantState::kRequested), ParseRestoreTarget);
    if (!savepoint.empty() && (cutoff.time.empty() || cutoff.time > savepoint)) {
      cutoff = {.time = std::move(savepoint)};
    }
  }
  return cutoff;
}

std::string LastTimeOf(const Timeline& timeline, Action action) {
  const std::vector<Instant> instants = timeline.OfAction(action);
  return instants.empty() ? "" : instants.back().time;
}

SchemaPtr ParseSchema(const TableState& table, const std::string& avro_schema) {
  if (avro_schema.empty()) return arrow::schema(arrow::FieldVector());
  return WithContext(ErrorCode::kCorrupt, "the schema of " + table.storage().Locate(""),
                     [&] { return avro::ToArrowSchema(avro_schema); });
}

}  // namespace

std::vector<std::string> ListPartitions(const Storage& storage) {
  std::vector<std::string> partitions;
  FindPartitions(storage, "", 0, partitions);
  std::ranges::sort(partitions);
  return partitions;
}

SliceSize SizeOf(const Storage& storage, const FileSlice& slice) {
  const auto size_of = [&](const auto& name) {
    return storage.Stat(slice.PathOf(name)).value_or(FileStatus()).size;
  };
  SliceSize size{.base = slice.base ? size_of(*slice.base) : 0};
  for (const LogFile& log : slice.logs) size.logs += size_of(log.name);
  return size;
}

struct Snapshot::GroupFiles {
  std::optional<BaseFileName> base;  // the newest that is included
  std::vector<LogFileName> logs;
};

Snapshot::Snapshot(TablePtr table, Cutoff cutoff)
    : table_(std::move(table)),
      cutoff_(BeforeAnyRestore(table_->timeline(), std::move(cutoff))),
      commits_(IncludedCommits()),
      history_(table_->schema_files().history),
      schema_version_(FindSchemaVersion()),
      avro_schema_(FindSchema()),
      schema_(ParseSchema(*table_, avro_schema_)),
      stored_schema_(WithMetaColumns(*schema_)),
      keys_(table_->config().properties(), *schema_) {
  if (!cutoff_.time.empty()) CheckRetained(table_->timeline());
  NoteCommits();
}

// `timeline` is the snapshot's own or a later one.
void Snapshot::CheckRetained(const Timeline& timeline) const {
  const std::vector<Instant> commits = timeline.CompletedWrites();
  // The newest state is whole whatever was cleaned.
  if (std::ranges::all_of(commits,
                          [this](const Instant& commit) { return Includes(commit.time); })) {
    return;
  }
  const Instant last = commits_.empty() ? Instant() : commits_.back();
  const std::string& time = cutoff_.time.empty() ? last.time : cutoff_.time;
  const std::string horizon = timeline.CleanHorizon();
  // It reads what a plan or a slow write supersedes, which cleaning takes once that has completed.
  // The logs that a log compaction merged stay as long as their slice.
  const auto supersedes = [&](const Instant& write) {
    return write.action != Action::kLogCompaction && write.time <= horizon &&
           timeline.IsCommitted(write.time);
  };
  const Timeline& own = table_->timeline();
  const bool lost_inputs =
      std::ranges::any_of(own.pending_plans(), supersedes) ||
      std::ranges::any_of(own.instants(), [&](const Instant& slow) {
        return slow.writes() && slow.time <= time && !Includes(slow.time) && supersedes(slow);
      });
  // Hudi can archive the commits that follow a savepoint.
  const bool at_savepoint =
      timeline.HasSavepoint(last.time) &&
      (time <= last.completion_or_time() || timeline.active_start() <= last.time);
  if (!lost_inputs && (time >= horizon || at_savepoint)) return;
  Fail(ErrorCode::kHistoryGone, table_->storage().Locate(""), " cannot be read as of ", time,
       ": its files were cleaned. The oldest usable instant is ", horizon);
}

void Snapshot::CheckStillRetained() const {
  // Elsewhere a look at the timeline costs a request.
  if (table_->storage().kind() == StoreKind::kLocal && table_->timeline().IsCurrent()) return;
  CheckStillRetained(TableState::Load(table_->context())->timeline());
}

void Snapshot::CheckStillRetained(const Timeline& now) const {
  const auto has_new = [&](Action action) {
    return LastTimeOf(now, action) > LastTimeOf(table_->timeline(), action);
  };
  if (!commits_.empty() && (!now.IsCommitted(commits_.back().time) || has_new(Action::kRestore))) {
    Fail(ErrorCode::kHistoryGone, table_->storage().Locate(""), " cannot be read as of ",
         commits_.back().time,
         ": the table has been rolled back or restored meanwhile. Run the query again");
  }
  if (has_new(Action::kClean)) CheckRetained(now);
}

Snapshot Snapshot::WithSchema(std::string avro_schema, KeyEncoding encoding) const {
  Snapshot evolved = *this;
  if (avro_schema != avro_schema_) {
    evolved.schema_ = ParseSchema(*table_, avro_schema);
    evolved.stored_schema_ = WithMetaColumns(*evolved.schema_);
    evolved.avro_schema_ = std::move(avro_schema);
    if (history_) {
      const SchemaColumn& known = (*history_)[schema_version_].root;
      SchemaColumn root =
          MatchByName(known, ColumnsOfAvro(evolved.avro_schema_), /*keeps_missing=*/false);
      evolved.history_ =
          history_->With(schema_version_, std::move(root),
                         commits_.empty() ? "0" : commits_.back().time, /*is_pending=*/true);
      evolved.schema_version_ = evolved.history_->last();
    }
  }
  evolved.keys_ = KeyGenerator(table_->config().properties(), *evolved.schema_, encoding);
  return evolved;
}

Snapshot Snapshot::WithColumns(HistoryPtr history, size_t version, std::string avro_schema) const {
  Snapshot by_name = *this;
  by_name.history_ = nullptr;
  Snapshot result = by_name.WithSchema(std::move(avro_schema), {});
  result.history_ = std::move(history);
  result.schema_version_ = version;
  return result;
}

Snapshot Snapshot::WithCommit(const std::string& time, const CommitMetadata& metadata) const {
  Snapshot after = *this;
  after.assumed_commit_ = time;
  if (!metadata.replaced) return after;
  for (const FileGroupId& group : GroupsMadeByResize(table_->timeline(), time)) {
    after.replaced_.erase(group);
  }
  for (const auto& [partition, file_ids] : *metadata.replaced) {
    for (const std::string& file_id : file_ids) after.replaced_.insert({partition, file_id});
  }
  return after;
}

Snapshot Snapshot::WithCutoff(Cutoff cutoff) const {
  Snapshot past = *this;
  past.cutoff_ = std::move(cutoff);
  past.commits_ = past.IncludedCommits();
  past.CheckRetained(table_->timeline());
  past.replaced_.clear();
  past.recently_written_.clear();
  past.NoteCommits();
  return past;
}

bool Snapshot::Includes(const std::string& time) const {
  if (!assumed_commit_.empty() && time == assumed_commit_) return true;
  const Timeline& timeline = table_->timeline();
  if (!timeline.IsCommitted(time) || cutoff_.excluded.contains(time)) return false;
  if (cutoff_.time.empty()) return true;
  if (time > cutoff_.time) return false;
  if (!cutoff_.by_completion) return true;
  // A compaction or a clustering holds only what completed before it was requested.
  const Instant* write = timeline.FindWrite(time);
  return (write != nullptr &&
          (write->action == Action::kCompaction || write->action == Action::kClustering)) ||
         timeline.CompletionOf(time) <= cutoff_.time;
}

Cutoff Snapshot::PinnedCutoff() const {
  Cutoff pinned = cutoff_;
  if (pinned.time.empty()) pinned.time = commits_.empty() ? "0" : commits_.back().time;
  for (const Instant& instant : table_->timeline().instants()) {
    if (instant.writes() && !instant.completed()) pinned.excluded.insert(instant.time);
  }
  return pinned;
}

std::vector<Instant> Snapshot::IncludedCommits() const {
  std::vector<Instant> commits = table_->timeline().CompletedWrites();
  std::erase_if(commits, [this](const Instant& commit) { return !Includes(commit.time); });
  return commits;
}

size_t Snapshot::FindSchemaVersion() const {
  if (!history_) return 0;
  if (cutoff_.time.empty()) return history_->last();
  const bool is_archived = commits_.empty() || cutoff_.time < table_->timeline().active_start();
  return history_->VersionAt(is_archived ? cutoff_.time : commits_.back().time);
}

std::string Snapshot::FindSchema() const {
  std::string committed = FindCommittedSchema();
  if (!history_) return committed;
  // Once the commits of a version are archived, only the history has its columns.
  const bool is_its_own =
      !commits_.empty() && history_->VersionAt(commits_.back().time) == schema_version_;
  return WithContext(ErrorCode::kCorrupt, "the schema of " + table_->storage().Locate(""), [&] {
    return is_its_own ? history_->AvroSchema(schema_version_, committed)
                      : AvroSchemaOf((*history_)[schema_version_].root, committed);
  });
}

std::string Snapshot::FindCommittedSchema() const {
  const Timeline& timeline = table_->timeline();
  const auto schema_in = [&](auto&& commits, bool of_services) -> std::string {
    for (const Instant& commit : commits) {
      const auto metadata = timeline.MetadataOf(commit);
      if (metadata->IsTableService() != of_services) continue;
      if (std::string schema = SchemaOf(*metadata); !schema.empty()) return schema;
    }
    return "";
  };
  const std::vector<Instant> all = timeline.CompletedWrites();
  std::string schema = SchemaOfWrites(timeline, commits_);
  if (schema.empty()) schema = schema_in(commits_ | std::views::reverse, true);
  // Before the active timeline, the nearest later schema has every column of the time.
  if (schema.empty() && !cutoff_.time.empty()) schema = schema_in(all, false);
  if (schema.empty()) schema = table_->config().Get(property::kCreateSchema);
  if (schema.empty()) return schema;
  return WithContext(ErrorCode::kCorrupt, "the schema of " + table_->storage().Locate(""), [&] {
    const std::string latest = cutoff_.time.empty() ? "" : SchemaOfWrites(timeline, all);
    const std::string data = avro::RemoveMetaColumns(schema);
    return latest.empty() || latest == schema ? data
                                              : WithPartitionTypes(data, latest, table_->config());
  });
}

void Snapshot::NoteCommits() {
  for (size_t i = 0; i < commits_.size(); ++i) {
    const Instant& commit = commits_[i];
    const bool recent = commits_.size() - i <= kCheckedCommitsMax || i < kCheckedOldestCommits;
    if (!recent && CompletedAction(commit.action) != Action::kReplaceCommit) continue;
    const auto metadata = table_->timeline().MetadataOf(commit);
    has_empty_commits_ = has_empty_commits_ || metadata->operation.empty();
    if (metadata->replaced) {
      for (const auto& [partition, file_ids] : *metadata->replaced) {
        for (const std::string& file_id : file_ids) replaced_.insert({partition, file_id});
      }
    }
    if (!recent) continue;
    for (const WriteStat& stat : metadata->stats) {
      if (stat.path.empty()) continue;
      recently_written_[{stat.partition, stat.file_id}].push_back(
          {commit.time, BaseName(stat.path), stat.bytes});
    }
  }
  // Until a resize completes, the logs of its new groups only repeat those of the old ones.
  for (const Instant& plan : table_->timeline().pending_plans()) {
    for (FileGroupId& group : GroupsMadeByResize(table_->timeline(), plan.time)) {
      replaced_.insert(std::move(group));
    }
  }
  for (const FileGroupId& group : replaced_) recently_written_.erase(group);
}

std::vector<std::string> Snapshot::RecentFileIds() const {
  std::vector<std::string> ids;
  ids.reserve(recently_written_.size());
  for (const auto& [group, files] : recently_written_) ids.push_back(group.file_id);
  return ids;
}

std::vector<std::string> Snapshot::Partitions() const {
  return Partitions(ListPartitions(table_->storage()));
}

std::vector<std::string> Snapshot::Partitions(std::vector<std::string> listed) const {
  std::vector<std::string> partitions = std::move(listed);
  // One that a commit names but the listing lacks has lost its folder or its marker.
  for (const auto& [group, files] : recently_written_) {
    const auto place = std::ranges::lower_bound(partitions, group.partition);
    if (place == partitions.end() || *place != group.partition) {
      partitions.insert(place, group.partition);
    }
  }
  return partitions;
}

FileSlice Snapshot::ChooseSlice(const FileGroupId& group, GroupFiles files) const {
  const Timeline& timeline = table_->timeline();
  FileSlice slice{.group = group, .base = std::move(files.base)};
  const std::string start = slice.base ? slice.base->instant : "";
  const bool per_commit = timeline.layout().has_completion_times;
  const auto completed_from = [&](const std::string& write, const std::string& time) {
    return write == assumed_commit_ || timeline.CompletionOf(write) >= time;
  };
  for (LogFileName& log : files.logs) {
    // A version 6 log is named after its slice, and only its blocks say who wrote them.
    const bool belongs =
        per_commit
            ? Includes(log.instant) && (log.instant >= start || completed_from(log.instant, start))
            : log.instant >= start && (cutoff_.time.empty() || log.instant <= cutoff_.time);
    if (belongs) slice.logs.push_back({.name = std::move(log)});
  }

  const auto plan = timeline.compacting().find(group);
  const auto merge_order = [&](const LogFile& log) {
    const LogFileName& name = log.name;
    const bool after_plan = per_commit && plan != timeline.compacting().end() &&
                            completed_from(name.instant, plan->second);
    return std::tuple<bool, const std::string&, int, const std::string&>(
        after_plan, name.instant, name.version, name.write_token);
  };
  std::ranges::sort(slice.logs, {}, merge_order);
  return slice;
}

void Snapshot::CheckAgainstCommits(FileSlice& slice) const {
  const auto written = recently_written_.find(slice.group);
  if (written == recently_written_.end()) return;
  const std::string start = slice.base ? slice.base->instant : "";
  for (const Written& file : written->second) {
    bool accounted_for = true;
    if (const auto base = BaseFileName::Parse(file.name)) {
      accounted_for = base->instant <= start;
      // A retried task can leave a second file, and the commit names the right one.
      if (base->instant == start) slice.base = base;
    } else if (const auto name = LogFileName::Parse(file.name); name && !name->cdc) {
      const auto log = std::ranges::find(slice.logs, file.name,
                                         [](const LogFile& l) { return l.name.ToString(); });
      accounted_for = log != slice.logs.end() || name->instant < start;
      if (log != slice.logs.end()) {
        log->committed_bytes += file.bytes;
        log->committed_by.push_back(file.commit);
      }
    }
    if (!accounted_for) {
      Fail(
          cutoff_.time.empty() ? ErrorCode::kCorrupt : ErrorCode::kHistoryGone,
          table_->storage().Locate(JoinPath(slice.group.partition, file.name)),
          " is missing, although commit ", file.commit,
          " wrote it. Restore it from a copy, overwrite its partition, or read as of another time");
    }
  }
}

std::vector<FileSlice> Snapshot::Slices(const std::string& partition) const {
  std::vector<std::string> names;
  for (DirEntry& entry : table_->storage().List(partition)) {
    if (!entry.is_dir) names.push_back(std::move(entry.name));
  }
  return Slices(partition, names);
}

std::vector<FileSlice> Snapshot::Slices(const std::string& partition,
                                        const std::vector<std::string>& names) const {
  std::map<std::string, GroupFiles> groups;
  for (auto written = recently_written_.lower_bound({partition, ""});
       written != recently_written_.end() && written->first.partition == partition; ++written) {
    groups.try_emplace(written->first.file_id);
  }
  for (const std::string& name : names) {
    if (auto base = BaseFileName::Parse(name)) {
      if (!Includes(base->instant)) continue;
      std::optional<BaseFileName>& newest = groups[base->file_id].base;
      if (!newest || std::tie(base->instant, base->write_token) >
                         std::tie(newest->instant, newest->write_token)) {
        newest = std::move(base);
      }
    } else if (auto log = LogFileName::Parse(name); log && !log->cdc) {
      groups[log->file_id].logs.push_back(*log);
    }
  }

  std::vector<FileSlice> slices;
  for (auto& [file_id, files] : groups) {
    const FileGroupId group{partition, file_id};
    if (replaced_.contains(group)) continue;
    FileSlice slice = ChooseSlice(group, std::move(files));
    CheckAgainstCommits(slice);
    if (slice.base && slice.base->extension != "parquet" && slice.base->extension != "orc") {
      Fail(ErrorCode::kUnsupported, table_->storage().Locate(slice.PathOf(*slice.base)),
           " is neither Parquet nor ORC, the base files that Parka supports");
    }
    if (slice.base || !slice.logs.empty()) slices.push_back(std::move(slice));
  }
  // By prefix and then by number, which for Parka's ids is the order in which rows were added.
  std::ranges::stable_sort(slices, {}, [](const FileSlice& slice) {
    return std::pair(slice.group.file_id.substr(0, slice.group.file_id.rfind('-')),
                     slice.group.file_id.size());
  });
  return slices;
}

std::vector<FileSlice> Snapshot::AllSlices() const {
  std::vector<FileSlice> slices;
  for (const std::string& partition : Partitions()) {
    std::ranges::move(Slices(partition), std::back_inserter(slices));
  }
  return slices;
}

}  // namespace parka
