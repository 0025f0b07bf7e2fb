#include "write/bucket_placement.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "cdc/cdc_log.h"
#include "format/meta_columns.h"
#include "scan/bucket_check.h"
#include "table/bucket_ring.h"
#include "write/conflicts.h"

namespace parka {
namespace {

// Finding the kind may list every partition's ring, so the partitions of one write share it.
class KnownKind {
 public:
  BucketKind Of(const Snapshot& latest) {
    const std::scoped_lock lock(mutex_);
    if (table_.lock() != latest.table_ptr()) {
      kind_ = BucketKindOf(latest);
      table_ = latest.table_ptr();
    }
    return kind_;
  }

 private:
  std::mutex mutex_;
  std::weak_ptr<const TableState> table_;
  BucketKind kind_ = BucketKind::kNone;
};

}  // namespace

class BucketPlacement::Partition {
 public:
  Partition(const Snapshot& snapshot, const StagedRows& staged, size_t partition)
      : snapshot_(snapshot),
        table_(snapshot.table()),
        staged_(staged),
        path_(staged.PathOf(partition)),
        kind_(table_.context().cache->Get<KnownKind>()->Of(snapshot)),
        is_non_blocking_(IsNonBlocking(snapshot)),
        has_one_parsing_(HasOnlyHudi1Parsing(table_)),
        hasher_(HasherOf(snapshot, kind_)) {}

  void KeepGroupsOf(std::span<const RowRef> rows, std::vector<GroupPlan>& groups) {
    std::vector<FileSlice> slices(groups.size());
    std::ranges::transform(groups, slices.begin(), &GroupPlan::slice);
    const BucketMap& map = Survey(std::move(slices));
    std::vector<bool> wanted(map.size());
    std::int64_t unwanted = std::ssize(groups_);
    const auto want = [&](std::string_view key, KeyParsing parsing) {
      const std::int64_t bucket = map.OfHash(hasher_.Hash(key, parsing));
      if (!wanted[bucket] && groups_.contains(bucket)) --unwanted;
      wanted[bucket] = true;
    };
    for (size_t i = 0; i < rows.size() && unwanted > 0; ++i) {
      const std::string_view key = KeyOf(rows[i]);
      want(key, KeyParsing::kHudi1);
      if (!has_one_parsing_ && BucketHasher::MayDiffer(key)) want(key, KeyParsing::kHudi0);
    }
    std::erase_if(groups, [&](const GroupPlan& group) {
      const std::optional<std::int64_t> bucket = map.OfFile(group.slice.group.file_id);
      return !bucket || !wanted[*bucket];
    });
  }

  void Assign(PartitionPlan& plan, bool replaces_partition, bool keys_are_new) {
    if (plan.inserts.empty()) return;
    const BucketMap& map = MapToWrite(plan, replaces_partition);
    std::vector<std::vector<RowRef>> by_bucket(map.size());
    const bool guards_fields =
        has_one_parsing_ && !table_.index_settings().bucket_fields.empty() &&
        table_.index_settings().bucket_fields.size() < snapshot_.keys().key_fields().size();
    for (const RowRef row : std::exchange(plan.inserts, {})) {
      const std::string_view key = KeyOf(row);
      if (guards_fields && hasher_.MistakesField(key)) RefuseKey(key);
      by_bucket[map.OfHash(HashToPlace(key))].push_back(row);
    }

    std::map<std::string, size_t> planned;
    for (size_t i = 0; i < plan.groups.size(); ++i) planned[plan.groups[i].slice.group.file_id] = i;
    for (std::int64_t bucket = 0; bucket < map.size(); ++bucket) {
      if (by_bucket[bucket].empty()) continue;
      const auto live = groups_.find(bucket);
      FileSlice slice = live != groups_.end()
                            ? live->second
                            : FileSlice{.group = NewGroup(map, bucket, replaces_partition)};
      const auto [place, is_new] = planned.try_emplace(slice.group.file_id, plan.groups.size());
      if (is_new) plan.groups.push_back({.slice = std::move(slice)});
      GroupPlan& group = plan.groups[place->second];
      group.inserts = std::move(by_bucket[bucket]);
      group.rewrite = group.rewrite || !keys_are_new || !ShouldLog(group);
    }
  }

 private:
  std::string_view KeyOf(RowRef row) {
    if (!keys_ || row.batch != keys_batch_) {
      keys_ = staged_.batches()[row.batch]->GetColumnByName(kRecordKeyColumn);
      keys_batch_ = row.batch;
    }
    return static_cast<const arrow::StringArray&>(*keys_).GetView(row.row);
  }

  // The id of a replaced group cannot be used again.
  FileGroupId NewGroup(const BucketMap& map, std::int64_t bucket, bool replaces_partition) const {
    FileGroupId shared{path_, BucketMap::SharedFileId(bucket)};
    if (is_non_blocking_ && !replaces_partition && !snapshot_.IsReplaced(shared)) return shared;
    return {path_, map.NewFileId(bucket)};
  }

  std::int64_t HashToPlace(std::string_view key) {
    if (parsing_) return hasher_.Hash(key, *parsing_);
    const std::int64_t hash = hasher_.Hash(key, KeyParsing::kHudi1);
    if (has_one_parsing_ || !BucketHasher::MayDiffer(key) ||
        hash == hasher_.Hash(key, KeyParsing::kHudi0)) {
      return hash;
    }
    return hasher_.Hash(key, parsing_.emplace(CheckBuckets(snapshot_, kind_).parsing));
  }

