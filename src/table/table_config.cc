#include "table/table_config.h"

#include <arrow/buffer.h>
#include <arrow/util/crc32.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/recent_results.h"
#include "base/text.h"
#include "table/file_names.h"

namespace parka {
namespace {

constexpr const char* kChecksum = "hoodie.table.checksum";

std::string FirstOf(const Properties& properties, std::initializer_list<std::string> keys) {
  for (const std::string& key : keys) {
    if (std::string value = ValueOf(properties, key); !value.empty()) return value;
  }
  return "";
}

std::string Checksum(const Properties& properties) {
  const std::string name =
      ValueOf(properties, property::kDatabase) + "." + ValueOf(properties, property::kName);
  return std::to_string(arrow::internal::crc32(0, name.data(), name.size()));
}

// Clamped, so that a huge number does not wrap round to a version that Parka takes.
int VersionOf(const Properties& properties) {
  return static_cast<int>(
      std::clamp<std::int64_t>(ParseInt(ValueOf(properties, property::kVersion)).value_or(0),
                               std::numeric_limits<int>::min(), std::numeric_limits<int>::max()));
}

std::string LeadingComments(std::string_view text) {
  size_t end = 0;
  while (text.substr(end).starts_with('#') && text.find('\n', end) != std::string_view::npos) {
    end = text.find('\n', end) + 1;
  }
  return std::string(text.substr(0, end));
}

}  // namespace

MergeRules ReadMergeRules(const Properties& properties) {
  const std::string prefix = property::kMergePrefix;
  MergeRules rules{.ordering_fields = SplitList(FirstOf(
                       properties, {property::kOrderingFields, property::kPrecombineField})),
                   .delete_field = FirstOf(properties, {prefix + property::kDeleteField}),
                   .delete_marker = FirstOf(properties, {prefix + property::kDeleteMarker})};

  const std::string mode = ToUpper(ValueOf(properties, property::kMergeMode));
  const std::string payload = ValueOf(properties, property::kPayloadClass);
  const std::string strategy = FirstOf(
      properties, {"hoodie.record.merge.strategy.id", "hoodie.compaction.record.merger.strategy"});
  const auto payload_is = [&](const std::string& name) {
    return payload == "org.apache.hudi.common.model." + name;
  };
  bool event_time = true;
  if (mode == kEventTimeOrdering || mode == kCommitTimeOrdering) {
    event_time = mode == kEventTimeOrdering;
  } else if (payload_is("OverwriteWithLatestAvroPayload")) {
    event_time = false;
  } else if (!payload.empty() && !payload_is("DefaultHoodieRecordPayload") &&
             !payload_is("EventTimeAvroPayload")) {
    rules.unsupported = "the payload class " + payload;
  } else if (!mode.empty() && payload.empty()) {
    rules.unsupported = "the merge mode " + mode;
  }
  if (mode != kEventTimeOrdering && mode != kCommitTimeOrdering && !strategy.empty() &&
      !strategy.starts_with("eeb8d96f-") && !strategy.starts_with("ce9acb64-") &&
      !strategy.starts_with("00000000-")) {
    rules.unsupported = "the custom record merger " + strategy;
  }
  const std::string partial = ValueOf(properties, "hoodie.table.partial.update.mode");
  if (!partial.empty() && partial != "NONE")
    rules.unsupported = "the partial update mode " + partial;
  rules.event_time = event_time && !rules.ordering_fields.empty();
  return rules;
}

std::optional<TableConfig> TableConfig::Load(const Storage& storage) {
  // Hudi replaces the file by way of the backup, so the main one is worth a second look.
  std::string damaged;
  for (const char* path : {kPropertiesPath, kPropertiesBackupPath, kPropertiesPath}) {
    const BufferPtr bytes = storage.TryRead(path);
    if (!bytes) continue;
    const std::string_view text(*bytes);
    static RecentResults<Properties> recent;
    Properties properties = WithContext(ErrorCode::kCorrupt, storage.Locate(path),
                                        [&] { return recent.Get(text, ParseProperties); });
    const std::string stored = ValueOf(properties, kChecksum);
    if (properties.contains(property::kName) &&
        (stored.empty() || stored == Checksum(properties))) {
      return TableConfig(std::move(properties), LeadingComments(text));
    }
    damaged = path;
  }
  if (damaged.empty()) return std::nullopt;
  Fail(ErrorCode::kCorrupt, storage.Locate(damaged), " is damaged: ", property::kName,
       " is missing or does not match ", kChecksum, ". Restore the file from a copy");
}

TableConfig::TableConfig(Properties properties, std::string comments)
    : properties_(std::move(properties)),
      comments_(std::move(comments)),
      version_(VersionOf(properties_)),
      merge_rules_(ReadMergeRules(properties_)) {}

std::string TableConfig::Get(const std::string& key, const std::string& fallback) const {
  return ValueOf(properties_, key, fallback);
}

bool TableConfig::Flag(const std::string& key, bool fallback) const {
  const std::string value = ToLower(Get(key));
  return value.empty() ? fallback : value == "true";
}

TimelineLayout TableConfig::timeline_layout() const {
  if (version_ < 8) {
    return {.dir = kMetaDir,
            .history_dir = JoinPath(kMetaDir, Get("hoodie.archivelog.folder", "archived"))};
  }
  const std::string dir = JoinPath(kMetaDir, Get("hoodie.timeline.path", "timeline"));
  return {.dir = dir,
          .history_dir = JoinPath(dir, Get("hoodie.timeline.history.path", "history")),
          .has_completion_times = true};
}

std::string TableConfig::Format() const {
  Properties properties = properties_;
  properties[kChecksum] = Checksum(properties);
  return comments_ + FormatProperties(properties);
}

}  // namespace parka
