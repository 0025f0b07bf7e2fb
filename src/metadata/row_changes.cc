#include "metadata/row_changes.h"

#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "base/rows.h"
#include "format/log_content.h"
#include "format/meta_columns.h"
#include "merge/key_set.h"
#include "merge/merged_slice.h"
#include "metadata/record_index.h"

namespace parka {
namespace {

using Texts = std::shared_ptr<arrow::StringArray>;

Texts AsTexts(const ArrayPtr& array) { return std::static_pointer_cast<arrow::StringArray>(array); }

// Rows that the logs delete are among them, so that two versions of a file stay in step.
struct StoredRows : IndexedRows {
  std::vector<bool> live;
};

// Walks the rows of one side of a comparison, and reports those that are marked.
class RowCursor {
 public:
  using ReadPiece = std::function<std::vector<StoredRows>(size_t piece)>;
  RowCursor(const GroupChange& group, const RowWatch::Observer& observer, size_t pieces,
            ReadPiece read)
      : group_(group), observer_(observer), pieces_(pieces), read_(std::move(read)) {
    Settle();
  }

  bool has_row() const { return batch_ < batches_.size(); }
  std::string_view key() const { return rows().keys->GetView(row_); }
  bool is_live() const { return rows().live[row_]; }

  bool HasValueOf(const RowCursor& other) const {
    if (!rows().values) return true;
    const arrow::StringArray& ours = *rows().values;
    const arrow::StringArray& theirs = *other.rows().values;
    if (ours.IsNull(row_) || theirs.IsNull(other.row_)) {
      return ours.IsNull(row_) == theirs.IsNull(other.row_);
    }
    return ours.GetView(row_) == theirs.GetView(other.row_);
  }

  void Advance(bool differs) {
    if (differs && is_live()) marked_.push_back(row_);
    if (++row_ < rows().keys->length()) return;
    if (!marked_.empty()) observer_(group_, rows(), marked_);
    marked_.clear();
    row_ = 0;
    ++batch_;
    Settle();
  }

 private:
  const StoredRows& rows() const { return batches_[batch_]; }

  void Settle() {
    while (!has_row() && next_piece_ < pieces_) {
      batches_.clear();
      batches_ = read_(next_piece_++);
      batch_ = 0;
    }
  }

  const GroupChange& group_;
  const RowWatch::Observer& observer_;
  const size_t pieces_;
  const ReadPiece read_;
  size_t next_piece_ = 0;
  std::vector<StoredRows> batches_;  // none is empty
  size_t batch_ = 0;
  std::int32_t row_ = 0;
  std::vector<std::int32_t> marked_;
};

// A rewrite keeps the order of the rows that stay and adds new ones at the end, so one pass over
// both sides finds the difference without holding either.
void CompareInOrder(RowCursor before, RowCursor after) {
  while (before.has_row()) {
    if (!after.has_row() || before.key() != after.key()) {
      before.Advance(/*differs=*/true);
      continue;
    }
    const bool differs = before.is_live() != after.is_live() || !before.HasValueOf(after);
    before.Advance(differs);
    after.Advance(differs);
  }
  while (after.has_row()) after.Advance(/*differs=*/true);
}

// Nullopt unless `after` is `before` with more logs. Otherwise `after` with only those.
std::optional<FileSlice> AddedLogs(const FileSlice& before, FileSlice after) {
  const auto base_of = [](const FileSlice& slice) {
    return slice.base ? slice.base->ToString() : std::string();
  };
  if (base_of(before) != base_of(after)) return std::nullopt;
  std::set<std::string> old;
  for (const LogFile& log : before.logs) old.insert(log.name.ToString());
  const size_t kept = std::erase_if(
      after.logs, [&](const LogFile& log) { return old.contains(log.name.ToString()); });
  return kept == old.size() ? std::optional(std::move(after)) : std::nullopt;
}

// The record keys in some log blocks, with repeats, and where each is expected in the base file.
struct LoggedKeys {
  ArrayPtr keys;
  std::vector<std::int64_t> positions;
};

class Comparer {
 public:
  Comparer(const TableChange& change, const RowWatch& watch)
      : change_(change),
        after_(*change.after),
        watch_(watch),
        key_columns_(StoredKeyColumns(after_)) {
    std::vector<std::string> names = key_columns_->field_names();
    value_columns_ = SelectColumns(*after_.stored_schema(), {watch.column});
    names.push_back(watch.column);
    columns_ = SelectColumns(*after_.stored_schema(), names);
  }

