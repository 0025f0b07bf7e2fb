#include "cdc/slice_diff.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/rows.h"
#include "format/log_content.h"
#include "format/meta_columns.h"

namespace parka {
namespace {

constexpr std::int64_t kNowhere = -1;
// For a slice that has no base rows to measure.
constexpr std::int64_t kGuessedRowBytes = 1024;

// The positions of a row before and after. One may be kNowhere.
struct Change {
  std::int64_t before;
  std::int64_t after;
};

// Every row of a group that a commit has made or replaced.
class WholeGroup final : public ChangeSource {
 public:
  WholeGroup(const GroupVersion& group, bool is_new, SchemaPtr columns, Executor& executor)
      : columns_(std::move(columns)),
        is_new_(is_new),
        slice_(group.snapshot, *group.slice, *columns_, executor) {}

  std::optional<ChangeRows> Next() override {
    while (ready_.empty()) {
      if (next_part_ == slice_.parts()) return std::nullopt;
      slice_.Read(next_part_++, columns_, [&](const BatchPtr& rows, std::int64_t begin) {
        ready_.push_back(WithoutRows(rows, slice_.DeletedIn(begin, begin + rows->num_rows())));
        return true;
      });
    }
    const BatchPtr rows = std::move(ready_.front());
    ready_.pop_front();
    ChangeRows changes{.ops = RepeatText(is_new_ ? kInsertOp : kDeleteOp, rows->num_rows()),
                       .before = AsImages(*columns_, *rows),
                       .after = NoImages(*columns_, rows->num_rows())};
    if (is_new_) std::swap(changes.before, changes.after);
    return changes;
  }

 private:
  const SchemaPtr columns_;
  const bool is_new_;
  const MergedSlice slice_;
  int next_part_ = 0;
  std::deque<BatchPtr> ready_;
};

// The rows of the old slice that no row of the new one has been paired with.
class OldRows {
 public:
  explicit OldRows(size_t count_max) : keys_(count_max) {}

  void Add(const KeyColumn& keys, std::int64_t row, std::int64_t position, std::string_view seqno) {
    const auto [key, is_first] = keys_.Add(keys, row);
    const auto added = static_cast<std::uint32_t>(rows_.size());
    rows_.push_back({.position = position, .seqno = Hash(seqno)});
    if (is_first) {
      chains_.push_back({added, added});
    } else {
      rows_[std::exchange(chains_[key].last, added)].next = added;
    }
  }
  KeySet& keys() { return keys_; }

  // Removes the key's first row, or its first with that sequence number, and gives its position.
  std::int64_t Take(std::uint32_t key, std::optional<std::string_view> seqno = std::nullopt) {
    std::uint32_t* link = &chains_[key].first;
    if (seqno) {
      const size_t wanted = Hash(*seqno);
      while (*link != kEnd && rows_[*link].seqno != wanted) link = &rows_[*link].next;
    }
    if (*link == kEnd) return kNowhere;
    Row& row = rows_[*link];
    *link = row.next;
    return std::exchange(row.position, kNowhere);
  }

  std::vector<Change> AsDeletes() const {
    std::vector<Change> deletes;
    for (const Row& row : rows_) {
      if (row.position != kNowhere) deletes.push_back({row.position, kNowhere});
    }
    return deletes;
  }

 private:
  static constexpr std::uint32_t kEnd = std::numeric_limits<std::uint32_t>::max();
  struct Row {
    std::int64_t position;
    size_t seqno;
    std::uint32_t next = kEnd;  // of the same key, which inserts can repeat
  };
  struct Chain {
    std::uint32_t first;
    std::uint32_t last;
  };

  static size_t Hash(std::string_view seqno) { return std::hash<std::string_view>{}(seqno); }

  KeySet keys_;
  std::vector<Row> rows_;
  std::vector<Chain> chains_;  // by key
};

// One of the two slices, as far as it can differ from the other.
class Side {
 public:
  // `sought` may be null.
  Side(const GroupVersion& group, const arrow::Schema& columns, const SoughtKeys* sought,
       Executor& executor)
      : slice_(sought != nullptr
                   ? MergedSlice(group.snapshot, *group.slice, columns, executor, *sought)
                   : MergedSlice(group.snapshot, *group.slice, columns, executor)),
        is_narrowed_(sought != nullptr) {}

  const MergedSlice& slice() const { return slice_; }
  size_t rows_max() const { return is_narrowed_ ? slice_.found().size() : end(); }

