#include "timeline/instant.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace parka {
namespace {

constexpr std::array<std::string_view, 11> kActionNames = {
    "commit", "deltacommit", "replacecommit", "compaction", "logcompaction", "clustering",
    "clean",  "rollback",    "savepoint",     "restore",    "indexing"};
constexpr std::array<std::string_view, 3> kStateNames = {"requested", "inflight", "completed"};

}  // namespace

std::string_view ActionName(Action action) { return kActionNames[static_cast<size_t>(action)]; }
std::string_view StateName(InstantState state) { return kStateNames[static_cast<size_t>(state)]; }

std::optional<Action> ParseAction(std::string_view name) {
  const auto* found = std::ranges::find(kActionNames, name);
  if (found == kActionNames.end()) return std::nullopt;
  return static_cast<Action>(found - kActionNames.begin());
}

Action CompletedAction(Action action) {
  switch (action) {
    case Action::kCompaction:
      return Action::kCommit;
    case Action::kLogCompaction:
      return Action::kDeltaCommit;
    case Action::kClustering:
      return Action::kReplaceCommit;
    default:
      return action;
  }
}

std::string InstantFileName(const Instant& instant) {
  std::string name = instant.time;
  if (instant.completed()) {
    if (!instant.completion.empty()) name += "_" + instant.completion;
    return name.append(".").append(ActionName(CompletedAction(instant.action)));
  }
  // An inflight commit alone has no action word.
  if (instant.action != Action::kCommit || instant.state != InstantState::kInflight) {
    name.append(".").append(ActionName(instant.action));
  }
  return name.append(".").append(StateName(instant.state));
}

std::optional<Instant> ParseInstantFileName(std::string_view name) {
  std::vector<std::string> words = Split(name, '.');
  if (words.size() == 2 && words[1] == "inflight") words.insert(words.begin() + 1, "commit");
  if (words.size() != 2 && words.size() != 3) return std::nullopt;
  const std::vector<std::string> times = Split(words[0], '_');
  const std::optional<Action> action = ParseAction(words[1]);
  if (!action || times.size() > 2 || !std::ranges::all_of(times, IsDigits)) return std::nullopt;

  Instant instant{.time = times[0], .action = *action};
  if (words.size() == 2) {
    instant.state = InstantState::kCompleted;
    if (times.size() == 2) instant.completion = times[1];
  } else if (words[2] == "inflight") {
    instant.state = InstantState::kInflight;
  } else if (words[2] != "requested") {
    return std::nullopt;
  }
  return instant;
}

}  // namespace parka
