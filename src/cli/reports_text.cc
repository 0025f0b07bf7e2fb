#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/display.h"
#include "cli/reports.h"
#include "format/column_comment.h"

namespace parka::cli {
namespace {

constexpr Grid::Align kRight = Grid::Align::kRight;

std::string NamesOr(const std::vector<std::string>& names, std::string_view otherwise) {
  return names.empty() ? std::string(otherwise) : Join(names, ", ");
}

std::string RolesOf(const std::string& column, const TableSpec& spec) {
  std::vector<std::string> roles;
  const auto add = [&](const std::vector<std::string>& columns, const char* role) {
    if (std::ranges::find(columns, column) != columns.end()) roles.emplace_back(role);
  };
  add(spec.key, "key");
  add(spec.ordering, "ordering");
  add(spec.partition_by, "partition");
  return Join(roles, ", ");
}

std::string FindingsText(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    const bool names_path = finding.message.find(finding.path) != std::string::npos;
    const std::string place = names_path ? "" : finding.path + ": ";
    text += MakeCell(Concat(finding.severity, ": ", place, finding.message)).text + "\n";
    if (!finding.command.empty()) text += "  run: " + MakeCell(finding.command).text + "\n";
  }
  return text;
}

// Many engines wait for the same command, which is shown once, below them.
std::string EnginesText(const std::vector<EngineSupport>& engines) {
  constexpr std::string_view kBeforeCommand = "; run ";
  Grid grid({{"engine"}, {"reads it"}, {"detail"}});
  std::vector<std::string> commands;
  for (const EngineSupport& engine : engines) {
    std::string detail = engine.detail;
    if (const std::size_t at = detail.find(kBeforeCommand); at != std::string::npos) {
      const std::string command = detail.substr(at + kBeforeCommand.size());
      const auto index = std::ranges::find(commands, command) - commands.begin();
      if (index == std::ssize(commands)) commands.push_back(command);
      detail = Concat(detail.substr(0, at), " [", index + 1, "]");
    }
    const char* partly = engine.access == "read_optimized" ? "read-optimized" : "no";
    grid.AddRow({engine.engine, engine.access == "full" ? "yes" : partly, detail});
  }
  std::string text = grid.Take();
  for (std::size_t i = 0; i < commands.size(); ++i) {
    text += Concat("[", i + 1, "] to change that, run ", MakeCell(commands[i]).text, "\n");
  }
  return text;
}

std::string IndexNames(const std::vector<IndexInfo>& indexes) {
  std::vector<std::string> names;
  names.reserve(indexes.size());
  for (const IndexInfo& index : indexes) {
    names.push_back(index.state == "ready" ? index.name
                                           : Concat(index.name, " (", index.state, ")"));
  }
  return NamesOr(names, "(no metadata table)");
}

}  // namespace

std::string CommitText(const Commit& commit) {
  const std::string counts =
      Concat(WithCommas(commit.inserted), " inserted, ", WithCommas(commit.updated), " updated, ",
             WithCommas(commit.deleted), " deleted, ", WithCommas(commit.skipped), " skipped");
  if (commit.instant.empty()) return "Nothing to commit: " + counts + "\n";
  return Concat("Committed ", commit.instant, ": ", counts, " (",
                Counted(commit.files_written, "file"), ", ", ByteSize(commit.bytes_written), ")\n");
}

