#include "scan/slice_scan.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/bit_run_reader.h>

#include <algorithm>

#include "base/rows.h"
#include "format/meta_columns.h"
#include "scan/row_hints.h"

namespace parka {
namespace {

// If no more than one row in so many passes, the other columns are read by page.
constexpr std::int64_t kSparseRatio = 256;
// Each slice puts them in a table of its own.
constexpr std::int64_t kPinnedKeysMax = 1'000;

SchemaPtr FilterColumns(const ScanPlan& plan) {
  std::vector<std::string> names = plan.filter.columns();
  if (!plan.computed_key_filter.keeps_all()) {
    std::ranges::copy(plan.snapshot->keys().key_fields(), std::back_inserter(names));
  }
  return SelectColumns(*plan.snapshot->stored_schema(), names);
}

SchemaPtr AllColumns(const ScanPlan& plan, const arrow::Schema& filter_columns) {
  std::vector<std::string> names = plan.output->field_names();
  std::ranges::copy(filter_columns.field_names(), std::back_inserter(names));
  return SelectColumns(*plan.snapshot->stored_schema(), names);
}

// The columns of `schema`, each from whichever batch has it.
BatchPtr Zip(const SchemaPtr& schema, const arrow::RecordBatch& some,
             const arrow::RecordBatch& rest) {
  arrow::ArrayVector columns;
  for (const FieldPtr& field : schema->fields()) {
    ArrayPtr column = rest.GetColumnByName(field->name());
    columns.push_back(column ? std::move(column) : some.GetColumnByName(field->name()));
  }
  return arrow::RecordBatch::Make(schema, rest.num_rows(), std::move(columns));
}

MergedSlice OpenHinted(const ScanPlan& plan, const FileSlice& slice, const arrow::Schema& columns,
                       Executor& executor) {
  const RowHints::Group& group = plan.hints->groups.at(slice.group);
  const KeyReader reader(*plan.snapshot);
  const KeyColumn wanted = reader.OfRecordKeys(TextArray(group.keys));
  KeySet keys(group.keys.size());
  std::vector<KeyMatch> hints;
  for (std::int64_t row = 0; row < wanted.size(); ++row) {
    if (wanted.IsNull(row)) continue;
    const auto [key, is_new] = keys.Add(wanted, row);
    // Two encodings of an integer key have a row each, and only a full search finds both.
    if (is_new) hints.push_back({group.positions[row], key});
    if (!is_new) hints[key].position = -1;
  }
  keys.Seal();
  return {*plan.snapshot, slice, columns, executor, SoughtKeys{reader, keys, hints}};
}

bool IsHinted(const ScanPlan& plan, const FileSlice& slice) {
  return plan.hints && plan.hints->groups.contains(slice.group);
}

// The few keys that the filter allows, where that spares reading logs or pages. Otherwise null.
ArrayPtr PinnedKeys(const ScanPlan& plan, const FileSlice& slice) {
  const Snapshot& snapshot = *plan.snapshot;
  if (plan.filter.keeps_all() || !snapshot.keys().refusal().empty() ||
      !snapshot.table().index_settings().skips_data) {
    return nullptr;
  }
  const KeyReader reader(snapshot);
  if (slice.logs.empty() && !reader.is_integer()) return nullptr;
  const FieldPtr column = reader.key_column();
  ArrayPtr keys = column ? plan.filter.RequiredValues(*column) : nullptr;
  return keys && keys->length() <= kPinnedKeysMax ? keys : nullptr;
}

MergedSlice Open(const ScanPlan& plan, const FileSlice& slice, const ArrayPtr& pinned_keys,
                 const arrow::Schema& columns, Executor& executor) {
  const Snapshot& snapshot = *plan.snapshot;
  if (IsHinted(plan, slice)) return OpenHinted(plan, slice, columns, executor);
  if (pinned_keys) {
    const KeyColumn wanted(pinned_keys);
    KeySet keys(wanted.size());
    for (std::int64_t row = 0; row < wanted.size(); ++row) keys.Add(wanted, row);
    keys.Seal();
    return {snapshot, slice, columns, executor, SoughtKeys{KeyReader(snapshot), keys}};
  }
  if (!snapshot.table().index_settings().skips_data ||
      std::ranges::count(plan.filter.columns(), kCommitTimeColumn) == 0) {
    return {snapshot, slice, columns, executor};
  }
  const CommitTest is_recent = [&](const std::string& instant) {
    const ColumnBounds until{.min = std::make_shared<arrow::StringScalar>(""),
                             .max = std::make_shared<arrow::StringScalar>(instant)};
    return plan.filter.MayMatch([&](const std::string& name) {
      return name == kCommitTimeColumn ? until : ColumnBounds();
    });
  };
  return {snapshot, slice, columns, executor, is_recent};
}

}  // namespace

SliceScan::SliceScan(const ScanPlan& plan, const FileSlice& slice, Executor& executor)
    : SliceScan(plan, slice, PinnedKeys(plan, slice), executor) {}

SliceScan::SliceScan(const ScanPlan& plan, const FileSlice& slice, const ArrayPtr& pinned_keys,
                     Executor& executor)
    : plan_(plan),
      filter_columns_(FilterColumns(plan)),
      all_columns_(AllColumns(plan, *filter_columns_)),
      is_hinted_(pinned_keys || IsHinted(plan, slice)),
      merged_(Open(plan, slice, pinned_keys, *all_columns_, executor)) {}

bool SliceScan::IsPruned(int part) const {
  if (is_hinted_) return IsRowGroup(part) && HintedRows(part).empty();
  return IsRowGroup(part) && !plan_.filter.MayMatch([&](const std::string& column) {
    return merged_.base()->Bounds(part, *filter_columns_->GetFieldByName(column));
  });
}

void SliceScan::Read(int part, const Emit& emit, std::vector<std::int64_t>* positions) const {
  if (is_hinted_) {
    ReadHintedRows(part, emit, positions);
  } else if (plan_.filter.keeps_all() && plan_.computed_key_filter.keeps_all() &&
             positions == nullptr) {
    merged_.Read(part, plan_.output, [&](const BatchPtr& rows, std::int64_t start) {
      BatchPtr live = WithoutRows(rows, merged_.DeletedIn(start, start + rows->num_rows()));
      return live->num_rows() == 0 || emit(std::move(live));
    });
  } else if (!IsPruned(part) || (merged_.logs() && merged_.logs()->has_partial_updates())) {
    ReadFiltered(part, emit, positions);
  } else if (merged_.logs()) {
    ReadLoggedRows(part, emit, positions);
  }
}

std::vector<std::int32_t> SliceScan::Select(const arrow::RecordBatch& rows,
                                            std::span<const std::int32_t> deleted) const {
  const ArrayPtr passes = plan_.filter.Evaluate(rows);
  ArrayPtr has_key;
  if (!plan_.computed_key_filter.keeps_all()) {
    const ArrayPtr keys = plan_.snapshot->keys().RecordKeys(rows);
    has_key = plan_.computed_key_filter.Evaluate(*arrow::RecordBatch::Make(
        arrow::schema({MetaField(kRecordKeyColumn)}), rows.num_rows(), {keys}));
  }
  std::vector<std::int32_t> selected;
  arrow::internal::VisitSetBitRunsVoid(
      passes->data()->buffers[1], passes->offset(), passes->length(),
      [&](std::int64_t start, std::int64_t length) {
        for (std::int64_t row = start; row < start + length; ++row) {
          while (!deleted.empty() && deleted[0] < row) deleted = deleted.subspan(1);
          if (!deleted.empty() && deleted[0] == row) continue;
          if (has_key && !static_cast<const arrow::BooleanArray&>(*has_key).Value(row)) continue;
          selected.push_back(static_cast<std::int32_t>(row));
        }
      });
  return selected;
}

std::vector<std::int64_t> SliceScan::HintedRows(int part) const {
  const std::vector<KeyMatch>& found = merged_.found();
  std::vector<std::int64_t> rows;
  for (auto match = std::ranges::lower_bound(found, merged_.Start(part), {}, &KeyMatch::position);
       match != found.end() && match->position < merged_.Start(part + 1); ++match) {
    if (merged_.IsLive(match->position)) rows.push_back(match->position);
  }
  return rows;
}

void SliceScan::ReadHintedRows(int part, const Emit& emit,
                               std::vector<std::int64_t>* positions) const {
  bool wants_more = true;
  const auto select = [&](const BatchPtr& rows, std::span<const std::int64_t> places) {
    const std::vector<std::int32_t> passing = Select(*rows, {});
    if (passing.empty() || !wants_more) return;
    if (positions != nullptr) {
      for (const std::int32_t row : passing) positions->push_back(places[row]);
    }
    const BatchPtr output = Zip(plan_.output, *rows, *rows);
    wants_more = emit(passing.size() == places.size() ? output : TakeRows(output, passing));
  };
  merged_.ReadAt(all_columns_, HintedRows(part), select);
}

// No base row of the part passes, but a newer version in the logs may.
void SliceScan::ReadLoggedRows(int part, const Emit& emit,
                               std::vector<std::int64_t>* positions) const {
  const LogOverlay& logs = *merged_.logs();
  std::vector<LogEntry> newer;
  std::ranges::copy_if(logs.Between(merged_.Start(part), merged_.Start(part + 1)),
                       std::back_inserter(newer), &LogEntry::replaces);
  if (newer.empty()) return;
  std::vector<LogEntry> passing;
  for (const std::int32_t row : Select(*logs.RowsOf(newer, filter_columns_), {})) {
    passing.push_back(newer[row]);
    if (positions != nullptr) positions->push_back(newer[row].position);
  }
  if (!passing.empty()) emit(logs.RowsOf(passing, plan_.output));
}

// The filter's columns come first; the others are read only if a row passes.
void SliceScan::ReadFiltered(int part, const Emit& emit,
                             std::vector<std::int64_t>* positions) const {
  std::vector<std::int64_t> selected;
  BatchPtr whole;  // the filter's columns, if one batch held the part
  merged_.Read(part, filter_columns_, [&](const BatchPtr& rows, std::int64_t start) {
    for (const std::int32_t row :
         Select(*rows, merged_.DeletedIn(start, start + rows->num_rows()))) {
      selected.push_back(start + row);
    }
    if (rows->num_rows() == merged_.RowsIn(part)) whole = rows;
    return true;
  });
  if (selected.empty()) return;
  if (positions != nullptr) positions->insert(positions->end(), selected.begin(), selected.end());

  arrow::FieldVector unread = plan_.output->fields();
  if (whole) {
    std::erase_if(
        unread, [&](const FieldPtr& f) { return filter_columns_->GetFieldIndex(f->name()) >= 0; });
  }
  if (merged_.IsRowGroup(part) && std::ssize(selected) * kSparseRatio <= merged_.RowsIn(part)) {
    bool wants_more = true;
    const auto complete = [&](const BatchPtr& rows, std::span<const std::int64_t> places) {
      std::vector<std::int32_t> taken;
      for (const std::int64_t place : places) {
        taken.push_back(static_cast<std::int32_t>(place - merged_.Start(part)));
      }
      wants_more =
          wants_more && emit(whole ? Zip(plan_.output, *TakeRows(whole, taken), *rows) : rows);
    };
    merged_.ReadAt(arrow::schema(unread), selected, complete);
    return;
  }
  std::span<const std::int64_t> rest = selected;
  merged_.Read(part, arrow::schema(unread), [&](BatchPtr rows, std::int64_t start) {
    const std::int64_t count = rows->num_rows();
    if (whole) rows = Zip(plan_.output, *whole->Slice(start - merged_.Start(part), count), *rows);
    std::vector<std::int32_t> taken;
    for (; !rest.empty() && rest[0] < start + count; rest = rest.subspan(1)) {
      taken.push_back(static_cast<std::int32_t>(rest[0] - start));
    }
    if (taken.empty()) return true;
    return emit(std::ssize(taken) == count ? rows : TakeRows(rows, taken)) && !rest.empty();
  });
}

}  // namespace parka
