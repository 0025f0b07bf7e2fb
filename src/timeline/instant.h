// One action on the timeline, and the names of its files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace parka {

enum class Action : std::uint8_t {
  kCommit,
  kDeltaCommit,
  kReplaceCommit,
  kCompaction,
  kLogCompaction,
  kClustering,
  kClean,
  kRollback,
  kSavepoint,
  kRestore,
  kIndexing,
};

enum class InstantState : std::uint8_t { kRequested, kInflight, kCompleted };

struct Instant {
  std::string time;        // when it was requested
  std::string completion;  // empty while pending, and where the file's name has none
  // As requested: a compaction stays kCompaction, although its completed file says `commit`.
  Action action = Action::kCommit;
  InstantState state = InstantState::kRequested;

  bool completed() const { return state == InstantState::kCompleted; }
  // Whether the action writes data files.
  bool writes() const { return action <= Action::kClustering; }
  // The time that orders completed actions.
  const std::string& completion_or_time() const { return completion.empty() ? time : completion; }

  Instant In(InstantState other) const { return {time, completion, action, other}; }
};

std::string_view ActionName(Action action);
std::optional<Action> ParseAction(std::string_view name);
// The action that the completed file is named after.
Action CompletedAction(Action action);
std::string_view StateName(InstantState state);

std::string InstantFileName(const Instant& instant);
std::optional<Instant> ParseInstantFileName(std::string_view name);

}  // namespace parka