std::string InfoText(const TableInfo& info, const TableHealth& health,
                     const std::vector<IndexInfo>& indexes) {
  constexpr std::size_t kLabelWidth = 16;
  std::string text;
  const auto line = [&](std::string label, const std::string& value) {
    label.resize(kLabelWidth, ' ');
    text += label + MakeCell(value).text + "\n";
  };
  const TableSpec& spec = info.spec;
  line("name", info.name);
  line("path", info.path);
  line("type", spec.type == TableType::kMergeOnRead ? "merge-on-read" : "copy-on-write");
  line("table version", std::to_string(spec.table_version.value_or(0)));
  line("key", NamesOr(spec.key, "(generated)"));
  line("ordering", NamesOr(spec.ordering, "(none)"));
  line("partition by", NamesOr(spec.partition_by, "(none)"));
  line("index", spec.index);
  line("indexes", IndexNames(indexes));
  line("merge mode", info.merge_mode);
  line("latest commit", info.latest_instant.empty() ? "(none)" : info.latest_instant);
  line("oldest usable",
       health.oldest_instant.empty() ? "(nothing was cleaned)" : health.oldest_instant);
  line("commits", WithCommas(info.commits) +
                      (info.pending > 0 ? ", and " + WithCommas(info.pending) + " pending" : ""));
  line("partitions", WithCommas(info.partitions));
  line("file groups", WithCommas(info.file_groups));
  line("base files", WithCommas(info.base_files) + " (" + ByteSize(info.base_bytes) + ")");
  line("log files", WithCommas(info.log_files) + " (" + ByteSize(info.log_bytes) + ")");
  if (!info.write_refusal.empty()) line("read-only", info.write_refusal);
  if (!health.engines.empty()) text += "\n" + EnginesText(health.engines);
  return text + "\n" +
         (health.findings.empty() ? "Nothing needs attention\n" : FindingsText(health.findings));
}

std::string CreatedIndexText(const IndexInfo& index) {
  return Concat("The index ", MakeCell(index.name).text, " is ready (", ByteSize(index.size_bytes),
                ")\n");
}

std::string DroppedIndexesText(const std::vector<std::string>& names) {
  return Concat("Dropped ", MakeCell(Join(names, ", ")).text, "\n");
}

std::string IndexesText(const std::vector<IndexInfo>& indexes) {
  if (indexes.empty()) return "No indexes: the table has no metadata table\n";
  Grid grid({{"name"}, {"type"}, {"state"}, {"size", kRight}, {"columns"}});
  for (const IndexInfo& index : indexes) {
    grid.AddRow({index.name, index.partitioned ? index.type + " (partitioned)" : index.type,
                 index.state, ByteSize(index.size_bytes), Join(index.columns, ", ")});
  }
  return grid.Take();
}

std::string VerifyText(const VerifyReport& report, std::string_view unit) {
  const std::int64_t errors = std::ranges::count(report.findings, "error", &Finding::severity);
  const std::int64_t warnings = std::ssize(report.findings) - errors;
  return Concat(
      FindingsText(report.findings), "Checked ", Counted(report.files_checked, "file"), " and ",
      Counted(report.rows_checked, unit), ": ",
      report.ok() ? "no problems" : Counted(errors, "error") + ", " + Counted(warnings, "warning"),
      "\n");
}

std::string TimelineText(const std::vector<TimelineEntry>& entries) {
  Grid grid({{"instant"},
             {"action"},
             {"state"},
             {"operation"},
             {"inserted", kRight},
             {"updated", kRight},
             {"deleted", kRight},
             {"files", kRight},
             {"size", kRight}});
  for (const TimelineEntry& entry : entries) {
    const bool counted = !entry.operation.empty();
    grid.AddRow({entry.instant, entry.action, entry.state, entry.operation});
    for (const auto count : {entry.inserted, entry.updated, entry.deleted, entry.files_written}) {
      grid.Add(counted ? WithCommas(count) : "");
    }
    grid.Add(counted ? ByteSize(entry.bytes_written) : "");
  }
  return grid.Take();
}

std::string FilesText(const std::vector<FileEntry>& files) {
  Grid grid({{"partition"}, {"kind"}, {"instant"}, {"size", kRight}, {"path"}});
  for (const FileEntry& file : files) {
    grid.AddRow({file.partition, file.kind, file.instant, ByteSize(file.size_bytes), file.path});
  }
  return grid.Take();
}

std::string SchemaText(const arrow::Schema& schema, const TableSpec& spec) {
  const bool has_comments = std::ranges::any_of(
      schema.fields(), [](const FieldPtr& field) { return !CommentOf(*field).empty(); });
  std::vector<Grid::Column> columns = {{"column"}, {"type"}, {"nullable"}, {"role"}};
  if (has_comments) columns.push_back({"comment"});
  Grid grid(columns);
  for (const auto& field : schema.fields()) {
    std::vector<std::string> row = {field->name(), field->type()->ToString(),
                                    field->nullable() ? "yes" : "no", RolesOf(field->name(), spec)};
    if (has_comments) row.push_back(CommentOf(*field));
    grid.AddRow(row);
  }
  return grid.Take();
}

}  // namespace parka::cli
