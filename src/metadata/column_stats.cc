// The index column_stats: a record for each file and column.
//
// Hudi keeps a file that has no records, but takes a missing one beside others for a column that
// matches nothing. So a file gets a record for every column, or for none.
#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "metadata/files_index.h"
#include "metadata/hashed_keys.h"
#include "metadata/stats_columns.h"
#include "metadata/stats_files.h"
#include "metadata/stats_records.h"
#include "metadata/stats_summary.h"

namespace parka {
namespace {

void EraseRecords(const std::vector<std::string>& columns, const std::vector<DataFile>& files,
                  EntrySink& sink) {
  std::vector<std::string> prefixes(columns.size());
  std::ranges::transform(columns, prefixes.begin(), ColumnHash);
  for (const DataFile& file : files) {
    const std::string subject = FileSubject(file.partition, file.name);
    for (const std::string& prefix : prefixes) sink.Erase(prefix + subject, {});
  }
}

// For one change. Thread-safe.
class FileRecorder {
 public:
  FileRecorder(const IndexDefinition& index, const TableChange& change, EntrySink& sink)
      : index_(index),
        change_(change),
        after_(*change.after),
        sink_(sink),
        columns_(IndexedFields(index, after_)),
        is_version_6_(after_.table().config().version() < 8) {}

  void RecordNewFiles() {
    if (columns_.empty()) return;
    change_.executor->ParallelFor(change_.files.size(),
                                  [&](size_t i) { Record(change_.files[i], columns_); });
  }

  // Brings the records of the other files in line with the columns.
  void Revise(const ColumnsChange& altered) {
    if (!altered.needs_records && altered.removed.empty()) return;
    std::set<std::string> fresh;
    for (const DataFile& file : change_.files) fresh.insert(file.path());
    const std::vector<std::string> partitions = ReadPartitions(*change_.stored);
    change_.executor->ParallelFor(partitions.size(), [&](size_t i) {
      std::vector<DataFile> live;
      for (const FileSlice& slice : after_.Slices(partitions[i])) {
        for (DataFile& file : DataFilesOf(slice)) {
          if (!fresh.contains(file.path())) live.push_back(std::move(file));
        }
      }
      EraseOutdated(partitions[i], live, altered);
      if (altered.needs_records) Complete(live);
    });
  }

 private:
  void Record(const DataFile& file, const arrow::FieldVector& columns) {
    FileSummary summary = SummarizeFile(after_, file, columns);
    if (summary.has_undone_rows) return EraseRecords(index_.columns, {file}, sink_);
    if (summary.is_partial) summary.columns = SummarizeSliceOf(file, columns);
    std::vector<StatsRecord> records;
    for (size_t i = 0; i < columns.size(); ++i) {
      // Hudi's time travel skips by the same record.
      if (!HasOneMeaning(after_, file, columns[i]->name())) {
        AddTo(summary.columns[i], SummarizeNamesakes(after_, file, columns[i]));
      }
      auto record = MakeStatsRecord(summary.columns[i], *columns[i], index_.version);
      if (!record) return EraseRecords(index_.columns, {file}, sink_);
      records.push_back(std::move(*record));
    }
    const std::int64_t bytes = AppendableBytes(file);
    const std::string subject = FileSubject(file.partition, file.name);
    for (StatsRecord& record : records) {
      record.file_name = file.name;
      record.bytes = bytes;
      if (summary.is_partial) record.is_tight = false;
      const std::string key = ColumnHash(record.column) + subject;
      sink_.Put(key, std::move(record), {});
    }
  }

  // By this size a reader tells whether a version 6 log has grown since.
  std::int64_t AppendableBytes(const DataFile& file) const {
    if (!is_version_6_ || !IsLogName(file.name)) return 0;
    if (file.bytes > 0) return file.bytes;
    return after_.table().storage().Stat(file.path()).value_or(FileStatus()).size;
  }

