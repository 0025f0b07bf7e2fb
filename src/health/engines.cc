#include "health/engines.h"

#include <array>
#include <cstdint>

#include "base/text.h"
#include "health/findings.h"
#include "table/schema_files.h"

namespace parka {
namespace {

enum class MergeOnRead : std::uint8_t { kMergesLogs, kBaseFilesOnly, kRefused };
enum class Orc : std::uint8_t { kRead, kBaseFilesOnly, kRefused, kUnknown };

struct Engine {
  const char* name;
  int version_max;  // the newest table version that it is known to read
  MergeOnRead merge_on_read;
  Orc orc;
  const char* remark;      // on a table that it reads
  const char* limit = "";  // why not a later version, where "it reads up to" would say too much
};

using enum MergeOnRead;

constexpr std::array kEngines = {
    Engine{"Spark with Hudi 1.1 or later", 9, kMergesLogs, Orc::kRead, ""},
    Engine{"Spark with Hudi 1.0", 8, kMergesLogs, Orc::kUnknown, ""},
    Engine{"Spark with Hudi 0.14 or 0.15", 6, kMergesLogs, Orc::kBaseFilesOnly, ""},
    Engine{"Flink", 9, kMergesLogs, Orc::kUnknown, nullptr},
    Engine{"Hive", 9, kMergesLogs, Orc::kUnknown, nullptr},
    Engine{"BigQuery", 9, kBaseFilesOnly, Orc::kUnknown, nullptr},
    Engine{"Trino", 6, kBaseFilesOnly, Orc::kRefused, "",
           "releases up to 475 fail above version 6, and later ones promise no more"},
    Engine{"Presto", 6, kMergesLogs, Orc::kUnknown, "",
           "it is built on Hudi 0.14, as of release 0.287"},
    Engine{"Athena", 6, kMergesLogs, Orc::kUnknown, "", "it supports Hudi 0.14 and 0.15"},
    Engine{"Redshift Spectrum", 6, kBaseFilesOnly, Orc::kUnknown,
           "documented only for tables of Hudi 0.11 and older",
           "it is documented only for Hudi 0.x"},
    Engine{"Doris", 6, kMergesLogs, Orc::kUnknown, "", "it is built on Hudi 0.15"},
    Engine{"hudi-rs", 9, kMergesLogs, Orc::kRefused, "older releases stop at version 6 or 8"},
    Engine{"Daft", 6, kRefused, Orc::kRefused, ""},
};

// An engine without a remark of its own reads through whichever Hudi release it is given.
std::string Remark(const Engine& engine, int version) {
  if (engine.remark != nullptr) return engine.remark;
  const char* release = version == 6 ? "0.14" : version == 8 ? "1.0" : "1.1";
  return Concat("through Hudi ", release, " or later");
}

// Whether matching columns by name could give wrong values.
bool NeedsColumnIds(const TableState& table) {
  const HistoryPtr& history = table.schema_files().history;
  for (size_t version = 0; history && version < history->last(); ++version) {
    if (history->Mapping(version, history->last())) return true;
  }
  return false;
}

EngineSupport SupportBy(const Engine& engine, const TableState& table, bool is_orc, bool has_logs) {
  const int version = table.config().version();
  if (is_orc && engine.orc == Orc::kRefused) {
    return {engine.name, "none", "it does not read ORC base files"};
  }
  if (table.config().merge_on_read() && engine.merge_on_read == kRefused) {
    return {engine.name, "none", "it reads only copy-on-write tables"};
  }
  const bool needs_ids = NeedsColumnIds(table);
  if (needs_ids && !std::string_view(engine.name).starts_with("Spark")) {
    return {engine.name, "none",
            "columns were renamed or retyped, and it is not known to match them by id"};
  }
  if (version > engine.version_max) {
    const std::string widest = std::to_string(engine.version_max);
    const std::string why = *engine.limit != '\0' ? engine.limit : "it stops at version " + widest;
    return {engine.name, "none",
            Concat(why, "; run ", CommandFor(table.storage(), "downgrade", "--to " + widest))};
  }
  std::vector<std::string> details = {Remark(engine, version)};
  if (needs_ids) details.emplace_back("only with hoodie.schema.on.read.enable=true");
  const bool skips_logs =
      table.config().merge_on_read() &&
      (engine.merge_on_read == kBaseFilesOnly || (is_orc && engine.orc == Orc::kBaseFilesOnly));
  if (skips_logs) {
    details.push_back(has_logs ? "it misses the changes that are in logs; run " +
                                     CommandFor(table.storage(), "compact")
                               : "until the next update, since it does not read logs");
  }
  std::erase(details, "");
  return {engine.name, skips_logs && has_logs ? "read_optimized" : "full", Join(details, "; ")};
}

}  // namespace

std::vector<EngineSupport> EnginesFor(const TableState& table, bool has_logs) {
  const bool is_orc = ToUpper(table.config().Get(property::kBaseFormat)) == "ORC";
  std::vector<EngineSupport> engines;
  for (const Engine& engine : kEngines) {
    if (is_orc && engine.orc == Orc::kUnknown) continue;
    engines.push_back(SupportBy(engine, table, is_orc, has_logs));
  }
  return engines;
}

}  // namespace parka
