#include "merge/log_overlay.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/error.h"
#include "merge/base_lookup.h"
#include "merge/log_narrowing.h"
#include "merge/position_ranks.h"
#include "storage/spill_file.h"

namespace parka {
namespace {

// All threads' slices may keep winning rows within this fraction of the memory budget.
constexpr std::int64_t kWinnersShare = 4;
constexpr size_t kChallengesAtOnce = size_t{1} << 18U;

bool AllHavePositions(const std::vector<SliceBlock>& blocks, const FileSlice& slice) {
  return slice.base && std::ranges::all_of(blocks, [&](const SliceBlock& entry) {
           return entry.block.Header(LogHeader::kBaseInstantOfPositions) == slice.base->instant &&
                  entry.positions;
         });
}

bool IsOutsideBase(const SliceBlock& entry) { return entry.positions->are_none(); }

// Nullopt if they do not fit the block's `count` rows or the base file.
std::optional<std::span<const std::int64_t>> FittingPositions(const SliceBlock& entry,
                                                              std::int64_t count,
                                                              std::int64_t base_rows) {
  const std::span<const std::int64_t> positions =
      WithContext(ErrorCode::kCorrupt, entry.Place(), [&] { return entry.positions->Get(count); });
  if (std::ssize(positions) != count || (count > 0 && positions.back() >= base_rows)) return {};
  return positions;
}

// Where the base file has `keys`, by the positions of the blocks. Nullopt if those do not fit.
std::optional<std::vector<KeyMatch>> KeysByPositions(const std::vector<SliceBlock>& blocks,
                                                     const std::vector<LogRows>& decoded,
                                                     const KeySet& keys, std::int64_t base_rows) {
  std::vector<KeyMatch> in_base;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (IsOutsideBase(blocks[i])) continue;
    const auto positions = FittingPositions(blocks[i], decoded[i].count, base_rows);
    if (!positions) return std::nullopt;
    const size_t first = in_base.size();
    keys.Probe(decoded[i].keys, 0, in_base);
    for (KeyMatch& match : std::span(in_base).subspan(first)) {
      match.position = (*positions)[match.position];
    }
  }
  std::ranges::sort(in_base, {}, &KeyMatch::position);
  in_base.erase(std::ranges::unique(in_base, {}, &KeyMatch::position).begin(), in_base.end());
  return in_base;
}

LogRows DecodeBlock(const SliceBlock& entry, const Snapshot& snapshot, const SchemaPtr& columns,
                    const KeyReader* keys) {
  return WithContext(ErrorCode::kCorrupt, entry.Place(), [&] {
    return DecodeLogRows(entry.Load(snapshot.table().storage()), snapshot, columns, keys);
  });
}

// The base rows that a reader wants, if it does not want all.
std::optional<std::vector<std::int64_t>> WantedPositions(const std::vector<SliceBlock>& blocks,
                                                         const LogFocus& focus,
                                                         std::int64_t base_rows) {
  if (focus.commits) return PositionsLoggedBy(focus.commits, blocks, base_rows);
  if (focus.keys == nullptr) return std::nullopt;
  std::vector<std::int64_t> positions(focus.keys->in_base.size());
  std::ranges::transform(focus.keys->in_base, positions.begin(), &KeyMatch::position);
  return positions;
}

}  // namespace

