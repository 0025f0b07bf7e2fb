// Reading a Parquet base file or log block in the table's schema.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/base_file.h"

namespace parquet {
class FileMetaData;
namespace arrow {
class FileReader;
}
}  // namespace parquet

namespace parka {

class FileLayout;
struct FlatChunk;

class ParquetFile final : public BaseFile {
 public:
  // `layout` is that of an earlier object for the same bytes, if there was one.
  ParquetFile(InputFile file, std::string name, std::shared_ptr<FileLayout> layout = nullptr);
  ~ParquetFile() override;

  const std::shared_ptr<FileLayout>& layout() const { return layout_; }

  // As the file has them.
  const SchemaPtr& stored_schema() const { return stored_; }

  // Decoded, by an estimate. Like the limit on row groups, it leaves out the meta columns.
  std::int64_t RawBytesIn(int group) const override;
  std::optional<std::string> KeyValue(const std::string& key) const override;
  void Read(int group, const SchemaPtr& columns, const Visitor& visit) const override;
  void ReadWithin(int group, const SchemaPtr& column, const RangeTest& may_hold,
                  const Visitor& visit) const override;
  std::optional<std::string> Fingerprint(int group, const arrow::Field& column) const override;
  ColumnBounds Bounds(int group, const arrow::Field& column) const override;
  std::optional<std::int64_t> NullsIn(int group, const arrow::Field& column) const override;
  bool MayHaveNan(int group, const arrow::Field& column) const override;
  bool Holds(int group, const arrow::Field& column, std::span<const std::int32_t> rows,
             const arrow::Array& values) const override;
  std::optional<EncodedColumn> Chunks(int group, const parquet::SchemaDescriptor& target,
                                      int index) const override;
  // Throws if the pages of a column that the file has are damaged. Decodes no values.
  void CheckColumn(int group, const std::string& name) const;

 private:
  class GroupReader;

  // Made on first use, since reading single pages of a known layout does without it.
  const std::shared_ptr<parquet::arrow::FileReader>& reader() const;
  ArrayPtr ReadPages(int group, const arrow::Field& column,
                     std::span<const std::int32_t> rows) const override;
  // The leaf of a top-level column that has at most one value in a row, or -1.
  int PlainLeaf(int index) const;
  // Of those of `leaves` that are not meta columns, whose values are short.
  std::int64_t DecodedBytesIn(int group, std::vector<int> leaves) const;
  // Of the top-level column at `index`, if FlatDecoder can read it.
  std::optional<FlatChunk> FlatChunkAt(int group, int index) const;
  // The index of the top-level column, or -1.
  int Find(const std::string& name) const;
  // The leaf of a column that is not nested and is stored as `column`'s type, or -1.
  int FlatLeaf(const arrow::Field& column) const;
  // The ColumnChunk structs of a row group, as the footer has them.
  const std::vector<thrift::Value>& StoredChunks(int group) const;

  InputFile file_;
  std::string name_;
  std::int64_t size_ = 0;
  std::shared_ptr<FileLayout> layout_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  SchemaPtr stored_;
  std::vector<int> first_leaves_;  // of each top-level column, then the leaf count

  mutable std::mutex reader_mutex_;
  mutable std::shared_ptr<parquet::arrow::FileReader> reader_;
  mutable std::mutex footer_mutex_;
  mutable std::optional<thrift::Value> footer_;  // parsed only for StoredChunks
};

}  // namespace parka
