#include "table/conform.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/meta_columns.h"
#include "table/column_names.h"
#include "table/schema_evolution.h"
#include "table/table_types.h"
#include "table/value_cast.h"

namespace parka {
namespace {

constexpr std::int64_t kBatchRowsMax = 65'536;
constexpr std::int64_t kLookAheadBytes = std::int64_t{64} * 1024 * 1024;

// Whether the column is Hudi's or pandas' bookkeeping rather than the user's data.
bool IsReserved(const std::string& name) {
  const std::string key = NameKey(name);
  return IsMetaColumn(key) || key == kOperationColumn || key == kIsDeletedColumn ||
         IsPandasIndex(key);
}

std::vector<std::string> HintedColumns(const SourceHints& hints) {
  std::vector<std::string> all = hints.key_columns;
  all.insert(all.end(), hints.partition_columns.begin(), hints.partition_columns.end());
  all.insert(all.end(), hints.ordering_columns.begin(), hints.ordering_columns.end());
  return all;
}

// Whether the input has the column, which may lie inside JSON text or an encoded struct.
bool HasColumn(const arrow::FieldVector& input, const std::string& name, bool table_exists) {
  const FieldIndex index(input);
  if (index.Find(name)) return true;
  const size_t dot = name.find('.');
  const std::optional<int> parent = index.Find(name.substr(0, dot));
  if (!parent) return false;
  const TypePtr type = ValueType(input[*parent]->type());
  if (FamilyOf(type) == Family::kText) return table_exists;
  return FamilyOf(type) == Family::kStruct &&
         HasColumn(type->fields(), name.substr(dot + 1), table_exists);
}

// Those of `table` that are at, or on the way to, one of `wanted`, and that the input has.
arrow::FieldVector KeyFields(const arrow::FieldVector& table, const arrow::FieldVector& input,
                             const std::string& parent, const std::vector<std::string>& wanted) {
  const auto matches = MatchFields(table, input);
  arrow::FieldVector result;
  for (size_t i = 0; i < table.size(); ++i) {
    const std::optional<int> match = matches[i];
    if (!match) continue;
    const std::string path = ChildPath(parent, table[i]->name());
    const bool on_the_way = std::ranges::any_of(
        wanted, [&](const std::string& column) { return column.starts_with(path + "."); });
    if (!on_the_way && std::ranges::find(wanted, path) == wanted.end()) continue;
    TypePtr type = table[i]->type();
    const TypePtr given = ValueType(input[*match]->type());
    if (on_the_way && given->id() == arrow::Type::STRUCT) {
      type = arrow::struct_(KeyFields(type->fields(), given->fields(), path, wanted));
      if (type->num_fields() == 0) continue;
    }
    result.push_back(arrow::field(table[i]->name(), type));
  }
  return result;
}

// `evolved` is `table`, and then any fields that an input would add, at any depth.
void RefuseNewFields(const arrow::FieldVector& table, const arrow::FieldVector& evolved,
                     const std::string& parent) {
  if (evolved.size() > table.size()) {
    Fail(ErrorCode::kInvalidInput, "the table has no column ",
         Quote(ChildPath(parent, evolved[table.size()]->name())),
         ", and an update adds none. Check its spelling, or add it with an upsert");
  }
  for (size_t i = 0; i < evolved.size(); ++i) {
    RefuseNewFields(table[i]->type()->fields(), evolved[i]->type()->fields(),
                    ChildPath(parent, table[i]->name()));
  }
}

ArrayPtr NullsAsFalse(const ArrayPtr& flags) {
  if (flags->null_count() == 0) return flags;
  arrow::BooleanBuilder builder;
  Check(builder.Reserve(flags->length()));
  for (const std::optional<bool> flag : static_cast<const arrow::BooleanArray&>(*flags)) {
    builder.UnsafeAppend(flag.value_or(false));
  }
  return Unwrap(builder.Finish());
}

// One column of the output.
struct Target {
  FieldPtr field;
  std::optional<int> source;
  TextStyle style;
};

}  // namespace

struct ConformedSource::State {
  State(RowSource& source, SourceHints hints) : source(source), hints(std::move(hints)) {}

