#include "table/service_settings.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace parka {
namespace {

constexpr const char* kEnabled = "hoodie.table.services.enabled";
constexpr const char* kCompactInline = "hoodie.compact.inline";
constexpr const char* kCompactSchedule = "hoodie.compact.schedule.inline";
constexpr const char* kCompactTrigger = "hoodie.compact.inline.trigger.strategy";
constexpr const char* kCompactCommits = "hoodie.compact.inline.max.delta.commits";
constexpr const char* kCompactSeconds = "hoodie.compact.inline.max.delta.seconds";
constexpr const char* kCompactIoMegabytes = "hoodie.compaction.target.io";
constexpr const char* kLogsEnabled = "hoodie.log.compaction.enable";
constexpr const char* kLogsInline = "hoodie.log.compaction.inline";
constexpr const char* kLogsThreshold = "hoodie.log.compaction.blocks.threshold";
constexpr const char* kClusterInline = "hoodie.clustering.inline";
constexpr const char* kClusterSchedule = "hoodie.clustering.schedule.inline";
constexpr const char* kClusterAsync = "hoodie.clustering.async.enabled";
constexpr const char* kClusterCommits = "hoodie.clustering.inline.max.commits";
constexpr const char* kClusterAsyncCommits = "hoodie.clustering.async.max.commits";
constexpr const char* kClusterSeconds = "parka.clustering.max.seconds";
constexpr const char* kSortColumns = "hoodie.clustering.plan.strategy.sort.columns";
constexpr const char* kCurve = "hoodie.layout.optimize.strategy";
constexpr const char* kClusterPartitions = "hoodie.clustering.plan.strategy.partition.selected";
constexpr const char* kClusterFile = "hoodie.clustering.plan.strategy.target.file.max.bytes";
constexpr const char* kClusterSmall = "hoodie.clustering.plan.strategy.small.file.limit";
constexpr const char* kClusterGroup = "hoodie.clustering.plan.strategy.max.bytes.per.group";
constexpr const char* kMergeSmall = "parka.merge.small.groups";
constexpr const char* kCleanInline = "hoodie.clean.automatic";
constexpr const char* kCleanPolicy = "hoodie.clean.policy";
constexpr const char* kKeepCommits = "hoodie.clean.commits.retained";
constexpr const char* kKeepVersions = "hoodie.clean.fileversions.retained";
constexpr const char* kKeepHours = "hoodie.clean.hours.retained";
constexpr const char* kArchiveInline = "hoodie.archive.automatic";
constexpr const char* kActiveMin = "hoodie.keep.min.commits";
constexpr const char* kActiveMax = "hoodie.keep.max.commits";

constexpr auto kServiceOptions = std::to_array<KnownOption>({
    {kEnabled, kKept, "bool"},
    {kCompactInline, kKept, "bool"},
    {kCompactSchedule, kKept, "bool"},
    {kCompactTrigger, kKept,
     "NUM_COMMITS|NUM_COMMITS_AFTER_LAST_REQUEST|TIME_ELAPSED|NUM_AND_TIME|NUM_OR_TIME"},
    {kCompactCommits, kKept, "integer"},
    {kCompactSeconds, kKept, "integer"},
    {kCompactIoMegabytes, kKept, "integer"},
    {kLogsEnabled, kKept, "bool"},
    {kLogsInline, kKept, "bool"},
    {kLogsThreshold, kKept, "integer"},
    {kClusterInline, kKept, "bool"},
    {kClusterSchedule, kKept, "bool"},
    {kClusterAsync, kKept, "bool"},
    {kClusterCommits, kKept, "integer"},
    {kClusterAsyncCommits, kKept, "integer"},
    {kClusterSeconds, kKept, "integer"},
    {kSortColumns, kKept, "text"},
    {kCurve, kKept, "linear|z-order|zorder|hilbert"},
    {kClusterPartitions, kKept, "text"},
    {kClusterFile, kKept, "size"},
    {kClusterSmall, kKept, "size"},
    {kClusterGroup, kKept, "size"},
    {kMergeSmall, kKept, "integer"},
    {kCleanInline, kKept, "bool"},
    {kCleanPolicy, kKept, "KEEP_LATEST_COMMITS|KEEP_LATEST_FILE_VERSIONS|KEEP_LATEST_BY_HOURS",
     "hoodie.cleaner.policy"},
    {kKeepCommits, kKept, "integer", "hoodie.cleaner.commits.retained"},
    {kKeepVersions, kKept, "integer", "hoodie.cleaner.fileversions.retained"},
    {kKeepHours, kKept, "integer", "hoodie.cleaner.hours.retained"},
    {kArchiveInline, kKept, "bool"},
    {kActiveMin, kKept, "integer"},
    {kActiveMax, kKept, "integer"},
});

class Values {
 public:
  explicit Values(const Properties& writer) : writer_(writer) {}

  bool Has(const char* name) const { return writer_.contains(name); }
  std::string Text(const char* name) const { return ValueOf(writer_, name); }
  bool Flag(const char* name, bool fallback = false) const {
    return Has(name) ? Text(name) == "true" : fallback;
  }
  // Whether a write does it.
  bool Inline(const char* name, bool fallback = false) const {
    return Flag(kEnabled, true) && Flag(name, fallback);
  }
  std::int64_t Bytes(const char* name) const { return ParseInt(Text(name)).value_or(0); }
  // Small enough to be multiplied into milliseconds or bytes. A negative one means "no limit".
  std::int64_t Number(const char* name, std::int64_t fallback, std::int64_t least = 0) const {
    constexpr std::int64_t kMost = std::int64_t{1} << 40;
    const std::int64_t number = ParseInt(Text(name)).value_or(fallback);
    return number < 0 ? kMost : std::clamp(number, least, kMost);
  }