  void ReadLiveRows(const SchemaPtr& columns, const PlacedVisitor& visit) const {
    std::vector<std::int64_t> positions;
    if (is_narrowed_) {
      for (const KeyMatch& match : slice_.found()) {
        if (match.position < end() && slice_.IsLive(match.position))
          positions.push_back(match.position);
      }
      return slice_.ReadAt(columns, positions, visit);
    }
    for (int part = 0; part < slice_.parts(); ++part) {
      slice_.Read(part, columns, [&](const BatchPtr& rows, std::int64_t begin) {
        positions.resize(rows->num_rows());
        std::iota(positions.begin(), positions.end(), begin);
        const std::vector<std::int32_t> deleted = slice_.DeletedIn(begin, begin + rows->num_rows());
        for (const std::int32_t row : deleted) positions[row] = kNowhere;
        std::erase(positions, kNowhere);
        visit(WithoutRows(rows, deleted), positions);
        return true;
      });
    }
  }

  ArrayPtr Images(const SchemaPtr& columns, std::span<const Change> changes,
                  std::int64_t Change::* position) const {
    std::vector<std::int64_t> positions;
    for (const Change& change : changes) {
      if (change.*position != kNowhere) positions.push_back(change.*position);
    }
    std::ranges::sort(positions);
    std::vector<BatchPtr> batches;
    slice_.ReadAt(columns, positions, [&](BatchPtr rows, std::span<const std::int64_t>) {
      batches.push_back(std::move(rows));
    });
    std::vector<std::int32_t> picks(changes.size(), kNoRow);
    for (size_t i = 0; i < changes.size(); ++i) {
      if (changes[i].*position == kNowhere) continue;
      picks[i] = static_cast<std::int32_t>(
          std::ranges::lower_bound(positions, changes[i].*position) - positions.begin());
    }
    return PickImages(columns, ConcatenateRows(columns, batches), picks);
  }

 private:
  std::int64_t end() const { return slice_.Start(slice_.parts()); }

  const MergedSlice slice_;
  const bool is_narrowed_;
};

// What tells one row from another.
SchemaPtr IdentityColumns(const Snapshot& snapshot, const KeyReader& reader) {
  std::vector<std::string> names = reader.columns()->field_names();
  names.emplace_back(kSeqnoColumn);
  return SelectColumns(*snapshot.stored_schema(), names);
}

std::shared_ptr<arrow::StringArray> SeqnosOf(const arrow::RecordBatch& rows) {
  return std::static_pointer_cast<arrow::StringArray>(rows.GetColumnByName(kSeqnoColumn));
}

std::vector<Change> PairRows(const Side& before, const Side& after, const KeyReader& reader,
                             const SchemaPtr& identity, const std::string& commit) {
  OldRows old(before.rows_max());
  std::vector<KeyColumn> held;  // A set does not copy its keys.
  before.ReadLiveRows(identity, [&](const BatchPtr& rows, std::span<const std::int64_t> positions) {
    const KeyColumn& keys = held.emplace_back(reader.Of(*rows));
    const auto seqnos = SeqnosOf(*rows);
    for (std::int64_t row = 0; row < keys.size(); ++row)
      old.Add(keys, row, positions[row], seqnos->GetView(row));
  });
  old.keys().Seal();

  // Rows that stay claim their old selves first, so that a second row of a key is an insert.
  std::vector<std::pair<std::int64_t, std::optional<std::uint32_t>>> written;  // with known keys
  after.ReadLiveRows(identity, [&](const BatchPtr& rows, std::span<const std::int64_t> positions) {
    std::vector<KeyMatch> matches;
    if (old.keys().size() > 0) old.keys().Probe(reader.Of(*rows), 0, matches);
    std::vector<std::optional<std::uint32_t>> keys(positions.size());
    for (const KeyMatch& match : matches) keys[match.position] = match.key;
    const auto seqnos = SeqnosOf(*rows);
    for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
      const std::string_view seqno = seqnos->GetView(row);
      if (!keys[row] || seqno.starts_with(commit) || old.Take(*keys[row], seqno) == kNowhere)
        written.emplace_back(positions[row], keys[row]);
    }
  });
  std::vector<Change> kept;
  kept.reserve(written.size());
  for (const auto& [position, key] : written)
    kept.push_back({key ? old.Take(*key) : kNowhere, position});
  std::vector<Change> changes = old.AsDeletes();
  changes.insert(changes.end(), kept.begin(), kept.end());
  return changes;
}

class ChangedGroup final : public ChangeSource {
 public:
  // `read` has `columns` and those of IdentityColumns.
  ChangedGroup(const GroupVersion& before, const GroupVersion& after, const std::string& commit,
               SchemaPtr columns, const arrow::Schema& read, const SoughtKeys* sought,
               Executor& executor)
      : columns_(std::move(columns)),
        before_(before, read, sought, executor),
        after_(after, read, sought, executor) {
    const KeyReader reader(after.snapshot);
    changes_ = PairRows(before_, after_, reader, IdentityColumns(after.snapshot, reader), commit);
    const Settings& settings = after.snapshot.table().settings();
    batch_rows_ =
        std::min(RowsPerBatch(settings, before_.slice()), RowsPerBatch(settings, after_.slice()));
  }

