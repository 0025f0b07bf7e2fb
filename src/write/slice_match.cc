#include "write/slice_match.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "format/limits.h"
#include "merge/base_lookup.h"
#include "merge/merged_slice.h"
#include "write/partial_rows.h"

namespace parka {
namespace {

bool HasRepeatedKey(const std::vector<KeyMatch>& matches) {
  std::vector<std::uint32_t> keys(matches.size());
  std::ranges::transform(matches, keys.begin(), &KeyMatch::key);
  std::ranges::sort(keys);
  return std::ranges::adjacent_find(keys) != keys.end();
}

MergedSlice Open(const Snapshot& snapshot, const ReducedBatch& batch, const Candidate& candidate,
                 Executor& executor) {
  const arrow::Schema no_columns{arrow::FieldVector()};
  return {snapshot, *candidate.slice, no_columns, executor,
          SoughtKeys{batch.columns().reader(), batch.set(), candidate.hints}};
}

class Matcher {
 public:
  Matcher(const Snapshot& snapshot, const ReducedBatch& batch, const Candidate& candidate,
          const MatchOptions& options, Executor& executor)
      : snapshot_(snapshot),
        config_(snapshot.table().config()),
        batch_(batch),
        columns_(batch.columns()),
        options_(options),
        executor_(executor),
        files_(*candidate.slice),
        partition_(candidate.slice->group.partition),
        slice_(Open(snapshot, batch, candidate, executor)),
        event_time_(config_.merge_rules().event_time),
        competes_(event_time_ && columns_.has_ordering()),
        logs_ordering_(event_time_ && config_.merge_on_read() && IntegerOrderingType(snapshot)) {}

  SliceMatch Run() {
    const std::vector<KeyMatch>& matches = slice_.found();
    if (!std::in_range<std::uint32_t>(slice_.Start(slice_.parts()))) {
      FailLimit("a file group of ", Quote(partition_), " holds 2^32 rows or more");
    }
    found_.base_rows = slice_.base() != nullptr ? slice_.base()->rows() : 0;
    // Hudi applies a log entry to only the first of several base rows with its key.
    found_.cannot_log = config_.merge_on_read() && HasRepeatedKey(matches);
    std::vector<KeyMatch> in_base;
    for (const KeyMatch& match : matches) {
      if (options_.only != nullptr && !std::ranges::binary_search(*options_.only, match.position)) {
        continue;
      }
      const LogEntry* entry =
          slice_.logs() != nullptr ? slice_.logs()->At(match.position) : nullptr;
      if (entry != nullptr && !entry->applies) found_.needs_whole_rows = true;
      if (entry != nullptr && entry->applies) {
        MeetLogEntry(match, *entry);
      } else if (competes_ || logs_ordering_) {
        in_base.push_back(match);
      } else {
        Change(match, 0);
      }
    }
    if (!in_base.empty()) MeetBaseRows(in_base);
    // Once it has met a partial update, Hudi 1.1 fails on a row after a delete under commit time.
    if (!event_time_ && !found_.graves.empty() && HasPartialBlocks(snapshot_, files_)) {
      for (SliceMatch::Grave& grave : found_.graves) grave.can_log = false;
    }
    return std::move(found_);
  }

 private:
  bool BelongsElsewhere(std::uint32_t key) const {
    if (!options_.is_global) return false;
    const std::string* destination = batch_.Destination(key);
    return destination != nullptr && *destination != partition_;
  }

  bool WouldMove(std::uint32_t key) const { return options_.moves_rows && BelongsElsewhere(key); }

  void Keep(std::uint32_t key) {
    found_.live.push_back({key, WouldMove(key) ? RowFate::kKeptElsewhere : RowFate::kKept});
  }

  void Change(const KeyMatch& match, std::int64_t stored_ordering) {
    const RowRef row = batch_.Winner(match.key).row;
    const RowChange change{static_cast<std::uint32_t>(match.position), row};
    const bool moves = WouldMove(match.key);
    found_.live.push_back({match.key, moves ? RowFate::kMovedOut : RowFate::kChanged});
    if (moves || batch_.IsDelete(match.key)) {
      const bool own = logs_ordering_ && columns_.has_ordering();
      found_.deletes.push_back(
          {change, own ? columns_.OrderingOf(row).Integer(row.row) : stored_ordering});
    } else {
      found_.updates.push_back(change);
      if (!options_.moves_rows && BelongsElsewhere(match.key)) found_.updates_off_path = true;
    }
  }

  void MeetLogEntry(const KeyMatch& match, const LogEntry& entry) {
    const RowRef row = batch_.Winner(match.key).row;
    const LogRows& block = slice_.logs()->BlockOf(entry);
    const std::uint32_t logged = entry.source.row;
    const bool outranks = columns_.OrderingOf(row).Compare(row.row, block.ordering, logged) >= 0;
    const bool is_delete = batch_.IsDelete(match.key);
    if (entry.deleted) {
      // After a plain delete Hudi 1.0 cannot read a row of the key, and no release compares it
      // with anything but the deleted base row.
      const bool can_log = !event_time_ || (outranks && !block.IsUnconditional(logged));
      if (!is_delete) found_.graves.push_back({match, can_log});
      return;
    }
    if (competes_ && !outranks) return Keep(match.key);
    // Between logs, Hudi 0.x prefers the greater value even under commit-time ordering.
    if (!outranks && !is_delete && !WouldMove(match.key) && config_.version() < 8) {
      found_.cannot_log = true;
    }
    if (!block.has_ordering) found_.cannot_log = true;
    Change(match,
           logs_ordering_ && !block.ordering.AllNull(logged) ? block.ordering.Integer(logged) : 0);
  }

  void MeetBaseRows(const std::vector<KeyMatch>& matches) {
    std::vector<Challenge> challenges;
    challenges.reserve(matches.size());
    for (const KeyMatch& match : matches) {
      const RowRef row = batch_.Winner(match.key).row;
      challenges.push_back(
          {match.position, competes_ ? &columns_.OrderingOf(row) : nullptr, row.row});
    }
    JudgeChallenges(*slice_.base(), snapshot_, challenges, executor_);
    for (size_t i = 0; i < matches.size(); ++i) {
      if (challenges[i].wins) {
        Change(matches[i], challenges[i].stored);
      } else {
        Keep(matches[i].key);
      }
    }
  }

  const Snapshot& snapshot_;
  const TableConfig& config_;
  const ReducedBatch& batch_;
  const StagedKeys& columns_;
  const MatchOptions& options_;
  Executor& executor_;
  const FileSlice& files_;
  const std::string& partition_;
  const MergedSlice slice_;
  const bool event_time_;
  const bool competes_;
  const bool logs_ordering_;  // a logged delete carries an ordering value
  SliceMatch found_;
};

}  // namespace

SliceMatch MatchSlice(const Snapshot& snapshot, const ReducedBatch& batch,
                      const Candidate& candidate, const MatchOptions& options, Executor& executor) {
  return Matcher(snapshot, batch, candidate, options, executor).Run();
}

}  // namespace parka
