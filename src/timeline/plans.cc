#include "timeline/plans.h"

#include <nlohmann/json.hpp>

#include "format/avro/container.h"
#include "timeline/hudi_schemas.h"
#include "timeline/json_fields.h"

namespace parka {
namespace {

FileGroupId GroupOf(const Json& record) {
  return {TextField(record, "partitionPath"), TextField(record, "fileId")};
}

Json TargetOf(const RollbackPlan& plan) {
  return {{"commitTime", plan.target_time}, {"action", plan.target_action}};
}

}  // namespace

std::vector<FileGroupId> ParseCompactionInputs(std::string_view plan) {
  const Json record = ParseRecord(plan);
  std::vector<FileGroupId> groups;
  for (const Json& operation : Field(record, "operations")) groups.push_back(GroupOf(operation));
  return groups;
}

std::optional<std::vector<FileGroupId>> ParseClusteringInputs(std::string_view requested) {
  const Json record = ParseRecord(requested);
  const Json& plan = Field(record, "clusteringPlan");
  if (plan.is_null()) return std::nullopt;
  std::vector<FileGroupId> groups;
  for (const Json& group : Field(plan, "inputGroups")) {
    for (const Json& slice : Field(group, "slices")) groups.push_back(GroupOf(slice));
  }
  return groups;
}

std::string FormatOverwriteRequest() {
  return avro::WriteContainer(schemas::RequestedReplaceMetadata(), Json::object());
}

std::string ParseCleanHorizon(std::string_view clean_metadata) {
  const Json record = ParseRecord(clean_metadata);
  // Cleaning by file versions names no commit to retain, and so promises only the then latest.
  for (const char* field :
       {"earliestCommitToRetain", "lastCompletedCommitTimestamp", "startCleanTime"}) {
    if (std::string time = TextField(record, field); !time.empty()) return time;
  }
  return "";
}

std::string FormatRollbackPlan(const RollbackPlan& plan) {
  Json requests = Json::array();
  for (const auto& [partition, work] : plan.partitions) {
    if (!work.deleted_files.empty()) {
      requests.push_back({{"partitionPath", partition},
                          {"fileId", ""},
                          {"latestBaseInstant", ""},
                          {"filesToBeDeleted", work.deleted_files},
                          {"logBlocksToBeDeleted", Json::object()}});
    }
    for (const RollbackWork::CancelledLogs& logs : work.cancelled) {
      requests.push_back({{"partitionPath", partition},
                          {"fileId", logs.file_id},
                          {"latestBaseInstant", logs.base_instant},
                          {"filesToBeDeleted", Json::array()},
                          {"logBlocksToBeDeleted", logs.failed_logs}});
    }
  }
  return avro::WriteContainer(schemas::RollbackPlan(), {{"instantToRollback", TargetOf(plan)},
                                                        {"RollbackRequests", requests}});
}

std::string FormatRollbackMetadata(const std::string& rollback_time, const RollbackPlan& plan) {
  Json partitions = Json::object();
  size_t deleted = 0;
  for (const auto& [partition, work] : plan.partitions) {
    std::map<std::string, std::int64_t> failed_logs;
    std::map<std::string, std::int64_t> command_logs;
    for (const RollbackWork::CancelledLogs& logs : work.cancelled) {
      failed_logs.insert(logs.failed_logs.begin(), logs.failed_logs.end());
      command_logs.insert(logs.command_logs.begin(), logs.command_logs.end());
    }
    partitions[partition] = {{"partitionPath", partition},
                             {"successDeleteFiles", work.deleted_files},
                             {"failedDeleteFiles", Json::array()},
                             {"rollbackLogFiles", command_logs},
                             {"logFilesFromFailedCommit", failed_logs}};
    deleted += work.deleted_files.size();
  }
  return avro::WriteContainer(schemas::RollbackMetadata(),
                              {{"startRollbackTime", rollback_time},
                               {"timeTakenInMillis", 0},
                               {"totalFilesDeleted", deleted},
                               {"commitsRollback", Json::array({plan.target_time})},
                               {"partitionMetadata", partitions},
                               {"instantsRollback", Json::array({TargetOf(plan)})}});
}

std::string ParseRollbackTarget(std::string_view plan) {
  return TextField(Field(ParseRecord(plan), "instantToRollback"), "commitTime");
}

}  // namespace parka
