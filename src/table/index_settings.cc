#include "table/index_settings.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "table/settings.h"

namespace parka {
namespace {

constexpr const char* kSimpleMoves = "hoodie.simple.index.update.partition.path";
constexpr const char* kBloomMoves = "hoodie.bloom.index.update.partition.path";
constexpr const char* kRecordMoves = "hoodie.record.index.update.partition.path";
constexpr const char* kBucketsMin = "hoodie.bucket.index.min.num.buckets";
constexpr const char* kBucketsMaxOption = "hoodie.bucket.index.max.num.buckets";
constexpr const char* kSplitThreshold = "hoodie.bucket.index.split.threshold";
constexpr const char* kMergeThreshold = "hoodie.bucket.index.merge.threshold";
constexpr const char* kBloomErrorRate = "hoodie.index.bloom.fpp";
constexpr const char* kColumnStats = "hoodie.metadata.index.column.stats.enable";
constexpr const char* kPartitionStats = "hoodie.metadata.index.partition.stats.enable";
constexpr const char* kBloomFilters = "hoodie.metadata.index.bloom.filter.enable";
constexpr const char* kRecordIndex = "hoodie.metadata.record.index.enable";
constexpr const char* kPartitionedRecordIndex = "hoodie.metadata.record.level.index.enable";
constexpr const char* kStatsColumns = "hoodie.metadata.index.column.stats.column.list";
constexpr const char* kStatsColumnsMax = "hoodie.metadata.index.column.stats.max.columns.to.index";
constexpr const char* kRecordGroups = "hoodie.metadata.record.index.min.filegroup.count";
constexpr const char* kMetadataCompactCommits = "hoodie.metadata.compact.max.delta.commits";
constexpr const char* kHFileCodec = "hoodie.hfile.compression.algorithm";
constexpr const char* kHFileBlock = "hoodie.hfile.block.size";
constexpr const char* kSkipping = "hoodie.enable.data.skipping";

// The table itself records which indexes it has, so the options that switch them are not kept.
constexpr OptionScope kOnce = OptionScope::kProcess;
constexpr auto kIndexOptions = std::to_array<KnownOption>({
    {option::kIndexType, kKept,
     "SIMPLE|GLOBAL_SIMPLE|BLOOM|GLOBAL_BLOOM|INMEMORY|BUCKET|RECORD_INDEX|"
     "GLOBAL_RECORD_LEVEL_INDEX|RECORD_LEVEL_INDEX"},
    {kSimpleMoves, kKept, "bool"},
    {kBloomMoves, kKept, "bool"},
    {kRecordMoves, kKept, "bool"},
    {option::kBucketEngine, kKept, "SIMPLE|CONSISTENT_HASHING"},
    {option::kBuckets, kKept, "count"},
    {option::kBucketFields, kKept, "text"},
    {kBucketsMin, kKept, "count"},
    {kBucketsMaxOption, kKept, "count"},
    {kSplitThreshold, kKept, "fraction"},
    {kMergeThreshold, kKept, "fraction"},
    {kBloomErrorRate, kKept, "fraction"},
    {option::kMetadata, kOnce, "bool"},
    {kColumnStats, kOnce, "bool"},
    {kPartitionStats, kOnce, "bool"},
    {kBloomFilters, kOnce, "bool"},
    {kRecordIndex, kOnce, "bool", "hoodie.metadata.global.record.level.index.enable"},
    {kPartitionedRecordIndex, kOnce, "bool"},
    {kStatsColumns, kKept, "text"},
    {kStatsColumnsMax, kKept, "count"},
    {kRecordGroups, kKept, "count",
     "hoodie.metadata.global.record.level.index.min.filegroup.count"},
    {kMetadataCompactCommits, kKept, "count"},
    {kHFileCodec, kKept, "GZ|NONE"},
    {kHFileBlock, kKept, "size"},
    {kSkipping, kOnce, "bool"},
});

struct NamedIndex {
  const char* name;
  const char* hudi_type;
};
// In the order of KeyIndex.
constexpr auto kNamed = std::to_array<NamedIndex>({{"simple", "SIMPLE"},
                                                   {"global_simple", "GLOBAL_SIMPLE"},
                                                   {"bloom", "BLOOM"},
                                                   {"global_bloom", "GLOBAL_BLOOM"},
                                                   {"inmemory", "INMEMORY"},
                                                   {"bucket", "BUCKET"},
                                                   {"consistent_bucket", "BUCKET"},
                                                   {"record", "RECORD_INDEX"},
                                                   {"partitioned_record", "RECORD_LEVEL_INDEX"}});

KeyIndex KeyIndexOf(const Properties& writer) {
  const std::string type = ValueOf(writer, option::kIndexType, "SIMPLE");
  if (type == "GLOBAL_RECORD_LEVEL_INDEX") return KeyIndex::kRecord;
  if (type == "BUCKET" && ValueOf(writer, option::kBucketEngine) == "CONSISTENT_HASHING") {
    return KeyIndex::kConsistentBucket;
  }
  return static_cast<KeyIndex>(std::ranges::find(kNamed, type, &NamedIndex::hudi_type) -
                               kNamed.begin());
}

}  // namespace

const char* KeyIndexName(KeyIndex index) { return kNamed[static_cast<size_t>(index)].name; }

Properties KeyIndexOptions(const std::string& name) {
  const std::string lower = ToLower(name);
  if (lower == "hbase") {
    Fail(ErrorCode::kUnsupported,
         "the HBASE index is not supported. The record index does its job inside the table: give "
         "the index `record`, or the option hoodie.index.type=RECORD_INDEX");
  }
  const auto* named = std::ranges::find(kNamed, lower, &NamedIndex::name);
  if (named == kNamed.end()) {
    std::vector<std::string> names(kNamed.size());
    std::ranges::transform(kNamed, names.begin(), &NamedIndex::name);
    Fail(ErrorCode::kUnsupported, "the index ", Quote(name), " is not supported; use one of ",
         Join(names, ", "));
  }
  Properties options{{option::kIndexType, named->hudi_type}};
  if (lower == "consistent_bucket") options[option::kBucketEngine] = "CONSISTENT_HASHING";
  if (lower == "record") options[kRecordMoves] = "true";
  return options;
}

IndexSettings::IndexSettings(const Properties& writer)
    : key_index(KeyIndexOf(writer)), names_key_index(writer.contains(option::kIndexType)) {
  const auto text = [&](const char* name) { return ValueOf(writer, name); };
  moves_rows = (key_index == KeyIndex::kGlobalSimple && text(kSimpleMoves) != "false") ||
               (key_index == KeyIndex::kGlobalBloom && text(kBloomMoves) != "false") ||
               (key_index == KeyIndex::kRecord && text(kRecordMoves) == "true");

  buckets = ParseInt(text(option::kBuckets));
  bucket_fields = SplitList(text(option::kBucketFields));
  buckets_min = ParseInt(text(kBucketsMin));
  buckets_max = ParseInt(text(kBucketsMaxOption));
  split_threshold = ParseFraction(text(kSplitThreshold)).value_or(2.0);
  merge_threshold = ParseFraction(text(kMergeThreshold)).value_or(0.2);
  bloom_error_rate = ParseFraction(text(kBloomErrorRate));

  for (const auto& [kind, name] : {std::pair(IndexKind::kFiles, option::kMetadata),
                                   std::pair(IndexKind::kColumnStats, kColumnStats),
                                   std::pair(IndexKind::kPartitionStats, kPartitionStats),
                                   std::pair(IndexKind::kBloomFilters, kBloomFilters),
                                   std::pair(IndexKind::kRecord, kRecordIndex)}) {
    if (writer.contains(name)) wanted[kind] = text(name) == "true";
  }
  partitions_record_index =
      key_index == KeyIndex::kPartitionedRecord ||
      (key_index != KeyIndex::kRecord && text(kPartitionedRecordIndex) == "true");
  if (partitions_record_index) wanted[IndexKind::kRecord] = true;
  stats_columns = SplitList(text(kStatsColumns));
  stats_columns_max = ParseInt(text(kStatsColumnsMax)).value_or(32);
  record_index_groups = ParseInt(text(kRecordGroups));
  compact_after_commits = ParseInt(text(kMetadataCompactCommits)).value_or(10);
  // gzip makes a record index 60% smaller, but costs 3 seconds for each million keys.
  compress_hfiles = text(kHFileCodec) == "GZ";
  hfile_block_bytes = ParseInt(text(kHFileBlock)).value_or(0);
  skips_data = text(kSkipping) != "false";
}

bool IndexSettings::is_global() const {
  return key_index == KeyIndex::kGlobalSimple || key_index == KeyIndex::kGlobalBloom ||
         key_index == KeyIndex::kRecord;
}

bool IndexSettings::is_bucketed() const {
  return key_index == KeyIndex::kBucket || key_index == KeyIndex::kConsistentBucket;
}

bool IndexSettings::uses_blooms() const {
  return key_index == KeyIndex::kBloom || key_index == KeyIndex::kGlobalBloom;
}

bool IndexSettings::uses_record_index() const {
  return key_index == KeyIndex::kRecord || key_index == KeyIndex::kPartitionedRecord;
}

bool IndexSettings::Refuses(IndexKind kind) const {
  const auto found = wanted.find(kind);
  return found != wanted.end() && !found->second;
}

std::span<const KnownOption> IndexOptions() { return kIndexOptions; }

}  // namespace parka