LogOverlay::LogOverlay(const Snapshot& snapshot, const FileSlice& slice, const BaseFile* base,
                       const arrow::Schema& columns, Executor& executor, const LogFocus& focus)
    : base_rows_(base != nullptr ? base->rows() : 0) {
  const PlacedKeys* const only = focus.keys;
  const bool lazily = only != nullptr || focus.commits;
  std::vector<SliceBlock> blocks = SelectLogBlocks(snapshot, slice, lazily);
  for (const SliceBlock& entry : blocks) {
    const std::string& commit = entry.block.Header(LogHeader::kInstantTime);
    if (commits_.empty() || commits_.back() != commit) commits_.push_back(commit);
  }
  const bool has_positions = !focus.needs_keys && AllHavePositions(blocks, slice);
  bool by_position = has_positions && std::ranges::none_of(blocks, IsOutsideBase);
  const auto wanted = by_position ? WantedPositions(blocks, focus, base_rows_) : std::nullopt;
  if (wanted) NarrowBlocks(blocks, *wanted, base_rows_, snapshot.table().storage(), executor);
  if (lazily && columns.num_fields() > 0) LoadIfSmall(snapshot, blocks);
  // Large logs are folded on their keys first, so that only winning rows are ever held.
  const bool winners_only = columns.num_fields() > 0 &&
                            !std::ranges::all_of(blocks, &SliceBlock::is_loaded) &&
                            std::ranges::none_of(blocks, [](const SliceBlock& b) {
                              return b.block.Header(LogHeader::kIsPartial) == "true";
                            });
  const arrow::Schema folded_columns(winners_only ? arrow::FieldVector() : columns.fields());

  const bool event_time = snapshot.table().config().merge_rules().event_time;
  if (by_position) {
    Decode(blocks, snapshot, folded_columns, nullptr, executor);
    by_position = FoldByPosition(blocks, event_time);
  }
  if (by_position && wanted) {
    std::erase_if(entries_, [&](const LogEntry& entry) {
      return !std::ranges::binary_search(*wanted, entry.position);
    });
  } else if (!by_position) {
    const KeyReader key_reader(snapshot);
    Decode(blocks, snapshot, folded_columns, &key_reader, executor);
    size_t rows = 0;
    for (const LogRows& block : blocks_) rows += block.count;
    KeySet keys(rows);
    const std::vector<LogEntry> folded = FoldByKey(keys, event_time);
    // The position of a row that only the logs hold depends on where all other keys are.
    if (only != nullptr && only->all_in_base) {
      PlaceKnownKeys(folded, *only);
    } else {
      keys.Seal();
      auto in_base =
          has_positions ? KeysByPositions(blocks, blocks_, keys, base_rows_) : std::nullopt;
      if (!in_base && base != nullptr) in_base = FindKeys(*base, key_reader, keys, executor);
      PlaceByKey(folded, std::move(in_base).value_or(std::vector<KeyMatch>()));
    }
  }
  if (event_time && base != nullptr) MeetBaseRows(snapshot, *base, executor);
  if (winners_only) DecodeWinners(blocks, snapshot, columns, executor);
}

void LogOverlay::DecodeWinners(const std::vector<SliceBlock>& blocks, const Snapshot& snapshot,
                               const arrow::Schema& columns, Executor& executor) {
  columns_ = ColumnsForMerging(snapshot, columns, nullptr);
  std::vector<std::vector<std::int32_t>> winners(blocks.size());
  for (LogEntry& entry : entries_) {
    if (!entry.replaces()) continue;
    entry.held_row = static_cast<std::uint32_t>(winners[entry.source.batch].size());
    winners[entry.source.batch].push_back(static_cast<std::int32_t>(entry.source.row));
  }
  const Settings& settings = snapshot.table().settings();
  std::mutex mutex;
  std::int64_t room = settings.memory_bytes / (kWinnersShare * settings.threads);
  std::optional<SpillFile> spill;
  mappings_.resize(blocks.size());
  executor.ParallelFor(blocks.size(), [&](size_t i) {
    batches_[i] = nullptr;
    if (winners[i].empty()) return;
    BatchPtr rows = DecodeBlock(blocks[i], snapshot, columns_, nullptr).rows;
    if (std::ssize(winners[i]) < rows->num_rows() || !std::ranges::is_sorted(winners[i])) {
      rows = TakeRows(rows, winners[i]);
    }
    winners[i] = std::vector<std::int32_t>();
    const std::scoped_lock lock(mutex);
    room -= ByteSize(*rows);
    if (room < 0) {
      SpillFile::Spilled spilled = (spill ? *spill : spill.emplace(settings.spill_dir)).Add(*rows);
      rows = std::move(spilled.rows);
      mappings_[i] = std::move(spilled.mapping);
    }
    batches_[i] = std::move(rows);
  });
  if (!spill) mappings_.clear();
}

void LogOverlay::Evict(std::span<const RowRef> sources) const {
  if (mappings_.empty()) return;
  std::vector<bool> used(mappings_.size());
  for (const RowRef source : sources) used[source.batch] = true;
  for (size_t i = 0; i < used.size(); ++i) {
    if (used[i] && mappings_[i]) SpillFile::Evict(*mappings_[i]);
  }
}

void LogOverlay::Decode(const std::vector<SliceBlock>& blocks, const Snapshot& snapshot,
                        const arrow::Schema& columns, const KeyReader* keys, Executor& executor) {
  columns_ = ColumnsForMerging(snapshot, columns, keys);
  blocks_.assign(blocks.size(), {});
  batches_.assign(blocks.size(), nullptr);
  executor.ParallelFor(blocks.size(), [&](size_t i) {
    blocks_[i] = DecodeBlock(blocks[i], snapshot, columns_, keys);
    batches_[i] = blocks_[i].rows;
  });
  has_partial_blocks_ =
      std::ranges::any_of(blocks_, [](const LogRows& block) { return !block.supplied.empty(); });
}

