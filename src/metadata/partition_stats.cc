// The index partition_stats: a record for each partition and column, which covers its live files.
//
// Hudi never reads a partition that has no record, so each with a file has one for every column.
#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "metadata/files_index.h"
#include "metadata/hashed_keys.h"
#include "metadata/stats_columns.h"
#include "metadata/stats_files.h"
#include "metadata/stats_records.h"
#include "metadata/stats_summary.h"
#include "table/snapshot_columns.h"

namespace parka {
namespace {

using Summaries = std::vector<ColumnSummary>;

// Bounds shrink only when they are gathered from every file's record again. That is done for a
// partition of at most this many files for each one that a commit supersedes.
constexpr size_t kFilesPerSuperseded = 64;

struct Touched {
  std::string partition;
  std::vector<DataFile> new_files;
  std::set<std::string> file_ids;
};

void AddAll(Summaries& total, const Summaries& more) {
  for (size_t i = 0; i < total.size(); ++i) AddTo(total[i], more[i]);
}

// For one change. Thread-safe.
class PartitionRecorder {
 public:
  PartitionRecorder(const IndexDefinition& index, const TableChange& change, EntrySink& sink)
      : index_(index),
        change_(change),
        sink_(sink),
        columns_(IndexedFields(index, *change.after)) {}

  void Record(const Touched& touched) const {
    if (change_.before == nullptr) return Put(touched.partition, Read(touched.new_files));
    std::optional<Summaries> stored = Stored(touched.partition);
    if (stored && (touched.file_ids.empty() || IsOvertaken())) return;
    const size_t superseded = stored ? CountSuperseded(touched) : 0;
    if (!stored || superseded > 0) {
      const std::vector<DataFile> older = OlderLiveFiles(touched);
      if (older.empty() && touched.new_files.empty()) {
        return Erase(touched.partition, index_.columns);
      }
      if (!stored || older.size() <= superseded * kFilesPerSuperseded) {
        if (std::optional<Summaries> gathered = Gather(older)) stored = std::move(gathered);
      }
      if (!stored) stored = Read(older);
    }
    AddAll(*stored, Read(touched.new_files));
    Put(touched.partition, *stored);
  }

  void Erase(const std::string& partition, const std::vector<std::string>& columns) const {
    for (const std::string& column : columns) {
      sink_.Erase(ColumnHash(column) + PartitionHash(partition), {});
    }
  }

 private:
  // A restore can undo later commits and keep a service, whose records must not depend on them.
  // It has only moved values that the stored ones cover.
  bool IsOvertaken() const {
    const std::vector<Instant>& commits = change_.before->commits();
    return change_.only_moves_rows && !commits.empty() && commits.back().time > change_.time;
  }

  // Nullopt unless one commit of Parka's wrote them all, for the columns as they are now.
  std::optional<Summaries> Stored(const std::string& partition) const {
    std::map<std::string, StatsRecord, std::less<>> records;
    std::vector<std::string> keys;
    for (const FieldPtr& column : columns_) {
      keys.push_back(ColumnHash(column->name()) + PartitionHash(partition));
    }
    change_.stored->Lookup(index_, keys, [&](std::string_view key, Payload payload) {
      records.emplace(key, std::get<StatsRecord>(std::move(payload)));
    });
    if (records.size() != keys.size()) return std::nullopt;
    Summaries summaries;
    for (size_t i = 0; i < keys.size(); ++i) {
      const StatsRecord& record = records.at(keys[i]);
      auto summary = SummaryOf(record, columns_[i]->type(), index_.version);
      if (!summary || !AreStampedAlike(record, records.at(keys[0]))) return std::nullopt;
      if (!KeepsMeaning(*change_.after, record.column, StampOf(record))) return std::nullopt;
      summaries.push_back(std::move(*summary));
    }
    return summaries;
  }

  // The files of the groups that are rewritten or replaced.
  size_t CountSuperseded(const Touched& touched) const {
    std::set<std::string> ended = touched.file_ids;
    for (const DataFile& file : touched.new_files) {
      if (const auto log = LogFileName::Parse(file.name)) ended.erase(log->file_id);
    }
    if (ended.empty()) return 0;
    size_t count = 0;
    for (const FileSlice& slice : change_.before->Slices(touched.partition)) {
      if (ended.contains(slice.group.file_id)) count += (slice.base ? 1 : 0) + slice.logs.size();
    }
    return count;
  }

  std::vector<DataFile> OlderLiveFiles(const Touched& touched) const {
    std::set<std::string> fresh;
    for (const DataFile& file : touched.new_files) fresh.insert(file.name);
    std::vector<DataFile> files;
    for (const FileSlice& slice : change_.after->Slices(touched.partition)) {
      for (DataFile& file : DataFilesOf(slice)) {
        if (!fresh.contains(file.name)) files.push_back(std::move(file));
      }
    }
    return files;
  }

