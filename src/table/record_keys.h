// The text of record keys.
#pragma once

#include <string>
#include <vector>

#include "base/arrow_types.h"
#include "table/row_source.h"

namespace parka {

struct RecordKeyFormat {
  std::vector<std::string> fields;  // at least one
  bool named = false;               // `id:1,name:Alice`; always so with several fields
  bool timestamps_as_text = false;

  void Validate(const arrow::RecordBatch& rows, const RowNamer& name_row) const;
  ArrayPtr Build(const arrow::RecordBatch& rows, const RowNamer& name_row) const;
};

// Why a field of this type cannot be part of a key, or empty.
std::string KeyTypeRefusal(const std::string& field, const arrow::DataType& type);

}  // namespace parka
