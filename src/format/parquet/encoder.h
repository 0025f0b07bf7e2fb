// Turns Arrow columns into Parquet chunks that Hudi can read and rewrite: decimals of fixed length,
// three-level lists, and bounds for every column.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/arrow_types.h"
#include "format/parquet/chunk.h"
#include "format/parquet/flat_encoder.h"

namespace parquet {
class SchemaDescriptor;
}

namespace parka {

// Immutable and thread-safe.
class ParquetEncoder {
 public:
  ParquetEncoder(SchemaPtr schema, Compression compression);

  const SchemaPtr& schema() const { return schema_; }
  const parquet::SchemaDescriptor& parquet_schema() const { return *parquet_schema_; }
  // The FileMetaData of a file with no rows.
  const thrift::Value& empty_footer() const { return empty_footer_; }

  // One array per column of the schema, of equal length. A null array gives an empty result.
  EncodedRowGroup Encode(const std::vector<ArrayPtr>& columns, std::int64_t rows) const;

  // A nullable top-level string column that holds one value, in a few bytes and no time per row.
  EncodedColumn EncodeConstant(int column, std::string_view value, std::int64_t rows) const;

  // A whole file with one row group.
  BufferPtr EncodeFile(const arrow::RecordBatch& rows) const;

 private:
  SchemaPtr schema_;
  Compression compression_;
  std::shared_ptr<parquet::SchemaDescriptor> parquet_schema_;
  thrift::Value empty_footer_;
};

}  // namespace parka
