#include "stream/batch_writer.h"

#include <arrow/record_batch.h>

#include <utility>

#include "services/maintenance.h"
#include "stream/amendments.h"
#include "stream/error_table.h"
#include "stream/screening.h"
#include "stream/text_file.h"
#include "table/held_rows.h"
#include "table/stable_read.h"
#include "write/operations.h"
#include "write/write_rules.h"

namespace parka {
namespace {

using Purpose = ConformOptions::Purpose;

// Tells `on_batch` of each batch, and of the end with null.
std::shared_ptr<RowSource> Watched(const std::shared_ptr<RowSource>& rows, const SourceHints& hints,
                                   std::function<void(const arrow::RecordBatch*)> on_batch) {
  const SchemaPtr schema = rows->Open(hints);
  return DrawRows(rows->Name(), schema, [rows, on_batch = std::move(on_batch)] {
    std::optional<SourceBatch> batch = rows->Next();
    on_batch(batch ? batch->rows.get() : nullptr);
    return batch;
  });
}

}  // namespace

BatchWriter::BatchWriter(const StreamSettings& settings, const TableContext& context)
    : settings_(settings), context_(context) {
  const StorageOptions& storage = context.options.storage;
  if (!settings.error_table.empty() &&
      OpenStorage(settings.error_table, storage)->Locate("") == context.storage->Locate(""))
    Fail(ErrorCode::kInvalidArgument, "a table cannot be its own error table");
  // That of Debezium's topic is the envelope's, and the events bring their own.
  if (!settings.schema_file.empty() && !settings.debezium)
    source_schema_.emplace(settings.schema_file, settings.kafka, storage);
  if (!settings.target_schema.empty() && settings.target_schema != settings.schema_file)
    target_schema_.emplace(settings.target_schema, settings.kafka, storage);
  if (!settings.transform.empty() || !settings.transform_file.empty()) {
    transform_.emplace(context, settings.transform.empty()
                                    ? ReadTextFile(settings.transform_file, storage)
                                    : settings.transform);
  }
}

StreamTarget BatchWriter::OpenTarget() const {
  StreamTarget target{context_};
  if (PurposeOf(settings_.operation) != Purpose::kRows || TableConfig::Load(*context_.storage)) {
    target.snapshot = ReadStably(
        context_, [](const TablePtr& table) { return std::make_shared<const Snapshot>(table); });
  }
  target.hints = HintsFor(context_, target.snapshot.get());
  target.hints.null_for_missing_columns =
      Settings(context_.options.writer).null_for_missing_columns;
  return target;
}

SourceHints BatchWriter::ReadingHints(const StreamTarget& target) {
  SourceHints hints = target.hints;
  if (transform_) hints.table_schema = nullptr;
  if (source_schema_) {
    source_schema_->Refresh();
    hints.table_schema = source_schema_->schema();
  }
  return hints;
}

std::shared_ptr<RowSource> BatchWriter::Reshape(std::shared_ptr<RowSource> rows,
                                                const SourceHints& reading,
                                                const StreamTarget& target) {
  if (source_schema_) rows = source_schema_->Apply(rows, reading);
  if (transform_) rows = transform_->Apply(*rows, reading);
  if (!rows || !target_schema_) return rows;
  target_schema_->Refresh();
  return target_schema_->Apply(rows, target.hints);
}

std::shared_ptr<RowSource> BatchWriter::Amend(std::shared_ptr<RowSource> rows,
                                              const Fetched::Changes& changes,
                                              const StreamTarget& target, const Checkpoint& unmoved,
                                              Commit& earlier) const {
  if (settings_.operation != Operation::kUpsert || target.hints.key_columns.empty()) return rows;
  StreamTarget of_keys = target;
  of_keys.hints.ordering_columns.clear();
  if (!changes.deletes_name_partitions) of_keys.hints.partition_columns.clear();
  const auto deleted = changes.deleted && target.hints.table_schema
                           ? Screen(changes.deleted, of_keys, Purpose::kKeys, [] { return false; })
                           : nullptr;
  if (!deleted && (!rows || !settings_.debezium)) return rows;

  KeyedRows held(rows.get(), target, Purpose::kRows);
  if (settings_.debezium) FillUnchangedValues(held);
  Deletions deletions;
  if (deleted)
    deletions = FindDeletions(KeyedRows(deleted.get(), of_keys, Purpose::kKeys), held, target);
  // After a crash it is done again, to the same end. A rival that is behind fails on the
  // checkpoint.
  if (const auto first = HoldRows("the deletes", std::move(deletions.in_own_commit))) {
    earlier = WriteRows(
        context_, *first,
        {.operation = Operation::kDelete, .finish_plan = ExecutePlan, .checkpoint = unmoved});
  }
  std::vector<SourceBatch> all = std::move(deletions.ahead_of_rows);
  std::ranges::move(held.Named(), std::back_inserter(all));
  return HoldRows(rows ? rows->Name() : "the deletes", std::move(all));
}

StreamBatch BatchWriter::Write(const Fetched& fetched, StreamTarget target,
                               const Checkpoint& unmoved, Checkpoint checkpoint) {
  ErrorTable errors(settings_.error_table, context_);
  if (!settings_.error_table.empty())
    target.hints.reject = [&](BadRecord bad) { errors.Add(std::move(bad)); };
  std::int64_t rows_read = 0;
  Commit earlier;
  std::shared_ptr<RowSource> rows;
  if (fetched.read) {
    const SourceHints reading = ReadingHints(target);
    Fetched::Changes changes = fetched.read(reading);
    if (changes.deleted && changes.deletes_are_whole_rows)
      changes.deleted = Reshape(changes.deleted, reading, target);
    if (changes.rows) {
      rows = Watched(changes.rows, reading, [&](const arrow::RecordBatch* batch) {
        rows_read += batch != nullptr ? batch->num_rows() : 0;
      });
      rows = Reshape(rows, reading, target);
    }
    const auto has_rejected = [&] { return errors.count() > 0 && !source_schema_; };
    if (rows) rows = Screen(rows, target, PurposeOf(settings_.operation), has_rejected);
    rows = Amend(rows, changes, target, unmoved, earlier);
    if (!earlier.instant.empty()) checkpoint.instant = earlier.instant;
  }

  StreamBatch result{.batches = 1};
  if (rows || target.snapshot) {
    WriteRequest request{.operation = settings_.operation,
                         .create_if_missing = true,
                         .finish_plan = ExecutePlan,
                         .checkpoint = checkpoint};
    if (rows) {
      rows = Watched(rows, target.hints, [&](const arrow::RecordBatch* batch) {
        if (batch == nullptr) errors.Flush();
      });
      result.commit = WriteRows(context_, *rows, request);
    } else {
      errors.Flush();
      result.commit = WriteCheckpoint(context_, request);
    }
  }
  errors.Flush();
  result.commit.deleted += earlier.deleted;
  result.records = fetched.records.value_or(rows_read);
  result.rejected = errors.count();
  return result;
}

}  // namespace parka
