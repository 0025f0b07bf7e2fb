#include "table/bucket_ring.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "format/hashes.h"
#include "storage/storage.h"
#include "table/bucket_hash.h"
#include "table/ring_parser.h"
#include "timeline/json_fields.h"

namespace parka {
namespace {

constexpr const char* kFirstInstant = "00000000000000";
constexpr std::string_view kRingSuffix = ".hashing_meta";
constexpr std::string_view kMarkerSuffix = ".commit";

constexpr const char* kPartitionKey = "clustering.group.partition";
constexpr const char* kSequenceKey = "clustering.group.sequence.no";
constexpr const char* kNodesKey = "clustering.group.child.node";

std::string FolderOfRings(const std::string& partition) {
  return partition.empty() ? kRingsDir : JoinPath(kRingsDir, partition);
}

std::string PathIn(const std::string& dir, const std::string& time, std::string_view suffix) {
  return JoinPath(dir, Concat(time, suffix));
}

// Ascending.
std::vector<std::string> RingTimes(const std::vector<DirEntry>& entries) {
  std::vector<std::string> times;
  for (const DirEntry& entry : entries) {
    if (entry.is_dir || !entry.name.ends_with(kRingSuffix)) continue;
    std::string time = entry.name.substr(0, entry.name.size() - kRingSuffix.size());
    if (IsDigits(time)) times.push_back(std::move(time));
  }
  std::ranges::sort(times);
  return times;
}

using RingVisitor = std::function<void(const std::string& dir, const std::string& time)>;

void VisitRings(const Storage& storage, const std::string& dir, const RingVisitor& visit,
                int depth = 0) {
  if (depth > kFolderDepthMax) {
    Fail(ErrorCode::kCorrupt, storage.Locate(dir), " is over ", kFolderDepthMax,
         " folders deep; remove the link that leads back into the table");
  }
  const std::vector<DirEntry> entries = storage.List(dir);
  for (const std::string& time : RingTimes(entries)) visit(dir, time);
  for (const DirEntry& entry : entries) {
    if (entry.is_dir) VisitRings(storage, JoinPath(dir, entry.name), visit, depth + 1);
  }
}

// A version 3 UUID, as Java makes it.
std::string UuidOfName(std::string_view name) {
  std::string bytes = Md5(name);
  bytes[6] = static_cast<char>((static_cast<unsigned char>(bytes[6]) & 0x0fU) | 0x30U);
  bytes[8] = static_cast<char>((static_cast<unsigned char>(bytes[8]) & 0x3fU) | 0x80U);
  std::string uuid;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) uuid += '-';
    const auto byte = static_cast<unsigned char>(bytes[i]);
    for (const int digit : {byte / 16, byte % 16}) uuid += "0123456789abcdef"[digit];
  }
  return uuid;
}

std::string BigEndian(std::int64_t value) {
  std::string bytes(8, '\0');
  for (size_t i = bytes.size(); i-- > 0; value /= 256) bytes[i] = static_cast<char>(value % 256);
  return bytes;
}

Json FormatNodes(const std::vector<RingNode>& nodes, const char* tag) {
  Json list = Json::array();
  for (const auto& [value, prefix] : nodes) {
    list.push_back({{"value", value},
                    {"fileIdPrefix", prefix.empty() ? Json() : Json(prefix)},
                    {"tag", prefix.empty() ? "DELETE" : tag}});
  }
  return list;
}

Ring ReadRing(const Storage& storage, const std::string& partition, const std::string& time) {
  const std::string path = PathIn(FolderOfRings(partition), time, kRingSuffix);
  const BufferPtr bytes = storage.Read(path);
  return WithContext(ErrorCode::kCorrupt, storage.Locate(path),
                     [&] { return ParseRing(partition, std::string_view(*bytes)); });
}

bool HasBucketsFor(const Ring& ring, std::span<const FileSlice> slices) {
  std::set<std::string> ids;
  for (const RingNode& node : ring.nodes) ids.insert(node.file_id());
  return std::ranges::all_of(slices, [&](const FileSlice& slice) {
    return !slice.base || ids.contains(slice.group.file_id);
  });
}

}  // namespace

Ring FirstRing(const std::string& partition, std::int64_t buckets) {
  const std::int64_t step = (kBucketHashMax + buckets - 1) / buckets;
  Ring ring{.partition = partition};
  for (std::int64_t start = 0; start < kBucketHashMax; start += step) {
    const std::int64_t end = std::min(start + step, kBucketHashMax);
    ring.nodes.push_back({end, UuidOfName(BigEndian(start) + BigEndian(end) + partition)});
  }
  return ring;
}

Ring RenewedRing(Ring ring) {
  ++ring.sequence;
  for (RingNode& node : ring.nodes) node.prefix = RandomUuid();
  return ring;
}

Ring ChangedRing(const Ring& ring, std::span<const RingChange> changes) {
  std::vector<RingNode> nodes = ring.nodes;
  for (const RingChange& change : changes) {
    nodes.insert(nodes.end(), change.nodes.begin(), change.nodes.end());
  }
  return {ring.partition, ring.sequence + 1, InRingOrder(nodes)};
}

