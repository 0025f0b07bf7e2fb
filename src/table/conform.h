// Gives users' rows the table's column names and types.
#pragma once

#include <cstdint>
#include <memory>

#include "table/row_source.h"

namespace parka {

struct ConformOptions {
  enum class Purpose : std::uint8_t {
    // Whole rows. The output is the table's columns in order, widened where the input needs it,
    // then the input's new columns, nullable. With no table yet, all input columns, nullable.
    kRows,
    // Keys to delete or look up. The output is those of the hinted key, partition and ordering
    // columns that the input has, in the table's types. Other columns are ignored.
    kKeys,
    // Values for some columns of an existing table. The output is the table's columns that the
    // input has, in the table's order and types. A column that the table lacks is an error.
    kSomeColumns,
  };
  Purpose purpose = Purpose::kRows;
  // Fill in nullable table columns that the input lacks, instead of failing.
  bool null_for_missing_columns = false;
};

struct ConformedBatch {
  BatchPtr rows;  // of ConformedSource::schema(); never empty, and at most 65,536 rows
  // The input's `_hoodie_is_deleted` (boolean) and `_hoodie_record_key` (utf8), or null. The
  // first is also among `rows` only if the table has such a column. Meta columns never are.
  ArrayPtr is_deleted;
  ArrayPtr record_key;
  RowNamer name_row;
};

// Columns match by name, ignoring case and surrounding spaces; hinted columns may be dotted paths.
// Values convert without loss, or fail with kInvalidInput naming the row, column and value.
class ConformedSource {
 public:
  // Opens `source`, which must outlive this.
  ConformedSource(RowSource& source, const SourceHints& hints, const ConformOptions& options);
  ~ConformedSource();
  ConformedSource(const ConformedSource&) = delete;
  ConformedSource& operator=(const ConformedSource&) = delete;

  // Table types only (format/avro/arrow_schema.h), with names that Avro allows.
  const SchemaPtr& schema() const;
  std::optional<ConformedBatch> Next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The schema of a new table for rows of `input`. Refuses, by column name, what Hudi cannot hold.
SchemaPtr ToTableSchema(const arrow::Schema& input);

}  // namespace parka
