#include "write/plan_parking.h"

#include <span>
#include <utility>

namespace parka {

struct ParkedRows {
  std::shared_ptr<SpillFile> file;
  std::vector<SpillFile::Extent> lists;  // in the order of ForEachList
  std::vector<WriteStat> workload;
};

namespace {

constexpr std::int64_t kPlanShare = 8;
// A smaller plan would take a page of the file for each list, and save little.
constexpr std::int64_t kParkedBytesMin = 64 << 10;

template <typename Visitor>
void ForEachList(PartitionPlan& plan, const Visitor& visit) {
  visit(plan.inserts);
  for (GroupPlan& group : plan.groups) {
    visit(group.updates);
    visit(group.deletes);
    visit(group.inserts);
  }
}

}  // namespace

PlanParking::PlanParking(const Settings& settings)
    : settings_(settings), room_(settings.memory_bytes / kPlanShare) {}

void PlanParking::Admit(PartitionPlan& plan) {
  std::int64_t bytes = 0;
  ForEachList(plan, [&](const auto& list) { bytes += std::ssize(std::as_bytes(std::span(list))); });
  {
    const std::scoped_lock lock(mutex_);
    if (bytes <= room_ || bytes < kParkedBytesMin) {
      room_ -= bytes;
      return;
    }
    if (!file_) file_ = std::make_shared<SpillFile>(settings_.spill_dir);
  }
  ParkedRows parked{.file = file_, .workload = WorkloadOf(plan)};
  ForEachList(plan, [&]<typename Row>(std::vector<Row>& list) {
    parked.lists.push_back(file_->Put(std::as_bytes(std::span(list))));
    list = std::vector<Row>();
  });
  plan.parked = std::make_shared<const ParkedRows>(std::move(parked));
}

void Unpark(PartitionPlan& plan) {
  const std::shared_ptr<const ParkedRows> parked = std::exchange(plan.parked, nullptr);
  if (!parked) return;
  auto extent = parked->lists.begin();
  ForEachList(plan, [&]<typename Row>(std::vector<Row>& list) {
    list.resize(extent->bytes / sizeof(Row));
    parked->file->Take(*extent++, std::as_writable_bytes(std::span(list)).data());
  });
}

std::vector<WriteStat> WorkloadOf(const PartitionPlan& plan) {
  if (plan.parked) return plan.parked->workload;
  std::vector<WriteStat> workload = {{.partition = plan.path, .inserts = std::ssize(plan.inserts)}};
  for (const GroupPlan& group : plan.groups) {
    WriteStat& stat = workload.emplace_back(
        WriteStat{.partition = plan.path,
                  .file_id = group.slice.group.file_id,
                  .inserts = std::ssize(group.inserts),
                  .updates = std::ssize(group.updates) + std::ssize(group.deletes)});
    if (group.slice.base || !group.slice.logs.empty()) stat.prev_commit = group.slice.instant();
  }
  return workload;
}

}  // namespace parka
