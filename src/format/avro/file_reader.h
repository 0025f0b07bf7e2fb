// Users' Avro object container files, as Arrow batches.
#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>

#include "base/arrow_types.h"

namespace parka::avro {

// Types are those of ToArrowSchema, and also timestamp[ns] and null. Holds one block and one batch
// in memory at a time. Damaged bytes throw kCorrupt; a codec or type that cannot be read throws
// kUnsupported.
class FileReader {
 public:
  // Reads the header.
  explicit FileReader(std::shared_ptr<arrow::io::InputStream> input);
  FileReader(FileReader&&) noexcept;
  FileReader& operator=(FileReader&&) noexcept;
  ~FileReader();

  const SchemaPtr& schema() const;
  // Up to 65,536 rows, or null at the end.
  BatchPtr Next();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace parka::avro
