#include "stream/message_changes.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <array>
#include <deque>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/json.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/meta_columns.h"
#include "stream/debezium.h"
#include "stream/text_file.h"
#include "table/column_names.h"
#include "table/held_rows.h"
#include "table/json_tape.h"
#include "table/value_cast.h"

namespace parka {
namespace {

// Confluent's framing: a zero byte, and the schema's id with its highest byte first.
constexpr size_t kFrameBytes = 5;

bool IsFramed(std::string_view bytes) { return bytes.size() >= kFrameBytes && bytes[0] == '\0'; }

std::uint32_t SchemaIdOf(std::string_view bytes) {
  std::uint32_t id = 0;
  for (const char byte : bytes.substr(1, 4)) id = id << 8U | static_cast<std::uint8_t>(byte);
  return id;
}

bool IsUtf8Text(std::string_view bytes) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(bytes);
}

// A key that is no JSON object is the value of the table's one key column.
std::optional<std::string> KeyAsObject(std::string_view key, const SourceHints& hints) {
  JsonTape tape;
  const bool is_json = !tape.Parse(key);
  if (is_json && tape.kind(0) == JsonTape::Kind::kObject) {
    // Kafka Connect wraps it with its schema.
    const bool is_wrapped = tape.End(0) > 2 && tape.Text(1) == "schema" &&
                            tape.End(2) < tape.End(0) && tape.Text(tape.End(2)) == "payload";
    std::string inner;
    if (is_wrapped) tape.AppendJson(tape.End(2) + 1, inner);
    return is_wrapped ? KeyAsObject(inner, hints) : std::string(key);
  }
  if (hints.key_columns.size() != 1 || key.starts_with('\0') || !IsUtf8Text(key))
    return std::nullopt;
  const bool is_quoted = is_json && tape.kind(0) == JsonTape::Kind::kString;
  Json object = is_quoted ? tape.Text(0) : key;
  const std::vector<std::string> path = Split(hints.key_columns[0], '.');
  for (auto name = path.rbegin(); name != path.rend(); ++name) object = Json{{*name, object}};
  return object.dump();
}

template <typename Builder, typename Value>
void AddColumn(BatchPtr& rows, const Messages& messages, const char* name, const Value& value) {
  Builder builder;
  for (std::int64_t row = 0; row < rows->num_rows(); ++row)
    Check(builder.AppendOrNull(value(messages[MessagesOf(*rows)[row]])));
  rows = Unwrap(rows->AddColumn(rows->num_columns() - 1, name, Unwrap(builder.Finish())));
}

void AddOffsetColumns(BatchPtr& rows, const Messages& messages) {
  using Message = const KafkaMessage&;
  AddColumn<arrow::Int64Builder>(rows, messages, "_hoodie_kafka_source_offset",
                                 [](Message one) { return std::optional(one.offset); });
  AddColumn<arrow::Int32Builder>(rows, messages, "_hoodie_kafka_source_partition",
                                 [](Message one) { return std::optional(one.partition); });
  AddColumn<arrow::Int64Builder>(rows, messages, "_hoodie_kafka_source_timestamp",
                                 [](Message one) { return std::optional(one.timestamp_ms); });
  AddColumn<arrow::StringBuilder>(rows, messages, "_hoodie_kafka_source_key", [](Message one) {
    return one.has_key() && IsUtf8Text(one.key) ? std::optional(one.key) : std::nullopt;
  });
}

template <typename Passes>
BatchPtr RowsWhere(const BatchPtr& rows, const Passes& passes) {
  std::vector<std::int32_t> kept;
  for (std::int32_t row = 0; row < rows->num_rows(); ++row) {
    if (passes(row, MessagesOf(*rows)[row])) kept.push_back(row);
  }
  return std::ssize(kept) == rows->num_rows() ? rows : TakeRows(rows, kept);
}

// Moves the deletes with a key to `deleted`, since `before` may hold nothing else, and marks the
// rest.
void SplitOffDeletes(const Messages& messages, BatchPtr& rows, std::vector<BatchPtr>& deleted) {
  const auto ops =
      std::static_pointer_cast<arrow::StringArray>(rows->GetColumnByName(kChangeColumn));
  const auto goes_by_key = [&](std::int32_t row, std::int64_t message) {
    return ops->GetView(row) == "d" && messages[message].has_key();
  };
  deleted.push_back(RowsWhere(rows, goes_by_key));
  arrow::BooleanBuilder flags;
  for (std::int64_t row = 0; row < rows->num_rows(); ++row)
    Check(flags.Append(ops->GetView(row) == "d"));
  rows = Unwrap(rows->AddColumn(rows->num_columns() - 1, kIsDeletedColumn, Unwrap(flags.Finish())));
  rows = RowsWhere(rows, [&](auto... row) { return !goes_by_key(row...); });
}

// The values of each row's key columns as one text, or nullopt if some are missing or have none.
std::optional<std::vector<std::string>> KeyTexts(const std::vector<BatchPtr>& batches,
                                                 const std::vector<std::string>& columns) {
  std::vector<std::string> texts;
  for (const BatchPtr& rows : batches) {
    const size_t first = texts.size();
    texts.resize(first + rows->num_rows());
    for (const std::string& name : columns) {
      const std::optional<std::string> path = ResolveColumn(rows->schema()->fields(), name);
      ArrayPtr values = path ? ColumnAt(*rows, *path) : nullptr;
      if (!values || !CanCast(values->type(), arrow::utf8())) return std::nullopt;
      try {
        if (!arrow::is_binary_like(values->type_id()))
          values = CastValues(values, arrow::utf8(), {});
      } catch (const BadValue&) {
        return std::nullopt;
      }
      for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
        const std::string_view value = static_cast<arrow::BinaryArray&>(*values).GetView(row);
        texts[first + row].append(std::to_string(value.size())).append(":").append(value);
      }
    }
  }
  return texts;
}

