// Partition paths: building them from rows, and reading values back out of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/key_generator.h"
#include "table/timestamp_partitioner.h"

namespace parka {

inline constexpr std::string_view kDefaultPartition = "__HIVE_DEFAULT_PARTITION__";

struct PartitionFormat {
  struct Field {
    std::string name;
    bool time_based = false;  // printed by `times`
  };

  std::vector<Field> fields;
  std::optional<TimestampPartitioner> times;
  KeyEncoding encoding;
  bool hive_style = false;
  bool escaped = false;
  bool dashes_as_slashes = false;

  // Why a field of this type cannot be put in a path, or empty.
  std::string TypeRefusal(const Field& field, const arrow::DataType& type) const;
  PartitionedRows Build(const arrow::RecordBatch& rows, const RowNamer& name_row) const;
  ColumnBounds Bounds(std::string_view path, const std::string& column, const TypePtr& type) const;
};

// Hive's escaping, which is not URL encoding.
std::string EscapePartitionValue(std::string_view value);

}  // namespace parka
