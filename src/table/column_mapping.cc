#include "table/column_mapping.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/adapt.h"
#include "format/retype.h"

namespace parka {
namespace {

using Shape = SchemaColumn::Shape;
using DataPtr = std::shared_ptr<arrow::ArrayData>;

// The part of `parent` that is `child` of the same column in another version, at `place` there.
const SchemaColumn* Counterpart(const SchemaColumn& parent, const SchemaColumn& child,
                                size_t place) {
  const std::vector<SchemaColumn>& parts = parent.children;
  const bool is_there =
      place < parts.size() && (parent.shape != Shape::kStruct || parts[place].id == child.id);
  const auto found = is_there ? parts.begin() + static_cast<std::ptrdiff_t>(place)
                              : std::ranges::find(parts, child.id, &SchemaColumn::id);
  return found != parts.end() && found->shape == child.shape ? &*found : nullptr;
}

// A required field is null only where its struct is, and Arrow's writers want no null even there.
DataPtr WithoutNulls(const arrow::ArrayData& values) {
  DataPtr data = values.Copy();
  data->buffers[0] = nullptr;
  data->null_count = 0;
  for (int i = 0; data->type->id() == arrow::Type::STRUCT && i < data->type->num_fields(); ++i) {
    if (!data->type->field(i)->nullable()) data->child_data[i] = WithoutNulls(*data->child_data[i]);
  }
  return data;
}

}  // namespace

ColumnMapping::ColumnMapping(const std::vector<const SchemaColumn*>& roots) {
  Source whole = Trace(roots);
  is_by_name_ = whole.is_verbatim;
  for (Source& source : whole.parts) {
    const std::string name = source.wanted->name();
    sources_.emplace(name, std::move(source));
  }
}

ColumnMapping::Source ColumnMapping::Trace(const std::vector<const SchemaColumn*>& lineage) {
  const SchemaColumn& stored = *lineage.front();
  const SchemaColumn& wanted = *lineage.back();
  Source source{.wanted = wanted.ToField(), .stored = stored.ToField(), .is_verbatim = true};
  for (size_t i = 1; i < lineage.size() && wanted.shape == Shape::kScalar; ++i) {
    const TypePtr& from = lineage[i - 1]->scalar;
    const TypePtr& to = lineage[i]->scalar;
    if (from->Equals(*to)) continue;
    source.steps.push_back(to);
    // Every reader of files takes this one step itself.
    source.is_verbatim =
        source.is_verbatim && from->id() == arrow::Type::INT32 && to->id() == arrow::Type::INT64;
  }

  for (size_t place = 0; place < wanted.children.size(); ++place) {
    const SchemaColumn& child = wanted.children[place];
    // A gap ends the lineage, because Hudi can give a dropped column's id out again.
    std::vector<const SchemaColumn*> of_child;
    for (const SchemaColumn* parent : lineage) {
      const SchemaColumn* same = Counterpart(*parent, child, place);
      if (same == nullptr) break;
      of_child.push_back(same);
    }
    bool is_by_name = false;
    if (of_child.size() == lineage.size()) {
      const SchemaColumn& old = *of_child.front();
      is_by_name = source.parts.emplace_back(Trace(of_child)).is_verbatim &&
                   old.name == child.name && (child.nullable || !old.nullable);
    } else {
      source.parts.push_back({.wanted = child.ToField()});
      is_by_name = child.nullable && std::ranges::none_of(stored.children, [&](const auto& old) {
                     return ToLower(old.name) == ToLower(child.name);
                   });
    }
    source.is_verbatim = source.is_verbatim && is_by_name;
  }
  return source;
}

const ColumnMapping::Source* ColumnMapping::Find(const std::string& name) const {
  const auto found = sources_.find(name);
  return found == sources_.end() ? nullptr : &found->second;
}

FieldPtr ColumnMapping::StoredAs(const arrow::Field& column) const {
  const Source* source = Find(column.name());
  if (source == nullptr) return column.Copy();
  if (!source->stored) return nullptr;
  return arrow::field(source->stored->name(),
                      source->is_verbatim ? column.type() : source->stored->type());
}

bool ColumnMapping::IsVerbatim(const std::string& name) const {
  const Source* source = Find(name);
  return source == nullptr || source->is_verbatim;
}

bool ColumnMapping::KeepsOrder(const std::string& name) const {
  const Source* source = Find(name);
  if (source == nullptr) return true;
  if (!source->stored || !source->parts.empty()) return false;
  const auto is_number = [](const TypePtr& type) {
    return arrow::is_numeric(type->id()) || arrow::is_decimal(type->id());
  };
  return source->steps.empty() ||
         (is_number(source->stored->type()) && std::ranges::all_of(source->steps, is_number));
}

SchemaPtr ColumnMapping::StoredColumns(const arrow::Schema& columns) const {
  arrow::FieldVector fields;
  std::set<std::string> seen;
  for (const FieldPtr& column : columns.fields()) {
    FieldPtr stored = StoredAs(*column);
    if (stored && seen.insert(stored->name()).second) fields.push_back(std::move(stored));
  }
  return arrow::schema(std::move(fields));
}

ArrayPtr ColumnMapping::ApplyToFields(const Source& source, const arrow::StructArray& stored,
                                      const TypePtr& type) {
  const std::int64_t rows = stored.length();
  BufferPtr validity = stored.null_count() > 0 ? stored.null_bitmap() : nullptr;
  if (validity && stored.offset() != 0) {
    validity = Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), validity->data(),
                                                  stored.offset(), rows));
  }
  const DataPtr data = arrow::ArrayData::Make(type, rows, {validity}, stored.null_count());
  for (const Source& part : source.parts) {
    const int index = part.stored ? stored.struct_type()->GetFieldIndex(part.stored->name()) : -1;
    // Flattened, since what lies under a null struct need not convert.
    const ArrayPtr values = index < 0 ? Nulls(part.wanted->type(), rows)
                                      : Apply(part, Unwrap(stored.GetFlattenedField(index)));
    data->child_data.push_back(part.wanted->nullable() ? values->data()
                                                       : WithoutNulls(*values->data()));
  }
  return arrow::MakeArray(data);
}

