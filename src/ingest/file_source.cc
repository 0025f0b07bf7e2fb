// Many files as one stream of rows.
#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/utf8.h>

#include <deque>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "format/meta_columns.h"
#include "ingest/common_type.h"
#include "ingest/file_rows.h"
#include "ingest/input_paths.h"
#include "parka/input.h"
#include "table/schema_evolution.h"

namespace parka {
namespace {

// Whatever is wrong with a file's bytes, it is the input that is at fault, not the table.
template <typename Body>
auto Reading(const std::string& name, const Body& body) {
  try {
    return WithContext(ErrorCode::kInvalidInput, name, body);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt && error.code() != ErrorCode::kUnsupported) throw;
    throw Error(ErrorCode::kInvalidInput, error.what());
  }
}

// Other files may have a struct field that this one lacks, which would hide its absence.
void CheckNestedFields(const TypePtr& table, const TypePtr& given, const std::string& path,
                       const SourceHints& hints) {
  const TypePtr values = ValueType(given);
  const Family family = FamilyOf(values);
  if (family != FamilyOf(table)) return;
  if (family == Family::kStruct) {
    const auto matches = MatchFields(table->fields(), values->fields());
    for (int i = 0; i < table->num_fields(); ++i) {
      const std::string child = ChildPath(path, table->field(i)->name());
      if (const std::optional<int> match = matches[i]) {
        CheckNestedFields(table->field(i)->type(), values->field(*match)->type(), child, hints);
      } else {
        CheckMayBeMissing(*table->field(i), child, hints);
      }
    }
  } else if (IsNested(family)) {
    CheckNestedFields(ElementField(*table)->type(), ElementField(*values)->type(), path, hints);
  }
}

// One file, and where the input's columns are in it.
struct Part {
  Part(InputPath path, const SourceHints& hints)
      : file(path.path, hints.poll), folder_values(std::move(path.folder_values)) {}

  InputFile file;
  std::vector<FolderValue> folder_values;  // only those that the file itself lacks
  std::unique_ptr<FileRows> rows;
  arrow::FieldVector fields;                // the file's own, then one for each folder value
  std::vector<std::optional<int>> sources;  // in `fields`, for each of the input's columns
};

class FileSource final : public RowSource {
 public:
  FileSource(std::vector<std::string> paths, const FileOptions& options)
      : paths_(std::move(paths)), settings_(options) {}

  SchemaPtr Open(const SourceHints& hints) override {
    if (context_) Fail(ErrorCode::kInvalidArgument, "the input has been read already");
    context_ = std::make_unique<ReadContext>(settings_, hints);
    for (InputPath& path : ExpandPaths(paths_)) {
      Part& part = parts_.emplace_back(std::move(path), hints);
      part.file.Poll();
      Reading(part.file.name(), [&] { Describe(part); });
      if (part.fields.empty()) parts_.pop_back();
    }
    if (parts_.empty()) Fail(ErrorCode::kInvalidInput, Name(), " is empty");
    AddFolderFields();
    UnifyColumns();
    for (Part& part : parts_) Reading(part.file.name(), [&] { MatchColumns(part); });
    return schema_;
  }

  std::optional<SourceBatch> Next() override {
    for (; !parts_.empty(); parts_.pop_front(), started_ = false) {
      Part& part = parts_.front();
      std::optional<SourceBatch> batch = Reading(part.file.name(), [&] {
        if (!std::exchange(started_, true)) Start(part);
        return part.rows->Next();
      });
      if (!batch) continue;
      arrow::ArrayVector columns;
      for (int i = 0; i < schema_->num_fields(); ++i) columns.push_back(Column(part, *batch, i));
      batch->rows = arrow::RecordBatch::Make(schema_, batch->rows->num_rows(), std::move(columns));
      return batch;
    }
    return std::nullopt;
  }

  std::string Name() const override {
    if (paths_.size() != 1) return "the input";
    return paths_.front() == "-" ? "standard input" : paths_.front();
  }

