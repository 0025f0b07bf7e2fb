#include "health/indexed_files.h"

#include <map>
#include <utility>

#include "base/error.h"
#include "metadata/files_index.h"
#include "table/snapshot.h"

namespace parka {

std::vector<IndexedFile> ListIndexedFiles(const TablePtr& table) {
  const Storage& storage = table->storage();
  const MetadataPtr metadata = MetadataReader::Open(table);
  if (!metadata) {
    Fail(ErrorCode::kInvalidArgument, storage.Locate(""),
         " has no metadata table in use; create the index `files` to build one");
  }
  std::map<std::pair<std::string, std::string>, std::int64_t> indexed;
  for (const auto& [partition, list] : ReadFiles(*metadata, ReadPartitions(*metadata))) {
    for (const auto& [name, bytes] : list.sizes) indexed[{partition, name}] = bytes;
  }
  for (const std::string& partition : ListPartitions(storage)) {
    for (const DirEntry& entry : storage.List(partition)) {
      const auto base = BaseFileName::Parse(entry.name);
      const auto log = LogFileName::Parse(entry.name);
      if ((base || log) && table->timeline().IsCommitted(base ? base->instant : log->instant)) {
        indexed.try_emplace({partition, entry.name}, -1);
      }
    }
  }
  std::vector<IndexedFile> files;
  files.reserve(indexed.size());
  for (const auto& [place, bytes] : indexed) {
    const std::optional<FileStatus> status = storage.Stat(JoinPath(place.first, place.second));
    files.push_back({place.first, place.second, bytes, status ? status->size : -1});
  }
  return files;
}

}  // namespace parka
