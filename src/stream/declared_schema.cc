#include "stream/declared_schema.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <utility>

#include "base/error.h"
#include "base/rows.h"
#include "format/avro/plan.h"
#include "ingest/bad_rows.h"
#include "stream/avro_defaults.h"
#include "stream/text_file.h"
#include "table/column_names.h"
#include "table/held_rows.h"
#include "table/value_cast.h"

namespace parka {
namespace {

// Where a column's values come from: the input, or else a constant, or else nulls.
struct Origin {
  std::optional<int> column;
  ArrayPtr constant;
};

ArrayPtr ValuesOf(const Origin& origin, const arrow::Field& field, const SourceBatch& batch) {
  const std::int64_t rows = batch.rows->num_rows();
  if (!origin.column && !origin.constant) return Nulls(field.type(), rows);
  const ArrayPtr values = origin.column
                              ? batch.rows->column(*origin.column)
                              : TakeValues(origin.constant, std::vector<std::int32_t>(rows));
  try {
    return CastValues(values, field.type(), {.on_rounded = [](std::string_view) {}});
  } catch (const BadValue& bad) {
    bad.Report(batch.name_row, field.name());
  }
}

}  // namespace

DeclaredSchema::DeclaredSchema(std::string location, const Properties& registry_settings,
                               const StorageOptions& storage)
    : location_(std::move(location)) {
  if (location_.starts_with("http://") || location_.starts_with("https://")) {
    registry_.emplace(location_, registry_settings);
  } else {
    Parse(ReadTextFile(location_, storage));
  }
}

void DeclaredSchema::Refresh() {
  if (registry_) Parse(registry_->NamedSchema());
}

void DeclaredSchema::Parse(const std::string& json) {
  try {
    const avro::RecordPlan plan(json, {.input_types = true});
    schema_ = arrow::schema(ToTableFields(plan.schema()->fields(), "", [](const std::string&) {}));
    defaults_ = DefaultsOf(plan.record());
  } catch (const Error& error) {
    Fail(ErrorCode::kInvalidArgument, registry_ ? "the registry's schema" : location_,
         " is not an Avro schema that Parka can use: ", error.what());
  }
}

std::shared_ptr<RowSource> DeclaredSchema::Apply(const std::shared_ptr<RowSource>& source,
                                                 const SourceHints& hints) const {
  const SchemaPtr given = source->Open(hints);
  arrow::FieldVector fields = schema_->fields();
  for (const FieldPtr& field : given->fields()) {
    if (field->name().starts_with("_hoodie_") && !schema_->GetFieldByName(field->name()))
      fields.push_back(field);
  }
  const auto matches = MatchFields(fields, given->fields());
  std::vector<Origin> origins;
  const FieldIndex with_default(defaults_->schema()->fields());
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::optional<int> constant = with_default.Find(fields[i]->name());
    origins.push_back({matches[i], constant ? defaults_->column(*constant) : nullptr});
  }
  const SchemaPtr schema = arrow::schema(std::move(fields));
  const auto convert = [schema, origins](const SourceBatch& batch) {
    arrow::ArrayVector columns;
    for (int i = 0; i < schema->num_fields(); ++i)
      columns.push_back(ValuesOf(origins[i], *schema->field(i), batch));
    return SourceBatch{arrow::RecordBatch::Make(schema, batch.rows->num_rows(), columns),
                       batch.name_row};
  };
  return DrawRows(source->Name(), schema, [source, convert, reject = hints.reject] {
    const std::optional<SourceBatch> batch = source->Next();
    return batch ? std::optional(convert(reject ? WithoutBadRows(*batch, convert, reject) : *batch))
                 : batch;
  });
}

}  // namespace parka
