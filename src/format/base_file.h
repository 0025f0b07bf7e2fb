// Reading a base file, whatever its format, in the table's schema.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arrow_types.h"
#include "format/column_bounds.h"
#include "format/parquet/chunk.h"
#include "storage/storage.h"

namespace parquet {
class SchemaDescriptor;
}

namespace parka {

class HandleCache;

// Columns are found by name; one that the file lacks reads as null. Thread-safe. Damaged bytes
// throw kCorrupt, naming the file.
class BaseFile {
 public:
  // The extension of `path` gives the format. With `cache`, what is learnt of the file's layout is
  // kept for the next time, within `cache_bytes` for all files.
  static std::unique_ptr<BaseFile> Open(const Storage& storage, const std::string& path);
  static std::unique_ptr<BaseFile> Open(const Storage& storage, const std::string& path,
                                        HandleCache& cache, std::int64_t cache_bytes);

  BaseFile() = default;
  virtual ~BaseFile() = default;
  BaseFile(const BaseFile&) = delete;
  BaseFile& operator=(const BaseFile&) = delete;

  int row_groups() const { return static_cast<int>(first_rows_.size()) - 1; }
  std::int64_t rows() const { return first_rows_.back(); }
  // FirstRow(row_groups()) is rows().
  std::int64_t FirstRow(int group) const { return first_rows_[group]; }
  std::int64_t RowsIn(int group) const { return first_rows_[group + 1] - first_rows_[group]; }
  // The row group that holds the row at `position`.
  int GroupOf(std::int64_t position) const;
  // In memory, estimated.
  virtual std::int64_t RawBytesIn(int group) const = 0;
  virtual std::optional<std::string> KeyValue(const std::string& key) const = 0;

  // Calls `visit` with each batch of the row group and the batch's first row within the group,
  // until it returns false. The batches are the caller's to change.
  using Visitor = std::function<bool(BatchPtr rows, std::int64_t first_row)>;
  virtual void Read(int group, const SchemaPtr& columns, const Visitor& visit) const = 0;
  BatchPtr ReadAll(int group, const SchemaPtr& columns) const;
  // Like Read for only `rows` of the row group, which ascend strictly. `first_row` then counts
  // among them. If they are few, it decodes only their pages where the format allows.
  virtual void ReadRows(int group, const SchemaPtr& columns, std::span<const std::int32_t> rows,
                        const Visitor& visit) const;
  // Like Read for one integer column, but it may leave out pages whose bounds `may_hold` rejects.
  using RangeTest = std::function<bool(std::int64_t min, std::int64_t max)>;
  virtual void ReadWithin(int group, const SchemaPtr& column, const RangeTest& /*may_hold*/,
                          const Visitor& visit) const {
    Read(group, column, visit);
  }

  // Equal for two row groups, of any files, whose column has the same stored bytes; it is made from
  // their checksums. Nullopt if there are none.
  virtual std::optional<std::string> Fingerprint(int /*group*/,
                                                 const arrow::Field& /*column*/) const {
    return std::nullopt;
  }

  virtual ColumnBounds Bounds(int group, const arrow::Field& column) const = 0;
  // What else the footer says of a column for which Bounds gives any.
  virtual std::optional<std::int64_t> NullsIn(int group, const arrow::Field& column) const = 0;
  virtual bool MayHaveNan(int group, const arrow::Field& column) const = 0;

  // Whether the column is known to hold `values` at `rows`, which ascend. Builds no arrays, and
  // stops at the first difference.
  virtual bool Holds(int group, const arrow::Field& column, std::span<const std::int32_t> rows,
                     const arrow::Array& values) const = 0;

  // The stored chunks of column `index` of `target`, if they are valid under that schema too.
  virtual std::optional<EncodedColumn> Chunks(int group, const parquet::SchemaDescriptor& target,
                                              int index) const = 0;

 protected:
  // The column's values at `rows`, from their pages alone. Null if it cannot be read so.
  virtual ArrayPtr ReadPages(int /*group*/, const arrow::Field& /*column*/,
                             std::span<const std::int32_t> /*rows*/) const {
    return nullptr;
  }

  void AddRowGroup(std::int64_t rows_in_group) { first_rows_.push_back(rows() + rows_in_group); }

 private:
  std::vector<std::int64_t> first_rows_ = {0};  // of each row group, then the row count
};

}  // namespace parka
