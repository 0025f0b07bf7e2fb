#include "metadata/files_index.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "metadata/hashed_keys.h"

namespace parka {
namespace {

constexpr const char* kAllPartitions = "__all_partitions__";

IndexDefinition FilesIndex() { return NewIndex(IndexKind::kFiles, 0); }

// Queries open what the lists name.
[[noreturn]] void RefuseListed(const std::string& name) {
  Fail(ErrorCode::kCorrupt, "the metadata table lists ", Quote(name),
       ", which is not inside the table");
}

FileList CommittedFilesIn(const Snapshot& snapshot, const std::string& partition) {
  const Storage& storage = snapshot.table().storage();
  // A version 6 log of rows is named after its slice, and only its blocks say who wrote them.
  const bool names_writers = snapshot.table().timeline().layout().has_completion_times;
  FileList list;
  for (const DirEntry& entry : storage.List(partition)) {
    const auto base = BaseFileName::Parse(entry.name);
    const auto log = LogFileName::Parse(entry.name);
    const bool is_committed =
        base ? snapshot.Includes(base->instant)
             : log && ((!names_writers && !log->cdc) || snapshot.Includes(log->instant));
    if (!is_committed || entry.is_dir) continue;
    const auto status = storage.Stat(JoinPath(partition, entry.name));
    if (!status || (log && status->size == 0)) continue;
    // Hudi fails on a size of 0, and a query must still meet an emptied base file.
    list.sizes[entry.name] = std::max<std::int64_t>(status->size, 1);
  }
  return list;
}

class KeeperOfFiles final : public IndexKeeper {
 public:
  void Apply(const IndexDefinition& /*index*/, const TableChange& change,
             EntrySink& sink) const override {
    std::map<std::string, FileList> lists;
    if (change.before == nullptr) {
      const std::vector<std::string> partitions = change.after->Partitions();
      std::vector<FileList> listed(partitions.size());
      change.executor->ParallelFor(partitions.size(), [&](size_t i) {
        listed[i] = CommittedFilesIn(*change.after, partitions[i]);
      });
      for (size_t i = 0; i < partitions.size(); ++i) {
        if (!listed[i].sizes.empty()) lists[partitions[i]] = std::move(listed[i]);
      }
    } else {
      for (const auto* files : {&change.files, &change.cdc_files}) {
        for (const DataFile& file : *files) lists[file.partition].sizes[file.name] = file.bytes;
      }
    }
    if (lists.contains(kAllPartitions)) {
      Fail(ErrorCode::kInvalidInput, "the metadata table cannot list a partition named ",
           kAllPartitions, ". Change that value, or run `parka index drop TABLE files`");
    }
    FileList partitions{.of_partitions = true};
    for (auto& [partition, list] : lists) {
      partitions.sizes[PartitionKey(partition)] = 0;
      sink.Put(PartitionKey(partition), std::move(list), {});
    }
    sink.Put(kAllPartitions, partitions, {});
  }

  void Forget(const IndexDefinition& /*index*/, const std::vector<DataFile>& files,
              const MetadataReader& stored, EntrySink& sink) const override {
    PutFileChanges({}, files, stored, sink, /*drops_empty=*/true);
  }

  std::string Fault(std::string_view key, const Payload& built,
                    const Payload& stored) const override {
    const auto sizes_of = [](const Payload& payload) {
      const auto* list = std::get_if<FileList>(&payload);
      auto sizes = list != nullptr ? list->sizes : std::map<std::string, std::int64_t>();
      std::erase_if(sizes, [](const auto& file) { return file.second == FileList::kDeleted; });
      return sizes;
    };
    const auto real = sizes_of(built);
    const auto listed = sizes_of(stored);
    const bool of_partitions = key == kAllPartitions;
    const auto path = [&](const std::string& name) {
      return Quote(JoinPath(of_partitions || key == "." ? "" : key, name));
    };
    for (const auto& [name, size] : real) {
      const auto found = listed.find(name);
      if (found == listed.end()) return "it does not list " + path(name);
      // Hudi 0.15's rollback gives that size to the logs of the write that it undoes.
      const bool is_placeholder = found->second == 1 && LogFileName::Parse(name);
      if (found->second != size && !is_placeholder) {
        return Concat("it lists ", path(name), " with ", found->second, " bytes, not ", size);
      }
    }
    for (const auto& [name, size] : listed) {
      if (!of_partitions && !real.contains(name)) return "it lists the missing " + path(name);
    }
    return "";
  }
};

}  // namespace

const IndexKeeper& FilesKeeper() {
  static const KeeperOfFiles keeper;
  return keeper;
}

std::vector<std::string> ReadPartitions(const MetadataReader& metadata) {
  std::vector<std::string> partitions;
  const std::string key = kAllPartitions;
  metadata.Lookup(FilesIndex(), {&key, 1}, [&](std::string_view /*key*/, const Payload& payload) {
    for (const auto& [name, size] : std::get<FileList>(payload).sizes) {
      partitions.push_back(name == "." ? "" : name);
      if (!IsInsideTable(partitions.back())) RefuseListed(name);
    }
  });
  std::ranges::sort(partitions);
  partitions.erase(std::ranges::unique(partitions).begin(), partitions.end());
  return partitions;
}

std::map<std::string, FileList> ReadFiles(const MetadataReader& metadata,
                                          const std::vector<std::string>& partitions) {
  std::vector<std::string> keys(partitions.size());
  std::ranges::transform(partitions, keys.begin(), PartitionKey);

  std::map<std::string, FileList> lists;
  metadata.Lookup(FilesIndex(), keys, [&](std::string_view key, Payload payload) {
    auto& list = std::get<FileList>(payload);
    for (const auto& [name, size] : list.sizes) {
      if (name.find('/') != std::string::npos) RefuseListed(name);
    }
    lists[std::string(key == "." ? "" : key)] = std::move(list);
  });
  return lists;
}

void PutFileChanges(const std::vector<DataFile>& added, const std::vector<DataFile>& removed,
                    const MetadataReader& stored, EntrySink& sink, bool drops_empty) {
  std::set<std::string> touched;
  for (const auto* files : {&added, &removed}) {
    for (const DataFile& file : *files) touched.insert(file.partition);
  }
  std::map<std::string, FileList> live = ReadFiles(stored, {touched.begin(), touched.end()});
  std::map<std::string, FileList> changes;
  for (const DataFile& file : removed) {
    if (live[file.partition].sizes.erase(file.name) == 0) continue;
    changes[file.partition].sizes[file.name] = FileList::kDeleted;
  }
  for (const DataFile& file : added) {
    std::map<std::string, std::int64_t>& sizes = live[file.partition].sizes;
    const auto known = sizes.find(file.name);
    if (file.bytes <= (known == sizes.end() ? 0 : known->second)) continue;
    sizes[file.name] = changes[file.partition].sizes[file.name] = file.bytes;
  }
  FileList partitions{.of_partitions = true};
  for (const auto& [partition, list] : changes) {
    sink.Put(PartitionKey(partition), list, {});
    partitions.sizes[PartitionKey(partition)] =
        drops_empty && live[partition].sizes.empty() ? FileList::kDeleted : 0;
  }
  sink.Put(kAllPartitions, partitions, {});
}

}  // namespace parka
