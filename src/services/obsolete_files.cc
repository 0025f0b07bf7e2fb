#include "services/obsolete_files.h"

#include <algorithm>
#include <iterator>

#include "table/file_names.h"

namespace parka {

ObsoleteFiles::ObsoleteFiles(const Storage& storage, const Timeline& timeline, Retention retention)
    : storage_(storage),
      timeline_(timeline),
      retention_(std::move(retention)),
      savepoints_(timeline.OfAction(Action::kSavepoint)),
      horizon_(retention_.earliest) {
  for (const Instant& commit : timeline.CompletedWrites()) {
    if (CompletedAction(commit.action) != Action::kReplaceCommit) continue;
    const auto metadata = timeline.MetadataOf(commit);
    if (!metadata->replaced) continue;
    for (const auto& [partition, file_ids] : *metadata->replaced) {
      for (const std::string& file_id : file_ids)
        replaced_at_.try_emplace({partition, file_id}, commit.time);
    }
  }
}

std::map<std::string, ObsoleteFiles::Slices> ObsoleteFiles::ListGroups(
    const std::string& partition) const {
  const std::vector<DirEntry> entries = storage_.List(partition);
  std::map<std::string, Slices> groups;
  const auto add = [](Slice& slice, const std::string& instant, const std::string& name) {
    if (slice.files.empty() || instant < slice.first_instant) slice.first_instant = instant;
    slice.files.push_back(name);
  };
  for (const DirEntry& entry : entries) {
    const auto base = BaseFileName::Parse(entry.name);
    if (entry.is_dir || !base || !timeline_.IsCommitted(base->instant)) continue;
    add(groups[base->file_id][base->instant], base->instant, entry.name);
  }
  const bool named_by_commit = timeline_.layout().has_completion_times;
  for (const DirEntry& entry : entries) {
    const auto log = LogFileName::Parse(entry.name);
    if (entry.is_dir || !log) continue;
    // In any version, change data is named after its commit, and goes with that one's base file.
    if ((named_by_commit || log->cdc) && !timeline_.IsCommitted(log->instant)) continue;
    Slices& slices = groups[log->file_id];
    auto next = slices.upper_bound(log->instant);
    if (named_by_commit && !log->cdc && next != slices.end())
      next = slices.upper_bound(timeline_.CompletionOf(log->instant));
    add(next == slices.begin() ? slices[""] : std::prev(next)->second, log->instant, entry.name);
  }
  return groups;
}

std::string ObsoleteFiles::KeptFrom(const Slices& slices, const std::string& replaced_at) const {
  if (retention_.versions > 0) {
    if (!replaced_at.empty()) return replaced_at;
    return std::prev(slices.end(), std::min(retention_.versions, std::ssize(slices)))->first;
  }
  if (!replaced_at.empty() && replaced_at < retention_.earliest) return replaced_at;
  // As in Hudi, the newest slice before the earliest commit stays, for queries that are under way.
  const auto later = slices.lower_bound(retention_.earliest);
  return later == slices.begin() ? "" : std::prev(later)->first;
}

// `end` is when the next slice started, or the group ended. A log that completed late joins the
// next slice, which a savepoint then needs as well: hence the slice's first instant, not its start.
bool ObsoleteFiles::IsSaved(const Slice& slice, const std::string& end) const {
  return std::ranges::any_of(savepoints_, [&](const Instant& savepoint) {
    return slice.first_instant <= savepoint.time && savepoint.time < end;
  });
}

std::vector<std::string> ObsoleteFiles::In(const std::string& partition) {
  std::vector<std::string> obsolete;
  for (const auto& [file_id, slices] : ListGroups(partition)) {
    const FileGroupId group{partition, file_id};
    if (timeline_.IsInPlan(group)) continue;
    const auto replaced = replaced_at_.find(group);
    const std::string replaced_at = replaced == replaced_at_.end() ? "" : replaced->second;
    const std::string kept_from = KeptFrom(slices, replaced_at);
    const bool goes_whole = !replaced_at.empty() && kept_from == replaced_at;
    for (auto slice = slices.begin();
         slice != slices.end() && (goes_whole || slice->first < kept_from); ++slice) {
      const auto next = std::next(slice);
      if (IsSaved(slice->second, next == slices.end() ? replaced_at : next->first)) continue;
      std::ranges::copy(slice->second.files, std::back_inserter(obsolete));
      horizon_ = std::max(horizon_, kept_from);
    }
  }
  std::ranges::sort(obsolete);
  return obsolete;
}

}  // namespace parka
