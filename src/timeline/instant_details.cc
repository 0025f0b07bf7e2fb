#include "timeline/instant_details.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "timeline/archive.h"
#include "timeline/archive_lsm.h"
#include "timeline/commit_conversion.h"
#include "timeline/json_fields.h"
#include "timeline/rollback_plan.h"

namespace parka {
namespace {

ArchivedAction ReadActive(const Storage& storage, const TimelineLayout& layout,
                          const Instant& instant) {
  ArchivedAction action{.instant = instant};
  // A savepoint has none.
  if (const BufferPtr plan = storage.TryRead(layout.PathOf(instant.In(InstantState::kRequested))))
    action.requested = plan->ToString();
  if (instant.completed()) action.metadata = storage.Read(layout.PathOf(instant))->ToString();
  return action;
}

std::optional<ArchivedAction> Find(const Storage& storage, const Timeline& timeline,
                                   const std::string& time) {
  const TimelineLayout& layout = timeline.layout();
  const Instant* savepoint = nullptr;  // It has the time of its commit.
  for (const Instant& instant :
       std::ranges::equal_range(timeline.instants(), time, {}, &Instant::time)) {
    if (instant.action != Action::kSavepoint) return ReadActive(storage, layout, instant);
    savepoint = &instant;
  }
  std::optional<ArchivedAction> found;
  const auto keep = [&](ArchivedAction action) {
    if (action.instant.time == time && (!found || action.instant.writes()))
      found = std::move(action);
  };
  if (layout.has_completion_times) {
    lsm_archive::ForEach(storage, layout.history_dir, {time, time}, keep);
  } else {
    ForEachArchived(storage, layout, keep);
  }
  if (!found && savepoint != nullptr) found = ReadActive(storage, layout, *savepoint);
  return found;
}

bool IsReadable(const std::string& bytes) { return !bytes.empty() && !IsSchemaless(bytes); }

Json MetadataOf(const ArchivedAction& action) {
  if (!IsReadable(action.metadata)) return nullptr;
  return action.instant.writes() ? ParseWholeCommit(action.metadata) : ParseRecord(action.metadata);
}

Json PlanOf(const ArchivedAction& action) {
  if (!IsReadable(action.requested)) return nullptr;
  Json plan = ParseRecord(action.requested);
  if (CompletedAction(action.instant.action) != Action::kReplaceCommit) return plan;
  return Field(plan, "clusteringPlan");
}

}  // namespace

std::optional<std::string> InstantDetailsJson(const Storage& storage, const Timeline& timeline,
                                              const std::string& time) {
  const std::optional<ArchivedAction> action = Find(storage, timeline, time);
  if (!action) return std::nullopt;
  return WithContext(
      ErrorCode::kCorrupt, Concat("the instant ", time, " of ", storage.Locate("")), [&] {
        Json details = Json::object();
        details["action"] = ActionOnFile(action->instant);
        details["state"] = StateName(action->instant.state);
        details["metadata"] = MetadataOf(*action);
        details["plan"] = PlanOf(*action);
        return details.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
      });
}

}  // namespace parka
