#include "merge/log_rows.h"

#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "base/error.h"
#include "base/rows.h"
#include "format/adapt.h"
#include "format/avro/arrow_schema.h"
#include "format/log_content.h"
#include "format/meta_columns.h"
#include "format/parquet/parquet_file.h"
#include "table/snapshot_columns.h"

namespace parka {
namespace {

BatchPtr DecodeRows(const LogBlock& block, const SchemaPtr& columns) {
  if (block.type == LogBlockType::kAvroData) {
    const BatchPtr stored =
        DecodeAvroBlock(*block.content, block.Header(LogHeader::kSchema), columns->field_names());
    return AdaptBatch(*stored, columns);
  }
  if (block.type != LogBlockType::kParquetData) {
    Fail(ErrorCode::kUnsupported, "blocks of type ", static_cast<int>(block.type),
         " are not supported; Parka reads Avro and Parquet data blocks");
  }
  const ParquetFile file(std::make_shared<arrow::io::BufferReader>(block.content), "its content");
  std::vector<BatchPtr> groups;
  groups.reserve(file.row_groups());
  for (int group = 0; group < file.row_groups(); ++group)
    groups.push_back(file.ReadAll(group, columns));
  return ConcatenateRows(columns, groups);
}

LogRows DecodeDeletes(const LogBlock& block, const Snapshot& snapshot, const KeyReader* keys) {
  std::vector<TypePtr> types;
  for (const std::string& field : snapshot.table().config().merge_rules().ordering_fields) {
    types.push_back(FindField(*snapshot.schema(), field)->type());
  }
  const DeletedKeys deletes = DecodeDeleteBlock(*block.content, types);
  return {.count = deletes.keys->length(),
          .deleted = std::vector<bool>(deletes.keys->length(), true),
          .ordering = OrderingValues(deletes.ordering),
          .keys = keys != nullptr ? keys->OfRecordKeys(deletes.keys) : KeyColumn()};
}

}  // namespace

SchemaPtr ColumnsForMerging(const Snapshot& snapshot, const arrow::Schema& wanted,
                            const KeyReader* keys) {
  const MergeRules& rules = snapshot.table().config().merge_rules();
  std::vector<std::string> names = wanted.field_names();
  for (const std::string& field : rules.ordering_fields) {
    const FieldPtr found = FindField(*snapshot.schema(), field);
    if (!found || !OrderingValues::CanOrder(*found->type())) {
      Fail(ErrorCode::kUnsupported, "the table's ordering column ", field,
           " is missing from its schema or is nested; correct ", property::kOrderingFields);
    }
    names.push_back(field);
  }
  if (keys != nullptr) std::ranges::copy(keys->columns()->field_names(), std::back_inserter(names));
  names.insert(names.end(), {kIsDeletedColumn, rules.delete_field, kOperationColumn});

  // Any column can be absent from a partial update.
  arrow::FieldVector fields = SelectColumns(*snapshot.stored_schema(), names)->fields();
  for (FieldPtr& field : fields) field = field->WithNullable(true);
  return arrow::schema(std::move(fields));
}

LogRows DecodeLogRows(const LogBlock& block, const Snapshot& snapshot, const SchemaPtr& columns,
                      const KeyReader* keys) {
  if (!block.content) Fail(ErrorCode::kCorrupt, "it has no content");
  if (block.type == LogBlockType::kDelete) return DecodeDeletes(block, snapshot, keys);

  const MergeRules& rules = snapshot.table().config().merge_rules();
  const std::string& schema = block.Header(LogHeader::kSchema);
  SchemaPtr decoded = columns;
  if (schema.find(kOperationColumn) != std::string::npos &&
      columns->GetFieldIndex(kOperationColumn) < 0) {
    decoded = Unwrap(columns->AddField(columns->num_fields(), MetaField(kOperationColumn)));
  }
  const MappingPtr mapping = MappingFor(snapshot, block.Header(LogHeader::kInstantTime));
  LogRows log{.rows = mapping ? mapping->Convert(
                                    *DecodeRows(block, mapping->StoredColumns(*decoded)), decoded)
                              : DecodeRows(block, decoded)};
  log.count = log.rows->num_rows();
  log.deleted = MarkedAsDeleted(*log.rows, rules);
  log.ordering = OrderingValues(*log.rows, rules.ordering_fields);
  if (keys != nullptr) log.keys = keys->Of(*log.rows);
  if (block.Header(LogHeader::kIsPartial) == "true") {
    const SchemaPtr present = avro::ToArrowSchema(schema);
    for (const FieldPtr& column : columns->fields()) {
      const FieldPtr stored = mapping ? mapping->StoredAs(*column) : column;
      log.supplied.push_back(stored && present->GetFieldIndex(stored->name()) >= 0);
    }
    log.has_ordering = std::ranges::all_of(rules.ordering_fields, [&](const std::string& field) {
      return FindField(*present, field) != nullptr;
    });
  }
  return log;
}

std::vector<bool> MarkedAsDeleted(const arrow::RecordBatch& rows, const MergeRules& rules) {
  std::vector<bool> deleted;
  const auto mark = [&](const ArrayPtr& column, const auto& is_marker) {
    for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
      if (column->IsNull(row) || !is_marker(row)) continue;
      deleted.resize(rows.num_rows());
      deleted[row] = true;
    }
  };
  const auto mark_text = [&](const ArrayPtr& column, std::string_view marker) {
    if (!column) return;
    mark(column, [&](std::int64_t row) {
      return column->type_id() == arrow::Type::STRING
                 ? static_cast<const arrow::StringArray&>(*column).GetView(row) == marker
                 : Unwrap(column->GetScalar(row))->ToString() == marker;
    });
  };
  const ArrayPtr flags = rows.GetColumnByName(kIsDeletedColumn);
  if (flags && flags->type_id() == arrow::Type::BOOL) {
    mark(flags, [&](std::int64_t row) {
      return static_cast<const arrow::BooleanArray&>(*flags).Value(row);
    });
  }
  mark_text(rows.GetColumnByName(kOperationColumn), "D");
  mark_text(rows.GetColumnByName(kOperationColumn), "-U");
  if (!rules.delete_field.empty())
    mark_text(ColumnAt(rows, rules.delete_field), rules.delete_marker);
  return deleted;
}

}  // namespace parka
