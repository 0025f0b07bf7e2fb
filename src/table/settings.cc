#include "table/settings.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "table/concurrency_settings.h"
#include "table/index_settings.h"
#include "table/service_settings.h"
#include "table/table_config.h"

namespace parka {
namespace {

constexpr std::int64_t kMiB = std::int64_t{1} << 20;

using Scope = OptionScope;
using Known = KnownOption;

constexpr const char* kThreads = "parka.threads";
constexpr const char* kMemory = "parka.memory";
constexpr const char* kSpillDir = "parka.spill.dir";
constexpr const char* kZone = "parka.timeline.zone";
constexpr const char* kGroupRows = "parka.row.group.rows";
constexpr const char* kCodecLevel = "parka.compression.level";
constexpr const char* kOperation = "hoodie.datasource.write.operation";

constexpr const char* kChangesPastClean =
    "hoodie.datasource.read.incr.fallback.fulltablescan.enable";
constexpr const char* kFileSize = "hoodie.parquet.max.file.size";
constexpr const char* kSmallFile = "hoodie.parquet.small.file.limit";
constexpr const char* kGroupSize = "hoodie.parquet.block.size";
constexpr const char* kCodec = "hoodie.parquet.compression.codec";
constexpr const char* kLogFormat = "hoodie.logfile.data.block.format";
constexpr const char* kFillMissing = "hoodie.write.set.null.for.missing.columns";
constexpr const char* kCombineInsert = "hoodie.combine.before.insert";
constexpr const char* kSortMode = "hoodie.bulkinsert.sort.mode";

constexpr auto kKnown = std::to_array<Known>({
    {property::kName, Scope::kTable, "text", "hoodie.datasource.write.table.name"},
    {property::kDatabase, Scope::kTable, "text"},
    {property::kType, Scope::kTable, "COPY_ON_WRITE|MERGE_ON_READ",
     "hoodie.datasource.write.table.type, hoodie.datasource.write.storage.type"},
    {property::kVersion, Scope::kTable, "6|8|9", "hoodie.write.table.version"},
    {property::kKeyFields, Scope::kTable, "text", "hoodie.datasource.write.recordkey.field"},
    {property::kPartitionFields, Scope::kTable, "text",
     "hoodie.datasource.write.partitionpath.field"},
    {property::kOrderingFields, Scope::kTable, "text",
     "hoodie.table.precombine.field, hoodie.datasource.write.precombine.field,"
     "hoodie.payload.ordering.field"},
    {property::kGeneratorClass, Scope::kTable, "text",
     "hoodie.datasource.write.keygenerator.class, hoodie.table.keygenerator.type,"
     "hoodie.datasource.write.keygenerator.type"},
    {property::kMergeMode, Scope::kTable, "EVENT_TIME_ORDERING|COMMIT_TIME_ORDERING",
     "hoodie.write.record.merge.mode"},
    {property::kPayloadClass, Scope::kTable, "text", "hoodie.datasource.write.payload.class"},
    {property::kHiveStyle, Scope::kTable, "bool"},
    {property::kEscapePaths, Scope::kTable, "bool"},
    {"hoodie.datasource.write.slash.separated.date.partitioning", Scope::kTable, "bool"},
    {property::kMetaFields, Scope::kTable, "bool"},
    {property::kTimelineZone, Scope::kTable, "UTC|LOCAL"},
    {property::kBaseFormat, Scope::kTable, "PARQUET|ORC", "hoodie.base.file.format"},
    {property::kDropPartitions, Scope::kTable, "false"},
    {property::kCdc, Scope::kTable, "bool"},
    {"hoodie.table.cdc.supplemental.logging.mode", Scope::kTable,
     "OP_KEY_ONLY|DATA_BEFORE|DATA_BEFORE_AFTER"},

    {kFileSize, Scope::kWriter, "size"},
    {kSmallFile, Scope::kWriter, "size"},
    {kGroupSize, Scope::kWriter, "size"},
    {kGroupRows, Scope::kWriter, "count"},
    {kCodec, Scope::kWriter, "zstd|snappy|gzip|uncompressed|none"},
    {kCodecLevel, Scope::kWriter, "count"},
    {"hoodie.orc.max.file.size", Scope::kWriter, "size"},
    {"hoodie.orc.stripe.size", Scope::kWriter, "size"},
    {"hoodie.orc.compression.codec", Scope::kWriter, "ZSTD|ZLIB|SNAPPY|LZ4|NONE"},
    {kLogFormat, Scope::kWriter, "avro|parquet"},
    {kFillMissing, Scope::kWriter, "bool"},
    {kCombineInsert, Scope::kWriter, "bool"},
    {"hoodie.spark.sql.merge.into.partial.updates", Scope::kWriter, "bool"},
    {kSortMode, Scope::kWriter,
     "NONE|GLOBAL_SORT|PARTITION_SORT|PARTITION_PATH_REPARTITION|"
     "PARTITION_PATH_REPARTITION_AND_SORT"},
    {property::kDeleteField, Scope::kWriter, "text"},
    {property::kDeleteMarker, Scope::kWriter, "text"},
    {"hoodie.write.complex.keygen.new.encoding", Scope::kWriter, "bool"},
    {"hoodie.write.complex.keygen.validation.enable", Scope::kWriter, "bool"},
    {"parka.partition.sql.timestamps", Scope::kWriter, "bool"},
    {"hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled", Scope::kWriter,
     "bool"},

    {kThreads, Scope::kProcess, "count"},
    {kMemory, Scope::kProcess, "size"},
    {kSpillDir, Scope::kProcess, "text", "hoodie.memory.spillable.map.path"},
    {"parka.task.size", Scope::kProcess, "size"},
    {kZone, Scope::kProcess, "text"},
    {kOperation, Scope::kProcess,
     "upsert|insert|bulk_insert|delete|insert_overwrite|insert_overwrite_table|delete_partition"},

    {kChangesPastClean, Scope::kProcess, "bool"},
    // Columns go by id whenever the table has ids.
    {"hoodie.schema.on.read.enable", Scope::kProcess, "bool"},

    // Each of these is accepted only where it asks for what Parka does anyway.

    {"hoodie.combine.before.upsert", Scope::kProcess, "true"},
    {"hoodie.combine.before.delete", Scope::kProcess, "true"},
    {"hoodie.merge.allow.duplicate.on.inserts", Scope::kProcess, "true"},
    {"hoodie.datasource.write.insert.drop.duplicates", Scope::kProcess, "false"},
    {"hoodie.datasource.write.reconcile.schema", Scope::kProcess, "false"},
    {"hoodie.avro.schema.validate", Scope::kProcess, "bool"},
    {"hoodie.write.auto.upgrade", Scope::kProcess, "false"},
});

constexpr std::string_view kTimeBased = "hoodie.keygen.timebased.";
constexpr std::string_view kOldTimeBased = "hoodie.deltastreamer.keygen.timebased.";

// Options with these beginnings cannot change which rows a table holds.
constexpr const char* kIgnored =
    "spark., hoodie.spark., hoodie.embed.timeline., hoodie.filesystem.view., hoodie.memory.,"
    "hoodie.metrics., hoodie.markers., hoodie.write.markers., hoodie.write.executor.,"
    "hoodie.write.buffer., hoodie.write.status., hoodie.common., hoodie.copyonwrite.,"
    "hoodie.consistency., hoodie.bloom.index., hoodie.index.bloom., hoodie.simple.index.,"
    "hoodie.orc.block.size, hoodie.meta_sync.spark.version,"
    "hoodie.parquet., hoodie.logfile., hoodie.metadata.,"
    "hoodie.datasource.write.row.writer.,  hoodie.rollback., hoodie.hfile.,"
    "hoodie.record.index.use.caching, hoodie.record.index.input.storage.level,"
    "hoodie.merge.use.record.positions, hoodie.write.record.positions, "
    "hoodie.file.group.reader., hoodie.write.lock.client., hoodie.write.lock.num_retries,"
    "hoodie.write.lock.wait_time_ms_between_retry, "
    "hoodie.write.lock.max_wait_time_ms_between_retry,"
    "hoodie.write.lock.storage., hoodie.write.lock.conflict., hoodie.write.concurrency.early.";

constexpr const char* kOfServices =
    "hoodie.compact., hoodie.clustering., hoodie.clean., hoodie.cleaner., hoodie.keep., "
    "hoodie.archive., hoodie.commits.archival., hoodie.compaction.strategy, "
    "hoodie.compaction.lazy., hoodie.datasource.compaction.async., hoodie.layout.optimize.";
constexpr const char* kOfHooks =
    "hoodie.write.commit.callback., parka.callback., parka.sync., hoodie.datasource.hive_sync.,"
    "hoodie.datasource.meta.sync., hoodie.datasource.meta_sync., hoodie.meta.sync.,"
    "hoodie.gcp.bigquery.sync., hoodie.aws., hive.metastore.";
constexpr const char* kOfQueries =
    "as.of.instant, hoodie.datasource.query.type, hoodie.datasource.read.";

bool StartsWithAny(const std::string& name, const char* starts) {
  return std::ranges::any_of(SplitList(starts),
                             [&](const std::string& start) { return name.starts_with(start); });
}

const Known* FindKnown(const std::string& name) {
  static const auto by_spelling = [] {
    std::unordered_map<std::string, const Known*> all;
    for (const std::span<const Known> options :
         {std::span<const Known>(kKnown), ServiceOptions(), IndexOptions(), ConcurrencyOptions()}) {
      for (const Known& known : options) {
        all.emplace(known.name, &known);
        for (std::string& alias : SplitList(known.aliases)) all.emplace(std::move(alias), &known);
      }
    }
    return all;
  }();
  const auto found = by_spelling.find(name);
  return found == by_spelling.end() ? nullptr : found->second;
}

// The value in its one stored form.
std::string CheckValue(const Known& known, const std::string& name, const std::string& value) {
  const std::string_view kind = known.values;
  const auto refuse = [&](std::string_view wanted) {
    Fail(ErrorCode::kInvalidArgument, "option ", name, " is ", Quote(value), ", but must be ",
         wanted);
  };
  if (kind == "text") return value;
  if (kind == "size") {
    const std::optional<std::int64_t> size = ParseSize(value);
    if (!size) refuse("a number, which may end in K, M or G");
    return std::to_string(size.value_or(0));
  }
  if (kind == "integer") {
    if (!ParseInt(value)) refuse("a whole number");
    return value;
  }
  if (kind == "fraction") {
    if (!ParseFraction(value)) refuse("a number above 0");
    return value;
  }
  if (kind == "count") {
    if (ParseInt(value).value_or(0) < 1) refuse("a whole number above 0");
    return value;
  }
  const std::vector<std::string> choices = Split(kind == "bool" ? "true|false" : kind, '|');
  for (const std::string& choice : choices) {
    if (ToLower(choice) == ToLower(value)) return choice;
  }
  if (kind == "bool") refuse("true or false");
  if (known.name == std::string_view(option::kIndexType) && ToUpper(value) == "HBASE") {
    KeyIndexOptions(value);  // Refuses it, with the way out.
  }
  Fail(ErrorCode::kUnsupported, "option ", name, "=", Quote(value),
       " is not supported; Parka accepts ", Join(choices, ", "));
}

std::optional<std::int64_t> FirstNumberIn(const char* path) {
  std::string word;
  std::ifstream(path) >> word;
  return ParseInt(word);
}

int DefaultThreads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

// A quarter of what the machine, the container and the process's limits allow, at most 2 GiB.
std::int64_t DefaultMemory() {
  std::int64_t allowed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    allowed = std::min(allowed, FirstNumberIn(path).value_or(allowed));
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(allowed)) {
      allowed = static_cast<std::int64_t>(limit.rlim_cur);
    }
  }
  return std::clamp(allowed / 4, 16 * kMiB, 2048 * kMiB);
}