  void Compare(const GroupChange& group) const {
    if (group.before && group.after) {
      const std::optional<FileSlice> added = AddedLogs(*group.before, *group.after);
      return added ? CompareLogged(group, *group.before, *group.after, *added)
                   : CompareRewritten(group, *group.before, *group.after);
    }
    if (group.before) ReportAll(group, *change_.before, *group.before, watch_.lost);
    if (group.after) ReportAll(group, after_, *group.after, watch_.gained);
  }

 private:
  Executor& executor() const { return *change_.executor; }

  ArrayPtr KeysOf(const arrow::RecordBatch& rows) const { return StoredKeys(after_, rows); }

  StoredRows Describe(const MergedSlice& slice, const ArrayPtr& keys,
                      const arrow::RecordBatch& rows, std::vector<std::int64_t> positions) const {
    StoredRows stored{{.keys = AsTexts(keys), .positions = std::move(positions)},
                      std::vector<bool>(rows.num_rows(), true)};
    if (!watch_.column.empty()) {
      stored.values = AsTexts(watch_.text_of(ColumnAt(rows, watch_.column)));
    }
    if (slice.logs() == nullptr) return stored;
    const std::int64_t base_rows = slice.base() != nullptr ? slice.base()->rows() : 0;
    for (size_t row = 0; row < stored.positions.size(); ++row) {
      stored.live[row] = slice.IsLive(stored.positions[row]);
      if (stored.positions[row] >= base_rows) stored.positions[row] = -1;
    }
    return stored;
  }

  void ReadPart(const GroupChange& group, const MergedSlice& slice, int part,
                const std::function<void(StoredRows)>& visit) const {
    executor().CheckInterrupted();
    slice.Read(part, columns_, [&](const BatchPtr& rows, std::int64_t start) {
      const ArrayPtr keys = KeysOf(*rows);
      if (keys->null_count() > 0) {
        Fail(ErrorCode::kCorrupt, "a row of the file group ",
             JoinPath(group.id.partition, group.id.file_id), " has no record key");
      }
      std::vector<std::int64_t> positions(rows->num_rows());
      std::iota(positions.begin(), positions.end(), start);
      visit(Describe(slice, keys, *rows, std::move(positions)));
      return true;
    });
  }

  void ReportAll(const GroupChange& group, const Snapshot& snapshot, const FileSlice& files,
                 const RowWatch::Observer& observer) const {
    const MergedSlice slice(snapshot, files, *columns_, executor());
    executor().ParallelFor(slice.parts(), [&](size_t part) {
      ReadPart(group, slice, static_cast<int>(part), [&](const StoredRows& rows) {
        std::vector<std::int32_t> live;
        for (std::int32_t row = 0; row < rows.keys->length(); ++row) {
          if (rows.live[row]) live.push_back(row);
        }
        observer(group, rows, live);
      });
    });
  }

  // Nullopt unless the stored bytes alone give the part's keys and watched values.
  std::optional<std::string> Fingerprint(const MergedSlice& slice, int part) const {
    if (!slice.IsRowGroup(part)) return std::nullopt;
    const std::int64_t begin = slice.Start(part);
    const std::int64_t end = slice.Start(part + 1);
    if (slice.logs() != nullptr &&
        (watch_.column.empty() ? !slice.DeletedIn(begin, end).empty()
                               : !slice.logs()->Between(begin, end).empty())) {
      return std::nullopt;
    }
    std::string whole;
    for (const FieldPtr& column : columns_->fields()) {
      const std::optional<std::string> print = slice.base()->Fingerprint(part, *column);
      if (!print) return std::nullopt;
      whole += *print;
    }
    return whole;
  }

