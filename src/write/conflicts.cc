#include "write/conflicts.h"

#include <algorithm>

#include "base/error.h"
#include "table/buckets.h"
#include "table/concurrency_settings.h"

namespace parka {
namespace {

// Whether a commit of `before` is undone, or one that it lacks may have been archived.
bool HasLostHistory(const Timeline& before, const Timeline& now) {
  const std::vector<Instant> commits = before.CompletedWrites();
  if (commits.empty()) return !now.CompletedWrites().empty();
  return now.active_start() > commits.back().time ||
         std::ranges::any_of(before.instants(), [&](const Instant& write) {
           return write.writes() && now.FindWrite(write.time) == nullptr &&
                  write.completed() != now.IsCommitted(write.time);
         });
}

class ConflictSearch {
 public:
  ConflictSearch(const Snapshot& before, const Snapshot& now, const Footprint& footprint)
      : before_(before.table().timeline()),
        now_(now),
        footprint_(footprint),
        lifted_(now.table().context().lifted),
        is_bucketed_(now.table().index_settings().is_bucketed()) {
    for (const FileGroups* groups : {&footprint.written, &footprint.matched}) {
      for (const FileGroupId& group : *groups) slots_.insert(SlotOf(group));
    }
  }

  std::string Run(const std::string& time) {
    const Timeline& timeline = now_.table().timeline();
    if (HasLostHistory(before_, timeline)) return "commits were rolled back or archived";
    for (const Instant& commit : now_.commits()) {
      const Instant* known = before_.FindWrite(commit.time);
      const bool is_later = !time.empty() && commit.time > time;
      if ((known == nullptr || !known->completed()) &&
          IsInTheWay(commit, known != nullptr, is_later))
        return Concat("commit ", commit.time, " changed the same files");
      if (is_later && MustComeFirst(commit)) return Concat("commit ", commit.time, " overtook it");
    }
    if (lifted_ != Safeguard::kPlanCheck &&
        ((!footprint_.shares_groups && HasNewPlan(timeline.compacting())) ||
         HasNewPlan(timeline.log_compacting()) || HasNewPlan(timeline.clustering()) ||
         HasNewResize() || HasDroppedCompaction())) {
      return "a table service took up the same files";
    }
    if (lifted_ != Safeguard::kKeyCheck && footprint_.has_key_in && !gained_keys_.empty() &&
        footprint_.has_key_in(now_, gained_keys_)) {
      return "another commit added one of the same keys";
    }
    return "";
  }

 private:
  // Two writers may make one bucket under different ids.
  FileGroupId SlotOf(const FileGroupId& group) const {
    return {group.partition, is_bucketed_ ? group.file_id.substr(0, kBucketDigits) : group.file_id};
  }

  bool Touches(const FileGroupId& group) const {
    return lifted_ != Safeguard::kGroupCheck && slots_.contains(SlotOf(group));
  }

  // For a commit with a later instant. Time travel and Hudi's indexes put it after this write.
  bool MustComeFirst(const Instant& commit) const {
    const TableState& table = now_.table();
    const auto metadata = table.timeline().MetadataOf(commit);
    const bool has_statistics = table.indexes().Find(IndexKind::kPartitionStats) != nullptr;
    // It may have removed a key that this write brings back.
    const bool minds_deletes =
        footprint_.adds_keys && !footprint_.shares_groups && !metadata->IsTableService();
    const bool is_global =
        table.index_settings().is_global() || table.indexes().Find(IndexKind::kRecord) != nullptr;
    const auto matters = [&](const std::string& partition, bool deletes) {
      const bool is_shared = footprint_.partitions.contains(partition);
      return (has_statistics && is_shared) ||
             (minds_deletes && deletes && (is_shared || is_global));
    };
    for (const WriteStat& stat : metadata->stats) {
      if (matters(stat.partition, stat.deletes > 0)) return true;
    }
    return metadata->replaced && std::ranges::any_of(*metadata->replaced, [&](const auto& entry) {
             return matters(entry.first, true);
           });
  }

