#include "stream/message_rows.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/rows.h"
#include "base/text.h"
#include "format/avro/decoder.h"
#include "ingest/bad_rows.h"
#include "ingest/joined_parts.h"
#include "ingest/json_objects.h"

namespace parka {
namespace {

constexpr size_t kRowsAtOnce = 16'384;

class PayloadObjects final : public JsonObjects {
 public:
  PayloadObjects(const Messages& messages, std::span<const MessageBody> payloads,
                 const SourceHints& hints)
      : messages_(messages), rest_(payloads), hints_(hints) {}

  bool Next() override {
    while (!rest_.empty()) {
      current_ = rest_.front();
      rest_ = rest_.subspan(1);
      const auto error = tape_.Parse(current_.bytes);
      if (!error && tape_.kind(0) == JsonTape::Kind::kObject) return true;
      const bool is_framed = current_.bytes.starts_with('\0');
      RejectMessage(
          messages_, current_.message,
          is_framed ? "this is not JSON, but starts as Avro from a schema registry does; give "
                      "the registry's URL"
          : error   ? Concat("invalid JSON at byte ", error->offset + 1, ": ", error->message)
                    : "each message must be a JSON object, but this is " + Quote(current_.bytes),
          hints_);
    }
    return false;
  }

  const JsonTape& object() const override { return tape_; }
  std::int64_t place() const override { return current_.message; }
  size_t size() const override { return current_.bytes.size(); }

