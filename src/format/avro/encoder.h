// Arrow columns into Avro records.
//
// The records are measured first, so that each column can then be written straight to its final
// place in every record, in a loop made for its type.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/arrow_types.h"
#include "format/avro/plan.h"

namespace parka::avro {

class Encoder {
 public:
  // `plan` has every field, and `rows` its columns and types, though nullability may differ. Both
  // must outlive this.
  Encoder(const RecordPlan& plan, const arrow::RecordBatch& rows);
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  ~Encoder();

  // In bytes, for each row.
  std::vector<std::size_t> RecordSizes() const;

  // Writes one row, from `first_row` on, at each of `outputs`, and advances them. Throws
  // kInvalidInput, naming the column, for a value that its Avro type cannot hold.
  void Write(std::size_t first_row, std::span<char*> outputs) const;

 private:
  class Column;

  std::size_t rows_;
  std::vector<Column> columns_;
};

}  // namespace parka::avro
