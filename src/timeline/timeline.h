// The timeline at one moment. It hides what differs between table versions.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "storage/storage.h"
#include "timeline/clean_plan.h"
#include "timeline/commit_metadata.h"
#include "timeline/instant.h"
#include "timeline/plans.h"

namespace parka {

struct TimelineLayout {
  std::string dir;
  std::string history_dir;
  // Versions 8 and 9: completion times in names, Avro commit metadata, and one log per commit.
  bool has_completion_times = false;

  std::string PathOf(const Instant& instant) const {
    return JoinPath(dir, InstantFileName(instant));
  }
  MetadataFormat metadata_format() const {
    return has_completion_times ? MetadataFormat::kAvro : MetadataFormat::kJson;
  }
};

// Completed commits never change, so a table handle parses each only once. Thread-safe.
class CommitCache {
 private:
  friend class Timeline;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const CommitMetadata>> by_file_name_;
  std::map<std::string, std::shared_ptr<const CleanSummary>> cleans_by_file_name_;
  std::map<std::string, std::string> archived_completions_;  // by requested time
};

// Immutable and thread-safe.
class Timeline {
 public:
  Timeline(std::shared_ptr<const Storage> storage, TimelineLayout layout,
           std::shared_ptr<CommitCache> cache);

  const TimelineLayout& layout() const { return layout_; }
  // Whether storage has the same files of instants still.
  bool IsCurrent() const;
  // Active actions in their furthest state, by requested time.
  const std::vector<Instant>& instants() const { return instants_; }
  const Instant* FindWrite(const std::string& time) const;
  // Those of one action, as requested, in any state.
  std::vector<Instant> OfAction(Action action) const;
  bool HasSavepoint(const std::string& time) const;
  // Active ones, by requested time.
  std::vector<Instant> CompletedWrites() const;
  // The greatest requested or completion time, or "".
  std::string NewestTime() const;

  // Writes before this time have been archived. "" if there is no completed write.
  const std::string& active_start() const { return active_start_; }
  // Whether files of this instant hold committed data.
  bool IsCommitted(const std::string& time) const;
  // For a committed write, active or archived. Its own time where none is recorded.
  std::string CompletionOf(const std::string& time) const;
  // Empty in version 6, where nothing in the archive is needed to read.
  const std::vector<Instant>& archived() const;

  // For a completed write, active or archived.
  std::shared_ptr<const CommitMetadata> MetadataOf(const Instant& instant) const;
  // Calls `parse` with the bytes of an active instant's file, naming the file if that fails.
  template <typename Parser>
  auto Parse(const Instant& instant, const Parser& parse) const {
    const std::string path = layout_.PathOf(instant);
    return WithContext(ErrorCode::kCorrupt, storage_->Locate(path),
                       [&] { return parse(ReadBytes(path)); });
  }

  // Pending commits, deltacommits and overwrites: each is running or has failed.
  const std::vector<Instant>& pending_writes() const { return pending_writes_; }
  // The file groups that pending plans will rewrite, with each plan's instant.
  const std::map<FileGroupId, std::string>& compacting() const { return compacting_; }
  const std::map<FileGroupId, std::string>& log_compacting() const { return log_compacting_; }
  const std::map<FileGroupId, std::string>& clustering() const { return clustering_; }
  bool IsInPlan(const FileGroupId& group) const;
  // Pending compactions, log compactions and clusterings, by requested time. A version 6 clustering
  // has the action kReplaceCommit.
  const std::vector<Instant>& pending_plans() const { return pending_plans_; }

  // For an active clean in any state.
  std::shared_ptr<const CleanSummary> SummaryOf(const Instant& clean) const;
  // The oldest instant that cleaning, finished or not, leaves readable, or "". Savepoints before it
  // are readable too. With `by_parka`, Hudi's cleans do not count.
  std::string CleanHorizon(bool by_parka = false) const;

 private:
  void List();
  void ReadPendingPlans();
  std::string ReadBytes(const std::string& path) const;

  std::shared_ptr<const Storage> storage_;
  TimelineLayout layout_;
  std::shared_ptr<CommitCache> cache_;
  std::vector<std::string> file_names_;  // sorted, as first listed
  std::vector<Instant> instants_;
  std::string active_start_;
  std::vector<Instant> pending_writes_;
  std::vector<Instant> pending_plans_;
  std::map<FileGroupId, std::string> compacting_;
  std::map<FileGroupId, std::string> log_compacting_;
  std::map<FileGroupId, std::string> clustering_;

  mutable std::mutex archive_mutex_;
  mutable std::optional<std::vector<Instant>> archived_;
};

}  // namespace parka