 private:
  void Describe(Part& part) const {
    part.rows = OpenFileRows(part.file, *context_);
    part.fields = part.rows->Fields();
    CheckNesting(arrow::Schema(part.fields));
    for (const FieldPtr& field : part.fields) {
      if (!context_->hints().keys_only || context_->IsHinted(field->name())) RefusePeriods(*field);
    }
    FieldIndex names(part.fields);
    arrow::util::InitializeUTF8();
    for (FolderValue& entry : std::exchange(part.folder_values, {})) {
      if (names.Find(entry.column)) continue;
      if (!arrow::util::ValidateUTF8(entry.value.value_or(""))) {
        Fail(ErrorCode::kInvalidInput, "the folder for ", Quote(entry.column), " is not in UTF-8");
      }
      names.Add(entry.column);
      part.folder_values.push_back(std::move(entry));
    }
  }

  void AddFolderFields() {
    for (const Part& part : parts_) {
      for (const auto& [column, value] : part.folder_values) {
        const auto entry =
            folder_profiles_.try_emplace(NameKey(column), column, context_->KnownType(column),
                                         context_->hints(), settings_.spelling);
        if (value) entry.first->second.Add(*value);
      }
    }
    for (Part& part : parts_) {
      for (const FolderValue& entry : part.folder_values) {
        const TextProfile& profile = folder_profiles_.at(NameKey(entry.column));
        part.fields.push_back(arrow::field(entry.column, profile.Type(DecimalMark::kLikelyPoint)));
      }
    }
  }

  void UnifyColumns() {
    arrow::FieldVector columns;
    FieldIndex index;
    for (const Part& part : parts_) {
      // A file's own duplicates stay apart, to be reported or to match columns of their own.
      const size_t earlier = columns.size();
      for (const FieldPtr& field : part.fields) {
        const std::optional<int> position = index.Find(field->name());
        if (!position || static_cast<size_t>(*position) >= earlier) {
          columns.push_back(arrow::field(field->name(), ReadType(*field)));
          index.Add(field->name());
          continue;
        }
        FieldPtr& column = columns[*position];
        Reading(part.file.name(),
                [&] { column = column->WithType(Unify(*column, ReadType(*field))); });
      }
    }
    schema_ = arrow::schema(std::move(columns));
    for (const FieldPtr& column : schema_->fields()) {
      on_rounded_.push_back(NoteRounding(column->name(), context_->hints().note));
    }
  }

  // Text for a column of numbers or dates is read here, where the user's spelling is known.
  TypePtr ReadType(const arrow::Field& field) const {
    if (FamilyOf(field.type()) != Family::kText) return field.type();
    const TypePtr known = context_->KnownType(field.name());
    const bool spelled = known && (IsNumber(FamilyOf(known)) || FamilyOf(known) == Family::kMoment);
    return spelled ? known : field.type();
  }

  TypePtr Unify(const arrow::Field& column, const TypePtr& other) const {
    if (column.type()->Equals(*other)) return other;
    TypePtr common = CommonType(column.type(), other, column.name());
    const FieldPtr in_table = context_->TableField(column.name());
    if (in_table && (!common || common->id() == arrow::Type::STRING)) return in_table->type();
    if (!common) {
      Fail(ErrorCode::kInvalidInput, "column ", Quote(column.name()), " has type ",
           TypeName(*other), ", but earlier files have ", TypeName(*column.type()));
    }
    const auto is_textual = [](const TypePtr& type) {
      return FamilyOf(type) == Family::kText || FamilyOf(type) == Family::kNull;
    };
    if (FamilyOf(common) == Family::kText && !is_textual(column.type())) {
      context_->hints().note(Concat("column ", Quote(column.name()), " will hold text, because ",
                                    "files give it both ", TypeName(*column.type()), " and ",
                                    TypeName(*other)));
    }
    return common;
  }

