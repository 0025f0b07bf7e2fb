#include "cdc/cdc_log.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <utility>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/adapt.h"
#include "format/avro/arrow_schema.h"
#include "format/avro/schema.h"
#include "format/log_content.h"

namespace parka {
namespace {

constexpr const char* kKeyColumn = "record_key";

// Hudi resolves a block against its own schema, so the names must be its own.
std::string RecordSchema(CdcMode mode, const std::string& table_schema) {
  using avro::Kind;
  using avro::Type;
  const Type null{.kind = Kind::kNull};
  const Type text{.kind = Kind::kString};
  if (mode == CdcMode::kKey) {
    const Type text_or_null{.kind = Kind::kUnion, .branches = {&text, &null}};
    return avro::PrintSchema({.kind = Kind::kRecord,
                              .full_name = "Record",
                              .fields = {{kOpColumn, &text_or_null}, {kKeyColumn, &text_or_null}}});
  }
  const avro::Schema table(table_schema);
  const Type maybe_text{.kind = Kind::kUnion, .branches = {&null, &text}};
  const Type maybe_row{.kind = Kind::kUnion, .branches = {&null, &table.root()}};
  const std::string& row_name = table.root().full_name;
  const bool has_after = mode == CdcMode::kBeforeAndAfter;
  Type record{.kind = Kind::kRecord,
              .full_name = row_name.substr(0, row_name.rfind('.') + 1) + "CDC",
              .fields = {{kOpColumn, &maybe_text},
                         {has_after ? kInstantColumn : kKeyColumn, &maybe_text},
                         {kBeforeColumn, &maybe_row}}};
  if (has_after) record.fields.push_back({kAfterColumn, &maybe_row});
  for (avro::Field& field : record.fields) field.attributes.Set("default", "null");
  return avro::PrintSchema(record);
}

BatchPtr Decode(const LogBlock& block, const std::vector<std::string>& columns) {
  return DecodeAvroBlock(*block.content, block.Header(LogHeader::kSchema), columns);
}

ArrayPtr ColumnOf(const arrow::RecordBatch& records, const char* name, arrow::Type::type type) {
  ArrayPtr column = records.GetColumnByName(name);
  if (!column || column->type_id() != type)
    Fail(ErrorCode::kCorrupt, "its records lack the field ", name);
  return column;
}

// Checks the operations, and drops those without a row, such as deletes of unknown keys.
ChangeRows RealChanges(ChangeRows changes) {
  std::vector<std::int32_t> kept;
  const auto& ops = static_cast<const arrow::StringArray&>(*changes.ops);
  for (std::int32_t row = 0; row < ops.length(); ++row) {
    const bool had_row = changes.before->IsValid(row);
    const bool has_row = changes.after->IsValid(row);
    if (!had_row && !has_row) continue;
    kept.push_back(row);
    const std::string_view fitting = !had_row ? kInsertOp : has_row ? kUpdateOp : kDeleteOp;
    if (ops.GetView(row) != fitting)
      Fail(ErrorCode::kCorrupt, "a record's images do not fit its operation ",
           Quote(ops.GetView(row)));
  }
  if (std::ssize(kept) == ops.length()) return changes;
  return {TakeValues(changes.ops, kept), TakeValues(changes.before, kept),
          TakeValues(changes.after, kept)};
}

}  // namespace

CdcMode CdcModeOf(const TableConfig& config) {
  if (!config.Flag(property::kCdc)) return CdcMode::kNone;
  const std::string name = ToUpper(config.Get(kCdcModeProperty, "DATA_BEFORE_AFTER"));
  if (name == "OP_KEY_ONLY") return CdcMode::kKey;
  if (name == "DATA_BEFORE") return CdcMode::kKeyAndBefore;
  if (name == "DATA_BEFORE_AFTER") return CdcMode::kBeforeAndAfter;
  Fail(ErrorCode::kUnsupported, "the table has ", kCdcModeProperty, "=", Quote(name),
       "; Parka writes OP_KEY_ONLY, DATA_BEFORE and DATA_BEFORE_AFTER");
}

bool CanLogRewrite(const TableConfig& config, const FileSlice& slice) {
  if (slice.logs.empty()) return true;
  const CdcMode mode = CdcModeOf(config);
  return mode != CdcMode::kKey && (mode != CdcMode::kKeyAndBefore || slice.base);
}

CdcEncoder::CdcEncoder(CdcMode mode, const std::string& avro_schema, std::string instant)
    : mode_(mode), schema_(RecordSchema(mode, avro_schema)), instant_(std::move(instant)) {}

LogBlock CdcEncoder::Encode(const ChangeRows& changes, const ArrayPtr& record_keys) const {
  const std::int64_t count = changes.ops->length();
  arrow::ArrayVector columns = {changes.ops,
                                needs_keys() ? record_keys : RepeatText(instant_, count)};
  if (needs_before()) columns.push_back(changes.before);
  if (needs_after()) columns.push_back(changes.after);
  const BatchPtr records =
      arrow::RecordBatch::Make(avro::ToArrowSchema(schema_), count, std::move(columns));
  return {.type = LogBlockType::kCdcData,
          .headers = {{LogHeader::kInstantTime, instant_}, {LogHeader::kSchema, schema_}},
          .content = EncodeAvroBlock(*records, schema_)};
}

std::vector<LogBlock> ParseCdcLog(const BufferPtr& file) {
  std::vector<LogBlock> blocks = ParseLogFile(file);
  for (const LogBlock& block : blocks) {
    if (block.type == LogBlockType::kCdcData && block.content) continue;
    Fail(ErrorCode::kCorrupt, "the block at offset ", block.offset, " is not change data",
         block.damage.empty() ? "" : ": " + block.damage);
  }
  return blocks;
}

bool HasBothImages(const LogBlock& block) {
  return avro::ToArrowSchema(block.Header(LogHeader::kSchema))->GetFieldIndex(kAfterColumn) >= 0;
}

ChangeRows DecodeImages(const LogBlock& block, const arrow::Schema& columns) {
  const BatchPtr records = Decode(block, {kOpColumn, kBeforeColumn, kAfterColumn});
  const auto images = [&](const char* name) {
    return AdaptArray(ColumnOf(*records, name, arrow::Type::STRUCT),
                      arrow::struct_(columns.fields()));
  };
  return RealChanges({.ops = ColumnOf(*records, kOpColumn, arrow::Type::STRING),
                      .before = images(kBeforeColumn),
                      .after = images(kAfterColumn)});
}

ArrayPtr DecodeChangedKeys(const LogBlock& block) {
  return ColumnOf(*Decode(block, {kKeyColumn}), kKeyColumn, arrow::Type::STRING);
}

}  // namespace parka