Compression CompressionOf(const std::string& codec, std::int64_t level) {
  if (codec == "snappy") return {arrow::Compression::SNAPPY};
  if (codec == "uncompressed" || codec == "none") return {arrow::Compression::UNCOMPRESSED};
  const bool gzip = codec == "gzip";
  if (level > (gzip ? 9 : 22)) {
    Fail(ErrorCode::kInvalidArgument, kCodecLevel, " is at most 22 for zstd and 9 for gzip");
  }
  const int default_level = gzip ? 6 : 1;
  return {gzip ? arrow::Compression::GZIP : arrow::Compression::ZSTD,
          level > 0 ? static_cast<int>(level) : default_level};
}

}  // namespace

std::optional<std::int64_t> ParseSize(std::string_view text) {
  double number = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number, std::chars_format::fixed);
  std::string unit = ToUpper(Trim(std::string_view(end, last)));
  if (unit.ends_with('B')) unit.pop_back();
  if (unit.size() == 2 && unit.ends_with('I')) unit.pop_back();
  const size_t power = unit.empty() ? 0 : std::string_view("KMGT").find(unit) + 1;
  if (error != std::errc() || unit.size() > 1 || (power == 0 && !unit.empty())) return std::nullopt;
  number *= static_cast<double>(std::uint64_t{1} << (10 * power));
  // Java's Long.MAX_VALUE is a usual way to say "no limit".
  if (!(number >= 0 && number < 1e19)) return std::nullopt;
  return static_cast<std::int64_t>(std::min(number, 1e18));
}

