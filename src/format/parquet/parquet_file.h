// Reading a base file, or a Parquet log block, in the table's schema.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arrow_types.h"
#include "format/column_bounds.h"
#include "format/parquet/chunk.h"
#include "storage/storage.h"

namespace parquet {
class FileMetaData;
class SchemaDescriptor;
namespace arrow {
class FileReader;
}
}  // namespace parquet

namespace parka {

// Columns are found by name; one that the file lacks reads as null. Thread-safe. Damaged bytes
// throw kCorrupt, naming the file.
class ParquetFile {
 public:
  ParquetFile(InputFile file, std::string name);
  ~ParquetFile();
  ParquetFile(const ParquetFile&) = delete;
  ParquetFile& operator=(const ParquetFile&) = delete;

  int row_groups() const { return static_cast<int>(first_rows_.size()) - 1; }
  std::int64_t rows() const { return first_rows_.back(); }
  // FirstRow(row_groups()) is rows().
  std::int64_t FirstRow(int group) const { return first_rows_[group]; }
  std::int64_t RowsIn(int group) const { return first_rows_[group + 1] - first_rows_[group]; }
  // Encoded but not compressed.
  std::int64_t RawBytesIn(int group) const;
  std::optional<std::string> KeyValue(const std::string& key) const;

  // Calls `visit` with each batch of the row group and the batch's first row within the group,
  // until it returns false. The batches are the caller's to change.
  using Visitor = std::function<bool(BatchPtr rows, std::int64_t first_row)>;
  void Read(int group, const SchemaPtr& columns, const Visitor& visit) const;
  BatchPtr ReadAll(int group, const SchemaPtr& columns) const;

  ColumnBounds Bounds(int group, const arrow::Field& column) const;

  // Whether the column is known to hold `values` at `rows`, which ascend. Builds no arrays, and
  // stops at the first difference.
  bool Holds(int group, const arrow::Field& column, std::span<const std::int32_t> rows,
             const arrow::Array& values) const;

  // The stored chunks of column `index` of `target`, if they are valid under that schema too.
  std::optional<EncodedColumn> Chunks(int group, const parquet::SchemaDescriptor& target,
                                      int index) const;

 private:
  // The index of the top-level column, or -1.
  int Find(const std::string& name) const;
  // The leaf of a column that is not nested and is stored as `column`'s type, or -1.
  int FlatLeaf(const arrow::Field& column) const;

  InputFile file_;
  std::string name_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  SchemaPtr stored_;
  std::vector<int> first_leaves_;         // of each top-level column, then the leaf count
  std::vector<std::int64_t> first_rows_;  // of each row group, then the row count

  mutable std::mutex footer_mutex_;
  mutable std::optional<thrift::Value> footer_;  // parsed only for splicing
};

}  // namespace parka
