// Debezium's change events for PostgreSQL and MySQL as flat rows, with Hudi Streamer's columns: the
// row after the change, or before it for a delete.
#pragma once

#include <vector>

#include "stream/message_rows.h"

namespace parka {

// c, r (a snapshot's row), u or d.
inline constexpr const char* kChangeColumn = "_change_operation_type";
// What PostgreSQL's connector sends for a large value that an update did not change.
inline constexpr std::string_view kUnchangedValue = "__debezium_unavailable_value";

// `envelopes` were decoded by `plan`.
BatchPtr FlattenAvroEvents(const MessagesPtr& messages, const BatchPtr& envelopes,
                           const avro::RecordPlan& plan, const SourceHints& hints);

// A group of batches for each schema that the events carry, and one for those without.
std::vector<std::vector<BatchPtr>> DecodeJsonEvents(const MessagesPtr& messages,
                                                    const std::vector<MessageBody>& payloads,
                                                    const SourceHints& hints);

}  // namespace parka