  // Hudi tests each file alone, so a log of partial updates must cover what its rows are merged
  // with.
  std::vector<ColumnSummary> SummarizeSliceOf(const DataFile& log,
                                              const arrow::FieldVector& columns) {
    const FileGroupId group{log.partition,
                            LogFileName::Parse(log.name).value_or(LogFileName()).file_id};
    const std::scoped_lock lock(slices_mutex_);
    ColumnSummaries& known = slice_summaries_[group];
    if (known.empty()) {
      const std::vector<FileSlice> slices = after_.Slices(log.partition);
      const auto slice = std::ranges::find(slices, group, &FileSlice::group);
      Executor here(1);
      const std::vector<ColumnSummary> all = SummarizeFiles(
          after_, slice != slices.end() ? DataFilesOf(*slice) : std::vector{log}, columns_, here);
      for (size_t i = 0; i < all.size(); ++i) known[columns_[i]->name()] = all[i];
    }
    std::vector<ColumnSummary> summaries;
    for (const FieldPtr& column : columns) summaries.push_back(known.at(column->name()));
    return summaries;
  }

  // Superseded files are not read again for a new column: they lose their other records instead.
  void EraseOutdated(const std::string& partition, const std::vector<DataFile>& live,
                     const ColumnsChange& altered) {
    if (altered.removed.empty() && !altered.covers_old_values) return;
    std::set<std::string> live_names;
    for (const DataFile& file : live) live_names.insert(file.name);
    for (const auto& [path, files] : ReadFiles(*change_.stored, {partition})) {
      for (const auto& [name, size] : files.sizes) {
        const std::vector<DataFile> file = {{partition, name}};
        EraseRecords(altered.removed, file, sink_);
        if (altered.covers_old_values && !live_names.contains(name)) {
          EraseRecords(index_.columns, file, sink_);
        }
      }
    }
  }

  // Hudi 0.x would merge a second record with the first, so in version 6 none is replaced.
  void Complete(const std::vector<DataFile>& files) {
    std::vector<std::string> subjects;
    subjects.reserve(files.size());
    for (const DataFile& file : files) subjects.push_back(FileSubject(file.partition, file.name));
    std::vector<arrow::FieldVector> lacking(files.size());
    for (const FieldPtr& column : columns_) {
      std::vector<bool> has(files.size());
      LookUpStats(*change_.stored, index_, column->name(), subjects,
                  [&](size_t file, const StatsRecord& record) {
                    has[file] =
                        is_version_6_ || (HasFormOf(record, *column->type(), index_.version) &&
                                          HasOneMeaning(after_, files[file], column->name()));
                  });
      for (size_t file = 0; file < files.size(); ++file) {
        if (!has[file]) lacking[file].push_back(column);
      }
    }
    change_.executor->ParallelFor(files.size(), [&](size_t file) {
      if (!lacking[file].empty()) Record(files[file], lacking[file]);
    });
  }

  const IndexDefinition& index_;
  const TableChange& change_;
  const Snapshot& after_;
  EntrySink& sink_;
  const arrow::FieldVector columns_;
  const bool is_version_6_;

  std::mutex slices_mutex_;
  std::map<FileGroupId, ColumnSummaries> slice_summaries_;
};

class KeeperOfColumnStats final : public IndexKeeper {
 public:
  IndexDefinition Define(IndexDefinition index, const Snapshot& after, bool is_new) const override {
    // A build that catches up keeps the columns that it began with.
    if (is_new || after.table().indexes().Find(index.name) != nullptr) {
      index.columns = DefineStatsColumns(index, after, is_new);
    }
    return index;
  }

  void Apply(const IndexDefinition& index, const TableChange& change,
             EntrySink& sink) const override {
    FileRecorder recorder(index, change, sink);
    recorder.RecordNewFiles();
    recorder.Revise(FindColumnsChange(index, change));
  }

  void Forget(const IndexDefinition& index, const std::vector<DataFile>& files,
              const MetadataReader& /*stored*/, EntrySink& sink) const override {
    EraseRecords(index.columns, files, sink);
  }

  std::string Fault(std::string_view /*key*/, const Payload& built,
                    const Payload& stored) const override {
    const auto* const real = std::get_if<StatsRecord>(&built);
    const auto* const known = std::get_if<StatsRecord>(&stored);
    return real != nullptr && known != nullptr ? StatsFault(*real, *known) : "";
  }
};

}  // namespace

const IndexKeeper& ColumnStatsKeeper() {
  static const KeeperOfColumnStats kKeeper;
  return kKeeper;
}

}  // namespace parka
