#include "write/reduced_batch.h"

#include <arrow/record_batch.h>

#include "format/meta_columns.h"

namespace parka {

StagedKeys::StagedKeys(const Snapshot& snapshot, const StagedRows& staged, Intent intent)
    : staged_(staged),
      intent_(intent),
      reader_(snapshot),
      has_partitions_(!IgnoresPartitions(snapshot, *staged.schema(), intent)) {
  if (intent == Intent::kAppend) return;
  if (reader_.is_integer() && snapshot.keys().NamesItsFields()) {
    integer_key_prefix_ = snapshot.keys().key_fields()[0] + ":";
  }
  const std::vector<std::string>& ordering =
      snapshot.table().config().merge_rules().ordering_fields;
  for (const BatchPtr& rows : staged.batches()) {
    Batch& batch = batches_.emplace_back();
    if (!rows) continue;
    batch.keys = reader_.is_integer() ? reader_.Of(*rows)
                                      : KeyColumn(rows->GetColumnByName(kRecordKeyColumn));
    has_ordering_ = !ordering.empty() && FindField(*rows->schema(), ordering[0]) != nullptr;
    if (has_ordering_) batch.ordering = OrderingValues(*rows, ordering);
    const ArrayPtr flags = rows->GetColumnByName(kDeleteFlagColumn);
    if (flags && flags->null_count() < flags->length()) {
      batch.delete_flags = static_cast<const arrow::BooleanArray*>(flags.get());
    }
    if (const ArrayPtr places = rows->GetColumnByName(kInputPlaceColumn)) {
      batch.places = places->data()->GetValues<std::int64_t>(1);
    }
  }
}

std::string StagedKeys::RecordKey(RowRef row) const {
  const KeyColumn& keys = KeysOf(row);
  return keys.is_text() ? std::string(keys.Text(row.row))
                        : integer_key_prefix_ + std::to_string(keys.Integer(row.row));
}

bool StagedKeys::IsDelete(RowRef row) const {
  const arrow::BooleanArray* flags = batches_[row.batch].delete_flags;
  return intent_ == Intent::kDelete ||
         (flags != nullptr && flags->IsValid(row.row) && flags->Value(row.row));
}

bool StagedKeys::Supersedes(RowRef row, RowRef other) const {
  const int order = OrderingOf(row).Compare(row.row, OrderingOf(other), other.row);
  if (order != 0) return order > 0;
  const std::int64_t* places = batches_[row.batch].places;
  return places == nullptr || places[row.row] > batches_[other.batch].places[other.row];
}

ReducedBatch::ReducedBatch(const StagedKeys& columns, std::span<const PlacedRow> rows)
    : columns_(columns), set_(rows.size()) {
  winners_.reserve(rows.size());
  for (const PlacedRow& placed : rows) {
    const auto [key, is_first] = set_.Add(columns.KeysOf(placed.row), placed.row.row);
    if (is_first) {
      winners_.push_back(placed);
    } else if (columns.Supersedes(placed.row, winners_[key].row)) {
      winners_[key] = placed;
    }
  }
}

std::uint64_t ReducedBatch::Hash(std::uint32_t key) const {
  return columns_.Hash(winners_[key].row);
}

std::string ReducedBatch::RecordKey(std::uint32_t key) const {
  return columns_.RecordKey(winners_[key].row);
}

const std::string* ReducedBatch::Destination(std::uint32_t key) const {
  if (IsDelete(key) || !columns_.has_partitions()) return nullptr;
  return &columns_.staged().PathOf(winners_[key].partition);
}

}  // namespace parka
