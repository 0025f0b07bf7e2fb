// Members are named as in the Python results.
#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "cli/reports.h"

namespace parka::cli {
namespace {

using OrderedJson = nlohmann::ordered_json;

OrderedJson TextOrNull(const std::string& text) {
  return text.empty() ? OrderedJson() : OrderedJson(text);
}

// Paths need not be UTF-8, but JSON must.
std::string Dump(const OrderedJson& value) {
  return value.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + "\n";
}

}  // namespace

std::string CommitJson(const Commit& commit) {
  return Dump({{"instant", TextOrNull(commit.instant)},
               {"inserted", commit.inserted},
               {"updated", commit.updated},
               {"deleted", commit.deleted},
               {"skipped", commit.skipped},
               {"files_written", commit.files_written},
               {"bytes_written", commit.bytes_written}});
}

std::string InfoJson(const TableInfo& info) {
  return Dump({{"name", info.name},
               {"path", info.path},
               {"type", info.spec.type == TableType::kMergeOnRead ? "mor" : "cow"},
               {"table_version", info.spec.table_version.value_or(0)},
               {"key", info.spec.key},
               {"ordering", info.spec.ordering},
               {"partition_by", info.spec.partition_by},
               {"index", info.spec.index},
               {"merge_mode", info.merge_mode},
               {"latest_instant", TextOrNull(info.latest_instant)},
               {"commits", info.commits},
               {"pending", info.pending},
               {"partitions", info.partitions},
               {"file_groups", info.file_groups},
               {"base_files", info.base_files},
               {"base_bytes", info.base_bytes},
               {"log_files", info.log_files},
               {"log_bytes", info.log_bytes},
               {"write_refusal", TextOrNull(info.write_refusal)},
               {"properties", info.properties}});
}

std::string TimelineJson(const std::vector<TimelineEntry>& entries) {
  OrderedJson list = OrderedJson::array();
  for (const TimelineEntry& entry : entries) {
    list.push_back({{"instant", entry.instant},
                    {"completed", TextOrNull(entry.completed)},
                    {"action", entry.action},
                    {"state", entry.state},
                    {"operation", TextOrNull(entry.operation)},
                    {"inserted", entry.inserted},
                    {"updated", entry.updated},
                    {"deleted", entry.deleted},
                    {"files_written", entry.files_written},
                    {"bytes_written", entry.bytes_written}});
  }
  return Dump(list);
}

std::string FilesJson(const std::vector<FileEntry>& files) {
  OrderedJson list = OrderedJson::array();
  for (const FileEntry& file : files) {
    list.push_back({{"partition", file.partition},
                    {"file_id", file.file_id},
                    {"kind", file.kind},
                    {"path", file.path},
                    {"instant", file.instant},
                    {"size_bytes", file.size_bytes}});
  }
  return Dump(list);
}

std::string SchemaJson(const arrow::Schema& schema) {
  OrderedJson list = OrderedJson::array();
  for (const auto& field : schema.fields()) {
    list.push_back({{"name", field->name()},
                    {"type", field->type()->ToString()},
                    {"nullable", field->nullable()}});
  }
  return Dump(list);
}

}  // namespace parka::cli
