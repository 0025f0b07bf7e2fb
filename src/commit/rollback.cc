#include "commit/rollback.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "commit/markers.h"
#include "format/log_block.h"
#include "table/file_names.h"
#include "table/snapshot.h"

namespace parka {
namespace {

constexpr const char* kHeartbeatDir = ".hoodie/.heartbeat";
constexpr std::int64_t kHeartbeatLifeMs = 120'000;
constexpr std::int64_t kFileTimeSlackMs = 2'000;
constexpr const char* kRollbackToken = "1-0-1";

// What a write left in one partition.
struct Debris {
  std::vector<std::string> files;
  struct Logs {
    std::vector<std::string> failed;
    int last_version = 0;
  };
  // Version 6 logs, by file id and base instant.
  std::map<std::pair<std::string, std::string>, Logs> logs;
};

class DebrisFinder {
 public:
  DebrisFinder(const TableState& table, const Instant& target)
      : storage_(table.storage()),
        time_(target.time),
        logs_have_one_writer_(table.timeline().layout().has_completion_times) {
    const auto requested =
        storage_.Stat(table.timeline().layout().PathOf(target.In(InstantState::kRequested)));
    started_ms_ = requested ? requested->modified_ms - kFileTimeSlackMs : 0;
  }

  // Goes by the listing as well as by markers, since a crash can lose a marker and keep its file.
  std::map<std::string, Debris> Find() {
    const std::vector<std::string> listed = ListPartitions(storage_);
    std::set<std::string> partitions(listed.begin(), listed.end());
    for (const Marker& marker : ReadMarkers(storage_, time_)) {
      partitions.insert(ParentPath(marker.path));
      marked_.insert(marker.path);
    }
    std::map<std::string, Debris> found;
    for (const std::string& partition : partitions) {
      Debris debris = FindIn(partition);
      if (!debris.files.empty() || !debris.logs.empty()) found[partition] = std::move(debris);
    }
    return found;
  }

 private:
  Debris FindIn(const std::string& partition) const {
    Debris debris;
    for (const DirEntry& entry : storage_.List(partition)) {
      const std::string path = JoinPath(partition, entry.name);
      const auto base = BaseFileName::Parse(entry.name);
      const auto log = LogFileName::Parse(entry.name);
      if (log && !logs_have_one_writer_ && !log->cdc) {
        Debris::Logs& logs = debris.logs[{log->file_id, log->instant}];
        logs.last_version = std::max(logs.last_version, log->version);
        if (marked_.contains(path) || HasFailedBlock(path)) logs.failed.push_back(path);
      } else if ((base && base->instant == time_) || (log && log->instant == time_)) {
        debris.files.push_back(path);
      }
    }
    std::erase_if(debris.logs, [](const auto& entry) { return entry.second.failed.empty(); });
    return debris;
  }

  bool HasFailedBlock(const std::string& path) const {
    const std::optional<FileStatus> status = storage_.Stat(path);
    if (!status || status->modified_ms < started_ms_) return false;
    return std::ranges::any_of(ParseLogFile(storage_.Read(path)), [&](const LogBlock& block) {
      const std::string& instant = block.Header(LogHeader::kInstantTime);
      return instant == time_ || (block.type == LogBlockType::kCorrupt && instant.empty());
    });
  }

