// A write holds the plans of all its partitions until it starts. Past an eighth of the memory
// budget, their lists of rows wait in a spill file.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "storage/spill_file.h"
#include "table/settings.h"
#include "timeline/commit_metadata.h"
#include "write/write_plan.h"

namespace parka {

// Thread-safe.
class PlanParking {
 public:
  explicit PlanParking(const Settings& settings);

  // Counts the plan against the budget, or else parks it.
  void Admit(PartitionPlan& plan);

 private:
  const Settings& settings_;
  std::mutex mutex_;
  std::int64_t room_;
  std::shared_ptr<SpillFile> file_;
};

// Gives a parked plan its rows back.
void Unpark(PartitionPlan& plan);

// What Hudi expects in an inflight file, and uses to roll the write back by listing. The plan may
// be parked.
std::vector<WriteStat> WorkloadOf(const PartitionPlan& plan);

}  // namespace parka