// Drops the rows that a later message deletes. Like a stored row, one goes by its key columns,
// however the messages' keys are spelled. Only where a transform has yet to make those columns does
// it go by the bytes of its message's key.
void CancelDeleted(const Messages& messages, const std::vector<BatchPtr>& deleted,
                   const std::vector<std::string>& key_columns, std::vector<BatchPtr>& rows) {
  if (std::ranges::all_of(deleted, [](const BatchPtr& some) { return some->num_rows() == 0; }))
    return;
  const auto deleted_keys = KeyTexts(deleted, key_columns);
  const auto keys = deleted_keys ? KeyTexts(rows, key_columns) : std::nullopt;
  std::unordered_map<std::string_view, std::int64_t> last_delete;
  size_t next = 0;
  for (const BatchPtr& batch : deleted) {
    for (const std::int64_t message : std::span(MessagesOf(*batch), batch->num_rows()))
      last_delete[keys ? (*deleted_keys)[next++] : messages[message].key] = message;
  }
  next = 0;
  for (BatchPtr& batch : rows) {
    batch = RowsWhere(batch, [&](std::int32_t, std::int64_t message) {
      const auto found = last_delete.find(keys ? (*keys)[next++] : messages[message].key);
      return found == last_delete.end() || found->second < message;
    });
  }
}

// Gives a column its default in each row whose message lacks it, whatever the other messages hold.
template <typename Lacks>
void FillDefaults(BatchPtr& rows, const arrow::RecordBatch& defaults, const Lacks& lacks) {
  for (int i = 0; i < defaults.num_columns(); ++i) {
    const std::string& name = defaults.column_name(i);
    const std::optional<int> own = FieldIndex(rows->schema()->fields()).Find(name);
    const bool is_typed = own && rows->column(*own)->type_id() != arrow::Type::NA;
    const ArrayPtr given =
        is_typed ? rows->column(*own) : Nulls(defaults.column(i)->type(), rows->num_rows());
    std::vector<RowRef> origins;
    bool is_needed = !own;
    for (std::uint32_t row = 0; row < rows->num_rows(); ++row) {
      const bool is_lacking = !own || (given->IsNull(row) && lacks(MessagesOf(*rows)[row], name));
      origins.push_back(is_lacking ? RowRef{1, 0} : RowRef{0, row});
      is_needed = is_needed || is_lacking;
    }
    if (!is_needed) continue;
    const FieldPtr field = arrow::field(name, given->type());
    const std::array<BatchPtr, 2> both = {
        arrow::RecordBatch::Make(arrow::schema({field}), given->length(), {given}),
        arrow::RecordBatch::Make(arrow::schema({field}), 1,
                                 {CastValues(defaults.column(i), given->type(), {})})};
    const ArrayPtr filled = Gather(both, 0, given->type(), origins);
    rows = Unwrap(own ? rows->SetColumn(*own, field, filled)
                      : rows->AddColumn(rows->num_columns() - 1, field, filled));
  }
}

