#include "metadata/stats_files.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/rows.h"
#include "format/base_file.h"
#include "merge/base_lookup.h"
#include "merge/log_rows.h"
#include "metadata/stats_summary.h"
#include "table/schema_history.h"
#include "table/snapshot_columns.h"

namespace parka {
namespace {

bool IsNested(const arrow::Field& column) { return arrow::is_nested(column.type()->id()); }

// Nullopt if the column has to be read.
std::optional<ColumnSummary> FromFooter(const BaseFile& file, int group,
                                        const arrow::Field& column) {
  ColumnSummary summary{.values = file.RowsIn(group)};
  if (IsNested(column) || summary.values == 0) return summary;
  if (column.name().find('.') != std::string::npos) return std::nullopt;
  ColumnBounds bounds = file.Bounds(group, column);
  if (!bounds.may_have_values) {
    summary.nulls = summary.values;
    return summary;
  }
  if (!bounds.min || !bounds.max) return std::nullopt;
  if (arrow::is_floating(column.type()->id()) && file.MayHaveNan(group, column)) {
    return std::nullopt;
  }
  summary.nulls = bounds.may_have_nulls ? file.NullsIn(group, column).value_or(-1) : 0;
  if (summary.nulls < 0 || summary.nulls >= summary.values) return std::nullopt;
  summary.min = std::move(bounds.min);
  summary.max = std::move(bounds.max);
  return summary;
}

FileSummary SummarizeBase(const Snapshot& snapshot, const DataFile& base,
                          const arrow::FieldVector& columns) {
  const std::unique_ptr<BaseFile> file = OpenBase(snapshot, base.path());
  FileSummary summary{std::vector<ColumnSummary>(columns.size())};
  for (int group = 0; group < file->row_groups(); ++group) {
    std::vector<size_t> unknown;
    std::vector<std::string> names;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (const auto known = FromFooter(*file, group, *columns[i])) {
        AddTo(summary.columns[i], *known);
      } else {
        unknown.push_back(i);
        names.push_back(columns[i]->name());
      }
    }
    if (unknown.empty()) continue;
    file->Read(group, SelectColumns(*snapshot.stored_schema(), names),
               [&](const BatchPtr& rows, std::int64_t) {
                 for (const size_t i : unknown) {
                   AddTo(summary.columns[i], Summarize(*ColumnAt(*rows, columns[i]->name())));
                 }
                 return true;
               });
  }
  return summary;
}

// Of every committed block, even one that a log compaction has replaced, which time travel reads.
FileSummary SummarizeLog(const Snapshot& snapshot, const DataFile& log,
                         const arrow::FieldVector& columns) {
  std::vector<std::string> names;
  for (const FieldPtr& column : columns) {
    if (!IsNested(*column)) names.push_back(column->name());
  }
  const Storage& storage = snapshot.table().storage();
  FileSummary summary{std::vector<ColumnSummary>(columns.size())};
  for (const LogBlock& block : ParseLogFile(storage.Read(log.path()))) {
    const std::string& instant = block.Header(LogHeader::kInstantTime);
    if (block.type == LogBlockType::kCommand || block.type == LogBlockType::kDelete ||
        block.type == LogBlockType::kCdcData || instant.empty()) {
      continue;
    }
    // In version 6 only a later log says whether a torn block is a failed write's.
    const bool is_torn =
        block.type == LogBlockType::kCorrupt && snapshot.table().config().version() < 8;
    if (is_torn || !snapshot.Includes(instant)) {
      summary.has_undone_rows = true;
      continue;
    }
    const LogRows decoded = WithContext(ErrorCode::kCorrupt, storage.Locate(log.path()), [&] {
      if (block.type == LogBlockType::kCorrupt) Fail(ErrorCode::kCorrupt, block.damage);
      const SchemaPtr wanted = SelectColumns(*snapshot.stored_schema(), names);
      return DecodeLogRows(block, snapshot, ColumnsForMerging(snapshot, *wanted, nullptr), nullptr);
    });
    summary.is_partial = summary.is_partial || block.Header(LogHeader::kIsPartial) == "true";
    for (size_t i = 0; i < columns.size(); ++i) {
      AddTo(summary.columns[i], IsNested(*columns[i])
                                    ? ColumnSummary{.values = decoded.count}
                                    : Summarize(*ColumnAt(*decoded.rows, columns[i]->name())));
    }
  }
  return summary;
}

std::optional<FileSummary> FromNotes(const DataFile& file, const arrow::FieldVector& columns) {
  if (!file.columns) return std::nullopt;
  FileSummary summary;
  for (const FieldPtr& column : columns) {
    const auto noted = file.columns->find(column->name());
    if (noted == file.columns->end()) return std::nullopt;
    summary.columns.push_back(noted->second);
  }
  return summary;
}

}  // namespace

FileSummary SummarizeFile(const Snapshot& snapshot, const DataFile& file,
                          const arrow::FieldVector& columns) {
  if (std::optional<FileSummary> noted = FromNotes(file, columns)) return std::move(*noted);
  return IsLogName(file.name) ? SummarizeLog(snapshot, file, columns)
                              : SummarizeBase(snapshot, file, columns);
}

bool HasOneMeaning(const Snapshot& snapshot, const DataFile& file, const std::string& column) {
  return !snapshot.history() || KeepsMeaning(snapshot, column, InstantOf(file));
}

ColumnSummary SummarizeNamesakes(const Snapshot& snapshot, const DataFile& file,
                                 const FieldPtr& column) {
  ColumnSummary total;
  const HistoryPtr& history = snapshot.history();
  // The blocks of a version 6 log may be of any later instant.
  if (!history || (IsLogName(file.name) && snapshot.table().config().version() < 8)) return total;
  std::set<int> seen;
  const size_t first = history->VersionAt(InstantOf(file));
  for (size_t version = snapshot.schema_version() + 1; version-- > first;) {
    const SchemaColumn& root = (*history)[version].root;
    const SchemaColumn* named = root.Find(column->name());
    if (named == nullptr || !named->scalar || !named->scalar->Equals(*column->type())) continue;
    if (!seen.insert(named->id).second || version == snapshot.schema_version()) continue;
    const Snapshot then =
        snapshot.WithColumns(history, version, AvroSchemaOf(root, snapshot.avro_schema()));
    AddTo(total, SummarizeFile(then, {file.partition, file.name}, {column}).columns[0]);
  }
  return total;
}

std::vector<ColumnSummary> SummarizeFiles(const Snapshot& snapshot,
                                          const std::vector<DataFile>& files,
                                          const arrow::FieldVector& columns, Executor& executor) {
  std::vector<ColumnSummary> total(columns.size());
  std::mutex mutex;
  executor.ParallelFor(files.size(), [&](size_t file) {
    const FileSummary summary = SummarizeFile(snapshot, files[file], columns);
    const std::scoped_lock lock(mutex);
    for (size_t i = 0; i < total.size(); ++i) AddTo(total[i], summary.columns[i]);
  });
  return total;
}

std::string InstantOf(const DataFile& file) {
  return IsLogName(file.name) ? LogFileName::Parse(file.name).value_or(LogFileName()).instant
                              : BaseFileName::Parse(file.name).value_or(BaseFileName()).instant;
}

std::vector<DataFile> DataFilesOf(const FileSlice& slice) {
  std::vector<DataFile> files;
  for (std::string& name : slice.FileNames())
    files.push_back({slice.group.partition, std::move(name)});
  return files;
}

}  // namespace parka
