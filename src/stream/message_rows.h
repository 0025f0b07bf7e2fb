// The keys or values of Kafka messages as rows. Each batch here has a last column, kMessageColumn,
// that says which message a row is from.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/avro/plan.h"
#include "parka/input.h"
#include "stream/messages.h"
#include "table/row_source.h"

namespace parka {

inline constexpr const char* kMessageColumn = "_parka_message";

using MessagesPtr = std::shared_ptr<Messages>;

// Some bytes of one message.
struct MessageBody {
  std::int64_t message;
  std::string_view bytes;
};

// These two reject, or fail on, a payload that they cannot read. The result may have no batch.
std::vector<BatchPtr> DecodeJson(const MessagesPtr& messages,
                                 const std::vector<MessageBody>& payloads,
                                 const FileOptions& options, const SourceHints& hints);
std::vector<BatchPtr> DecodeAvro(const MessagesPtr& messages,
                                 const std::vector<MessageBody>& payloads,
                                 const avro::RecordPlan& plan, const SourceHints& hints);

// Groups of batches that may differ in their columns, as batches with the same ones, in the order
// of their messages.
std::vector<BatchPtr> JoinInOrder(const MessagesPtr& messages,
                                  std::vector<std::vector<BatchPtr>> groups,
                                  const SourceHints& hints);

void RejectMessage(const Messages& messages, std::int64_t index, const std::string& reason,
                   const SourceHints& hints);

const std::int64_t* MessagesOf(const arrow::RecordBatch& rows);
// Without that column, and named by it.
SourceBatch NameByMessages(const MessagesPtr& messages, const BatchPtr& rows);

}  // namespace parka