std::optional<double> ParseFraction(std::string_view text) {
  double number = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc() || end != last || !(number > 0 && number < 1e18)) return std::nullopt;
  return number;
}

void SortedOptions::Merge(const SortedOptions& later) {
  for (const auto& [name, value] : later.table) table[name] = value;
  for (const auto& [name, value] : later.writer) writer[name] = value;
  for (const auto& [name, value] : later.storage) storage[name] = value;
  for (const auto& [name, value] : later.hooks) hooks[name] = value;
}

bool IsHookOption(const std::string& name) { return StartsWithAny(name, kOfHooks); }

SortedOptions SortOptions(const Options& options, const Note& note) {
  SortedOptions sorted;
  std::vector<std::string> ignored;
  std::vector<std::string> of_services;
  for (const auto& [spelled, given] : options) {
    // spark-defaults.conf spells Hudi's and Hadoop's options so.
    const std::string name = spelled.starts_with("spark.hoodie.")      ? spelled.substr(6)
                             : spelled.starts_with("spark.hadoop.fs.") ? spelled.substr(13)
                                                                       : spelled;
    const std::string value(Trim(given));
    const bool is_unset = value.empty() && StartsWithAny(name, kOfServices);
    if (IsStorageOption(name)) {
      sorted.storage[name] = value;
    } else if (IsHookOption(name)) {
      sorted.hooks[name] = value;
    } else if (name.starts_with(kTimeBased)) {
      sorted.table[name] = value;
    } else if (name.starts_with(kOldTimeBased)) {
      sorted.table.emplace(std::string(kTimeBased) + name.substr(kOldTimeBased.size()), value);
    } else if (const Known* known = FindKnown(name); known != nullptr && !is_unset) {
      const std::string checked = CheckValue(*known, name, value);
      Properties& target = known->scope == Scope::kTable ? sorted.table : sorted.writer;
      if (target.emplace(known->name, checked).first->second != checked) {
        Fail(ErrorCode::kInvalidArgument, "option ", name, " disagrees with another spelling of ",
             known->name, "; give one");
      }
    } else if (name.ends_with("parallelism") || StartsWithAny(name, kIgnored)) {
      ignored.push_back(name);
    } else if (StartsWithAny(name, kOfServices)) {
      of_services.push_back(name);
    } else if (StartsWithAny(name, kOfQueries)) {
      Fail(ErrorCode::kInvalidArgument, "option ", name,
           " is not supported. Choose the query with its own arguments: "
           "as-of and read-optimized for a read, since and until for changes");
    } else {
      Fail(ErrorCode::kInvalidArgument, "option ", Quote(name),
           " is unknown or unsupported, and could change the result. Check its spelling against "
           "docs/options.md, or leave it out");
    }
  }
  if (!ignored.empty()) {
    note("ignoring options of Hudi on Spark that cannot change the rows: " + Join(ignored, ", "));
  }
  if (!of_services.empty()) {
    note("ignoring options of table services that Parka does not use: " + Join(of_services, ", "));
  }
  static_cast<void>(Settings(sorted.writer));  // Refuses bad values now, not at the first use.
  static_cast<void>(ConcurrencySettings(sorted.writer));
  return sorted;
}

