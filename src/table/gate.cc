#include "table/gate.h"

#include <arrow/type.h>

#include "base/error.h"
#include "base/text.h"
#include "base/wording.h"
#include "format/meta_columns.h"
#include "table/buckets.h"
#include "table/timeline_zone.h"

namespace parka {
namespace {

std::string UnreadableFeature(const TableConfig& config) {
  if (const int version = config.version(); version != 6 && version != 8 && version != 9) {
    return Concat("table version ", config.Get(property::kVersion, "(none recorded)"),
                  "; Parka supports 6, 8 and 9");
  }
  if (const std::string type = config.Get(property::kType, "COPY_ON_WRITE");
      type != "COPY_ON_WRITE" && !config.merge_on_read()) {
    return "the table type " + type;
  }
  if (const std::string format = ToUpper(config.Get(property::kBaseFormat, "PARQUET"));
      format != "PARQUET" && format != "ORC") {
    return Concat(format == "LANCE" ? "Lance" : format, " base files (", property::kBaseFormat, "=",
                  format, "); Parka supports Parquet and ORC");
  }
  if (const std::string format = config.Get("hoodie.table.format", "native"); format != "native") {
    return "the table format " + format;
  }
  const TimelineLayout layout = config.timeline_layout();
  if ((layout.dir + layout.history_dir).find("..") != std::string::npos) {
    return "a timeline outside its own folder";
  }
  if (!config.Get("hoodie.bootstrap.base.path").empty()) {
    return "bootstrapped files, whose columns live in another folder";
  }
  if (config.Flag(property::kDropPartitions)) {
    return Concat("files without their partition columns (", property::kDropPartitions, ")");
  }
  return "";
}

}  // namespace

void CheckReadable(const Storage& storage, const TableConfig& config) {
  if (const std::string feature = UnreadableFeature(config); !feature.empty()) {
    Fail(ErrorCode::kUnsupported, storage.Locate(""), " cannot be opened, because it uses ",
         feature);
  }
}

void CheckMergeable(const TableState& table) {
  if (const std::string& rule = table.config().merge_rules().unsupported; !rule.empty()) {
    Fail(ErrorCode::kUnsupported, "the logs of ", table.storage().Locate(""),
         " cannot be merged, because it uses ", rule,
         ". Compact it with Hudi, or use a read-optimized query");
  }
}

std::string IndexRefusal(const TableState& table) {
  if (table.index_settings().Refuses(IndexKind::kFiles)) return "";
  for (const IndexDefinition& index : table.indexes().indexes) {
    if (index.kind != IndexKind::kOther) continue;
    return Concat("Parka cannot keep its index ", Quote(index.name),
                  " up to date. To do without it, run `parka index drop ",
                  ShellWord(table.storage().Locate("")), " ", ShellWord(index.name), "`");
  }
  return "";
}

std::string WriteRefusal(const Snapshot& latest, ChangeKind change) {
  const TableState& table = latest.table();
  const TableConfig& config = table.config();
  const auto uses = [](const std::string& feature) {
    return "it uses " + feature + ", which Parka does not write; use Hudi for this table";
  };
  if (!config.merge_rules().unsupported.empty()) return uses(config.merge_rules().unsupported);
  if (latest.schema()->GetFieldIndex(kOperationColumn) >= 0) return uses(kOperationColumn);
  for (const Instant& instant : table.timeline().instants()) {
    if (instant.completed()) continue;
    if (instant.action == Action::kIndexing) {
      return "the indexing at " + instant.time +
             " is unfinished; finish it with Hudi, or drop the index that `parka index list` shows "
             "as building";
    }
    if (instant.action == Action::kRestore && change != ChangeKind::kFinishRestore) {
      return "the restore at " + instant.time + " is unfinished; finish it with `parka repair`";
    }
  }
  if (std::string refusal = IndexRefusal(table); !refusal.empty()) return refusal;
  if (!FindTimelineZone(table)) {
    return "its timeline is in a local time zone that cannot be worked out. Give the zone of its "
           "other writers in the option parka.timeline.zone: UTC, LOCAL or an offset like -06:00";
  }
  if (change == ChangeKind::kRows) {
    if (std::string refusal = BucketRefusal(latest); !refusal.empty()) return refusal;
  }
  const bool computes_keys = change == ChangeKind::kRows || !config.populates_meta_columns();
  return computes_keys && latest.schema()->num_fields() > 0 ? latest.keys().refusal() : "";
}

}  // namespace parka