  const Storage& storage_;
  const std::string time_;
  const bool logs_have_one_writer_;
  std::int64_t started_ms_ = 0;
  std::set<std::string> marked_;
};

std::string CommandBlock(const std::string& rollback_time, const std::string& target_time) {
  std::string bytes;
  for (const BufferPtr& piece :
       FrameLogBlock({.type = LogBlockType::kCommand,
                      .headers = {{LogHeader::kInstantTime, rollback_time},
                                  {LogHeader::kTargetInstantTime, target_time},
                                  {LogHeader::kCommandBlockType, "0"}}})) {
    bytes += std::string_view(*piece);
  }
  return bytes;
}

// Every step can be repeated, so a rollback that stopped is simply run again.
void Run(const TableState& table, Publisher& publisher, const Instant& rollback,
         const Instant& target, bool resumed) {
  Storage& storage = table.storage();
  const TimelineLayout& layout = table.timeline().layout();
  const std::string command = CommandBlock(rollback.time, target.time);
  RollbackPlan plan{.target_time = target.time,
                    .target_action = std::string(ActionName(target.action))};
  std::vector<std::string> removals;
  std::vector<std::string> commands;
  for (const auto& [partition, debris] : DebrisFinder(table, target).Find()) {
    RollbackWork& work = plan.partitions[partition];
    for (const std::string& path : debris.files) {
      removals.push_back(path);
      work.deleted_files.push_back(storage.Locate(path));
    }
    for (const auto& [slice, logs] : debris.logs) {
      const LogFileName name{slice.first, slice.second, logs.last_version + 1, kRollbackToken};
      commands.push_back(JoinPath(partition, name.ToString()));
      RollbackWork::CancelledLogs& cancelled = work.cancelled.emplace_back();
      cancelled = {.file_id = slice.first,
                   .base_instant = slice.second,
                   .command_logs = {{storage.Locate(commands.back()), std::ssize(command)}}};
      for (const std::string& path : logs.failed) {
        cancelled.failed_logs[storage.Locate(path)] =
            storage.Stat(path).value_or(FileStatus()).size;
      }
    }
  }

  if (resumed) {
    storage.PutIfAbsent(layout.PathOf(rollback.In(InstantState::kInflight)), "");
  } else {
    publisher.Start(rollback, FormatRollbackPlan(plan), "");
  }
  if (target.completed()) {
    storage.Remove(layout.PathOf(target));
    storage.Sync({layout.dir});
  }
  for (const std::string& path : removals) storage.Remove(path);
  for (const std::string& path : commands) storage.Put(path, command);
  // The files must be gone for good before the instant that disowns them is.
  removals.insert(removals.end(), commands.begin(), commands.end());
  storage.Sync(removals);
  const bool keeps_plan =
      target.action == Action::kCompaction || target.action == Action::kClustering ||
      std::ranges::any_of(table.timeline().clustering(),
                          [&](const auto& entry) { return entry.second == target.time; });
  if (keeps_plan) {
    storage.Remove(layout.PathOf(target.In(InstantState::kInflight)));
  } else {
    publisher.Erase(target);
  }
  publisher.Publish(publisher.Completed(rollback), FormatRollbackMetadata(rollback.time, plan));
  RemoveMarkers(storage, target.time);
  storage.Remove(JoinPath(kHeartbeatDir, target.time));
}

bool IsUnfinishedRollback(const Instant& instant) {
  return instant.action == Action::kRollback && !instant.completed();
}

}  // namespace

bool NeedsRecovery(const Timeline& timeline) {
  return !timeline.pending_writes().empty() ||
         std::ranges::any_of(timeline.instants(), IsUnfinishedRollback);
}

void RollBack(const TableState& table, Publisher& publisher, const Instant& target) {
  Run(table, publisher, {.time = publisher.NextTime(), .action = Action::kRollback}, target,
      /*resumed=*/false);
}

void RollBackFailedWrites(const TablePtr& table) {
  const Timeline& timeline = table->timeline();
  Publisher publisher(table);
  std::set<std::string> undone;
  for (const Instant& rollback : timeline.instants() | std::views::filter(IsUnfinishedRollback)) {
    const std::string time =
        timeline.Parse(rollback.In(InstantState::kRequested), ParseRollbackTarget);
    if (time.empty()) {  // Its plan was never written, so it did nothing.
      publisher.Erase(rollback);
      continue;
    }
    const Instant* target = timeline.FindWrite(time);
    const Action action = table->config().merge_on_read() ? Action::kDeltaCommit : Action::kCommit;
    Run(*table, publisher, rollback, target ? *target : Instant{.time = time, .action = action},
        /*resumed=*/true);
    undone.insert(time);
  }
  for (const Instant& write : timeline.pending_writes() | std::views::reverse) {
    if (undone.insert(write.time).second) RollBack(*table, publisher, write);
  }
  for (const std::string& time : undone) {
    table->context().Note("rolled back the unfinished write at " + time);
  }
}

void CheckNoLiveWriter(const TableState& table) {
  for (const Instant& write : table.timeline().pending_writes()) {
    const auto heartbeat = table.storage().Stat(JoinPath(kHeartbeatDir, write.time));
    if (heartbeat && table.context().clock->NowMs() - heartbeat->modified_ms < kHeartbeatLifeMs) {
      Fail(ErrorCode::kConflict, "a Hudi job is writing ", write.time, " to ",
           table.storage().Locate(""),
           ". Parka and Hudi must take turns: try again when it has "
           "finished, or two minutes after it died");
    }
  }
}

}  // namespace parka