  // From column_stats. Nullopt unless Parka wrote all of their records.
  std::optional<Summaries> Gather(const std::vector<DataFile>& files) const {
    const IndexDefinition* of_files = change_.stored->catalog().Find(IndexKind::kColumnStats);
    if (of_files == nullptr) return std::nullopt;
    std::vector<std::string> subjects;
    subjects.reserve(files.size());
    for (const DataFile& file : files) subjects.push_back(FileSubject(file.partition, file.name));
    Summaries total(columns_.size());
    for (size_t i = 0; i < columns_.size(); ++i) {
      size_t found = 0;
      LookUpStats(*change_.stored, *of_files, columns_[i]->name(), subjects,
                  [&](size_t file, const StatsRecord& record) {
                    const auto summary = SummaryOf(record, columns_[i]->type(), of_files->version);
                    if (!summary || !HasOneMeaning(*change_.after, files[file], record.column))
                      return;
                    AddTo(total[i], *summary);
                    ++found;
                  });
      if (found != files.size()) return std::nullopt;
    }
    return total;
  }

  Summaries Read(const std::vector<DataFile>& files) const {
    return SummarizeFiles(*change_.after, files, columns_, *change_.executor);
  }

  void Put(const std::string& partition, const Summaries& summaries) const {
    for (size_t i = 0; i < columns_.size(); ++i) {
      auto record = MakeStatsRecord(summaries[i], *columns_[i], index_.version);
      if (!record) {
        Fail(ErrorCode::kCorrupt, "partition ", Quote(partition), " has a value in column ",
             Quote(columns_[i]->name()), " that does not fit ", *columns_[i]->type());
      }
      StampForPartition(*record, PartitionKey(partition), change_.time);
      sink_.Put(ColumnHash(columns_[i]->name()) + PartitionHash(partition), std::move(*record), {});
    }
  }

  const IndexDefinition& index_;
  const TableChange& change_;
  EntrySink& sink_;
  const arrow::FieldVector columns_;
};

std::vector<Touched> TouchedPartitions(const TableChange& change, bool with_all_others) {
  std::map<std::string, Touched> by_path;
  for (const DataFile& file : change.files) by_path[file.partition].new_files.push_back(file);
  for (const TouchedGroup& group : change.groups) {
    by_path[group.id.partition].file_ids.insert(group.id.file_id);
  }
  if (with_all_others) {
    for (const std::string& partition : ReadPartitions(*change.stored)) by_path[partition];
  }
  std::vector<Touched> partitions;
  for (auto& [path, touched] : by_path) {
    touched.partition = path;
    partitions.push_back(std::move(touched));
  }
  return partitions;
}

class KeeperOfPartitionStats final : public IndexKeeper {
 public:
  IndexDefinition Define(IndexDefinition index, const Snapshot& after, bool is_new) const override {
    const TableState& table = after.table();
    if (is_new) {
      CheckTable(table);
      if (!index.columns.empty()) return index;
    } else if (table.indexes().Find(index.name) == nullptr) {
      // While it was built, a commit may have changed the columns.
      if (const auto* of_files = table.indexes().Find(IndexKind::kColumnStats)) {
        index.columns = of_files->columns;
      }
      return index;
    }
    index.columns = DefineStatsColumns(index, after, is_new);
    return index;
  }

  void Apply(const IndexDefinition& index, const TableChange& change,
             EntrySink& sink) const override {
    const ColumnsChange altered = FindColumnsChange(index, change);
    const bool catches_up =
        change.stored != nullptr && change.stored->catalog().Find(index.name) == nullptr;
    const std::vector<Touched> partitions =
        TouchedPartitions(change, catches_up || altered.needs_records || !altered.removed.empty());
    const PartitionRecorder recorder(index, change, sink);
    change.executor->ParallelFor(partitions.size(), [&](size_t i) {
      recorder.Erase(partitions[i].partition, altered.removed);
      recorder.Record(partitions[i]);
    });
  }

  std::string Fault(std::string_view /*key*/, const Payload& built,
                    const Payload& stored) const override {
    const auto* const real = std::get_if<StatsRecord>(&built);
    if (real == nullptr) return "";
    if (const auto* known = std::get_if<StatsRecord>(&stored)) return StatsFault(*real, *known);
    if (real->nulls == real->values) return "";
    return Concat("partition ", Quote(real->file_name), " has no statistics of column ",
                  Quote(real->column), ", so Hudi would skip it");
  }

 private:
  static void CheckTable(const TableState& table) {
    if (table.config().Get(property::kPartitionFields).empty()) {
      Fail(ErrorCode::kInvalidArgument, "partition_stats needs partitions, and ",
           table.storage().Locate(""), " has none; column_stats skips its files");
    }
    if (table.config().version() < 8) {
      Fail(ErrorCode::kInvalidArgument, "partition_stats needs table version 8 or later, and ",
           table.storage().Locate(""), " has version ", table.config().version(),
           "; upgrade it, or use column_stats alone");
    }
  }
};

}  // namespace

const IndexKeeper& PartitionStatsKeeper() {
  static const KeeperOfPartitionStats kKeeper;
  return kKeeper;
}

}  // namespace parka
