#include "stream/debezium.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/rows.h"
#include "base/text.h"
#include "ingest/bad_rows.h"
#include "stream/connect_types.h"
#include "table/json_tape.h"
#include "table/value_cast.h"

namespace parka {
namespace {

using ConnectTypes = std::map<std::string, ConnectType>;  // by column
using Kind = JsonTape::Kind;

struct EventColumn {
  const char* name;
  const char* path;  // in the envelope
  bool is_text = false;
};

constexpr auto kEventColumns =
    std::to_array<EventColumn>({{kChangeColumn, "op", true},
                                {"_upstream_event_processed_ts_ms", "ts_ms"},
                                {"db_shard_source_partition", "source.name", true},
                                {"db_schema_source_partition", "source.schema", true},
                                {"_event_origin_ts_ms", "source.ts_ms"},
                                {"_event_tx_id", "source.txId"},
                                {"_event_lsn", "source.lsn"},
                                {"_event_xmin", "source.xmin"},
                                {"_event_bin_file", "source.file", true},
                                {"_event_pos", "source.pos"},
                                {"_event_row", "source.row"}});

// Empty for a change of a row.
std::string WrongWithChange(std::string_view op, bool has_row) {
  if (op == "t") {
    return "the source table was truncated, which a stream does not follow. Empty the table, and "
           "go on past this offset with --checkpoint";
  }
  if (op != "c" && op != "r" && op != "u" && op != "d")
    return "this is not a change event of Debezium: it has no `op` of c, r, u or d";
  return has_row ? "" : Concat("the change event has no `", op == "d" ? "before" : "after", "`");
}

// MySQL's position, padded so that it orders as text. Hudi reads it as two numbers.
BatchPtr WithSequence(const BatchPtr& rows) {
  constexpr size_t kDigits = 12;
  if (!rows->GetColumnByName("_event_bin_file") || !rows->GetColumnByName("_event_pos"))
    return rows;
  const auto text_of = [&](const char* name) {
    return std::static_pointer_cast<arrow::StringArray>(
        CastValues(rows->GetColumnByName(name), arrow::utf8(), {}));
  };
  const auto files = text_of("_event_bin_file");
  const auto positions = text_of("_event_pos");
  std::vector<std::string> sequences;
  for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
    const std::string file = files->GetString(row);
    const std::string position = positions->GetString(row);
    sequences.push_back(file.substr(file.rfind('.') + 1) + "." +
                        std::string(kDigits - std::min(kDigits, position.size()), '0') + position);
  }
  return Unwrap(rows->AddColumn(rows->num_columns() - 1, "_event_seq", TextArray(sequences)));
}

// A table that Hudi Streamer made holds most of these types as they travel.
BatchPtr WithTypes(const MessagesPtr& messages, const BatchPtr& plain, const ConnectTypes& types,
                   const SourceHints& hints) {
  const auto convert = [&](const SourceBatch& batch) {
    BatchPtr rows = batch.rows;
    for (const auto& [name, type] : types) {
      const int index = rows->schema()->GetFieldIndex(name);
      const FieldPtr stored =
          hints.table_schema ? hints.table_schema->GetFieldByName(name) : nullptr;
      if (index < 0 || (stored && !type.is_base64 &&
                        FamilyOf(stored->type()) == FamilyOf(rows->column(index)->type()))) {
        continue;
      }
      try {
        const ArrayPtr values = ApplyConnectType(rows->column(index), type);
        rows = Unwrap(rows->SetColumn(index, arrow::field(name, values->type()), values));
      } catch (const BadValue& bad) {
        bad.Report(batch.name_row, name);
      }
    }
    return WithSequence(rows);
  };
  const SourceBatch named{plain, NameByMessages(messages, plain).name_row};
  return convert(hints.reject ? WithoutBadRows(named, convert, hints.reject) : named);
}

ConnectTypes TypesInAvro(const avro::RecordPlan& plan) {
  ConnectTypes types;
  for (const avro::ColumnPlan& image : plan.columns()) {
    if (image.field->name() != "after") continue;
    for (const avro::ColumnPlan& column : image.children) {
      const std::string_view name = column.type->attributes.Get("connect.name");
      if (name.starts_with('"')) types[column.field->name()] = {Json::parse(name)};
    }
  }
  return types;
}

// The schema that Kafka Connect's JSON converter sends with each event.
struct EventSchema {
  SchemaPtr plain;  // as the values travel
  ConnectTypes types;
};

TypePtr PlainType(const Json& field) {
  const std::string name = field.at("type");
  if (name == "array") return arrow::list(PlainType(field.at("items")));
  if (name == "map") return arrow::map(arrow::utf8(), PlainType(field.at("values")));
  if (name == "struct") {
    arrow::FieldVector members;
    for (const Json& member : field.at("fields"))
      members.push_back(arrow::field(member.at("field"), PlainType(member)));
    return arrow::struct_(members);
  }
  if (name.starts_with("int")) return name == "int64" ? arrow::int64() : arrow::int32();
  if (name == "float" || name == "float32") return arrow::float32();
  if (name == "double" || name == "float64") return arrow::float64();
  return name == "boolean" ? arrow::boolean() : arrow::utf8();
}

EventSchema ParseEventSchema(const std::string& text, const SourceHints& hints) {
  arrow::FieldVector fields;
  for (const EventColumn& column : kEventColumns)
    fields.push_back(arrow::field(column.name, column.is_text ? arrow::utf8() : arrow::int64()));
  EventSchema schema;
  if (text.empty() && hints.table_schema) {
    const arrow::Schema of_events(fields);
    for (const FieldPtr& field : hints.table_schema->fields()) {
      if (of_events.GetFieldIndex(field->name()) < 0) fields.push_back(field);
    }
  }
  const Json envelope = text.empty() ? Json{{"fields", Json::array()}} : Json::parse(text);
  for (const Json& image : envelope.at("fields")) {
    if (image.at("field") != "after") continue;
    for (const Json& field : image.at("fields")) {
      fields.push_back(arrow::field(field.at("field"), PlainType(field)));
      const Json parameters = field.value("parameters", Json::object());
      const auto number = [&](const char* name, const char* fallback) {
        return std::stoi(parameters.value(name, fallback));
      };
      schema.types[field.at("field")] = {field.value("name", ""), field.at("type") == "bytes",
                                         number("connect.decimal.precision", "38"),
                                         number("scale", "0")};
    }
  }
  schema.plain = arrow::schema(std::move(fields));
  return schema;
}

std::optional<EventSchema> TryParseEventSchema(const std::string& text, const SourceHints& hints) {
  try {
    return ParseEventSchema(text, hints);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

// The value at a dotted path below an object, or 0.
size_t FindMember(const JsonTape& tape, size_t object, std::string_view path) {
  if (tape.kind(object) != Kind::kObject) return 0;
  const size_t dot = path.find('.');
  for (size_t key = object + 1; key < tape.End(object); key = tape.End(key + 1)) {
    if (tape.Text(key) != path.substr(0, dot)) continue;
    return dot == std::string_view::npos ? key + 1
                                         : FindMember(tape, key + 1, path.substr(dot + 1));
  }
  return 0;
}

// The converter's decimal.format decides, and digits would pass for base64.
bool HasNumericDecimals(const JsonTape& tape, size_t image, const ConnectTypes& types) {
  return std::ranges::any_of(types, [&](const auto& column) {
    return column.second.name == kConnectDecimal &&
           tape.kind(FindMember(tape, image, column.first)) == Kind::kNumber;
  });
}

std::string FlatObject(const JsonTape& tape, size_t envelope, size_t image) {
  std::string flat;
  for (const EventColumn& column : kEventColumns) {
    const size_t value = FindMember(tape, envelope, column.path);
    if (value == 0) continue;
    flat.append(flat.empty() ? "{\"" : ",\"").append(column.name).append("\":");
    tape.AppendJson(value, flat);
  }
  std::string row;
  tape.AppendJson(image, row);
  return flat + (row == "{}" ? "" : ",") + row.substr(1);
}

}  // namespace

BatchPtr FlattenAvroEvents(const MessagesPtr& messages, const BatchPtr& envelopes,
                           const avro::RecordPlan& plan, const SourceHints& hints) {
  const std::array images = {envelopes->GetColumnByName("after"),
                             envelopes->GetColumnByName("before")};
  const ArrayPtr ops = envelopes->GetColumnByName("op");
  const bool is_envelope = images[0] && images[1] && ops && ops->type_id() == arrow::Type::STRING &&
                           images[0]->type_id() == arrow::Type::STRUCT &&
                           images[0]->type()->Equals(*images[1]->type());
  std::vector<RowRef> refs;
  std::vector<std::int32_t> kept;
  for (std::int32_t row = 0; row < envelopes->num_rows(); ++row) {
    const std::string_view op =
        is_envelope ? static_cast<arrow::StringArray&>(*ops).GetView(row) : "";
    const std::uint32_t image = op == "d" ? 1 : 0;
    const std::string wrong = WrongWithChange(op, is_envelope && images[image]->IsValid(row));
    if (!wrong.empty()) {
      RejectMessage(*messages, MessagesOf(*envelopes)[row], wrong, hints);
      continue;
    }
    refs.push_back({image, static_cast<std::uint32_t>(row)});
    kept.push_back(row);
  }
  if (kept.empty()) return nullptr;

  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  const auto add = [&](const std::string& name, const ArrayPtr& values) {
    fields.push_back(arrow::field(name, values->type()));
    columns.push_back(values);
  };
  for (const EventColumn& column : kEventColumns) {
    if (const ArrayPtr values = ColumnAt(*envelopes, column.path))
      add(column.name, TakeValues(values, kept));
  }
  const std::array<BatchPtr, 2> both = {Unwrap(arrow::RecordBatch::FromStructArray(images[0])),
                                        Unwrap(arrow::RecordBatch::FromStructArray(images[1]))};
  for (int i = 0; i < both[0]->num_columns(); ++i)
    add(both[0]->column_name(i), Gather(both, i, both[0]->column(i)->type(), refs));
  add(kMessageColumn, TakeValues(envelopes->columns().back(), kept));
  return WithTypes(messages,
                   arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(kept), columns),
                   TypesInAvro(plan), hints);
}

std::vector<std::vector<BatchPtr>> DecodeJsonEvents(const MessagesPtr& messages,
                                                    const std::vector<MessageBody>& payloads,
                                                    const SourceHints& hints) {
  std::deque<std::string> flat;
  struct Group {
    std::optional<EventSchema> schema;
    std::array<std::vector<MessageBody>, 2> events;  // with decimals in base64, and as numbers
  };
  std::map<std::string, Group> by_schema;
  JsonTape tape;
  for (const MessageBody& payload : payloads) {
    if (const auto error = tape.Parse(payload.bytes)) {
      RejectMessage(*messages, payload.message, "invalid JSON: " + error->message, hints);
      continue;
    }
    const size_t envelope = FindMember(tape, 0, "payload");
    if (tape.kind(envelope) == Kind::kNull) continue;  // a tombstone, as older converters send it
    const size_t op_token = FindMember(tape, envelope, "op");
    const std::string_view op = op_token != 0 ? tape.Text(op_token) : "";
    const size_t image = FindMember(tape, envelope, op == "d" ? "before" : "after");
    const std::string wrong = WrongWithChange(op, image != 0 && tape.kind(image) == Kind::kObject);
    if (!wrong.empty()) {
      RejectMessage(*messages, payload.message, wrong, hints);
      continue;
    }
    std::string schema;
    if (const size_t token = FindMember(tape, 0, "schema");
        token != 0 && tape.kind(token) == Kind::kObject)
      tape.AppendJson(token, schema);
    const auto [entry, is_new] = by_schema.try_emplace(std::move(schema));
    Group& group = entry->second;
    if (is_new) group.schema = TryParseEventSchema(entry->first, hints);
    if (!group.schema) {
      RejectMessage(*messages, payload.message, "its `schema` is not one of Kafka Connect", hints);
      continue;
    }
    group.events[HasNumericDecimals(tape, image, group.schema->types) ? 1 : 0].push_back(
        {payload.message, flat.emplace_back(FlatObject(tape, envelope, image))});
  }

  std::vector<std::vector<BatchPtr>> groups;
  for (auto& [text, group] : by_schema) {
    if (!group.schema) continue;
    SourceHints plain = hints;
    plain.table_schema = group.schema->plain;
    plain.null_for_missing_columns = true;
    for (const std::vector<MessageBody>& events : group.events) {
      for (BatchPtr& rows : groups.emplace_back(DecodeJson(messages, events, {}, plain)))
        rows = WithTypes(messages, rows, group.schema->types, hints);
      for (auto& [name, type] : group.schema->types)
        type.is_base64 = type.is_base64 && type.name != kConnectDecimal;
    }
  }
  return groups;
}

}  // namespace parka
