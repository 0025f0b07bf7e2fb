// What services and administrative commands did, in a sentence each.
#include <algorithm>
#include <array>
#include <ctime>

#include "base/error.h"
#include "base/text.h"
#include "cli/display.h"
#include "cli/reports.h"

namespace parka::cli {
namespace {

struct Wording {
  std::string_view service;
  std::string_view verb;
  std::string_view past;
  std::string_view plan;  // what it schedules, if it does
};

constexpr std::array<Wording, 10> kWordings = {{
    {"compaction", "compact", "Compacted", "a compaction"},
    {"logcompaction", "compact", "Compacted", "a log compaction"},
    {"clustering", "cluster", "Clustered", "a clustering"},
    {"clean", "clean", "Cleaned"},
    {"archive", "archive", "Archived"},
    {"rollback", "roll back", "Rolled back"},
    {"restore", "restore", "Restored"},
    {"upgrade", "upgrade", "Upgraded"},
    {"downgrade", "downgrade", "Downgraded"},
    {"repair", "repair", "Repaired"},
}};

Wording WordingOf(std::string_view service) {
  const auto found = std::ranges::find(kWordings, service, &Wording::service);
  return found != kWordings.end() ? *found : Wording{service, "maintain", "Maintained"};
}

bool ChangesVersion(const ServiceResult& result) {
  return result.service == "upgrade" || result.service == "downgrade";
}

bool WorksOnInstants(const ServiceResult& result) {
  return result.service == "archive" || result.service == "rollback" || result.service == "restore";
}

// What the verb applies to.
std::string WhatWasServed(const ServiceResult& result, const std::string& target) {
  if (!WordingOf(result.service).plan.empty()) {
    return Concat(result.service == "logcompaction" ? "the logs of " : "",
                  Counted(result.file_groups, "file group"));
  }
  if (ChangesVersion(result)) return "the table to version " + target;
  if (result.service == "restore") return target.empty() ? "the table" : "the table to " + target;
  if (!WorksOnInstants(result)) return "the table";
  if (result.service == "rollback" && result.instants.size() == 1) return result.instants.front();
  return Counted(std::ssize(result.instants), "instant");
}

std::string Files(std::int64_t count, std::string_view fate, std::int64_t bytes) {
  return Concat(Counted(count, "file"), " ", fate,
                bytes > 0 ? Concat(" (", ByteSize(bytes), ")") : "");
}

// ": 3 files written (1.0 MiB), ...", or nothing.
std::string CountsOf(const ServiceResult& result) {
  const bool done = result.state == "done";
  std::vector<std::string> counts;
  if (result.service == "restore") {
    counts.push_back(Counted(std::ssize(result.instants), "instant") +
                     (done ? " undone" : " to undo"));
  }
  if (result.bytes_read > 0) {
    counts.push_back(ByteSize(result.bytes_read) + (done ? " read" : " to read"));
  }
  if (result.files_written > 0) {
    counts.push_back(
        Files(result.files_written, done ? "written" : "to write", result.bytes_written));
  }
  if (!result.deleted_files.empty()) {
    counts.push_back(Files(std::ssize(result.deleted_files), done ? "deleted" : "to delete",
                           result.bytes_deleted));
  }
  return counts.empty() ? "" : ": " + Join(counts, ", ");
}

std::string WhatWouldGo(const ServiceResult& result) {
  std::string text;
  if (WorksOnInstants(result) || result.service == "repair") {
    for (const std::string& instant : result.instants) {
      text.append("  instant ").append(MakeCell(instant).text).append("\n");
    }
  }
  for (const std::string& path : result.deleted_files) {
    text.append("  ").append(MakeCell(path).text).append("\n");
  }
  return text;
}

std::string UtcText(std::int64_t epoch_ms) {
  const std::time_t seconds = epoch_ms / 1000;
  std::tm parts{};
  std::array<char, 64> text{};
  if (gmtime_r(&seconds, &parts) == nullptr) return "";
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

}  // namespace

std::string ServiceText(const ServiceResult& result, std::string_view target) {
  const Wording wording = WordingOf(result.service);
  const std::string shown_target = MakeCell(target).text;
  if (result.idle() && result.service == "repair") {
    return "Nothing that repair can mend; `parka verify` checks the rest\n";
  }
  if (result.idle()) {
    return Concat("Nothing to ", wording.verb,
                  ChangesVersion(result) ? ": the table is at version " + shown_target : "", "\n");
  }
  if (result.state == "scheduled") {
    return Concat("Scheduled ", wording.plan.empty() ? wording.service : wording.plan, " of ",
                  Counted(result.file_groups, "file group"), " at ", result.instant,
                  CountsOf(result), "\n");
  }
  const std::string object = WhatWasServed(result, shown_target);
  if (result.state == "planned") {
    return Concat("Would ", wording.verb, " ", object, CountsOf(result), "\n", WhatWouldGo(result));
  }
  const bool dated = !result.instant.empty() && !WorksOnInstants(result) && !ChangesVersion(result);
  return Concat(wording.past, " ", object, dated ? " at " + result.instant : "", CountsOf(result),
                "\n");
}

std::string ServicesText(const std::vector<ServiceResult>& results) {
  std::string text = results.empty() ? "Nothing to do\n" : "";
  for (const ServiceResult& result : results) text += ServiceText(result);
  return text;
}

std::string SavepointsText(const std::vector<Savepoint>& savepoints) {
  if (savepoints.empty()) return "No savepoints\n";
  Grid grid({{"instant"}, {"created"}, {"comment"}});
  for (const Savepoint& savepoint : savepoints) {
    grid.AddRow({savepoint.instant, UtcText(savepoint.created_ms), savepoint.comment});
  }
  return grid.Take();
}

std::string BootstrapText(std::string_view table, const std::vector<TimelineEntry>& entries) {
  TimelineEntry total;
  for (const TimelineEntry& entry : entries) {
    total.inserted += entry.inserted;
    total.files_written += entry.files_written;
    total.bytes_written += entry.bytes_written;
  }
  return Concat("Created ", MakeCell(table).text, " with ", Counted(total.inserted, "row"), " (",
                Counted(total.files_written, "file"), ", ", ByteSize(total.bytes_written), ")\n");
}

std::string ExportText(std::string_view folder, const ExportResult& result) {
  return Concat("Exported ", Counted(result.rows, "row"), " to ", MakeCell(folder).text, " (",
                Counted(result.files_written, "file"), ", ", ByteSize(result.bytes_written), ")\n");
}

}  // namespace parka::cli