  std::optional<ChangeRows> Next() override {
    const auto some =
        std::span(changes_).subspan(next_, std::min(batch_rows_, changes_.size() - next_));
    if (some.empty()) return std::nullopt;
    next_ += some.size();
    std::vector<std::string> ops;
    ops.reserve(some.size());
    for (const Change& change : some) {
      ops.emplace_back(change.before == kNowhere  ? kInsertOp
                       : change.after == kNowhere ? kDeleteOp
                                                  : kUpdateOp);
    }
    return ChangeRows{.ops = TextArray(ops),
                      .before = before_.Images(columns_, some, &Change::before),
                      .after = after_.Images(columns_, some, &Change::after)};
  }

 private:
  const SchemaPtr columns_;
  const Side before_;
  const Side after_;
  std::vector<Change> changes_;
  size_t batch_rows_ = 1;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<ChangeSource> CompareSlices(const GroupVersion& before, const GroupVersion& after,
                                            const std::string& commit, const SchemaPtr& columns,
                                            const std::optional<arrow::ArrayVector>& record_keys,
                                            Executor& executor) {
  if (before.slice == nullptr || after.slice == nullptr) {
    const bool is_new = before.slice == nullptr;
    return std::make_unique<WholeGroup>(is_new ? after : before, is_new, columns, executor);
  }
  const KeyReader reader(after.snapshot);
  std::vector<std::string> names = columns->field_names();
  std::ranges::copy(IdentityColumns(after.snapshot, reader)->field_names(),
                    std::back_inserter(names));
  const SchemaPtr read = SelectColumns(*after.snapshot.stored_schema(), names);
  if (!record_keys)
    return std::make_unique<ChangedGroup>(before, after, commit, columns, *read, nullptr, executor);

  std::vector<KeyColumn> held;
  size_t count = 0;
  for (const ArrayPtr& some : *record_keys)
    count += held.emplace_back(reader.OfRecordKeys(some)).size();
  KeySet keys(count);
  for (const KeyColumn& some : held) {
    for (std::int64_t row = 0; row < some.size(); ++row) {
      if (!some.IsNull(row)) keys.Add(some, row);
    }
  }
  if (keys.size() == 0) return nullptr;
  keys.Seal();
  const SoughtKeys sought{reader, keys, std::nullopt};
  return std::make_unique<ChangedGroup>(before, after, commit, columns, *read, &sought, executor);
}

size_t RowsPerBatch(const Settings& settings, const MergedSlice& slice) {
  std::int64_t row_bytes = kGuessedRowBytes;
  if (const BaseFile* base = slice.base(); base != nullptr && base->rows() > 0) {
    std::int64_t bytes = 0;
    for (int group = 0; group < base->row_groups(); ++group) bytes += base->RawBytesIn(group);
    row_bytes = std::max<std::int64_t>(bytes / base->rows(), 1);
  }
  return std::clamp<std::int64_t>(settings.row_group_bytes / row_bytes, 1, settings.row_group_rows);
}

std::optional<arrow::ArrayVector> KeysLoggedBy(const std::string& commit, const Snapshot& snapshot,
                                               const FileSlice& slice) {
  const SchemaPtr columns = ColumnsForMerging(snapshot, *StoredKeyColumns(snapshot), nullptr);
  arrow::ArrayVector keys;
  for (const SliceBlock& entry : SelectLogBlocks(snapshot, slice, /*lazily=*/true)) {
    if (entry.block.Header(LogHeader::kInstantTime) != commit) continue;
    keys.push_back(WithContext(ErrorCode::kCorrupt, entry.Place(), [&] {
      const LogBlock block = entry.Load(snapshot.table().storage());
      return block.type == LogBlockType::kDelete && block.content
                 ? DecodeDeleteBlock(*block.content, {}).keys
                 : StoredKeys(snapshot, *DecodeLogRows(block, snapshot, columns, nullptr).rows);
    }));
  }
  return keys.empty() ? std::nullopt : std::optional(std::move(keys));
}

}  // namespace parka
