// The first step of a merge: of the staged rows with one key, only one competes with stored rows.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/ordering.h"
#include "index/key_locator.h"
#include "merge/key_set.h"
#include "write/incoming.h"
#include "write/staged_rows.h"

namespace parka {

// The columns of staged rows that decide a merge. Its arguments must outlive it, and `staged` must
// not change meanwhile. Thread-safe.
class StagedKeys {
 public:
  StagedKeys(const Snapshot& snapshot, const StagedRows& staged, Intent intent);

  const StagedRows& staged() const { return staged_; }
  const KeyReader& reader() const { return reader_; }
  // Rows to delete or update may come without.
  bool has_ordering() const { return has_ordering_; }
  // Whether the partition that a row is staged in is the one that it belongs in.
  bool has_partitions() const { return has_partitions_; }

  // Those of the row's batch.
  const KeyColumn& KeysOf(RowRef row) const { return batches_[row.batch].keys; }
  const OrderingValues& OrderingOf(RowRef row) const { return batches_[row.batch].ordering; }

  std::uint64_t Hash(RowRef row) const { return KeysOf(row).Hash(row.row); }
  std::string RecordKey(RowRef row) const;
  bool IsDelete(RowRef row) const;
  // A tie goes to the later in the input. Within a partition, `row` must be that one.
  bool Supersedes(RowRef row, RowRef other) const;

 private:
  struct Batch {
    KeyColumn keys;
    OrderingValues ordering;
    const arrow::BooleanArray* delete_flags = nullptr;
    const std::int64_t* places = nullptr;
  };

  const StagedRows& staged_;
  const Intent intent_;
  const KeyReader reader_;
  const bool has_partitions_;
  std::string integer_key_prefix_;
  std::vector<Batch> batches_;
  bool has_ordering_ = false;
};

// A staged row, with the number of the partition that it is staged in.
struct PlacedRow {
  RowRef row;
  std::uint32_t partition = 0;
};

// The winning row of each key.
class ReducedBatch final : public BatchKeys {
 public:
  // The rows of one partition are in input order. `columns` must outlive this.
  ReducedBatch(const StagedKeys& columns, std::span<const PlacedRow> rows);

  // Call it before the keys are sought.
  void Seal() { set_.Seal(); }

  const StagedKeys& columns() const { return columns_; }
  const PlacedRow& Winner(std::uint32_t key) const { return winners_[key]; }
  bool IsDelete(std::uint32_t key) const { return columns_.IsDelete(winners_[key].row); }

  const KeySet& set() const override { return set_; }
  std::uint64_t Hash(std::uint32_t key) const override;
  std::string RecordKey(std::uint32_t key) const override;
  const std::string* Destination(std::uint32_t key) const override;

 private:
  const StagedKeys& columns_;
  KeySet set_;
  std::vector<PlacedRow> winners_;
};

}  // namespace parka