  void CompareRewritten(const GroupChange& group, const FileSlice& old_files,
                        const FileSlice& new_files) const {
    const MergedSlice before(*change_.before, old_files, *columns_, executor());
    const MergedSlice after(after_, new_files, *columns_, executor());
    std::vector<int> old_parts(before.parts());
    std::iota(old_parts.begin(), old_parts.end(), 0);
    std::map<std::string, int> unmatched;
    for (const int part : old_parts) {
      if (auto print = Fingerprint(before, part)) unmatched.emplace(std::move(*print), part);
    }
    std::vector<int> new_parts;
    for (int part = 0; part < after.parts(); ++part) {
      if (const auto twin = unmatched.extract(Fingerprint(after, part).value_or(""))) {
        old_parts[twin.mapped()] = -1;
      } else {
        new_parts.push_back(part);
      }
    }
    std::erase(old_parts, -1);

    const auto cursor = [&](const MergedSlice& slice, const std::vector<int>& parts,
                            const RowWatch::Observer& observer) {
      return RowCursor(group, observer, parts.size(), [&](size_t piece) {
        std::vector<StoredRows> batches;
        ReadPart(group, slice, parts[piece],
                 [&](StoredRows rows) { batches.push_back(std::move(rows)); });
        return batches;
      });
    };
    CompareInOrder(cursor(before, old_parts, watch_.lost), cursor(after, new_parts, watch_.gained));
  }

  ArrayPtr KeysOf(const LogBlock& block) const {
    if (block.type == LogBlockType::kDelete && block.content) {
      return DecodeDeleteBlock(*block.content, {}).keys;
    }
    const SchemaPtr columns = ColumnsForMerging(after_, *key_columns_, nullptr);
    return KeysOf(*DecodeLogRows(block, after_, columns, nullptr).rows);
  }

  // For blocks without positions, as in table version 6.
  std::vector<std::int64_t> IndexedPositions(const FileSlice& slice,
                                             const arrow::StringArray& keys) const {
    std::vector<std::int64_t> positions(keys.length(), -1);
    const IndexDefinition* index = change_.stored->catalog().Find(IndexKind::kRecord);
    if (index == nullptr || !slice.base) return positions;
    std::vector<std::string> distinct;
    distinct.reserve(keys.length());
    for (std::int64_t row = 0; row < keys.length(); ++row) distinct.emplace_back(keys.GetView(row));
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    const auto found = LookUpKeys(*change_.stored, *index, distinct, slice.group.partition);
    for (std::int64_t row = 0; row < keys.length(); ++row) {
      const auto key = std::lower_bound(distinct.begin(), distinct.end(), keys.GetView(row));
      const std::optional<KeyLocation>& location = found[key - distinct.begin()];
      if (location) positions[row] = location->position.value_or(-1);
    }
    return positions;
  }

  LoggedKeys ReadLoggedKeys(const FileSlice& added, bool only_deletes) const {
    LoggedKeys logged;
    arrow::ArrayVector pieces;
    for (const SliceBlock& entry : SelectLogBlocks(after_, added)) {
      const LogBlock& block = entry.block;
      if (only_deletes && block.type != LogBlockType::kDelete) continue;
      std::vector<std::int64_t> positions;
      WithContext(ErrorCode::kCorrupt, entry.Place(), [&] {
        pieces.push_back(KeysOf(entry.Load(after_.table().storage())));
        if (!entry.positions) return;
        std::ranges::copy(entry.positions->Get(pieces.back()->length()),
                          std::back_inserter(positions));
      });
      if (std::ssize(positions) != pieces.back()->length()) {
        positions = IndexedPositions(added, *AsTexts(pieces.back()));
      }
      logged.positions.insert(logged.positions.end(), positions.begin(), positions.end());
    }
    if (!pieces.empty()) logged.keys = Unwrap(arrow::Concatenate(pieces));
    return logged;
  }

  // `texts` has the record key of each of the sought keys.
  std::vector<StoredRows> ReadSought(const Snapshot& snapshot, const FileSlice& files,
                                     const SoughtKeys& sought, const ArrayPtr& texts) const {
    const MergedSlice slice(snapshot, files, *value_columns_, executor(), sought);
    std::vector<std::int64_t> positions;
    std::vector<std::int32_t> keys;
    for (const KeyMatch& match : slice.found()) {
      if (match.position >= slice.Start(slice.parts())) break;
      positions.push_back(match.position);
      keys.push_back(static_cast<std::int32_t>(match.key));
    }
    std::vector<StoredRows> batches;
    std::span<const std::int32_t> rest = keys;
    slice.ReadAt(value_columns_, positions,
                 [&](const BatchPtr& rows, std::span<const std::int64_t> places) {
                   batches.push_back(Describe(slice, TakeValues(texts, rest.first(places.size())),
                                              *rows, {places.begin(), places.end()}));
                   rest = rest.subspan(places.size());
                 });
    return batches;
  }