  void Plan(ConformOptions::Purpose purpose) {
    CheckNesting(*input);
    const arrow::FieldVector table =
        hints.table_schema ? hints.table_schema->fields() : arrow::FieldVector();
    const FieldIndex table_index(table);
    arrow::FieldVector data;
    std::vector<int> positions;
    for (int i = 0; i < input->num_fields(); ++i) {
      const std::string& name = input->field(i)->name();
      if (IsReserved(name) && !table_index.Find(name)) continue;
      data.push_back(input->field(i));
      positions.push_back(i);
    }
    const ColumnSampler sample = [&](int i) { return Sample(positions[i]); };
    if (purpose == ConformOptions::Purpose::kKeys) {
      schema = arrow::schema(PlanKeys(data));
    } else if (purpose == ConformOptions::Purpose::kSomeColumns) {
      schema = arrow::schema(PlanSomeColumns(table, data, sample));
    } else {
      RequireColumns("key", hints.key_columns, data);
      RequireColumns("partition", hints.partition_columns, data);
      RequireColumns("ordering", hints.ordering_columns, data);
      if (data.empty()) Fail(ErrorCode::kInvalidInput, "there are no columns to write");
      schema = arrow::schema(EvolveColumns(table, data, hints, sample));
      if (!hints.table_schema) NoteTextOrdering();
    }
    const auto matches = MatchFields(schema->fields(), data);
    for (int i = 0; i < schema->num_fields(); ++i) {
      Target& target = targets.emplace_back(Target{.field = schema->field(i)});
      if (const std::optional<int> match = matches[i]) target.source = positions[*match];
      if (target.source) RefusePeriods(*input->field(*target.source));
      target.style.key_paths = PathsWithin(target.field->name(), hints.key_columns);
      target.style.on_rounded = NoteRounding(target.field->name(), hints.note);
    }
    const arrow::FieldVector special = {arrow::field(kIsDeletedColumn, arrow::boolean()),
                                        MetaField(kRecordKeyColumn)};
    const auto special_matches = MatchFields(special, input->fields());
    is_deleted = {.field = special[0], .source = special_matches[0]};
    record_key = {.field = special[1], .source = special_matches[1]};
  }

  void NoteTextOrdering() const {
    for (const std::string& name : hints.ordering_columns) {
      const std::optional<std::string> path = ResolveColumn(schema->fields(), name);
      if (!path || FamilyOf(FindField(*schema, *path)->type()) != Family::kText) continue;
      hints.note(Concat("the ordering column ", Quote(*path), " will hold text, so its values ",
                        "compare character by character, not as numbers or times"));
    }
  }

  void RequireColumns(std::string_view role, const std::vector<std::string>& names,
                      const arrow::FieldVector& data) const {
    for (const std::string& name : names) {
      if (HasColumn(data, name, hints.table_schema != nullptr)) continue;
      Fail(ErrorCode::kInvalidInput, "the ", role, " column ", Quote(name),
           " is missing; the columns are ", ListNames(input->fields()));
    }
  }

  arrow::FieldVector PlanKeys(const arrow::FieldVector& data) const {
    const arrow::FieldVector table =
        hints.table_schema ? hints.table_schema->fields() : ToTableFields(data, "", hints.note);
    std::vector<std::string> wanted;
    for (const std::string& name : HintedColumns(hints)) {
      if (auto path = ResolveColumn(table, name)) wanted.push_back(*std::move(path));
    }
    return KeyFields(table, data, "", wanted);
  }

  arrow::FieldVector PlanSomeColumns(const arrow::FieldVector& table,
                                     const arrow::FieldVector& data,
                                     const ColumnSampler& sample) const {
    const auto matches = MatchFields(table, data);
    arrow::FieldVector given;
    for (size_t i = 0; i < table.size(); ++i) {
      if (matches[i]) given.push_back(table[i]);
    }
    // Nothing is widened, so there is nothing to note: a value that does not fit fails its cast.
    SourceHints quiet = hints;
    quiet.note = [](const std::string&) {};
    RefuseNewFields(given, EvolveColumns(given, data, quiet, sample), "");
    return given;
  }

  // Adds the source's next batch to `pending`. Returns false at the end.
  bool Pull() {
    while (!exhausted) {
      std::optional<SourceBatch> batch = source.Next();
      exhausted = !batch;
      if (!batch || batch->rows->num_rows() == 0) continue;
      pending.push_back(*std::move(batch));
      return true;
    }
    return false;
  }

