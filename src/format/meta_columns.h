// The columns that Hudi adds to every row.
#pragma once

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/arrow_types.h"

namespace parka {

inline constexpr const char* kCommitTimeColumn = "_hoodie_commit_time";
inline constexpr const char* kSeqnoColumn = "_hoodie_commit_seqno";
inline constexpr const char* kRecordKeyColumn = "_hoodie_record_key";
inline constexpr const char* kPartitionPathColumn = "_hoodie_partition_path";
inline constexpr const char* kFileNameColumn = "_hoodie_file_name";
inline constexpr std::array<const char*, 5> kMetaColumns = {
    kCommitTimeColumn, kSeqnoColumn, kRecordKeyColumn, kPartitionPathColumn, kFileNameColumn};
inline constexpr int kMetaColumnCount = 5;

// An optional sixth meta column, and an ordinary boolean column; both can mark a row as deleted.
inline constexpr const char* kOperationColumn = "_hoodie_operation";
inline constexpr const char* kIsDeletedColumn = "_hoodie_is_deleted";

inline bool IsMetaColumn(std::string_view name) {
  return std::ranges::find(kMetaColumns, name) != kMetaColumns.end();
}

inline FieldPtr MetaField(const char* name) { return arrow::field(name, arrow::utf8()); }

// The layout of base files and log records.
inline SchemaPtr WithMetaColumns(const arrow::Schema& data) {
  arrow::FieldVector fields;
  for (const char* name : kMetaColumns) fields.push_back(MetaField(name));
  fields.insert(fields.end(), data.fields().begin(), data.fields().end());
  return arrow::schema(std::move(fields));
}

}  // namespace parka