// Returns false, having done nothing, if the positions do not fit the rows or the base file.
bool LogOverlay::FoldByPosition(const std::vector<SliceBlock>& blocks, bool event_time) {
  std::vector<std::span<const std::int64_t>> lists;
  for (size_t i = 0; i < blocks.size(); ++i) {
    const auto positions = FittingPositions(blocks[i], blocks_[i].count, base_rows_);
    if (!positions) return false;
    lists.push_back(*positions);
  }
  const PositionRanks ranks(lists);
  entries_.assign(ranks.size(), {.position = -1});
  for (std::uint32_t index = 0; index < lists.size(); ++index) {
    for (std::uint32_t row = 0; row < lists[index].size(); ++row) {
      const std::int64_t position = lists[index][row];
      const std::uint32_t rank = ranks.Of(position);
      LogEntry& entry = entries_[rank];
      entry.key = rank;
      FoldRow(entry, std::exchange(entry.position, position) < 0, {index, row}, event_time);
    }
  }
  return true;
}

std::vector<LogEntry> LogOverlay::FoldByKey(KeySet& keys, bool event_time) {
  std::vector<LogEntry> folded;
  for (std::uint32_t index = 0; index < blocks_.size(); ++index) {
    const LogRows& block = blocks_[index];
    for (std::uint32_t row = 0; row < block.count; ++row) {
      if (block.keys.IsNull(row)) {
        if (block.IsDelete(row)) continue;
        Fail(ErrorCode::kCorrupt, "a row in a log file has no record key");
      }
      const auto [key, is_first] = keys.Add(block.keys, row);
      if (is_first) folded.push_back({.key = key});
      FoldRow(folded[key], is_first, {index, row}, event_time);
    }
  }
  return folded;
}

inline void LogOverlay::FoldRow(LogEntry& entry, bool is_first, RowRef newer, bool event_time) {
  const LogRows& block = blocks_[newer.batch];
  // An unconditional older entry has a null value, which ranks lowest.
  const bool wins =
      is_first || !event_time || block.IsUnconditional(newer.row) ||
      block.ordering.Compare(newer.row, BlockOf(entry).ordering, entry.source.row) >= 0;
  if (wins) {
    entry.source = newer;
    entry.held_row = newer.row;
    entry.deleted = block.IsDelete(newer.row);
  }
  if (has_partial_blocks_) FoldColumns(entry, newer, wins);
}

// The winner supplies the columns that it has, and the loser those that the winner lacks.
void LogOverlay::FoldColumns(const LogEntry& entry, RowRef newer, bool newer_wins) {
  const size_t width = columns_->num_fields();
  column_sources_.resize(std::max(column_sources_.size(), (entry.key + 1) * width));
  const LogRows& block = blocks_[newer.batch];
  for (size_t column = 0; column < width; ++column) {
    std::optional<RowRef>& source = column_sources_[(entry.key * width) + column];
    const bool supplies =
        !block.IsDelete(newer.row) && (block.supplied.empty() || block.supplied[column]);
    if (entry.deleted) {
      source.reset();
    } else if (supplies && (newer_wins || !source)) {
      source = newer;
    }
  }
}

void LogOverlay::PlaceByKey(const std::vector<LogEntry>& folded,
                            const std::vector<KeyMatch>& in_base) {
  std::vector<bool> placed(folded.size());
  for (const KeyMatch& match : in_base) {
    entries_.emplace_back(folded[match.key]).position = match.position;
    placed[match.key] = true;
  }
  std::int64_t position = base_rows_;
  for (const bool deleted : {false, true}) {
    for (const LogEntry& entry : folded) {
      if (placed[entry.key] || entry.deleted != deleted) continue;
      entries_.emplace_back(entry).position = position++;
      log_only_rows_ += deleted ? 0 : 1;
    }
  }
}

void LogOverlay::PlaceKnownKeys(const std::vector<LogEntry>& folded, const PlacedKeys& only) {
  std::vector<std::vector<KeyMatch>> by_block(blocks_.size());
  for (size_t i = 0; i < blocks_.size(); ++i) only.keys.Probe(blocks_[i].keys, 0, by_block[i]);
  std::unordered_map<std::uint32_t, const LogEntry*> by_key;
  for (const LogEntry& entry : folded) {
    const std::vector<KeyMatch>& rows = by_block[entry.source.batch];
    const auto found = std::ranges::lower_bound(rows, entry.source.row, {}, &KeyMatch::position);
    if (found != rows.end() && found->position == entry.source.row) by_key[found->key] = &entry;
  }
  for (const KeyMatch& match : only.in_base) {
    const auto entry = by_key.find(match.key);
    if (entry != by_key.end()) entries_.emplace_back(*entry->second).position = match.position;
  }
}

void LogOverlay::MeetBaseRows(const Snapshot& snapshot, const BaseFile& base, Executor& executor) {
  std::vector<Challenge> challenges;
  std::vector<LogEntry*> challengers;
  const auto judge = [&] {
    JudgeChallenges(base, snapshot, challenges, executor);
    for (size_t i = 0; i < challenges.size(); ++i) challengers[i]->applies = challenges[i].wins;
    challenges.clear();
    challengers.clear();
  };
  for (LogEntry& entry : entries_) {
    if (entry.position >= base_rows_ || BlockOf(entry).IsUnconditional(entry.source.row)) continue;
    challenges.push_back({entry.position, &BlockOf(entry).ordering, entry.source.row});
    challengers.push_back(&entry);
    if (challenges.size() == kChallengesAtOnce) judge();
  }
  judge();
}