void FillJsonDefaults(std::vector<BatchPtr>& batches, const arrow::RecordBatch& defaults,
                      const std::vector<MessageBody>& objects) {
  JsonTape tape;
  const auto lacks = [&](std::int64_t message, const std::string& name) {
    tape.Parse(std::ranges::lower_bound(objects, message, {}, &MessageBody::message)->bytes);
    const std::string wanted = NameKey(name);
    for (size_t key = 1; key < tape.End(0); key = tape.End(key + 1)) {
      if (NameKey(tape.Text(key)) == wanted) return false;
    }
    return true;
  };
  for (BatchPtr& rows : batches) FillDefaults(rows, defaults, lacks);
}

// Kafka Connect gives a decimal of unknown precision 64 digits, which no table can hold. A value
// that needs more than the most is then a bad record.
void LimitPrecision(Json& schema) {
  if (schema.is_object() && schema.contains("connect.name") &&
      schema.value("precision", Json()) > kDecimalDigitsMax) {
    schema["precision"] = kDecimalDigitsMax;
  }
  if (!schema.is_structured()) return;
  for (Json& part : schema) LimitPrecision(part);
}

std::shared_ptr<RowSource> SourceOf(const MessagesPtr& messages,
                                    const std::vector<BatchPtr>& batches) {
  std::vector<SourceBatch> named;
  for (const BatchPtr& rows : batches) {
    if (rows->num_rows() > 0) named.push_back(NameByMessages(messages, rows));
  }
  return HoldRows("topic " + messages->topic(), std::move(named));
}

}  // namespace

MessageDecoder::MessageDecoder(const StreamSettings& settings, const StorageOptions& storage)
    : settings_(settings) {
  if (!settings.schema_file.empty() && !settings.debezium)
    declared_.emplace(settings.schema_file, settings.kafka, storage);
  if (!settings.registry.empty()) {
    registry_.emplace(settings.registry, settings.kafka);
  } else if (settings.files.format == "avro") {
    const std::string schema = ReadTextFile(settings.schema_file, storage);
    WithContext(ErrorCode::kInvalidArgument, settings.schema_file,
                [&] { only_schema_.emplace(schema, avro::PlanOptions{.input_types = true}); });
  }
}

const MessageDecoder::Known& MessageDecoder::SchemaOf(std::uint32_t id) {
  if (const auto found = schemas_.find(id); found != schemas_.end()) return found->second;
  Known known;
  try {
    std::optional<std::string> schema = registry_->SchemaById(id);
    if (!schema) Fail(ErrorCode::kUnsupported, "the registry does not have it");
    known.is_scalar = avro::Schema(*schema).root().kind != avro::Kind::kRecord;
    Json parsed = Json::parse(*schema);
    LimitPrecision(parsed);
    schema = parsed.dump();
    if (known.is_scalar)
      schema = R"({"type":"record","name":"Key","fields":[{"name":"key","type":)" + *schema + "}]}";
    known.plan =
        std::make_unique<avro::RecordPlan>(*schema, avro::PlanOptions{.input_types = true});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported && error.code() != ErrorCode::kCorrupt) throw;
    known.fault = Concat("schema ", id, " cannot be used: ", error.what());
  }
  return schemas_[id] = std::move(known);
}

bool MessageDecoder::IsFramedJson(std::string_view bytes) {
  if (!registry_ || !IsFramed(bytes)) return false;
  const std::uint32_t id = SchemaIdOf(bytes);
  if (!is_json_.contains(id)) is_json_.emplace(id, registry_->IsJsonSchema(id));
  return is_json_[id];
}

std::vector<std::vector<BatchPtr>> MessageDecoder::DecodeFramed(
    const MessagesPtr& messages, const std::vector<MessageBody>& payloads, const SourceHints& hints,
    bool are_keys) {
  // The registry may have gained it by the next batch.
  std::erase_if(schemas_, [](const auto& entry) { return !entry.second.plan; });
  std::map<std::uint32_t, std::vector<MessageBody>> by_id;
  for (const MessageBody& payload : payloads) {
    if (IsFramed(payload.bytes)) {
      by_id[SchemaIdOf(payload.bytes)].push_back(
          {payload.message, payload.bytes.substr(kFrameBytes)});
    } else {
      RejectMessage(*messages, payload.message, "it does not start with the id of a schema", hints);
    }
  }
  std::vector<std::vector<BatchPtr>> groups;
  for (const auto& [id, bodies] : by_id) {
    const Known& known = SchemaOf(id);
    if (!known.plan || (known.is_scalar && !are_keys)) {
      const std::string fault =
          known.plan ? Concat("schema ", id, " is not a record") : known.fault;
      for (const MessageBody& body : bodies) RejectMessage(*messages, body.message, fault, hints);
      continue;
    }
    std::vector<BatchPtr>& group =
        groups.emplace_back(DecodeAvro(messages, bodies, *known.plan, hints));
    for (BatchPtr& rows : group) {
      if (settings_.debezium) rows = FlattenAvroEvents(messages, rows, *known.plan, hints);
      if (declared_ && !are_keys)
        FillDefaults(rows, *declared_->defaults(), [](const auto&...) { return false; });
      if (known.is_scalar && hints.key_columns.size() == 1)
        rows = Unwrap(rows->RenameColumns({hints.key_columns[0], kMessageColumn}));
    }
    std::erase(group, nullptr);
  }
  return groups;
}