std::string OptionName(const std::string& spelling) {
  const Known* known =
      FindKnown(spelling.starts_with("spark.hoodie.") ? spelling.substr(6) : spelling);
  return known != nullptr ? known->name : spelling;
}

Properties ToStoredOptions(const Properties& writer) {
  Properties stored;
  for (const auto& [name, value] : writer) {
    if (FindKnown(name)->scope == Scope::kWriter)
      stored[std::string(kStoredOptionPrefix) + name] = value;
  }
  return stored;
}

Properties FromStoredOptions(const Properties& table_properties) {
  Properties writer;
  for (const auto& [key, value] : table_properties) {
    if (!key.starts_with(kStoredOptionPrefix)) continue;
    const Known* known = FindKnown(key.substr(kStoredOptionPrefix.size()));
    if (known != nullptr && known->scope == Scope::kWriter) {
      writer[known->name] = CheckValue(*known, key, value);
    }
  }
  return writer;
}

Settings::Settings(const Properties& writer) {
  const auto text = [&](const char* name) {
    const auto found = writer.find(name);
    return found == writer.end() ? "" : found->second;
  };
  const auto number = [&](const char* name, std::int64_t fallback) {
    return ParseInt(text(name)).value_or(fallback);
  };
  static const std::int64_t default_memory = DefaultMemory();
  memory_bytes = number(kMemory, default_memory);
  if (memory_bytes < kMiB) {
    Fail(ErrorCode::kInvalidArgument, "a memory budget of ", memory_bytes,
         " bytes is too small; give at least 1M, with a unit, as in 512M");
  }
  // Each thread holds a few row groups at a time.
  const std::int64_t threads_max = std::clamp<std::int64_t>(memory_bytes / (16 * kMiB), 1, 1024);
  threads = static_cast<int>(
      std::clamp<std::int64_t>(number(kThreads, DefaultThreads()), 1, threads_max));

  const char* system_temp = std::getenv("TMPDIR");
  spill_dir = text(kSpillDir);
  // /tmp is often kept in memory.
  if (spill_dir.empty()) spill_dir = system_temp && *system_temp != '\0' ? system_temp : "/var/tmp";
  if (!text(kZone).empty()) {
    timeline_zone = TimeZone::Parse(text(kZone));
    if (!timeline_zone) {
      Fail(ErrorCode::kInvalidArgument, "option ", kZone, " is ", Quote(text(kZone)),
           ", but must be UTC, LOCAL or an offset such as -06:00");
    }
  }

  file_bytes = std::max<std::int64_t>(number(kFileSize, 120 * kMiB), 1);
  small_file_bytes = std::min(number(kSmallFile, 100 * kMiB), file_bytes - (file_bytes / 6));
  row_group_rows = std::min<std::int64_t>(number(kGroupRows, 65'536), std::int64_t{1} << 24);
  row_group_bytes = std::min({number(kGroupSize, 32 * kMiB), 256 * kMiB, file_bytes / 4,
                              memory_bytes / (std::int64_t{8} * threads)});
  compression = CompressionOf(text(kCodec), number(kCodecLevel, 0));
  parquet_log_blocks = text(kLogFormat) == "parquet";

  null_for_missing_columns = text(kFillMissing) == "true";
  combine_before_insert = text(kCombineInsert) == "true";
  sort_by_key = text(kSortMode).ends_with("_SORT");

  if (!text(kChangesPastClean).empty()) read_changes_past_clean = text(kChangesPastClean) == "true";
  operation = text(kOperation);
}

}  // namespace parka
