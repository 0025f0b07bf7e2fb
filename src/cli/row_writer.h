// The formats that query results are printed in.
#pragma once

#include <cstdint>
#include <memory>

#include "base/arrow_types.h"
#include "cli/output.h"

namespace parka::cli {

enum class RowFormat : std::uint8_t {
  kTable,
  kCsv,
  kJsonLines,
  kParquet,
  kArrowFile,
  kArrowStream
};

// Streams batches to an Output, which must outlive it. Without Finish, a format's footer is not
// written, so that a failed query does not look complete.
class RowWriter {
 public:
  virtual ~RowWriter() = default;
  virtual void Write(const arrow::RecordBatch& batch) = 0;
  virtual void Finish() = 0;
};

// kTable, kCsv or kJsonLines.
std::unique_ptr<RowWriter> MakeTextWriter(RowFormat format, const arrow::Schema& schema,
                                          Output& output);
// kParquet, kArrowFile or kArrowStream.
std::unique_ptr<RowWriter> MakeBinaryWriter(RowFormat format, const SchemaPtr& schema,
                                            Output& output);

}  // namespace parka::cli
