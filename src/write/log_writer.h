#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "format/log_block.h"
#include "format/log_content.h"
#include "metadata/stats_summary.h"
#include "write/staged_rows.h"
#include "write/write_context.h"
#include "write/write_plan.h"

namespace parka {

// The next log file of a slice. The const methods are thread-safe.
class LogFileWriter {
 public:
  // `slice` is the group's latest, and must outlive this. Given only some of the table's `columns`,
  // it writes partial updates.
  LogFileWriter(WriteContext& context, const FileSlice& slice, const SchemaPtr& columns = nullptr);

  // `rows` has the meta columns and those. From version 8 on a block carries `positions`, those of
  // its rows in the base file, so that readers need not match keys; give none for rows that it
  // lacks. A block must not hold both kinds.
  LogBlock DataBlock(const arrow::RecordBatch& rows, std::span<const std::int64_t> positions) const;
  LogBlock DeleteBlock(const DeletedKeys& deletes, std::span<const std::int64_t> positions) const;

  void Append(const LogBlock& block);
  // The caller fills in the counts of rows.
  WriteStat& stat() { return stat_; }
  void Close();

 private:
  LogBlock StartBlock(LogBlockType type, std::span<const std::int64_t> positions) const;

  WriteContext& context_;
  const FileSlice& slice_;
  const std::string schema_;
  std::string partial_schema_;  // empty for whole rows
  WriteStat stat_;
  std::unique_ptr<OutputFile> file_;
  std::unique_ptr<SummaryCollector> summaries_;  // null without column statistics, or whole rows
};

// The ordering column of logged deletes, of `type`, which is int32 or int64. Nullopt stands for a
// delete that applies whatever the ordering.
ArrayPtr DeleteOrdering(const TypePtr& type, std::span<const std::optional<std::int64_t>> values);

// Writes a plan's changes, sorted by position, and then its inserts to one new log of its slice.
void WriteLog(WriteContext& context, const StagedRows& staged, const GroupPlan& plan);

}  // namespace parka