  // Notes the groups in which the commit may have put new keys.
  bool IsInTheWay(const Instant& commit, bool was_pending, bool is_later) {
    // A write keeps out of the way of a compaction that it knows of.
    if (commit.action == Action::kCompaction && (was_pending || footprint_.shares_groups))
      return false;
    const auto metadata = now_.table().timeline().MetadataOf(commit);
    // Hudi may create a completed file before it fills it.
    if (metadata->operation.empty()) return true;
    const bool changes_rows = !metadata->IsTableService();
    const bool shares = footprint_.shares_groups && changes_rows &&
                        !(is_later && metadata->extra.contains(kReadRowsKey));
    for (const WriteStat& stat : metadata->stats) {
      const FileGroupId group{stat.partition, stat.file_id};
      const auto log = LogFileName::Parse(BaseName(stat.path));
      const auto base = BaseFileName::Parse(BaseName(stat.path));
      if (shares && log &&
          (footprint_.written.contains(group) || footprint_.matched.contains(group))) {
        continue;
      }
      if (Touches(group)) return true;
      if (changes_rows && footprint_.may_match && footprint_.may_match(stat.partition)) return true;
      // Only Parka's counts tell a key that returns from an update.
      const bool is_own = IsParkaToken(log ? log->write_token : base ? base->write_token : "");
      if (metadata->replaced || (changes_rows && (stat.inserts > 0 || !is_own)))
        gained_keys_.insert(group);
    }
    if (!metadata->replaced) return false;
    return std::ranges::any_of(*metadata->replaced, [&](const auto& entry) {
      const std::string& partition = entry.first;
      // The buckets themselves may have changed.
      if (is_bucketed_ && footprint_.partitions.contains(partition)) return true;
      return std::ranges::any_of(entry.second,
                                 [&](const auto& id) { return Touches({partition, id}); });
    });
  }

  bool HasNewPlan(const std::map<FileGroupId, std::string>& plans) const {
    return std::ranges::any_of(footprint_.written, [&](const FileGroupId& group) {
      const auto plan = plans.find(group);
      return plan != plans.end() && before_.FindWrite(plan->second) == nullptr;
    });
  }

  bool HasNewResize() const {
    return is_bucketed_ &&
           std::ranges::any_of(now_.table().timeline().clustering(), [&](auto& plan) {
             return footprint_.partitions.contains(plan.first.partition) &&
                    before_.FindWrite(plan.second) == nullptr;
           });
  }

  // Version 6 logs are named after it.
  bool HasDroppedCompaction() const {
    return std::ranges::any_of(before_.compacting(), [&](const auto& plan) {
      return footprint_.written.contains(plan.first) &&
             now_.table().timeline().FindWrite(plan.second) == nullptr;
    });
  }

  const Timeline& before_;
  const Snapshot& now_;
  const Footprint& footprint_;
  const Safeguard lifted_;
  const bool is_bucketed_;
  FileGroups slots_;
  FileGroups gained_keys_;
};

}  // namespace

std::string FindConflict(const Snapshot& before, const Snapshot& now, const Footprint& footprint,
                         const std::string& time) {
  if (before.table().stored_config().properties() != now.table().stored_config().properties())
    return "the table's indexes or properties changed";
  return ConflictSearch(before, now, footprint).Run(time);
}

bool MayHaveChangedRows(const Timeline& before, const Timeline& now) {
  const std::string newest = before.NewestTime();
  const auto is_change = [&](const Instant& instant) {
    // What it undid may have been a commit that came and went.
    if (instant.action == Action::kRollback || instant.action == Action::kRestore)
      return instant.time > newest;
    if (!instant.writes() || !instant.completed()) return false;
    const Instant* known = before.FindWrite(instant.time);
    return (known == nullptr || !known->completed()) && !now.MetadataOf(instant)->IsTableService();
  };
  return HasLostHistory(before, now) || std::ranges::any_of(now.instants(), is_change);
}

bool NeedsCommitsInOrder(IndexKind kind) {
  return kind == IndexKind::kPartitionStats || kind == IndexKind::kRecord;
}

bool IsNonBlocking(const Snapshot& latest) {
  const TableState& table = latest.table();
  if (!ConcurrencySettings(table.writer_options()).is_non_blocking) return false;
  if (table.config().version() < 8 || !table.config().merge_on_read() ||
      BucketKindOf(latest) != BucketKind::kFixed) {
    Fail(ErrorCode::kInvalidArgument, table.storage().Locate(""),
         " cannot have non-blocking concurrency, which needs a merge-on-read table of version 8 or "
         "9 with fixed buckets. Leave out ",
         option::kConcurrencyMode, "; several writers are safe without it");
  }
  return true;
}

}  // namespace parka