  void MatchColumns(Part& part) {
    part.sources = MatchFields(schema_->fields(), part.fields);
    const SourceHints& hints = context_->hints();
    for (int i = 0; i < schema_->num_fields(); ++i) {
      const std::string& name = schema_->field(i)->name();
      const FieldPtr field = hints.keys_only ? nullptr : context_->TableField(name);
      if (const std::optional<int> source = part.sources[i]) {
        if (field) CheckNestedFields(field->type(), part.fields[*source]->type(), name, hints);
        continue;
      }
      if (NameKey(name) == kIsDeletedColumn) continue;
      if (context_->IsHinted(name)) {
        Fail(ErrorCode::kInvalidInput, "the column ", Quote(name), " is missing; the columns are ",
             ListNames(part.fields));
      }
      if (hints.keys_only || IsMetaColumn(name)) continue;
      if (field) {
        CheckMayBeMissing(*field, field->name(), hints);
      } else if (!IsPandasIndex(name) && noted_missing_.insert(i).second) {
        hints.note(Concat("column ", Quote(name), " is null for the files that lack it, such as ",
                          part.file.name()));
      }
    }
  }

  void Start(Part& part) {
    const size_t own = part.fields.size() - part.folder_values.size();
    arrow::FieldVector fields(own);
    styles_.assign(part.sources.size(), {});
    for (size_t i = 0; i < part.sources.size(); ++i) {
      const std::optional<int> source = part.sources[i];
      if (!source) continue;
      const FieldPtr& field = part.fields[*source];
      if (static_cast<size_t>(*source) < own) {
        fields[*source] = field->WithType(schema_->fields()[i]->type());
        styles_[i] = part.rows->Style(*source);
        styles_[i].key_paths = PathsWithin(field->name(), context_->hints().key_columns);
      } else {
        styles_[i] = folder_profiles_.at(NameKey(field->name())).Style(DecimalMark::kLikelyPoint);
      }
      styles_[i].on_rounded = on_rounded_[i];
    }
    part.rows->Start(fields);
  }

  ArrayPtr Column(const Part& part, const SourceBatch& batch, int column) const {
    const arrow::Field& field = *schema_->field(column);
    const std::int64_t length = batch.rows->num_rows();
    const std::optional<int> source = part.sources[column];
    if (!source) return Unwrap(arrow::MakeArrayOfNull(field.type(), length));
    try {
      if (*source < batch.rows->num_columns()) {
        return Cast(batch.rows->column(*source), field.type(), styles_[column]);
      }
      const auto& value = part.folder_values[*source - batch.rows->num_columns()].value;
      if (!value) return Unwrap(arrow::MakeArrayOfNull(field.type(), length));
      const ArrayPtr one = Cast(Unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar(*value), 1)),
                                field.type(), styles_[column]);
      return Unwrap(arrow::MakeArrayFromScalar(*Unwrap(one->GetScalar(0)), length));
    } catch (const BadValue& bad) {
      bad.Report(batch.name_row, part.fields[*source]->name());
    }
  }

  // CastValues, except that `type` need not be a table type if `values` have it already.
  static ArrayPtr Cast(const ArrayPtr& values, const TypePtr& type, const TextStyle& style) {
    if (values->type()->Equals(*type)) return values;
    if (type->id() == arrow::Type::NA) return std::make_shared<arrow::NullArray>(values->length());
    return CastValues(values, type, style);
  }

  std::vector<std::string> paths_;
  ReadSettings settings_;
  std::unique_ptr<ReadContext> context_;
  std::deque<Part> parts_;  // those not yet read to the end
  std::map<std::string, TextProfile> folder_profiles_;
  std::set<int> noted_missing_;
  SchemaPtr schema_;
  std::vector<std::function<void(std::string_view)>> on_rounded_;
  bool started_ = false;           // the first part
  std::vector<TextStyle> styles_;  // of the first part
};

}  // namespace

Input Input::FromFiles(std::vector<std::string> paths, const FileOptions& options) {
  return Input(std::make_shared<FileSource>(std::move(paths), options));
}

}  // namespace parka
