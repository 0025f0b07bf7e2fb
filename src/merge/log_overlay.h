// What a slice's logs do to its base file. This is the one definition of which row wins: entries
// of a key fold in log order, and the result then meets the base row.
//
// Everything is addressed by position. The base file's rows come first, then the rows that exist
// only in the logs, then deletes of keys that the base file lacks.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/executor.h"
#include "base/rows.h"
#include "format/base_file.h"
#include "merge/key_set.h"
#include "merge/log_rows.h"
#include "merge/log_selection.h"

namespace parka {

// The folded log entry of one key.
struct LogEntry {
  std::int64_t position = 0;
  RowRef source;               // block and row
  std::uint32_t held_row = 0;  // that row's place among those kept of its block
  std::uint32_t key = 0;       // its number among the folded keys
  bool deleted = false;
  bool applies = true;  // false if the base row outranks it

  bool replaces() const { return applies && !deleted; }
  bool removes() const { return applies && deleted; }
};

// New values for some rows of one column, counted from the start of a range of positions.
struct ColumnEdit {
  std::vector<std::int32_t> rows;
  ArrayPtr values;
};

// Some keys, and their rows in a slice's base file.
struct PlacedKeys {
  const KeySet& keys;
  std::span<const KeyMatch> in_base;  // by position
  bool all_in_base = false;           // of those that were looked for
};

// What a reader needs of the logs, if that is more or less than every row.
struct LogFocus {
  // Each block's `keys` are then its record keys, even where positions would do.
  bool needs_keys = false;
  // Entries of other keys may be left out.
  const PlacedKeys* keys = nullptr;
  // Entries of keys that none of these commits logged may be left out.
  CommitTest commits;
};

// Immutable and thread-safe.
class LogOverlay {
 public:
  // Decodes `columns`, which are among the snapshot's stored ones. `base` may be null.
  LogOverlay(const Snapshot& snapshot, const FileSlice& slice, const BaseFile* base,
             const arrow::Schema& columns, Executor& executor, const LogFocus& focus = {});

  // The commits whose blocks it holds, in the order they apply.
  const std::vector<std::string>& commits() const { return commits_; }

  std::int64_t log_only_rows() const { return log_only_rows_; }
  bool has_partial_updates() const { return !column_sources_.empty(); }

  std::span<const LogEntry> Between(std::int64_t begin, std::int64_t end) const;
  const LogEntry* At(std::int64_t position) const;
  const LogRows& BlockOf(const LogEntry& entry) const { return blocks_[entry.source.batch]; }

  ColumnEdit EditOf(const arrow::Field& column, std::int64_t begin, std::int64_t end) const;
  // `rows`, which start at position `begin`, with the values that `entries` give them.
  BatchPtr Apply(std::span<const LogEntry> entries, std::int64_t begin, BatchPtr rows) const;
  // The rows of entries that replace. A column that no partial update supplied is null.
  BatchPtr RowsOf(std::span<const LogEntry> entries, const SchemaPtr& columns) const;

  // Appends the positions past the base file whose key is in `keys`.
  void FindLogOnlyKeys(const KeySet& keys, std::vector<KeyMatch>& out) const;

 private:
  void Decode(const std::vector<SliceBlock>& blocks, const Snapshot& snapshot,
              const arrow::Schema& columns, const KeyReader* keys, Executor& executor);
  void DecodeWinners(const std::vector<SliceBlock>& blocks, const Snapshot& snapshot,
                     const arrow::Schema& columns, Executor& executor);
  // Gives back the memory that reading these rows from the spill file took.
  void Evict(std::span<const RowRef> sources) const;
  bool FoldByPosition(const std::vector<SliceBlock>& blocks, bool event_time);
  // One entry per key of `keys`, without positions.
  std::vector<LogEntry> FoldByKey(KeySet& keys, bool event_time);
  void FoldRow(LogEntry& entry, bool is_first, RowRef newer, bool event_time);
  void FoldColumns(const LogEntry& entry, RowRef newer, bool newer_wins);
  void PlaceByKey(const std::vector<LogEntry>& folded, const std::vector<KeyMatch>& in_base);
  void PlaceKnownKeys(const std::vector<LogEntry>& folded, const PlacedKeys& only);
  void MeetBaseRows(const Snapshot& snapshot, const BaseFile& base, Executor& executor);
  std::optional<RowRef> SourceOf(const LogEntry& entry, int column) const;
  // The rows, counted from `begin`, to which `entries` give a value of the column, and from where.
  void FindSources(std::span<const LogEntry> entries, std::int64_t begin, int column,
                   std::vector<std::int32_t>& rows, std::vector<RowRef>& sources) const;

  std::int64_t base_rows_;
  std::vector<std::string> commits_;
  SchemaPtr columns_;
  std::vector<LogRows> blocks_;
  std::vector<BatchPtr> batches_;    // the rows kept of each block
  std::vector<BufferPtr> mappings_;  // of those that were spilled; empty if none was
  bool has_partial_blocks_ = false;
  std::vector<LogEntry> entries_;  // by position
  std::int64_t log_only_rows_ = 0;
  // With partial updates, for each key and column, the row that supplies the value.
  std::vector<std::optional<RowRef>> column_sources_;
};

}  // namespace parka
