// hoodie.properties: what a table is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/properties.h"
#include "storage/storage.h"
#include "timeline/timeline.h"

namespace parka {

namespace property {
inline constexpr const char* kName = "hoodie.table.name";
inline constexpr const char* kDatabase = "hoodie.database.name";
inline constexpr const char* kType = "hoodie.table.type";
inline constexpr const char* kVersion = "hoodie.table.version";
inline constexpr const char* kKeyFields = "hoodie.table.recordkey.fields";
inline constexpr const char* kPartitionFields = "hoodie.table.partition.fields";
inline constexpr const char* kOrderingFields = "hoodie.table.ordering.fields";
inline constexpr const char* kPrecombineField = "hoodie.table.precombine.field";
inline constexpr const char* kGeneratorClass = "hoodie.table.keygenerator.class";
inline constexpr const char* kGeneratorType = "hoodie.table.keygenerator.type";
inline constexpr const char* kMergeMode = "hoodie.record.merge.mode";
inline constexpr const char* kPayloadClass = "hoodie.compaction.payload.class";
inline constexpr const char* kHiveStyle = "hoodie.datasource.write.hive_style_partitioning";
inline constexpr const char* kEscapePaths = "hoodie.datasource.write.partitionpath.urlencode";
inline constexpr const char* kDropPartitions = "hoodie.datasource.write.drop.partition.columns";
inline constexpr const char* kMetaFields = "hoodie.populate.meta.fields";
inline constexpr const char* kBaseFormat = "hoodie.table.base.file.format";
inline constexpr const char* kTimelineZone = "hoodie.table.timeline.timezone";
inline constexpr const char* kCreateSchema = "hoodie.table.create.schema";
inline constexpr const char* kCdc = "hoodie.table.cdc.enabled";
inline constexpr const char* kMetadataPartitions = "hoodie.table.metadata.partitions";
inline constexpr const char* kMetadataInflight = "hoodie.table.metadata.partitions.inflight";
inline constexpr const char* kDeleteField = "hoodie.payload.delete.field";
inline constexpr const char* kDeleteMarker = "hoodie.payload.delete.marker";
inline constexpr const char* kMergePrefix = "hoodie.record.merge.property.";
}  // namespace property

inline constexpr const char* kEventTimeOrdering = "EVENT_TIME_ORDERING";
inline constexpr const char* kCommitTimeOrdering = "COMMIT_TIME_ORDERING";

// Which of two rows with one key wins.
struct MergeRules {
  std::vector<std::string> ordering_fields;
  // The greater ordering value wins, and a tie goes to the newer row. Otherwise the newer does.
  bool event_time = false;
  // A row whose `delete_field` reads `delete_marker` is a delete.
  std::string delete_field;
  std::string delete_marker;
  // Names a rule that only Java code knows, if the table has one.
  std::string unsupported;
};

// Parses a table's own merge properties, whatever its version.
MergeRules ReadMergeRules(const Properties& properties);

class TableConfig {
 public:
  // Nullopt if there is no table.
  static std::optional<TableConfig> Load(const Storage& storage);
  explicit TableConfig(Properties properties, std::string comments = {});

  const Properties& properties() const { return properties_; }
  std::string Get(const std::string& key, const std::string& fallback = {}) const;
  bool Flag(const std::string& key, bool fallback = false) const;

  int version() const { return version_; }
  bool merge_on_read() const { return Get(property::kType) == "MERGE_ON_READ"; }
  bool populates_meta_columns() const { return Flag(property::kMetaFields, true); }
  const MergeRules& merge_rules() const { return merge_rules_; }
  TimelineLayout timeline_layout() const;
  // The file's leading comment lines, in which Java records when and in which zone it wrote them.
  const std::string& comments() const { return comments_; }

  // The file's text, with the checksum brought up to date.
  std::string Format() const;

 private:
  Properties properties_;
  std::string comments_;
  int version_ = 0;
  MergeRules merge_rules_;
};

}  // namespace parka