 private:
  const Messages& messages_;
  std::span<const MessageBody> rest_;
  const SourceHints& hints_;
  MessageBody current_{};
  JsonTape tape_;
};

// A column may be missing from some parts: whether a row may lack it is judged later, by its row.
std::vector<BatchPtr> ReadParts(const Messages& messages, std::vector<InputPart> parts,
                                const FileOptions& options, SourceHints hints) {
  std::optional<BadRecord> first;
  if (!hints.reject) {
    hints.reject = [&](BadRecord bad) {
      if (!first) first = std::move(bad);
    };
  }
  const auto joined = JoinParts(
      "topic " + messages.topic(), options, [&](const auto&) { return std::move(parts); },
      /*may_be_empty=*/true);
  joined->Open(hints);
  std::vector<BatchPtr> batches;
  while (std::optional<SourceBatch> batch = first ? std::nullopt : joined->Next()) {
    BatchPtr& rows = batches.emplace_back(std::move(batch->rows));
    const int index = rows->schema()->GetFieldIndex(kMessageColumn);
    const ArrayPtr places = rows->column(index);
    rows = Unwrap(Unwrap(rows->RemoveColumn(index))
                      ->AddColumn(rows->num_columns() - 1, kMessageColumn, places));
  }
  if (first) RejectOrFail({}, *first);
  return batches;
}

BatchPtr DecodeAll(std::span<const MessageBody> payloads, const avro::RecordPlan& plan) {
  avro::Decoder decoder(plan);
  std::vector<std::int64_t> places;
  std::array<ByteCursor, avro::kChunkSize> chunk;
  size_t bytes = 0;
  for (const MessageBody& payload : payloads) bytes += payload.bytes.size();
  decoder.AllowFor(bytes);
  for (size_t first = 0; first < payloads.size(); first += chunk.size()) {
    const size_t count = std::min(chunk.size(), payloads.size() - first);
    for (size_t i = 0; i < count; ++i) {
      const MessageBody& payload = payloads[first + i];
      chunk[i].next = payload.bytes.data();
      chunk[i].end = payload.bytes.data() + payload.bytes.size();
      places.push_back(payload.message);
    }
    decoder.Append(std::span(chunk.data(), count));
    if (first == 0) decoder.Expect(payloads.size(), bytes);
  }
  const BatchPtr rows = decoder.Finish();
  return Unwrap(
      rows->AddColumn(rows->num_columns(), kMessageColumn,
                      std::make_shared<arrow::Int64Array>(
                          rows->num_rows(), arrow::Buffer::FromVector(std::move(places)))));
}

// The decoder does not say which record is bad, so that is found by halving.
void DecodeGood(const Messages& messages, std::span<const MessageBody> payloads,
                const avro::RecordPlan& plan, const SourceHints& hints,
                std::vector<BatchPtr>& out) {
  try {
    out.push_back(DecodeAll(payloads, plan));
    return;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    if (payloads.size() == 1)
      return RejectMessage(messages, payloads[0].message, Concat("bad Avro: ", error.what()),
                           hints);
  }
  DecodeGood(messages, payloads.first(payloads.size() / 2), plan, hints, out);
  DecodeGood(messages, payloads.subspan(payloads.size() / 2), plan, hints, out);
}

RowNamer NamerOf(const MessagesPtr& messages, const arrow::RecordBatch& rows) {
  const auto places = std::static_pointer_cast<arrow::Int64Array>(rows.columns().back());
  return [messages, places](std::int64_t row) { return messages->Name(places->Value(row)); };
}

}  // namespace

std::vector<BatchPtr> DecodeJson(const MessagesPtr& messages,
                                 const std::vector<MessageBody>& payloads,
                                 const FileOptions& options, const SourceHints& hints) {
  if (payloads.empty()) return {};
  const InputPart part{
      .name = "topic " + messages->topic(), .open = [&](const ReadContext& context) {
        return OpenJsonObjects(
            {.open =
                 [&] {
                   return std::make_unique<PayloadObjects>(*messages, payloads, context.hints());
                 },
             .name_place = [&](std::int64_t message) { return messages->Name(message); },
             .place_column = kMessageColumn},
            context);
      }};
  return ReadParts(*messages, {part}, options, hints);
}

std::vector<BatchPtr> DecodeAvro(const MessagesPtr& messages,
                                 const std::vector<MessageBody>& payloads,
                                 const avro::RecordPlan& plan, const SourceHints& hints) {
  std::vector<BatchPtr> batches;
  for (size_t first = 0; first < payloads.size(); first += kRowsAtOnce) {
    DecodeGood(*messages,
               std::span(payloads).subspan(first, std::min(kRowsAtOnce, payloads.size() - first)),
               plan, hints, batches);
  }
  return batches;
}

std::vector<BatchPtr> JoinInOrder(const MessagesPtr& messages,
                                  std::vector<std::vector<BatchPtr>> groups,
                                  const SourceHints& hints) {
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  if (groups.size() <= 1) return groups.empty() ? std::vector<BatchPtr>() : std::move(groups[0]);
  std::vector<InputPart> parts;
  for (const std::vector<BatchPtr>& group : groups) {
    std::vector<SourceBatch> named;
    named.reserve(group.size());
    for (const BatchPtr& rows : group) named.push_back({rows, NamerOf(messages, *rows)});
    parts.push_back(PartOfBatches("topic " + messages->topic(), std::move(named)));
  }
  groups.clear();
  const std::vector<BatchPtr> joined = ReadParts(*messages, std::move(parts), {}, hints);
  std::vector<std::pair<std::int64_t, RowRef>> order;
  for (std::uint32_t batch = 0; batch < joined.size(); ++batch) {
    const std::int64_t* places = MessagesOf(*joined[batch]);
    for (std::uint32_t row = 0; row < joined[batch]->num_rows(); ++row)
      order.emplace_back(places[row], RowRef{batch, row});
  }
  std::ranges::sort(order);
  std::vector<BatchPtr> sorted;
  std::vector<RowRef> refs;
  for (size_t i = 0; i < order.size(); ++i) {
    refs.push_back(order[i].second);
    if (refs.size() == kRowsAtOnce || i + 1 == order.size())
      sorted.push_back(GatherRows(joined, joined[0]->schema(), std::exchange(refs, {})));
  }
  return sorted;
}

void RejectMessage(const Messages& messages, std::int64_t index, const std::string& reason,
                   const SourceHints& hints) {
  const KafkaMessage& message = messages[index];
  RejectOrFail(hints, {messages.Name(index), reason,
                       std::string(message.is_tombstone() ? message.key : message.value)});
}

const std::int64_t* MessagesOf(const arrow::RecordBatch& rows) {
  return rows.column_data().back()->GetValues<std::int64_t>(1);
}

SourceBatch NameByMessages(const MessagesPtr& messages, const BatchPtr& rows) {
  return {Unwrap(rows->RemoveColumn(rows->num_columns() - 1)), NamerOf(messages, *rows)};
}

}  // namespace parka
