// Hudi's "internal schema", the JSON that gives columns their ids, and the Avro schema beside it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "table/schema_column.h"

namespace parka {

// Where a commit's extra metadata has the version that its files were written in.
inline constexpr const char* kLatestSchemaKey = "latest_schema";

struct SchemaVersion {
  // The first instant whose files have it. 0 for what the table had before its first change.
  std::int64_t id = 0;
  int last_column_id = -1;  // the greatest that was ever given
  std::vector<SchemaColumn> meta_columns;
  SchemaColumn root;
  bool by_parka = false;  // which saw to it that the indexes fit
};

// Version 0 of a table with this Avro schema, which has no meta columns.
SchemaVersion FirstSchemaVersion(std::string_view avro_schema);

// Bad text throws kCorrupt, and a type that Parka lacks kUnsupported.
SchemaVersion ParseSchemaVersion(std::string_view json);
std::string FormatSchemaVersion(const SchemaVersion& version);
// A history file. Here the oldest version comes first, and in the text last.
std::vector<SchemaVersion> ParseSchemaVersions(std::string_view json);
std::string FormatSchemaVersions(const std::vector<const SchemaVersion*>& versions);

// Without ids.
SchemaColumn ColumnsOfAvro(std::string_view avro_schema);
// As Hudi derives it. The record is named like that of `earlier`, another Avro schema.
std::string AvroSchemaOf(const SchemaColumn& root, std::string_view earlier);

// The path of a column whose type Hudi could not name before release 1.1, or "".
std::string ColumnNeedingHudi11(const SchemaColumn& root);

}  // namespace parka
