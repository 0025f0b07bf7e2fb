// The plans and results of actions other than writes.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace parka {

struct FileGroupId {
  std::string partition;
  std::string file_id;

  auto operator<=>(const FileGroupId&) const = default;
};

std::vector<FileGroupId> ParseCompactionInputs(std::string_view plan);
// Nullopt for the requested file of an overwrite.
std::optional<std::vector<FileGroupId>> ParseClusteringInputs(std::string_view requested);
std::string FormatOverwriteRequest();

// The oldest instant that a completed clean promises to have left readable.
std::string ParseCleanHorizon(std::string_view clean_metadata);

// What a rollback does in one partition. Paths are absolute, as Hudi stores them.
struct RollbackWork {
  std::vector<std::string> deleted_files;

  // In version 6 a failed log stays, and a command block in a further log cancels it.
  struct CancelledLogs {
    std::string file_id;
    std::string base_instant;
    std::map<std::string, std::int64_t> failed_logs;  // path to size
    std::map<std::string, std::int64_t> command_logs;
  };
  std::vector<CancelledLogs> cancelled;
};

struct RollbackPlan {
  std::string target_time;
  std::string target_action;
  std::map<std::string, RollbackWork> partitions;
};

std::string FormatRollbackPlan(const RollbackPlan& plan);
std::string FormatRollbackMetadata(const std::string& rollback_time, const RollbackPlan& plan);
// The time of the instant that a plan undoes.
std::string ParseRollbackTarget(std::string_view plan);

}  // namespace parka
