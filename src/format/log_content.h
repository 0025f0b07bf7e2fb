// What log blocks hold: Avro rows, deleted keys, and record positions. Bad bytes throw kCorrupt.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_types.h"

namespace parka {

// What the content of a data or delete block starts with.
inline constexpr std::uint32_t kLogContentVersion = 3;

// The columns of an Avro data block that are named in `columns`, in the block's own order and
// types (avro::ToArrowSchema). Other fields are skipped without being decoded. Thread-safe; the
// plan for a schema is compiled once and cached. A name that the block lacks matches ignoring case,
// or else is left out. The result's buffers are mutable and its own.
BatchPtr DecodeAvroBlock(const arrow::Buffer& content, const std::string& schema_json,
                         const std::vector<std::string>& columns);

// An Avro data block with only `rows` of `content`, which ascend. Null unless that has `count`
// rows.
BufferPtr PickAvroRecords(const arrow::Buffer& content, std::span<const std::int64_t> rows,
                          std::int64_t count);

// `rows` has exactly the columns and types of avro::ToArrowSchema(schema_json).
BufferPtr EncodeAvroBlock(const arrow::RecordBatch& rows, const std::string& schema_json);

struct DeletedKeys {
  ArrayPtr keys;  // utf8
  // One array per ordering column. Null in every one means "delete whatever the ordering".
  std::vector<ArrayPtr> ordering;
};

// Ordering values are converted to `ordering_types`. Int 0, null, and a value of a kind that
// cannot be compared with its column become null. Kryo blocks (versions 1, 2) throw kUnsupported.
DeletedKeys DecodeDeleteBlock(const arrow::Buffer& content,
                              const std::vector<TypePtr>& ordering_types);

// `deletes.ordering` is empty, or one int32 or int64 array. A null value deletes whatever the
// ordering, and so does an int32 of 0: Hudi has one encoding for both.
BufferPtr EncodeDeleteBlock(const DeletedKeys& deletes, std::string_view partition_path);

// The RECORD_POSITIONS header. Positions ascend strictly; decoding refuses more than `count_max`.
std::string EncodeRecordPositions(std::span<const std::int64_t> positions);
std::vector<std::int64_t> DecodeRecordPositions(std::string_view header, std::int64_t count_max);
// That header with no positions. On a block that has entries, Parka means by it that the base file
// has none of their keys. Hudi takes it as if the header were absent.
inline constexpr std::string_view kNoRecordPositions = "AAAAAAAAAAA=";

}  // namespace parka
