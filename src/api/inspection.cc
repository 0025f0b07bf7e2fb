// Describing a table: its schema, timeline and files.
#include <arrow/c/bridge.h>

#include <map>
#include <set>
#include <utility>

#include "api/handles.h"
#include "base/text.h"
#include "table/definition.h"
#include "table/gate.h"
#include "table/snapshot_columns.h"
#include "timeline/archive.h"
#include "timeline/instant_details.h"
#include "timeline/json_fields.h"
#include "timeline/rollback_plan.h"

namespace parka {
namespace {

TableSpec SpecOf(const TableConfig& config) {
  return {.key = FieldNames(config.properties(), property::kKeyFields),
          .ordering = config.merge_rules().ordering_fields,
          .partition_by = FieldNames(config.properties(), property::kPartitionFields),
          .type = config.merge_on_read() ? TableType::kMergeOnRead : TableType::kCopyOnWrite,
          .table_version = config.version(),
          .index = KeyIndexName(IndexSettings(WriterOptions(config, {})).key_index)};
}

std::vector<FileEntry> FilesOf(const Snapshot& snapshot) {
  std::vector<FileEntry> files;
  for (const FileSlice& slice : snapshot.AllSlices()) {
    const auto add = [&](const char* kind, const auto& name) {
      const std::string path = slice.PathOf(name);
      files.push_back(
          {.partition = slice.group.partition,
           .file_id = slice.group.file_id,
           .kind = kind,
           .path = path,
           .instant = name.instant,
           .size_bytes = snapshot.table().storage().Stat(path).value_or(FileStatus()).size});
    };
    if (slice.base) add("base", *slice.base);
    for (const LogFile& log : slice.logs) add("log", log.name);
  }
  return files;
}

// `metadata` is null unless the instant is a completed write.
TimelineEntry Describe(const Instant& instant, const CommitMetadata* metadata) {
  TimelineEntry entry{.instant = instant.time,
                      .completed = instant.completion,
                      .action = std::string(ActionOnFile(instant)),
                      .state = std::string(StateName(instant.state))};
  if (metadata == nullptr) return entry;
  entry.operation = ToLower(metadata->operation);
  entry.files_written = std::ssize(metadata->stats);
  for (const WriteStat& stat : metadata->stats) {
    entry.inserted += stat.inserts;
    entry.updated += stat.updates;
    entry.deleted += stat.deletes;
    entry.bytes_written += stat.bytes;
  }
  return entry;
}

std::vector<TimelineEntry> ActiveEntries(const Timeline& timeline) {
  std::vector<TimelineEntry> entries;
  for (const Instant& instant : timeline.instants()) {
    const bool is_commit = instant.writes() && instant.completed();
    entries.push_back(Describe(instant, is_commit ? timeline.MetadataOf(instant).get() : nullptr));
  }
  return entries;
}

std::vector<TimelineEntry> ArchivedEntries(const TableState& table) {
  const TimelineLayout& layout = table.timeline().layout();
  // Hudi can archive an action twice.
  std::map<std::pair<std::string, Action>, TimelineEntry> by_time;
  ForEachArchived(table.storage(), layout, [&](const ArchivedAction& action) {
    const Instant& instant = action.instant;
    std::optional<CommitMetadata> metadata;
    if (instant.writes() && instant.completed() && !IsSchemaless(action.metadata)) {
      metadata = WithContext(ErrorCode::kCorrupt, table.storage().Locate(layout.history_dir),
                             [&] { return ParseCommitMetadata(action.metadata); });
    }
    by_time[{instant.time, CompletedAction(instant.action)}] =
        Describe(instant, metadata ? &*metadata : nullptr);
  });
  std::vector<TimelineEntry> entries;
  entries.reserve(by_time.size());
  for (auto& [time, entry] : by_time) entries.push_back(std::move(entry));
  return entries;
}

}  // namespace

void Table::ExportSchema(ArrowSchema* out, bool meta) const {
  GuardRead(state_->context, [&](const TablePtr& table) {
    const Snapshot snapshot(table);
    Check(arrow::ExportSchema(*CommentedSchema(snapshot, meta), out));
  });
}

std::string Table::AvroSchema() const {
  return GuardRead(state_->context,
                   [&](const TablePtr& table) { return Snapshot(table).avro_schema(); });
}

TableSpec Table::Spec() const {
  return Guard(state_->context.callbacks,
               [&] { return SpecOf(LoadReadableConfig(*state_->context.storage)); });
}

TableInfo Table::Info() const {
  return GuardRead(state_->context, [&](const TablePtr& table) {
    const Snapshot snapshot(table);
    const TableConfig& config = snapshot.table().stored_config();
    TableInfo info{
        .name = config.Get(property::kName),
        .path = snapshot.table().storage().Locate(""),
        .spec = SpecOf(config),
        .merge_mode = config.merge_rules().event_time ? "event_time" : "commit_time",
        .latest_instant = snapshot.commits().empty() ? "" : snapshot.commits().back().time,
        .commits = std::ssize(snapshot.commits()),
        .write_refusal = WriteRefusal(snapshot),
        .properties = config.properties()};
    for (const Instant& instant : snapshot.table().timeline().instants()) {
      info.pending += instant.completed() ? 0 : 1;
    }
    std::set<std::string> partitions;
    std::set<FileGroupId> groups;
    for (const FileEntry& file : FilesOf(snapshot)) {
      partitions.insert(file.partition);
      groups.insert({file.partition, file.file_id});
      ++(file.kind == "base" ? info.base_files : info.log_files);
      (file.kind == "base" ? info.base_bytes : info.log_bytes) += file.size_bytes;
    }
    info.partitions = std::ssize(partitions);
    info.file_groups = std::ssize(groups);
    return info;
  });
}

std::vector<TimelineEntry> Table::Timeline(bool archived) const {
  return GuardRead(state_->context, [&](const TablePtr& table) {
    return archived ? ArchivedEntries(*table) : ActiveEntries(table->timeline());
  });
}

std::string Table::DescribeInstant(const std::string& instant) const {
  return GuardRead(state_->context, [&](const TablePtr& table) {
    const std::string time(Trim(instant));
    std::optional<std::string> details =
        IsDigits(time) ? InstantDetailsJson(table->storage(), table->timeline(), time)
                       : std::nullopt;
    if (!details) {
      Fail(ErrorCode::kInvalidArgument, table->storage().Locate(""), " has no instant ",
           Quote(instant), ", active or archived. Give one as the timeline lists it");
    }
    return std::move(*details);
  });
}

std::vector<FileEntry> Table::Files(const std::string& as_of) const {
  return GuardRead(state_->context,
                   [&](const TablePtr& table) { return FilesOf(*SnapshotAsOf(table, as_of)); });
}

}  // namespace parka
