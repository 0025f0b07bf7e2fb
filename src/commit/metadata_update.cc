#include "commit/metadata_update.h"

#include <algorithm>

#include "commit/metadata_commit.h"
#include "commit/metadata_recovery.h"
#include "metadata/files_index.h"
#include "metadata/table_changes.h"

namespace parka {
namespace {

std::vector<DataFile> FilesAt(const std::vector<std::string>& paths) {
  std::vector<DataFile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) files.push_back({ParentPath(path), BaseName(path)});
  return files;
}

void FollowFiles(const TableContext& context, Publisher& clock, const std::string& time,
                 const std::vector<DataFile>& added, const std::vector<DataFile>& removed) {
  const MetadataViewPtr view = OpenMetadata(TableState::Load(context));
  if (!view || (added.empty() && removed.empty())) return;
  MindingDamage([&] {
    const MetadataReader stored(view);
    MetadataDelta delta(view);
    for (const IndexDefinition& index : stored.catalog().indexes) {
      if (index.kind == IndexKind::kFiles) {
        // Hudi 1.x would apply a partition's tombstone after a pending write's entry for it.
        PutFileChanges(added, removed, stored, delta.SinkOf(index),
                       /*drops_empty=*/view->data().timeline().pending_writes().empty());
      } else if (index.kind != IndexKind::kRecord && index.kind != IndexKind::kSecondary) {
        KeeperOf(index.kind).Forget(index, removed, stored, delta.SinkOf(index));
      }
    }
    // The files have changed already, so this is not a place to be interrupted.
    Executor executor(view->data().settings().threads);
    delta.Commit(time, clock, executor);
  });
}

void FollowCommit(const MetadataViewPtr& view, Publisher& clock, const std::string& time,
                  const CommitMetadata& metadata, const Snapshot& before) {
  const Snapshot after = before.WithCommit(time, metadata);
  const MetadataReader stored(view);
  const std::unique_ptr<Executor> executor = ExecutorFor(view->data());
  TableChange change = ChangeOfCommit(time, metadata);
  change.before = &before;
  change.after = &after;
  change.stored = &stored;
  change.executor = executor.get();

  IndexCatalog catalog = stored.catalog();
  MetadataDelta delta(view);
  for (IndexDefinition& index : catalog.indexes) {
    const IndexKeeper& keeper = KeeperOf(index.kind);
    index = keeper.Define(index, after, /*is_new=*/false);
    keeper.Apply(index, change, delta.SinkOf(index));
  }
  const bool redefines = catalog.indexes != stored.catalog().indexes;
  if (redefines) delta.Label(kRedefinesKey, "true");
  delta.Commit(time, clock, *executor);
  if (redefines) catalog.Store(view->data().storage());
}

}  // namespace

void UpdateMetadata(const TablePtr& now, Publisher& clock, const std::string& time,
                    const CommitMetadata& metadata, const Snapshot* written_as) {
  const MetadataViewPtr view = OpenMetadata(now);
  if (!view) return;
  MindingDamage([&] {
    if (written_as != nullptr) return FollowCommit(view, clock, time, metadata, *written_as);
    FollowCommit(view, clock, time, metadata, WithStoredKeys(Snapshot(view->data_ptr())));
  });
}

void UpdateMetadataAfterClean(const TableContext& context, Publisher& clock, const Instant& clean,
                              const std::vector<std::string>& deleted) {
  FollowFiles(context, clock, clean.time, {}, FilesAt(deleted));
}

void UpdateMetadataAfterUndo(const TableContext& context, Publisher& clock, const Instant& rollback,
                             const Undo& undo) {
  std::vector<DataFile> logs;
  for (const auto& [partition, work] : undo.plan().partitions) {
    if (work.cancelled.empty()) continue;
    // By the listing, which also has the command logs of an attempt that stopped.
    for (const DirEntry& entry : context.storage->List(partition)) {
      const auto log = LogFileName::Parse(entry.name);
      if (!log || log->cdc ||
          std::ranges::count(work.cancelled, log->file_id, &RollbackWork::CancelledLogs::file_id) ==
              0) {
        continue;
      }
      DataFile& file = logs.emplace_back(DataFile{partition, entry.name});
      file.bytes = context.storage->Stat(file.path()).value_or(FileStatus()).size;
    }
  }
  // Of the other files, only version 6 logs can have been listed by another commit.
  std::vector<DataFile> removed = FilesAt(undo.removals());
  const bool opens_slices = undo.target().action == Action::kCompaction ||
                            LoadReadableConfig(*context.storage).version() < 8;
  std::erase_if(removed, [&](const DataFile& file) {
    return !opens_slices || !LogFileName::Parse(file.name);
  });
  if (logs.empty() && removed.empty()) return;
  FollowFiles(context, clock, rollback.time, logs, removed);
}

}  // namespace parka
