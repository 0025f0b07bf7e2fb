// From a batch of Kafka messages to the rows to write and the keys to delete.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "clients/schema_registry.h"
#include "stream/declared_schema.h"
#include "stream/message_rows.h"
#include "stream/source.h"

namespace parka {

class MessageDecoder {
 public:
  // `settings` must outlive this.
  MessageDecoder(const StreamSettings& settings, const StorageOptions& storage);

  // A tombstone, or a delete event with a key, also cancels the batch's earlier messages of its
  // key.
  Fetched::Changes Decode(const MessagesPtr& messages, const SourceHints& hints);

 private:
  // A schema of the registry, or why it cannot be used.
  struct Known {
    std::unique_ptr<avro::RecordPlan> plan;
    std::string fault;
    bool is_scalar = false;  // of a key; the plan is of a record around it
  };

  const Known& SchemaOf(std::uint32_t id);
  bool IsFramedJson(std::string_view bytes);
  std::vector<std::vector<BatchPtr>> DecodeFramed(const MessagesPtr& messages,
                                                  const std::vector<MessageBody>& payloads,
                                                  const SourceHints& hints, bool are_keys);
  std::vector<BatchPtr> DecodeValues(const MessagesPtr& messages, const SourceHints& hints);
  std::vector<BatchPtr> DecodeKeys(const MessagesPtr& messages,
                                   const std::vector<MessageBody>& keys, const SourceHints& hints);

  const StreamSettings& settings_;
  std::optional<SchemaRegistry> registry_;
  std::optional<avro::RecordPlan> only_schema_;  // of Avro without a registry
  std::optional<DeclaredSchema> declared_;
  std::map<std::uint32_t, Known> schemas_;
  std::map<std::uint32_t, bool> is_json_;  // by the id of a key's schema
};

}  // namespace parka
