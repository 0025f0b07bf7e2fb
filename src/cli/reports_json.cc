// Members are named as in the Python results.
#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "cli/reports.h"
#include "format/column_comment.h"

namespace parka::cli {
namespace {

using OrderedJson = nlohmann::ordered_json;

OrderedJson TextOrNull(const std::string& text) {
  return text.empty() ? OrderedJson() : OrderedJson(text);
}

// JSON allows DEL and the C1 controls as they are, but a terminal would obey them.
std::string EscapeControls(std::string_view json) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string text;
  for (const char byte : json) {
    const auto code = static_cast<unsigned char>(byte);
    const bool is_c1 = code < 0xA0 && text.ends_with('\xC2');
    if (is_c1) text.pop_back();
    if (is_c1 || code == 0x7F) {
      text.append("\\u00").append({kHex[code / 16], kHex[code % 16]});
    } else {
      text += byte;
    }
  }
  return text;
}

// Paths need not be UTF-8, but JSON must.
std::string Dump(const OrderedJson& value, int indent = 2) {
  const auto replace = OrderedJson::error_handler_t::replace;
  return EscapeControls(value.dump(indent, ' ', false, replace)) + "\n";
}

OrderedJson ObjectOf(const ServiceResult& result) {
  return {{"service", result.service},
          {"state", result.state},
          {"instant", TextOrNull(result.instant)},
          {"instants", result.instants},
          {"file_groups", result.file_groups},
          {"bytes_read", result.bytes_read},
          {"files_written", result.files_written},
          {"bytes_written", result.bytes_written},
          {"deleted_files", result.deleted_files},
          {"bytes_deleted", result.bytes_deleted}};
}

OrderedJson ObjectOf(const Savepoint& savepoint) {
  return {{"instant", savepoint.instant},
          {"comment", savepoint.comment},
          {"created_ms", savepoint.created_ms}};
}

OrderedJson ObjectOf(const Finding& finding) {
  return {{"severity", finding.severity},           {"kind", finding.kind},
          {"path", TextOrNull(finding.path)},       {"message", finding.message},
          {"command", TextOrNull(finding.command)}, {"repairable", finding.repairable}};
}

OrderedJson ObjectOf(const EngineSupport& engine) {
  return {{"engine", engine.engine}, {"access", engine.access}, {"detail", engine.detail}};
}

OrderedJson ObjectOf(const IndexInfo& index) {
  return {{"name", index.name},       {"type", index.type},
          {"columns", index.columns}, {"partitioned", index.partitioned},
          {"state", index.state},     {"size_bytes", index.size_bytes}};
}

template <typename Item>
OrderedJson ListOf(const std::vector<Item>& items) {
  OrderedJson list = OrderedJson::array();
  for (const Item& item : items) list.push_back(ObjectOf(item));
  return list;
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

std::string InfoJson(const TableInfo& info, const TableHealth& health,
                     const std::vector<IndexInfo>& indexes) {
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
               {"properties", info.properties},
               {"advice", ListOf(health.findings)},
               {"engines", ListOf(health.engines)},
               {"oldest_instant", TextOrNull(health.oldest_instant)},
               {"indexes", ListOf(indexes)}});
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
    if (const std::string comment = CommentOf(*field); !comment.empty())
      list.back()["comment"] = comment;
  }
  return Dump(list);
}

std::string ServiceJson(const ServiceResult& result) { return Dump(ObjectOf(result)); }

std::string ServiceJsonLine(const ServiceResult& result) {
  return Dump(ObjectOf(result), /*indent=*/-1);
}

std::string ServicesJson(const std::vector<ServiceResult>& results) {
  return Dump(ListOf(results));
}

std::string SavepointJson(const Savepoint& savepoint) { return Dump(ObjectOf(savepoint)); }

std::string SavepointsJson(const std::vector<Savepoint>& savepoints) {
  return Dump(ListOf(savepoints));
}

std::string ExportJson(const ExportResult& result) {
  return Dump({{"instant", TextOrNull(result.instant)},
               {"rows", result.rows},
               {"files_written", result.files_written},
               {"bytes_written", result.bytes_written}});
}

std::string IndexJson(const IndexInfo& index) { return Dump(ObjectOf(index)); }

std::string DroppedIndexesJson(const std::vector<std::string>& names) { return Dump(names); }

std::string IndexesJson(const std::vector<IndexInfo>& indexes) { return Dump(ListOf(indexes)); }

std::string VerifyJson(const VerifyReport& report) {
  return Dump({{"ok", report.ok()},
               {"findings", ListOf(report.findings)},
               {"files_checked", report.files_checked},
               {"rows_checked", report.rows_checked}});
}

std::string PageJson(const std::string& html) { return Dump({{"html", html}}); }

std::string WrittenFileJson(const std::string& path, std::int64_t bytes) {
  return Dump({{"path", path}, {"bytes_written", bytes}});
}

}  // namespace parka::cli