  // Finds the partition's buckets and the one group of each.
  const BucketMap& Survey(std::vector<FileSlice> slices) {
    const BucketMap& map = map_.emplace(BucketMap::Of(snapshot_, kind_, path_, slices));
    groups_.clear();
    for (FileSlice& slice : slices) {
      const bool is_committed = IsCommittedGroup(snapshot_, slice);
      const std::optional<std::int64_t> bucket = map.OfFile(slice.group.file_id);
      if (!bucket && is_committed) RefuseStrayGroup(snapshot_, map, slice.group);
      if (!bucket) continue;
      const auto [held, is_first] = groups_.try_emplace(*bucket);
      if (!is_first && is_committed && IsCommittedGroup(snapshot_, held->second)) {
        Fail(ErrorCode::kCorrupt, table_.storage().Locate(path_),
             " has two file groups for bucket ", *bucket, ", ", held->second.group.file_id, " and ",
             slice.group.file_id,
             ", which writers that raced may leave. Overwrite the partition with its rows");
      }
      if (is_first || is_committed) held->second = std::move(slice);
    }
    return map;
  }

  // Gives the plan the ring that it needs saved. A replaced group's id cannot be used again, so a
  // ring that has one is renewed.
  const BucketMap& MapToWrite(PartitionPlan& plan, bool replaces_partition) {
    if (replaces_partition) {
      groups_.clear();
      map_ = BucketMap::Of(snapshot_, kind_, path_, {});
    }
    const BucketMap& map = map_ ? *map_ : Survey(snapshot_.Slices(path_));
    if (!map.ring()) return map;
    if (map.is_unsaved()) plan.ring = map.ring();
    const bool replaces_all = replaces_partition && !snapshot_.commits().empty();
    RingChange renewal;
    for (const RingNode& node : map.ring()->nodes) {
      if (!replaces_all && snapshot_.IsReplaced({path_, node.file_id()})) {
        renewal.nodes.push_back({node.value, RandomUuid()});
      }
    }
    if (!replaces_all && renewal.nodes.empty()) return map;
    if (!replaces_all) CheckNoResize();
    Ring ring = replaces_all ? RenewedRing(*map.ring()) : ChangedRing(*map.ring(), {&renewal, 1});
    const BucketMap& renewed = map_.emplace(std::move(ring));
    plan.ring = renewed.ring();
    return renewed;
  }

  void CheckNoResize() const {
    const auto& clustering = table_.timeline().clustering();
    const auto plan = clustering.lower_bound({path_, ""});
    if (plan == clustering.end() || plan->first.partition != path_) return;
    Fail(ErrorCode::kConflict, table_.storage().Locate(path_),
         " cannot get new buckets while the clustering at ", plan->second,
         " is pending. Finish it with `parka cluster --execute`, or with Hudi");
  }

  bool ShouldLog(const GroupPlan& group) const {
    // Hudi takes the new keys of a record index from base files alone.
    if (table_.indexes().Find(IndexName(IndexKind::kRecord)) != nullptr) return false;
    if (is_non_blocking_) return true;
    if (!table_.config().merge_on_read() || !IsCommittedGroup(snapshot_, group.slice)) return false;
    if (!CanLogRewrite(table_.config(), group.slice)) return true;
    // Copying the group costs less than a log that would outgrow it.
    const arrow::RecordBatch& batch = *staged_.batches()[group.inserts[0].batch];
    const std::int64_t log_bytes = std::ssize(group.inserts) * (ByteSize(batch) / batch.num_rows());
    return log_bytes < kLogBytesMin || log_bytes < SizeOf(table_.storage(), group.slice).total();
  }

  // Skipping by the hash fields would miss such a row.
  [[noreturn]] void RefuseKey(std::string_view key) const {
    Fail(ErrorCode::kInvalidInput, "the key ", Quote(key),
         " has a value with a comma, the name of a hash field and a colon in a row, which would "
         "put it in the wrong bucket. Change the value, or hash the whole key in a new table");
  }

  static constexpr std::int64_t kLogBytesMin = 16'384;  // below this, no size is worth asking for

  const Snapshot& snapshot_;
  const TableState& table_;
  const StagedRows& staged_;
  const std::string path_;
  const BucketKind kind_;
  const bool is_non_blocking_;
  const bool has_one_parsing_;
  BucketHasher hasher_;
  std::optional<KeyParsing> parsing_;  // found when a key first depends on it

  std::optional<BucketMap> map_;
  std::map<std::int64_t, FileSlice> groups_;  // by bucket
  ArrayPtr keys_;                             // of the staged batch that was read last
  std::uint32_t keys_batch_ = 0;
};

BucketPlacement::BucketPlacement(const Snapshot& snapshot, const StagedRows& staged,
                                 size_t partition)
    : partition_(std::make_unique<Partition>(snapshot, staged, partition)) {}

BucketPlacement::~BucketPlacement() = default;

void BucketPlacement::KeepGroupsOf(std::span<const RowRef> rows, std::vector<GroupPlan>& groups) {
  partition_->KeepGroupsOf(rows, groups);
}

void BucketPlacement::Assign(PartitionPlan& plan, bool replaces_partition, bool keys_are_new) {
  partition_->Assign(plan, replaces_partition, keys_are_new);
}

}  // namespace parka
