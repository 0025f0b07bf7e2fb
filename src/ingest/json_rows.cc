// JSON and JSON Lines files. A first pass finds the types and a second gives the rows.
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/error.h"
#include "base/text.h"
#include "ingest/file_rows.h"
#include "ingest/json_scanner.h"
#include "table/json_column.h"

namespace parka {
namespace {

using arrow::Type;
using Kind = JsonTape::Kind;

// Objects with more different members than this are dictionaries, not records, and stay JSON text.
constexpr size_t kStructFieldsMax = 1000;

// The values found at one place in the rows.
class JsonShape {
 public:
  // The rows themselves.
  explicit JsonShape(const ReadContext& context) : JsonShape(context, "", "", nullptr) {
    is_row_ = true;
  }

  JsonShape(const ReadContext& context, std::string name, std::string path, const TypePtr& known)
      : context_(&context),
        name_(std::move(name)),
        path_(std::move(path)),
        known_(known),
        scalars_(path_, known, context.hints(),
                 {.date_order = context.settings().spelling.date_order}) {
    if (!known || known->id() != Type::STRUCT) return;
    for (const FieldPtr& field : known->fields()) AddMember(field->name(), field->type());
  }

  void Add(const JsonTape& tape, size_t token) {
    const Kind kind = tape.kind(token);
    if (kind == Kind::kNull) return;
    if (kind != Kind::kArray && kind != Kind::kObject) {
      AddScalar(kind, tape.Text(token));
      return;
    }
    (kind == Kind::kArray ? any_array_ : any_object_) = true;
    scalars_.AddOther();
    if (Layout() == Type::STRUCT && kind == Kind::kObject) {
      AddMembers(tape, token);
    } else if (Layout() == (kind == Kind::kArray ? Type::LIST : Type::MAP)) {
      AddElements(tape, token);
    }
  }

  arrow::FieldVector Fields() const {
    arrow::FieldVector fields;
    for (const JsonShape& member : members_) {
      fields.push_back(arrow::field(member.name_, member.InferredType()));
    }
    return fields;
  }

  TextStyle Style(size_t member) const {
    TextStyle style = members_[member].scalars_.Style(DecimalMark::kLikelyPoint);
    // Numbers in JSON always have a point, so the user's choice is for strings alone.
    const bool comma = context_->settings().spelling.decimal_mark == DecimalMark::kComma;
    if (comma && !members_[member].any_number_ && members_[member].any_scalar_) {
      style.decimal_mark = DecimalMark::kComma;
    } else if (context_->settings().spelling.decimal_mark) {
      style.decimal_mark = DecimalMark::kPoint;
    }
    return style;
  }

  size_t member_count() const { return members_.size(); }

 private:
  // STRUCT, LIST or MAP if the values are read as one.
  Type::type Layout() const {
    if (known_) return known_->id();
    const bool too_wide = !is_row_ && members_.size() > kStructFieldsMax;
    if (any_scalar_ || any_array_ == any_object_ || too_wide) return Type::STRING;
    return any_array_ ? Type::LIST : Type::STRUCT;
  }

  TypePtr InferredType() const {
    if (Layout() == Type::STRUCT && !members_.empty()) return arrow::struct_(Fields());
    if (Layout() != Type::LIST && Layout() != Type::MAP) return scalars_.Type(DecimalMark::kPoint);
    const TypePtr like = known_ ? known_ : arrow::list(arrow::null());
    return WithElement(*like, element_ ? element_->InferredType() : ElementField(*like)->type());
  }

  void AddScalar(Kind kind, std::string_view text) {
    any_scalar_ = true;
    if (kind == Kind::kBoolean) {
      scalars_.AddJsonBoolean();
    } else if (kind == Kind::kNumber) {
      any_number_ = true;
      scalars_.AddJsonNumber(text);
    } else {
      scalars_.AddJsonString(text);
    }
  }

  void AddElements(const JsonTape& tape, size_t token) {
    if (!element_) {
      element_ = std::make_unique<JsonShape>(*context_, "", path_,
                                             known_ ? ElementField(*known_)->type() : nullptr);
    }
    const size_t key_tokens = tape.kind(token) == Kind::kObject ? 1 : 0;
    for (size_t at = token + 1; at < tape.End(token); at = tape.End(at + key_tokens)) {
      element_->Add(tape, at + key_tokens);
    }
  }