 private:
  const Properties& writer_;
};

Trigger CompactionTrigger(const Values& values) {
  std::string strategy = values.Text(kCompactTrigger);
  if (strategy.empty() && values.Has(kCompactSeconds)) strategy = "NUM_OR_TIME";
  const bool by_time = strategy.find("TIME") != std::string::npos;
  return {.commits = strategy == "TIME_ELAPSED" ? 0 : values.Number(kCompactCommits, 5, 1),
          .seconds = by_time ? values.Number(kCompactSeconds, 3600, 1) : 0,
          .needs_both = strategy == "NUM_AND_TIME",
          .enabled = true,
          .runs_inline = values.Inline(kCompactInline, !values.Flag(kCompactSchedule)),
          .schedules_inline = values.Inline(kCompactSchedule)};
}

Trigger ClusteringTrigger(const Values& values) {
  const bool in_writer = values.Flag(kClusterInline) || values.Flag(kClusterSchedule);
  const char* commits =
      !in_writer && values.Has(kClusterAsyncCommits) ? kClusterAsyncCommits : kClusterCommits;
  const bool by_time_alone = values.Has(kClusterSeconds) && !values.Has(commits);
  return {.commits = by_time_alone ? 0 : values.Number(commits, 4, 1),
          .seconds = values.Number(kClusterSeconds, 0),
          .enabled = in_writer || values.Flag(kClusterAsync),
          .runs_inline = values.Inline(kClusterInline),
          .schedules_inline = values.Inline(kClusterSchedule)};
}

Curve CurveOf(const std::string& name) {
  if (name == "hilbert") return Curve::kHilbert;
  return name.starts_with('z') ? Curve::kZOrder : Curve::kLinear;
}

// As in Hudi, a single option that says how much to keep also says which policy.
CleanPolicy PolicyOf(const Values& values) {
  for (const CleanPolicy policy :
       {CleanPolicy::kCommits, CleanPolicy::kVersions, CleanPolicy::kHours}) {
    if (values.Text(kCleanPolicy) == PolicyName(policy)) return policy;
  }
  if (values.Has(kKeepCommits) || values.Has(kKeepVersions) == values.Has(kKeepHours)) {
    return CleanPolicy::kCommits;
  }
  return values.Has(kKeepHours) ? CleanPolicy::kHours : CleanPolicy::kVersions;
}

}  // namespace

const char* PolicyName(CleanPolicy policy) {
  constexpr std::array<const char*, 3> kNames = {"KEEP_LATEST_COMMITS", "KEEP_LATEST_FILE_VERSIONS",
                                                 "KEEP_LATEST_BY_HOURS"};
  return kNames[static_cast<size_t>(policy)];
}

std::span<const KnownOption> ServiceOptions() { return kServiceOptions; }

ServiceSettings::ServiceSettings(const Properties& writer) {
  const Values values(writer);
  compaction = CompactionTrigger(values);
  io_budget_bytes = values.Number(kCompactIoMegabytes, 512'000) << 20;

  log_compaction_files = values.Number(kLogsThreshold, 5, 2);
  log_compaction = {.commits = log_compaction_files - 1,
                    .enabled = values.Flag(kLogsEnabled) || values.Flag(kLogsInline),
                    .runs_inline = values.Inline(kLogsInline)};

  clustering = ClusteringTrigger(values);
  order_by = SplitList(values.Text(kSortColumns));
  curve = CurveOf(values.Text(kCurve));
  cluster_partitions = SplitList(values.Text(kClusterPartitions));
  cluster_file_bytes = values.Bytes(kClusterFile);
  cluster_small_file_bytes = values.Bytes(kClusterSmall);
  cluster_group_bytes = values.Bytes(kClusterGroup);
  merge_small_groups = values.Number(kMergeSmall, 8);
  merges_inline = values.Flag(kEnabled, true) && merge_small_groups > 0;

  cleans_inline = values.Inline(kCleanInline, true);
  clean_policy = PolicyOf(values);
  keep_commits = values.Number(kKeepCommits, 10, 1);
  keep_versions = values.Number(kKeepVersions, 3, 1);
  keep_hours = values.Number(kKeepHours, 24);

  archives_inline = values.Inline(kArchiveInline, true);
  const std::int64_t asked_max = values.Number(kActiveMax, values.Number(kActiveMin, 20) + 10, 2);
  const std::int64_t asked_min =
      values.Number(kActiveMin, std::min<std::int64_t>(20, asked_max - 1), 1);
  active_min = std::max(asked_min, clean_policy == CleanPolicy::kCommits ? keep_commits + 1 : 1);
  for (const Trigger* trigger : {&compaction, &log_compaction, &clustering}) {
    if (trigger->enabled) active_min = std::max(active_min, trigger->commits);
  }
  active_max = active_min + std::max<std::int64_t>(asked_max - asked_min, 1);
}

}  // namespace parka
