// What a base file or a log holds in some columns.
#pragma once

#include <string>
#include <vector>

#include "base/arrow_types.h"
#include "metadata/index_keeper.h"

namespace parka {

struct FileSummary {
  std::vector<ColumnSummary> columns;
  // A log with partial updates, whose rows take their other columns from other files.
  bool is_partial = false;
  // A log with rows of an undone write, which pass for committed ones once archival has passed it.
  bool has_undone_rows = false;
};

// `columns` are from IndexedFields. It reads as little as it can: what the writer noted, else a
// footer, else the values.
FileSummary SummarizeFile(const Snapshot& snapshot, const DataFile& file,
                          const arrow::FieldVector& columns);
// What the file holds, as of earlier times, in other columns that had the name and type of
// `column`.
ColumnSummary SummarizeNamesakes(const Snapshot& snapshot, const DataFile& file,
                                 const FieldPtr& column);
// Whether its records under that name can only be about the column that has the name now.
bool HasOneMeaning(const Snapshot& snapshot, const DataFile& file, const std::string& column);
// All of `files` together.
std::vector<ColumnSummary> SummarizeFiles(const Snapshot& snapshot,
                                          const std::vector<DataFile>& files,
                                          const arrow::FieldVector& columns, Executor& executor);

// Without their sizes.
std::vector<DataFile> DataFilesOf(const FileSlice& slice);
// The instant in its name. No row in it was written under an older version of the schema.
std::string InstantOf(const DataFile& file);
inline bool IsLogName(const std::string& name) { return name.starts_with('.'); }

}  // namespace parka