  void AddMembers(const JsonTape& tape, size_t token) {
    size_t next = 0;
    for (size_t key = token + 1; key < tape.End(token); key = tape.End(key + 1)) {
      if (next >= members_.size() || members_[next].name_ != tape.Text(key)) {
        if (members_.size() > kTextColumnsMax) return;
        next = FindOrAddMember(std::string(tape.Text(key)));
      }
      members_[next++].Add(tape, key + 1);
    }
  }

  size_t FindOrAddMember(const std::string& name) {
    if (const std::optional<int> position = index_.Find(name)) {
      // New names that are alike only once characters are replaced stay apart, to be reported.
      const JsonShape& member = members_[*position];
      if (member.known_ || ToLower(TrimSpaces(member.name_)) == ToLower(TrimSpaces(name))) {
        return *position;
      }
    }
    AddMember(name, is_row_ ? context_->KnownType(name) : nullptr);
    return members_.size() - 1;
  }

  void AddMember(const std::string& name, const TypePtr& known) {
    members_.emplace_back(*context_, name, ChildPath(path_, name), known);
    index_.Add(name);
  }

  const ReadContext* context_;
  std::string name_;
  std::string path_;
  TypePtr known_;
  TextProfile scalars_;
  bool is_row_ = false;
  bool any_scalar_ = false;
  bool any_number_ = false;
  bool any_array_ = false;
  bool any_object_ = false;
  std::vector<JsonShape> members_;
  FieldIndex index_;
  std::unique_ptr<JsonShape> element_;
};

class JsonRows final : public FileRows {
 public:
  JsonRows(const InputFile& file, const std::string& encoding, const ReadContext& context)
      : file_(file), encoding_(encoding) {
    JsonScanner scanner(file, encoding);
    JsonShape rows(context);
    while (scanner.Next()) {
      rows.Add(scanner.object(), 0);
      if (rows.member_count() > kTextColumnsMax) {
        Fail(ErrorCode::kInvalidInput, NameLine(file.name(), scanner.line()),
             ": the rows have more than ", kTextColumnsMax, " different members");
      }
    }
    fields_ = rows.Fields();
    for (size_t i = 0; i < fields_.size(); ++i) styles_.push_back(rows.Style(i));
    // An empty array says that there are no rows, where an empty file may be an accident.
    if (scanner.line() == 0 && scanner.saw_array() && context.hints().table_schema) {
      fields_ = context.hints().table_schema->fields();
      styles_.resize(fields_.size());
    }
  }

  arrow::FieldVector Fields() const override { return fields_; }
  TextStyle Style(int column) const override { return styles_[column]; }

  void Start(const arrow::FieldVector& fields) override {
    scanner_ = std::make_unique<JsonScanner>(file_, encoding_);
    const TypePtr type = arrow::struct_(fields);
    rows_ = std::make_unique<JsonColumn>(type);
    row_overhead_ = CountFields(*type) * sizeof(std::int64_t);
  }

  std::optional<SourceBatch> Next() override {
    std::vector<std::int64_t> lines;
    size_t bytes = 0;
    while (lines.size() < kTextBatchRows && bytes < kTextBatchBytes && scanner_->Next()) {
      lines.push_back(scanner_->line());
      bytes += scanner_->size() + row_overhead_;
      try {
        rows_->Append(scanner_->object(), 0);
      } catch (const BadValue& bad) {
        bad.Report(NameByLines(file_.name(), {lines.back()}), "");
      }
    }
    if (lines.empty()) return std::nullopt;
    return SourceBatch{Unwrap(arrow::RecordBatch::FromStructArray(rows_->Finish())),
                       NameByLines(file_.name(), std::move(lines))};
  }

 private:
  static size_t CountFields(const arrow::DataType& type) {
    size_t count = 0;
    for (const FieldPtr& field : type.fields()) count += 1 + CountFields(*field->type());
    return count;
  }

  const InputFile& file_;
  std::string encoding_;
  arrow::FieldVector fields_;
  std::vector<TextStyle> styles_;
  std::unique_ptr<JsonScanner> scanner_;
  std::unique_ptr<JsonColumn> rows_;
  size_t row_overhead_ = 0;  // members that a row lacks take memory too
};

}  // namespace

std::unique_ptr<FileRows> OpenJsonRows(const InputFile& file, const std::string& encoding,
                                       const ReadContext& context) {
  return std::make_unique<JsonRows>(file, encoding, context);
}

}  // namespace parka