ArrayPtr ColumnMapping::Apply(const Source& source, const ArrayPtr& stored) {
  const TypePtr& type = source.wanted->type();
  if (type->id() == arrow::Type::STRUCT) {
    return ApplyToFields(source, static_cast<const arrow::StructArray&>(*stored), type);
  }
  if (source.parts.empty()) {
    ArrayPtr values = stored;
    for (const TypePtr& step : source.steps) values = Retype(values, step);
    return values;
  }
  const DataPtr data = stored->data()->Copy();
  const ArrayPtr elements = arrow::MakeArray(data->child_data[0]);
  const ArrayPtr converted =
      type->id() == arrow::Type::LIST
          ? Apply(source.parts[0], elements)
          : ApplyToFields(source, static_cast<const arrow::StructArray&>(*elements),
                          type->field(0)->type());
  data->type = type;
  data->child_data[0] = converted->data();
  return arrow::MakeArray(data);
}

ArrayPtr ColumnMapping::Convert(const ArrayPtr& stored, const arrow::Field& column) const {
  const Source* source = Find(column.name());
  if (source == nullptr || source->is_verbatim) return stored;
  try {
    return AdaptArray(Apply(*source, stored), column.type());
  } catch (const Error& error) {
    Fail(error.code(), "column ", Quote(column.name()), ": ", error.what());
  }
}

BatchPtr ColumnMapping::Convert(const arrow::RecordBatch& stored, const SchemaPtr& columns) const {
  arrow::ArrayVector arrays;
  arrays.reserve(columns->num_fields());
  for (const FieldPtr& column : columns->fields()) {
    const FieldPtr field = StoredAs(*column);
    arrays.push_back(field ? Convert(stored.GetColumnByName(field->name()), *column)
                           : Nulls(column->type(), stored.num_rows()));
  }
  return arrow::RecordBatch::Make(columns, stored.num_rows(), std::move(arrays));
}

}  // namespace parka
