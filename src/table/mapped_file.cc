#include "table/mapped_file.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <parquet/schema.h>

#include <utility>

#include "base/error.h"

namespace parka {
namespace {

class MappedFile final : public BaseFile {
 public:
  MappedFile(std::unique_ptr<BaseFile> file, MappingPtr mapping, std::string name)
      : file_(std::move(file)), mapping_(std::move(mapping)), name_(std::move(name)) {
    for (int group = 0; group < file_->row_groups(); ++group) AddRowGroup(file_->RowsIn(group));
  }

  std::int64_t RawBytesIn(int group) const override { return file_->RawBytesIn(group); }
  std::optional<std::string> KeyValue(const std::string& key) const override {
    return file_->KeyValue(key);
  }

  void Read(int group, const SchemaPtr& columns, const Visitor& visit) const override {
    file_->Read(group, mapping_->StoredColumns(*columns), Converting(columns, visit));
  }

  void ReadRows(int group, const SchemaPtr& columns, std::span<const std::int32_t> rows,
                const Visitor& visit) const override {
    file_->ReadRows(group, mapping_->StoredColumns(*columns), rows, Converting(columns, visit));
  }

  void ReadWithin(int group, const SchemaPtr& column, const RangeTest& may_hold,
                  const Visitor& visit) const override {
    if (!mapping_->IsVerbatim(column->field(0)->name())) return Read(group, column, visit);
    file_->ReadWithin(group, mapping_->StoredColumns(*column), may_hold, Converting(column, visit));
  }

  std::optional<std::string> Fingerprint(int group, const arrow::Field& column) const override {
    const FieldPtr stored = Verbatim(column);
    return stored ? file_->Fingerprint(group, *stored) : std::nullopt;
  }

  ColumnBounds Bounds(int group, const arrow::Field& column) const override {
    const FieldPtr stored = mapping_->StoredAs(column);
    if (!stored) return {.may_have_values = false};
    ColumnBounds bounds = file_->Bounds(group, *stored);
    if (mapping_->IsVerbatim(column.name())) return bounds;
    const bool converts = bounds.min && bounds.max && mapping_->KeepsOrder(column.name());
    bounds.min = converts ? ConvertBound(*bounds.min, column) : nullptr;
    bounds.max = converts ? ConvertBound(*bounds.max, column) : nullptr;
    if (!bounds.min || !bounds.max) bounds.min = bounds.max = nullptr;
    return bounds;
  }

  std::optional<std::int64_t> NullsIn(int group, const arrow::Field& column) const override {
    const FieldPtr stored = mapping_->StoredAs(column);
    return stored ? file_->NullsIn(group, *stored) : std::nullopt;
  }

  bool MayHaveNan(int group, const arrow::Field& column) const override {
    const FieldPtr stored = mapping_->StoredAs(column);
    return !stored ||
           (!arrow::is_integer(stored->type()->id()) && file_->MayHaveNan(group, *stored));
  }

  bool Holds(int group, const arrow::Field& column, std::span<const std::int32_t> rows,
             const arrow::Array& values) const override {
    const FieldPtr stored = Verbatim(column);
    return stored && file_->Holds(group, *stored, rows, values);
  }

  // A chunk names its column, so that of a renamed one will not do.
  std::optional<EncodedColumn> Chunks(int group, const parquet::SchemaDescriptor& target,
                                      int index) const override {
    const std::string& name = target.group_node()->field(index)->name();
    const FieldPtr stored = Verbatim(arrow::Field(name, arrow::null()));
    if (!stored || stored->name() != name) return std::nullopt;
    return file_->Chunks(group, target, index);
  }

 private:
  // Null unless the file has the column's values as they are.
  FieldPtr Verbatim(const arrow::Field& column) const {
    return mapping_->IsVerbatim(column.name()) ? mapping_->StoredAs(column) : nullptr;
  }

  Visitor Converting(const SchemaPtr& columns, const Visitor& visit) const {
    return [this, &columns, &visit](BatchPtr stored, std::int64_t first_row) {
      BatchPtr rows = WithContext(ErrorCode::kCorrupt, name_,
                                  [&] { return mapping_->Convert(*stored, columns); });
      stored.reset();
      return visit(std::move(rows), first_row);
    };
  }

  // Null if it has no equal: a bound need not be a value that occurs.
  std::shared_ptr<arrow::Scalar> ConvertBound(const arrow::Scalar& bound,
                                              const arrow::Field& column) const {
    try {
      const ArrayPtr value = Unwrap(arrow::MakeArrayFromScalar(bound, 1));
      return Unwrap(mapping_->Convert(value, column)->GetScalar(0));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      return nullptr;
    }
  }

  const std::unique_ptr<BaseFile> file_;
  const MappingPtr mapping_;
  const std::string name_;
};

}  // namespace

std::unique_ptr<BaseFile> MapFile(std::unique_ptr<BaseFile> file, MappingPtr mapping,
                                  std::string name) {
  return std::make_unique<MappedFile>(std::move(file), std::move(mapping), std::move(name));
}

}  // namespace parka
