#include "stream/screening.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <deque>

#include "base/rows.h"
#include "ingest/bad_rows.h"
#include "table/held_rows.h"
#include "table/input_columns.h"
#include "write/incoming.h"

namespace parka {
namespace {

using Purpose = ConformOptions::Purpose;

constexpr std::int64_t kLookAheadBytes = std::int64_t{64} << 20;

// Those that no row may lack. As nulls, they make the failure that of a row, with its position.
arrow::FieldVector MissingColumns(const arrow::Schema& given, const StreamTarget& target,
                                  Purpose purpose) {
  const SourceHints& hints = target.hints;
  std::vector<std::string> needed = hints.key_columns;
  if (purpose == Purpose::kRows) {
    needed.insert(needed.end(), hints.ordering_columns.begin(), hints.ordering_columns.end());
    needed.insert(needed.end(), hints.partition_columns.begin(), hints.partition_columns.end());
    for (const FieldPtr& field :
         hints.table_schema ? hints.table_schema->fields() : arrow::FieldVector()) {
      if (!field->nullable()) needed.push_back(field->name());
    }
  }
  arrow::FieldVector missing;
  FieldIndex index(given.fields());
  for (const std::string& path : needed) {
    const std::string name = path.substr(0, path.find('.'));
    // For a new table, the name is more likely to be wrong than the rows.
    if (index.Find(name) || (!target.snapshot && (!hints.reject || name != path))) continue;
    missing.push_back(arrow::field(name, arrow::null()));
    index.Add(name);
  }
  return missing;
}

void CheckWritable(const SourceBatch& batch, const StreamTarget& target, Purpose purpose) {
  SourceHints quiet = target.hints;
  quiet.note = [](const std::string&) {};
  const auto rows = HoldRows(batch.name_row(0), {batch});
  ConformedSource conformed(*rows, quiet, {purpose, quiet.null_for_missing_columns});
  const TableConfig config = target.ConfigFor(*conformed.schema());
  const KeyGenerator keys(config.properties(), purpose == Purpose::kRows
                                                   ? *conformed.schema()
                                                   : *target.snapshot->schema());
  const auto is_there = [&](const std::string& path) {
    return FindField(*conformed.schema(), path) != nullptr;
  };
  while (const std::optional<ConformedBatch> some = conformed.Next()) {
    if (!keys.key_fields().empty()) keys.ValidateKeys(*some->rows, some->name_row);
    if (std::ranges::all_of(keys.partition_fields(), is_there))
      keys.PartitionPaths(*some->rows, some->name_row);
    CheckOrdering(*some, config.merge_rules().ordering_fields);
  }
}

}  // namespace

std::shared_ptr<RowSource> Screen(const std::shared_ptr<RowSource>& source,
                                  const StreamTarget& target, Purpose purpose,
                                  const std::function<bool()>& has_rejected) {
  arrow::FieldVector fields = source->Open(target.hints)->fields();
  const arrow::FieldVector missing = MissingColumns(arrow::Schema(fields), target, purpose);
  fields.insert(fields.end(), missing.begin(), missing.end());
  const auto next = [source, target, purpose, whole = arrow::schema(fields)] {
    for (std::optional<SourceBatch> batch;;) {
      if (batch = source->Next(); !batch) return batch;
      arrow::ArrayVector columns = batch->rows->columns();
      columns.resize(whole->num_fields(), Nulls(arrow::null(), batch->rows->num_rows()));
      batch->rows = arrow::RecordBatch::Make(whole, batch->rows->num_rows(), std::move(columns));
      if (target.hints.reject) {
        batch = WithoutBadRows(
            *batch, [&](const SourceBatch& some) { CheckWritable(some, target, purpose); },
            target.hints.reject);
      }
      if (batch->rows->num_rows() > 0) return batch;
    }
  };

  std::deque<SourceBatch> ahead;
  bool is_whole = false;
  for (std::int64_t bytes = 0; !is_whole && bytes < (target.hints.reject ? kLookAheadBytes : 1);) {
    std::optional<SourceBatch> batch = next();
    is_whole = !batch;
    if (batch) bytes += 1 + ByteSize(*ahead.emplace_back(std::move(*batch)).rows);
  }
  if (ahead.empty()) return nullptr;

  const ColumnHints known(target.hints);
  std::vector<int> kept;
  arrow::FieldVector kept_fields;
  for (int i = 0; i < std::ssize(fields); ++i) {
    const auto is_null = [i](const SourceBatch& batch) {
      return batch.rows->column(i)->null_count() == batch.rows->num_rows();
    };
    const bool waits = fields[i]->type()->id() == arrow::Type::NA ||
                       (is_whole && has_rejected() && std::ranges::all_of(ahead, is_null));
    if (waits && !known.TableField(fields[i]->name()) && !known.IsHinted(fields[i]->name()))
      continue;
    kept.push_back(i);
    kept_fields.push_back(fields[i]);
  }
  return DrawRows(source->Name(), arrow::schema(kept_fields),
                  [=, ahead = std::move(ahead)]() mutable {
                    std::optional<SourceBatch> batch;
                    if (!ahead.empty()) {
                      batch = std::move(ahead.front());
                      ahead.pop_front();
                    } else if (!is_whole) {
                      batch = next();
                    }
                    if (batch) batch->rows = Unwrap(batch->rows->SelectColumns(kept));
                    return batch;
                  });
}

}  // namespace parka