std::span<const LogEntry> LogOverlay::Between(std::int64_t begin, std::int64_t end) const {
  return {std::ranges::lower_bound(entries_, begin, {}, &LogEntry::position),
          std::ranges::lower_bound(entries_, end, {}, &LogEntry::position)};
}

const LogEntry* LogOverlay::At(std::int64_t position) const {
  const auto found = std::ranges::lower_bound(entries_, position, {}, &LogEntry::position);
  return found != entries_.end() && found->position == position ? &*found : nullptr;
}

std::optional<RowRef> LogOverlay::SourceOf(const LogEntry& entry, int column) const {
  if (!has_partial_updates()) return RowRef{entry.source.batch, entry.held_row};
  return column_sources_[(static_cast<size_t>(entry.key) * columns_->num_fields()) + column];
}

void LogOverlay::FindSources(std::span<const LogEntry> entries, std::int64_t begin, int column,
                             std::vector<std::int32_t>& rows, std::vector<RowRef>& sources) const {
  rows.resize(entries.size());
  sources.resize(entries.size());
  const bool is_partial = has_partial_updates();
  size_t count = 0;
  for (const LogEntry& entry : entries) {
    if (!entry.replaces() || (is_partial && !SourceOf(entry, column))) continue;
    rows[count] = static_cast<std::int32_t>(entry.position - begin);
    sources[count++] =
        is_partial ? *SourceOf(entry, column) : RowRef{entry.source.batch, entry.held_row};
  }
  rows.resize(count);
  sources.resize(count);
}

ColumnEdit LogOverlay::EditOf(const arrow::Field& column, std::int64_t begin,
                              std::int64_t end) const {
  const int index = columns_->GetFieldIndex(column.name());
  ColumnEdit edit;
  std::vector<RowRef> sources;
  FindSources(Between(begin, end), begin, index, edit.rows, sources);
  if (!sources.empty()) edit.values = Gather(batches_, index, column.type(), sources);
  Evict(sources);
  return edit;
}

BatchPtr LogOverlay::Apply(std::span<const LogEntry> entries, std::int64_t begin,
                           BatchPtr rows) const {
  if (entries.empty()) return rows;
  const SchemaPtr schema = rows->schema();
  const std::int64_t count = rows->num_rows();
  arrow::ArrayVector arrays = rows->columns();
  rows.reset();
  std::vector<std::int32_t> targets;
  std::vector<RowRef> sources;
  for (int i = 0; i < schema->num_fields(); ++i) {
    const int index = columns_->GetFieldIndex(schema->field(i)->name());
    if (i == 0 || has_partial_updates()) FindSources(entries, begin, index, targets, sources);
    if (sources.empty()) continue;
    arrays[i] =
        Replace(arrays[i], targets, *Gather(batches_, index, schema->field(i)->type(), sources));
  }
  Evict(sources);
  return arrow::RecordBatch::Make(schema, count, std::move(arrays));
}

BatchPtr LogOverlay::RowsOf(std::span<const LogEntry> entries, const SchemaPtr& columns) const {
  arrow::ArrayVector arrays;
  std::vector<RowRef> sources(entries.size());
  for (const FieldPtr& column : columns->fields()) {
    const int index = columns_->GetFieldIndex(column->name());
    for (size_t i = 0; i < entries.size() && (arrays.empty() || has_partial_updates()); ++i) {
      sources[i] = SourceOf(entries[i], index).value_or(entries[i].source);
    }
    arrays.push_back(Gather(batches_, index, column->type(), sources));
  }
  Evict(sources);
  return arrow::RecordBatch::Make(columns, std::ssize(entries), std::move(arrays));
}

void LogOverlay::FindLogOnlyKeys(const KeySet& keys, std::vector<KeyMatch>& out) const {
  const auto log_only = Between(base_rows_, std::numeric_limits<std::int64_t>::max());
  if (log_only.empty()) return;
  std::vector<std::vector<KeyMatch>> by_block(blocks_.size());
  for (size_t i = 0; i < blocks_.size(); ++i) keys.Probe(blocks_[i].keys, 0, by_block[i]);
  for (const LogEntry& entry : log_only) {
    const std::vector<KeyMatch>& rows = by_block[entry.source.batch];
    const auto found = std::ranges::lower_bound(rows, entry.source.row, {}, &KeyMatch::position);
    if (found != rows.end() && found->position == entry.source.row) {
      out.push_back({entry.position, found->key});
    }
  }
}

}  // namespace parka