  arrow::ArrayVector Sample(int column) {
    while (sampled_bytes < kLookAheadBytes && Pull()) {
      sampled_bytes += arrow::util::TotalBufferSize(*pending.back().rows);
    }
    arrow::ArrayVector slices;
    for (const SourceBatch& batch : pending) {
      for (std::int64_t row = 0; row < batch.rows->num_rows(); row += kBatchRowsMax) {
        slices.push_back(batch.rows->column(column)->Slice(row, kBatchRowsMax));
      }
    }
    return slices;
  }

  static ArrayPtr Convert(const Target& target, const SourceBatch& batch, bool keeps_nulls = true) {
    const ArrayPtr values = target.source
                                ? batch.rows->column(*target.source)
                                : std::make_shared<arrow::NullArray>(batch.rows->num_rows());
    try {
      const arrow::Field& field = *target.field;
      if (field.name() == kIsDeletedColumn && field.type()->id() == arrow::Type::BOOL &&
          (!target.source || !field.nullable() || !keeps_nulls)) {
        return NullsAsFalse(CastValues(values, field.type(), target.style));
      }
      return CastToField(values, field, target.style);
    } catch (const BadValue& bad) {
      bad.Report(batch.name_row, target.field->name());
    }
  }

  ConformedBatch Conform(const SourceBatch& batch) const {
    arrow::ArrayVector columns;
    columns.reserve(targets.size());
    for (const Target& target : targets) columns.push_back(Convert(target, batch));
    return {.rows = arrow::RecordBatch::Make(schema, batch.rows->num_rows(), std::move(columns)),
            .is_deleted =
                is_deleted.source ? Convert(is_deleted, batch, /*keeps_nulls=*/false) : nullptr,
            .record_key = record_key.source ? Convert(record_key, batch) : nullptr,
            .name_row = batch.name_row};
  }

  // The next `count` rows of the first pending batch.
  SourceBatch Peek(std::int64_t count) const {
    const SourceBatch& whole = pending.front();
    if (count == whole.rows->num_rows()) return whole;
    return {whole.rows->Slice(rows_taken, count),
            [name_row = whole.name_row, first = rows_taken](std::int64_t row) {
              return name_row(first + row);
            }};
  }

  std::optional<ConformedBatch> Next() {
    if (pending.empty() && !Pull()) return std::nullopt;
    const std::int64_t rows_left = pending.front().rows->num_rows() - rows_taken;
    for (std::int64_t count = std::min(rows_left, kBatchRowsMax);; count /= 2) {
      const SourceBatch slice = Peek(count);
      try {
        ConformedBatch result = Conform(slice);
        rows_taken = count == rows_left ? 0 : rows_taken + count;
        if (count == rows_left) pending.pop_front();
        return result;
      } catch (const TooLarge&) {
        if (count == 1) Fail(ErrorCode::kInvalidInput, slice.name_row(0), ": a value exceeds 2 GB");
      }
    }
  }

  RowSource& source;
  SourceHints hints;
  SchemaPtr input;
  SchemaPtr schema;
  std::vector<Target> targets;
  Target is_deleted;
  Target record_key;

  std::deque<SourceBatch> pending;
  std::int64_t rows_taken = 0;  // of the first pending batch
  std::int64_t sampled_bytes = 0;
  bool exhausted = false;
};

ConformedSource::ConformedSource(RowSource& source, const SourceHints& hints,
                                 const ConformOptions& options)
    : state_(std::make_unique<State>(source, hints)) {
  state_->hints.keys_only = options.purpose == ConformOptions::Purpose::kKeys;
  state_->hints.null_for_missing_columns = options.null_for_missing_columns;
  state_->input = source.Open(state_->hints);
  WithContext(ErrorCode::kInvalidInput, source.Name(), [&] { state_->Plan(options.purpose); });
}

ConformedSource::~ConformedSource() = default;

const SchemaPtr& ConformedSource::schema() const { return state_->schema; }

std::optional<ConformedBatch> ConformedSource::Next() { return state_->Next(); }

SchemaPtr ToTableSchema(const arrow::Schema& input) {
  CheckNesting(input);
  arrow::FieldVector fields = input.fields();
  std::erase_if(fields, [](const FieldPtr& field) {
    return IsReserved(field->name()) && field->name() != kIsDeletedColumn;
  });
  for (const FieldPtr& field : fields) RefusePeriods(*field);
  return arrow::schema(ToTableFields(fields, "", [](const std::string&) {}));
}

}  // namespace parka