std::optional<RingChange> RingChangeOf(const ClusteringGroup& group) {
  if (!group.extra.contains(kNodesKey)) return std::nullopt;
  return WithContext(ErrorCode::kCorrupt, "the plan of a resize", [&] {
    const std::string& nodes = group.extra.at(kNodesKey);
    RingChange change{.partition = ValueOf(group.extra, kPartitionKey),
                      .sequence = ParseInt(ValueOf(group.extra, kSequenceKey)).value_or(-1),
                      .nodes = ParseRingNodes(nodes)};
    PathAllowance(change.partition.size() + nodes.size())
        .Charge(change.partition, change.nodes.size());
    return change;
  });
}

bool IsResize(const ClusteringPlan& plan) {
  return std::ranges::any_of(
      plan.groups, [](const ClusteringGroup& group) { return group.extra.contains(kNodesKey); });
}

void SetRingChange(const RingChange& change, ClusteringGroup& group) {
  group.extra[kPartitionKey] = change.partition;
  group.extra[kSequenceKey] = std::to_string(change.sequence);
  group.extra[kNodesKey] = FormatNodes(change.nodes, "REPLACE").dump();
}

std::vector<FileGroupId> GroupsMadeByResize(const Timeline& timeline, const std::string& time) {
  const auto is_of_plan = [&](const auto& entry) { return entry.second == time; };
  if (std::ranges::none_of(timeline.clustering(), is_of_plan)) return {};
  std::vector<FileGroupId> made;
  try {
    const Instant requested = timeline.FindWrite(time)->In(InstantState::kRequested);
    for (const ClusteringGroup& group : timeline.Parse(requested, ParseClusteringPlan).groups) {
      const RingChange change = RingChangeOf(group).value_or(RingChange());
      for (const RingNode& node : change.nodes) {
        FileGroupId id{change.partition, node.file_id()};
        if (!node.prefix.empty() && !timeline.clustering().contains(id)) made.push_back(id);
      }
    }
  } catch (const Error& error) {
    // No writer can have followed a damaged plan, and it must not keep the table from opening.
    if (error.code() != ErrorCode::kCorrupt) throw;
  }
  return made;
}

std::optional<Ring> LoadRing(const Snapshot& snapshot, const std::string& partition,
                             std::span<const FileSlice> slices) {
  const Storage& storage = snapshot.table().storage();
  const std::vector<std::string> times = RingTimes(storage.List(FolderOfRings(partition)));
  std::optional<Ring> newest;
  for (const std::string& time : times | std::views::reverse) {
    if (time != kFirstInstant && !snapshot.Includes(time)) continue;
    Ring ring = ReadRing(storage, partition, time);
    // Hudi's rollback leaves a ring behind, and its time counts as committed once archival passes.
    if (snapshot.table().timeline().FindWrite(time) != nullptr || HasBucketsFor(ring, slices)) {
      return ring;
    }
    if (!newest) newest = std::move(ring);
  }
  return newest;
}

void SaveRing(Storage& storage, const Ring& ring, const std::string& time) {
  const std::string instant = ring.sequence == 0 ? kFirstInstant : time;
  const Json record = {{"version", 0},           {"partitionPath", ring.partition},
                       {"instant", instant},     {"numBuckets", ring.nodes.size()},
                       {"seqNo", ring.sequence}, {"nodes", FormatNodes(ring.nodes, "NORMAL")}};
  const std::string path = PathIn(FolderOfRings(ring.partition), instant, kRingSuffix);
  storage.Put(path, record.dump(-1, ' ', false, Json::error_handler_t::replace));
  storage.Sync({path});
}

void RenewRingOnce(const Snapshot& snapshot, const std::string& partition,
                   const std::string& time) {
  Storage& storage = snapshot.table().storage();
  if (storage.Stat(PathIn(FolderOfRings(partition), time, kRingSuffix))) return;
  if (std::optional<Ring> ring = LoadRing(snapshot, partition, {})) {
    SaveRing(storage, RenewedRing(*std::move(ring)), time);
  }
}

void RemoveRings(Storage& storage, const std::string& time) {
  std::vector<std::string> paths;
  VisitRings(storage, kRingsDir, [&](const std::string& dir, const std::string& found) {
    if (found != time) return;
    // The marker first: Hudi fails on one without its ring.
    for (const std::string_view suffix : {kMarkerSuffix, kRingSuffix}) {
      paths.push_back(PathIn(dir, time, suffix));
    }
  });
  for (const std::string& path : paths) storage.Remove(path);
  if (!paths.empty()) storage.Sync(paths);
}

void MarkRings(Storage& storage, std::span<const Instant> archived) {
  std::vector<std::string> markers;
  VisitRings(storage, kRingsDir, [&](const std::string& dir, const std::string& time) {
    if (std::ranges::binary_search(archived, time, {}, &Instant::time)) {
      markers.push_back(PathIn(dir, time, kMarkerSuffix));
    }
  });
  for (const std::string& path : markers) storage.PutIfAbsent(path, "");
  if (!markers.empty()) storage.Sync(markers);
}

}  // namespace parka
