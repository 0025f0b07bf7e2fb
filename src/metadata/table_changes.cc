#include "metadata/table_changes.h"

#include <algorithm>
#include <map>

#include "table/key_encoding.h"

namespace parka {

TableChange ChangeOfCommit(const std::string& time, const CommitMetadata& metadata) {
  TableChange change{
      .time = time, .operation = metadata.operation, .only_moves_rows = metadata.IsTableService()};
  std::map<FileGroupId, TouchedGroup> groups;
  for (const WriteStat& stat : metadata.stats) {
    change.files.push_back({stat.partition, BaseName(stat.path), stat.bytes, stat.columns});
    for (const auto& [path, bytes] : stat.cdc_files)
      change.cdc_files.push_back({stat.partition, BaseName(path), bytes});
    const FileGroupId id{stat.partition, stat.file_id};
    TouchedGroup& group = groups.try_emplace(id, TouchedGroup{id, false, false}).first->second;
    const bool is_new = stat.prev_commit == "null";
    // What a service counts as inserts and deletes, earlier commits have logged.
    group.may_gain_keys |= is_new || (stat.inserts > 0 && !change.only_moves_rows);
    group.may_lose_keys |= stat.deletes > 0 && !change.only_moves_rows;
  }
  if (metadata.replaced) {
    for (const auto& [partition, file_ids] : *metadata.replaced) {
      for (const std::string& file_id : file_ids) {
        groups[{partition, file_id}] = {{partition, file_id}, false, true};
      }
    }
  }
  for (auto& [id, group] : groups) change.groups.push_back(std::move(group));
  return change;
}

TableChange ChangeBetween(const std::vector<FileSlice>& before, const std::vector<FileSlice>& after,
                          const Snapshot& later) {
  TableChange change{.time = later.commits().empty() ? "0" : later.commits().back().time};
  std::map<FileGroupId, std::vector<std::string>> old_files;
  for (const FileSlice& slice : before) old_files[slice.group] = slice.FileNames();
  for (const FileSlice& slice : after) {
    const auto old = old_files.extract(slice.group);
    std::vector<std::string> names = slice.FileNames();
    if (old && old.mapped() == names) continue;
    change.groups.push_back({slice.group});
    for (std::string& name : names) {
      if (old && std::ranges::find(old.mapped(), name) != old.mapped().end()) continue;
      DataFile& file = change.files.emplace_back(DataFile{slice.group.partition, std::move(name)});
      file.bytes = later.table().storage().Stat(file.path()).value_or(FileStatus()).size;
    }
  }
  for (const auto& [group, names] : old_files) change.groups.push_back({group});
  return change;
}

Snapshot WithStoredKeys(const Snapshot& snapshot) {
  if (snapshot.table().config().populates_meta_columns() || !snapshot.keys().refusal().empty()) {
    return snapshot;
  }
  return snapshot.WithSchema(snapshot.avro_schema(), FindKeyEncoding(snapshot));
}

void PutWholeIndex(const IndexDefinition& index, const Snapshot& latest,
                   const std::vector<FileSlice>& slices, Executor& executor, EntrySink& sink) {
  TableChange change = ChangeBetween({}, slices, latest);
  change.after = &latest;
  change.executor = &executor;
  KeeperOf(index.kind).Apply(index, change, sink);
}

}  // namespace parka
