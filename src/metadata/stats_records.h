// The records of column_stats and partition_stats: making them, finding them, and what they prove.
//
// Hudi's records can be narrower than the values, so Parka marks its own: a file's is tight, which
// Hudi's never is, and a partition's has a stamp in place of its uncompressed size.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/value_bounds.h"
#include "metadata/metadata_reader.h"

namespace parka {

// The key of a record is ColumnHash(column), followed by PartitionHash(partition) or by this.
std::string FileSubject(const std::string& partition, const std::string& name);

// Finds the records of `column` for `subjects`, which are distinct, and gives the place of each.
void LookUpStats(const MetadataReader& metadata, const IndexDefinition& index,
                 const std::string& column, std::span<const std::string> subjects,
                 const std::function<void(size_t subject, const StatsRecord& record)>& visit);

// A file's record, without the file's name. Nullopt if that version cannot hold the bounds.
std::optional<StatsRecord> MakeStatsRecord(const ColumnSummary& summary, const arrow::Field& column,
                                           int version);
// Makes it a partition's. The records that one commit writes have one stamp.
void StampForPartition(StatsRecord& record, const std::string& partition, const std::string& time);

bool IsOwn(const StatsRecord& record);
// Whether a partition's two records are Parka's, from one commit.
bool AreStampedAlike(const StatsRecord& first, const StatsRecord& second);
// The time of the commit that wrote such a record.
std::string StampOf(const StatsRecord& record);
// Whether its bounds are stored as those of `type` would be now.
bool HasFormOf(const StatsRecord& record, const arrow::DataType& type, int version);
// Nullopt unless the record is Parka's and has that form.
std::optional<ColumnSummary> SummaryOf(const StatsRecord& record, const TypePtr& type, int version);

// What it proves of a column of `type`, whoever wrote it.
ValueBounds ProvenBy(const StatsRecord& record, const TypePtr& type);

// How `stored` would make a query miss a value that `built` covers, or "".
std::string StatsFault(const StatsRecord& built, const StatsRecord& stored);

}  // namespace parka