std::vector<BatchPtr> MessageDecoder::DecodeValues(const MessagesPtr& messages,
                                                   const SourceHints& hints) {
  std::vector<MessageBody> values;
  values.reserve(messages->size());
  for (std::int64_t i = 0; i < messages->size(); ++i) {
    if (!(*messages)[i].is_tombstone()) values.push_back({i, (*messages)[i].value});
  }
  if (only_schema_) {
    std::vector<BatchPtr> batches = DecodeAvro(messages, values, *only_schema_, hints);
    for (BatchPtr& rows : batches) {
      if (settings_.debezium) rows = FlattenAvroEvents(messages, rows, *only_schema_, hints);
    }
    std::erase(batches, nullptr);
    return batches;
  }
  if (declared_) declared_->Refresh();
  if (settings_.files.format == "avro")
    return JoinInOrder(messages, DecodeFramed(messages, values, hints, /*are_keys=*/false), hints);
  // The registry's serializer for JSON frames it too.
  for (MessageBody& value : values) {
    if (registry_ && IsFramed(value.bytes)) value.bytes.remove_prefix(kFrameBytes);
  }
  if (settings_.debezium)
    return JoinInOrder(messages, DecodeJsonEvents(messages, values, hints), hints);
  std::vector<BatchPtr> batches = DecodeJson(messages, values, settings_.files, hints);
  if (declared_) FillJsonDefaults(batches, *declared_->defaults(), values);
  return batches;
}

std::vector<BatchPtr> MessageDecoder::DecodeKeys(const MessagesPtr& messages,
                                                 const std::vector<MessageBody>& keys,
                                                 const SourceHints& hints) {
  std::vector<MessageBody> framed;
  std::vector<MessageBody> objects;
  std::deque<std::string> texts;
  for (MessageBody key : keys) {
    if (IsFramedJson(key.bytes)) key.bytes.remove_prefix(kFrameBytes);
    if (registry_ && IsFramed(key.bytes)) {
      framed.push_back(key);
    } else if (std::optional<std::string> object = KeyAsObject(key.bytes, hints)) {
      objects.push_back({key.message, texts.emplace_back(std::move(*object))});
    } else {
      RejectMessage(*messages, key.message,
                    "the tombstone's key is not JSON or Avro with the table's key columns, nor the "
                    "text of its only one",
                    hints);
    }
  }
  std::vector<std::vector<BatchPtr>> groups =
      DecodeFramed(messages, framed, hints, /*are_keys=*/true);
  groups.push_back(DecodeJson(messages, objects, {}, hints));
  return JoinInOrder(messages, std::move(groups), hints);
}

Fetched::Changes MessageDecoder::Decode(const MessagesPtr& messages, const SourceHints& hints) {
  const Messages& all = *messages;
  std::vector<BatchPtr> rows = DecodeValues(messages, hints);
  std::vector<BatchPtr> deleted;
  // A stream that only adds rows keeps them all, Debezium's deletes too.
  const bool deletes = settings_.operation == Operation::kUpsert && !hints.key_columns.empty();
  if (deletes && settings_.debezium) {
    for (BatchPtr& batch : rows) SplitOffDeletes(all, batch, deleted);
  } else if (!settings_.debezium) {
    std::vector<MessageBody> keys;
    for (std::int64_t i = 0; i < all.size(); ++i) {
      if (all[i].is_tombstone() && all[i].has_key()) keys.push_back({i, all[i].key});
    }
    if (deletes) deleted = DecodeKeys(messages, keys, hints);
    if (!deletes && !keys.empty()) hints.note("tombstones delete rows only in an upsert by key");
  }

  CancelDeleted(all, deleted, hints.key_columns, rows);
  for (BatchPtr& batch : rows) {
    if (settings_.adds_offset_columns) AddOffsetColumns(batch, all);
  }
  messages->DropBytes();
  return {SourceOf(messages, rows), SourceOf(messages, deleted)};
}

}  // namespace parka
