#include "stream/keyed_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <utility>

#include "api/handles.h"
#include "format/adapt.h"
#include "format/meta_columns.h"
#include "stream/scan_rows.h"
#include "table/held_rows.h"

namespace parka {
namespace {

using Purpose = ConformOptions::Purpose;

SchemaPtr WithDeleteFlag(const SchemaPtr& schema) {
  if (schema->GetFieldByName(kIsDeletedColumn)) return schema;
  return Unwrap(
      schema->AddField(schema->num_fields(), arrow::field(kIsDeletedColumn, arrow::boolean())));
}

}  // namespace

KeyedRows::KeyedRows(const StreamTarget& target, SchemaPtr schema, KeyGenerator generator)
    : target_(target), schema_(std::move(schema)), generator_(std::move(generator)) {}

KeyedRows::KeyedRows(RowSource* source, const StreamTarget& target, Purpose purpose)
    : KeyedRows(target, nullptr, KeyGenerator({}, arrow::Schema({}))) {
  std::optional<ConformedSource> conformed;
  if (source != nullptr)
    conformed.emplace(*source, target.hints,
                      ConformOptions{purpose, target.hints.null_for_missing_columns});
  const SchemaPtr columns = conformed ? conformed->schema() : target.snapshot->schema();
  schema_ = purpose == Purpose::kRows ? WithDeleteFlag(columns) : columns;
  generator_ = KeyGenerator(target.ConfigFor(*columns).properties(),
                            purpose == Purpose::kRows ? *columns : *target.snapshot->schema());
  while (std::optional<ConformedBatch> batch = conformed ? conformed->Next() : std::nullopt) {
    arrow::ArrayVector arrays = batch->rows->columns();
    const std::int64_t count = batch->rows->num_rows();
    arrays.resize(schema_->num_fields(),
                  batch->is_deleted ? batch->is_deleted : Nulls(arrow::boolean(), count));
    Add(arrow::RecordBatch::Make(schema_, count, std::move(arrays)), std::move(batch->name_row));
  }
}

void KeyedRows::Add(BatchPtr rows, RowNamer name_row) {
  keys_.push_back(
      std::static_pointer_cast<arrow::StringArray>(generator_.RecordKeys(*rows, name_row)));
  const Settings settings(target_.context.options.writer);
  bytes_ += ByteSize(*rows);
  if (!spill_ && bytes_ > settings.memory_bytes / 8)
    spill_ = std::make_unique<SpillFile>(settings.spill_dir);
  batches_.push_back(spill_ ? spill_->Add(*rows).rows : std::move(rows));
  namers_.push_back(std::move(name_row));
}

std::string_view KeyedRows::KeyOf(RowRef row) const { return keys_[row.batch]->GetView(row.row); }

std::vector<SourceBatch> KeyedRows::Named() const {
  std::vector<SourceBatch> named;
  named.reserve(batches_.size());
  for (size_t i = 0; i < batches_.size(); ++i) named.push_back({batches_[i], namers_[i]});
  return named;
}

KeyedRows KeyedRows::Stored(std::span<const RowRef> rows, const SchemaPtr& columns) const {
  KeyedRows stored(target_, columns, generator_);
  if (rows.empty() || !target_.snapshot) return stored;
  const SchemaPtr key_columns = SelectColumns(*schema_, generator_.key_fields());
  arrow::ArrayVector keys;
  for (const FieldPtr& field : key_columns->fields())
    keys.push_back(Gather(batches_, schema_->GetFieldIndex(field->name()), field->type(), rows));
  const Input wanted(
      HoldRows("the batch",
               {{arrow::RecordBatch::Make(key_columns, std::ssize(rows), keys), NameStoredRow}}));
  const Table table(std::make_shared<const Table::State>(Table::State{target_.context}));
  const auto found = RowsOfScan("the table", table.GetRows(wanted));
  while (const std::optional<SourceBatch> batch = found->Next())
    stored.Add(AdaptBatch(*batch->rows, columns), NameStoredRow);
  return stored;
}

}  // namespace parka
