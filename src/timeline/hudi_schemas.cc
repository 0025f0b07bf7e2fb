#include "timeline/hudi_schemas.h"

#include <vector>

#include "base/text.h"

namespace parka::schemas {
namespace {

using Fields = std::vector<std::string>;

constexpr const char* kString = R"({"type":"string","avro.java.string":"String"})";
constexpr const char* kBool = R"("boolean")";
constexpr const char* kInt = R"("int")";
constexpr const char* kLong = R"("long")";
constexpr const char* kVersion = R"({"name":"version","type":["int","null"],"default":1})";

std::string Required(const std::string& name, const std::string& type) {
  return R"({"name":")" + name + R"(","type":)" + type + "}";
}

std::string Optional(const std::string& name, const std::string& type) {
  return R"({"name":")" + name + R"(","type":["null",)" + type + R"(],"default":null})";
}

// A run of optional fields of one type, from a comma list.
std::string Optionals(const char* names, const std::string& type) {
  Fields fields;
  for (const std::string& name : SplitList(names)) fields.push_back(Optional(name, type));
  return Join(fields, ",");
}

std::string Array(const std::string& items) { return R"({"type":"array","items":)" + items + "}"; }

std::string Map(const std::string& values) {
  return R"({"type":"map","avro.java.string":"String","values":)" + values + "}";
}

std::string Record(const std::string& name, const Fields& fields) {
  return R"({"type":"record","namespace":"org.apache.hudi.avro.model","name":")" + name +
         R"(","fields":[)" + Join(fields, ",") + "]}";
}

std::string WriteStat() {
  return Record(
      "HoodieWriteStat",
      {Optionals("fileId, path, prevCommit", kString),
       Optionals("numWrites, numDeletes, numUpdateWrites, totalWriteBytes, totalWriteErrors",
                 kLong),
       Optional("partitionPath", kString),
       Optionals("totalLogRecords, totalLogFiles, totalUpdatedRecordsCompacted, numInserts,"
                 "totalLogBlocks, totalCorruptLogBlock, totalRollbackBlocks, fileSizeInBytes",
                 kLong),
       Optional("logVersion", kInt), Optional("logOffset", kLong), Optional("baseFile", kString),
       Optional("logFiles", Array(kString)), Optional("cdcStats", Map(kLong)),
       Optional("prevBaseFile", kString), Optionals("minEventTime, maxEventTime", kLong),
       Optional("runtimeStats",
                Record("HoodieRuntimeStats",
                       {Optionals("totalScanTime, totalCreateTime, totalUpsertTime", kLong)})),
       Optionals("totalLogFilesCompacted, totalLogReadTimeMs, totalLogSizeCompacted", kLong),
       Optional("tempPath", kString), Optional("numUpdates", kLong)});
}

std::string CommitFields() {
  return Join(
      {Optional("partitionToWriteStats", Map(Array(WriteStat()))), Optional("compacted", kBool),
       Optional("extraMetadata", Map(kString)), kVersion, Optional("operationType", kString)},
      ",");
}

std::string InstantInfo() {
  return Record("HoodieInstantInfo",
                {Required("commitTime", kString), Required("action", kString)});
}

}  // namespace

const std::string& CommitMetadata() {
  static const std::string schema = Record("HoodieCommitMetadata", {CommitFields()});
  return schema;
}

const std::string& ReplaceCommitMetadata() {
  static const std::string schema =
      Record("HoodieReplaceCommitMetadata",
             {CommitFields(), Optional("partitionToReplaceFileIds", Map(Array(kString)))});
  return schema;
}

// Without `clusteringPlan`, which Hudi then takes as null.
const std::string& RequestedReplaceMetadata() {
  static const std::string schema = Record(
      "HoodieRequestedReplaceMetadata",
      {Optional("operationType", kString), Optional("extraMetadata", Map(kString)), kVersion});
  return schema;
}

const std::string& RollbackPlan() {
  static const std::string schema = Record(
      "HoodieRollbackPlan",
      {Optional("instantToRollback", InstantInfo()),
       Optional("RollbackRequests", Array(Record("HoodieRollbackRequest",
                                                 {Required("partitionPath", kString),
                                                  Optionals("fileId, latestBaseInstant", kString),
                                                  Required("filesToBeDeleted", Array(kString)),
                                                  Optional("logBlocksToBeDeleted", Map(kLong))}))),
       kVersion});
  return schema;
}

const std::string& RollbackMetadata() {
  static const std::string schema = Record(
      "HoodieRollbackMetadata",
      {Required("startRollbackTime", kString), Required("timeTakenInMillis", kLong),
       Required("totalFilesDeleted", kInt), Required("commitsRollback", Array(kString)),
       Required("partitionMetadata",
                Map(Record("HoodieRollbackPartitionMetadata",
                           {Required("partitionPath", kString),
                            Required("successDeleteFiles", Array(kString)),
                            Required("failedDeleteFiles", Array(kString)),
                            Optionals("rollbackLogFiles, logFilesFromFailedCommit", Map(kLong))}))),
       kVersion, Required("instantsRollback", Array(InstantInfo()))});
  return schema;
}

}  // namespace parka::schemas
