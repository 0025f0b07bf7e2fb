#include "commit/schema_commit.h"

#include "table/schema_files.h"

namespace parka {

CommitMetadata RecordSchemaVersion(const TableState& now, const std::string& time,
                                   CommitMetadata metadata, const Snapshot* written_as) {
  const HistoryPtr& history =
      written_as != nullptr ? written_as->history() : now.schema_files().history;
  HistoryPtr own = history ? history->CommittedAt(time) : nullptr;
  if (own && own->last() != history->last()) {
    // The notes are under the names of their time, and statistics under those of now.
    for (WriteStat& stat : metadata.stats) stat.columns = nullptr;
    // It was requested before the first change, and must leave no history if that is undone.
    if ((*own)[own->last()].id == 0) own = nullptr;
  }
  if (own) metadata.extra[kLatestSchemaKey] = FormatSchemaVersion((*own)[own->last()]);
  SaveSchemaHistory(now, time, own);
  return metadata;
}

}  // namespace parka