  void CompareLogged(const GroupChange& group, const FileSlice& old_files,
                     const FileSlice& new_files, const FileSlice& added) const {
    const LoggedKeys logged = ReadLoggedKeys(added, watch_.column.empty() && !group.may_gain_keys);
    if (logged.positions.empty()) return;
    const KeyReader reader(after_);
    const KeyColumn column = reader.OfRecordKeys(logged.keys);
    KeySet keys(logged.positions.size());
    std::vector<KeyMatch> hints;
    std::vector<std::int32_t> first_rows;
    for (std::int32_t row = 0; row < column.size(); ++row) {
      if (column.IsNull(row)) continue;
      if (const auto [key, is_new] = keys.Add(column, row); is_new) {
        hints.push_back({logged.positions[row], key});
        first_rows.push_back(row);
      }
    }
    keys.Seal();
    const SoughtKeys sought{reader, keys, hints};
    const ArrayPtr texts = TakeValues(logged.keys, first_rows);
    const auto read_old = [&](size_t) {
      return ReadSought(*change_.before, old_files, sought, texts);
    };
    const auto read_new = [&](size_t) { return ReadSought(after_, new_files, sought, texts); };
    CompareInOrder({group, watch_.lost, 1, read_old}, {group, watch_.gained, 1, read_new});
  }

  const TableChange& change_;
  const Snapshot& after_;
  const RowWatch& watch_;
  SchemaPtr key_columns_;
  SchemaPtr value_columns_;
  SchemaPtr columns_;  // both
};

// Where an overwrite replaces a partition that has lost a file, the old slices are left out.
std::vector<GroupChange> FindSlices(const TableChange& change, std::vector<TouchedGroup> groups) {
  std::map<std::string, std::vector<TouchedGroup>> by_partition;
  for (TouchedGroup& group : groups) by_partition[group.id.partition].push_back(std::move(group));
  std::map<std::string, std::vector<DataFile>> files;
  for (const DataFile& file : change.files) files[file.partition].push_back(file);
  std::vector<GroupChange> slices;
  for (auto& [partition, touched] : by_partition) {
    TableChange part{.before = change.before,
                     .after = change.after,
                     .files = std::move(files[partition]),
                     .groups = std::move(touched)};
    try {
      std::ranges::move(part.Slices(), std::back_inserter(slices));
    } catch (const Error& error) {
      const auto is_replaced = [&](const auto& group) { return part.after->IsReplaced(group.id); };
      if (error.code() != ErrorCode::kCorrupt || std::ranges::none_of(part.groups, is_replaced)) {
        throw;
      }
      part.before = nullptr;
      std::ranges::move(part.Slices(), std::back_inserter(slices));
    }
  }
  return slices;
}

}  // namespace

std::set<FileGroupId> CompareRows(const TableChange& change, std::vector<TouchedGroup> groups,
                                  const RowWatch& watch) {
  std::set<FileGroupId> unreadable;
  if (groups.empty()) return unreadable;
  const std::vector<GroupChange> slices = FindSlices(change, std::move(groups));
  const Comparer comparer(change, watch);
  std::mutex mutex;
  change.executor->ParallelFor(slices.size(), [&](size_t i) {
    const GroupChange& group = slices[i];
    if (group.before && group.after && change.only_moves_rows) return;
    try {
      comparer.Compare(group);
      if (group.before || group.after || !change.after->IsReplaced(group.id)) return;
    } catch (const Error& error) {
      // The rows of an overwritten table need not fit its new schema either.
      const ErrorCode code = error.code();
      if (group.after || (code != ErrorCode::kCorrupt && code != ErrorCode::kUnsupported &&
                          code != ErrorCode::kInvalidInput)) {
        throw;
      }
    }
    const std::scoped_lock lock(mutex);
    unreadable.insert(group.id);
  });
  return unreadable;
}

}  // namespace parka
