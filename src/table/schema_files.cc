#include "table/schema_files.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "format/avro/arrow_schema.h"
#include "timeline/archive.h"
#include "timeline/commit_schema.h"

namespace parka {
namespace {

constexpr const char* kDir = ".hoodie/.schema";
constexpr const char* kSuffix = ".schemacommit";

// Empty for a name that is not of an instant.
std::string TimeOf(const std::string& name) {
  return name.substr(0, name.find_first_not_of("0123456789"));
}

// The completion time in the name has no use, so the instant stands in for it.
std::string PathFor(const std::string& time, const TimelineLayout& layout) {
  return JoinPath(kDir, (layout.has_completion_times ? time + "_" + time : time) + kSuffix);
}

// The file that a handle read last. Most commits repeat the text of the one before.
struct LastRead {
  std::mutex mutex;
  std::string name;
  std::string text;
  HistoryPtr history;
};

// The newest file of a completed commit, or "". `names` are sorted.
std::string FileInForce(const TableState& table, const std::vector<std::string>& names,
                        const std::string& known) {
  const Timeline& timeline = table.timeline();
  for (const std::string& name : names | std::views::reverse) {
    const std::string time = TimeOf(name);
    if (!name.ends_with(kSuffix) || !timeline.IsCommitted(time)) continue;
    // Before the active timeline, only the archive tells a commit from a write that failed.
    if (timeline.FindWrite(time) != nullptr || name == known ||
        ArchivedTimesFrom(table.storage(), timeline.layout(), time).contains(time)) {
      return name;
    }
  }
  return "";
}

void ReadHistory(const TableState& table, SchemaFiles& files) {
  const auto last = table.context().cache->Get<LastRead>();
  const std::scoped_lock lock(last->mutex);
  const std::string name = FileInForce(table, files.names, last->name);
  if (name.empty()) return;
  files.time = TimeOf(name);
  if (name != last->name) {
    const std::string path = JoinPath(kDir, name);
    std::string text = table.storage().Read(path)->ToString();
    if (!last->history || text != last->text) {
      last->history = WithContext(ErrorCode::kCorrupt, table.storage().Locate(path), [&] {
        return std::make_shared<const SchemaHistory>(ParseSchemaVersions(text));
      });
    }
    last->name = name;
    last->text = std::move(text);
  }
  // A slow commit of Hudi's copies the versions of later ones, which may have been undone since.
  const bool is_own = last->history->VersionAt(files.time) == last->history->last();
  files.history = is_own ? last->history : last->history->CommittedAt(files.time);
}

// Reading by name would give wrong values, so a commit that names an unknown version is an error.
void CheckVersionKnown(const TableState& table, const Instant& commit, const std::string& version,
                       const HistoryPtr& history) {
  const std::int64_t id = WithContext(
      ErrorCode::kCorrupt, table.storage().Locate(table.timeline().layout().PathOf(commit)),
      [&] { return ParseSchemaVersion(version).id; });
  if (id <= (history ? (*history)[history->last()].id : 0)) return;
  Fail(ErrorCode::kCorrupt, table.storage().Locate(kDir), " lacks the history of the columns that ",
       "commit ", commit.time, " left there. Restore the folder from a copy");
}

// Hudi writes no history unless it is told to, and then evolves the schema by name.
void AddLaterCommits(const TableState& table, SchemaFiles& files) {
  const Timeline& timeline = table.timeline();
  std::string previous = files.time;
  std::string known_schema;
  for (const Instant& commit : timeline.CompletedWrites()) {
    if (commit.time <= files.time) continue;
    const auto metadata = timeline.MetadataOf(commit);
    if (metadata->IsTableService()) continue;
    const auto version = metadata->extra.find(kLatestSchemaKey);
    if (version != metadata->extra.end() && !version->second.empty()) {
      CheckVersionKnown(table, commit, version->second, files.history);
    } else if (std::string schema = SchemaOf(*metadata);
               !schema.empty() && schema != known_schema) {
      const SchemaHistory& history = *files.history;
      const SchemaColumn& known = history[history.last()].root;
      SchemaColumn given = ColumnsOfAvro(avro::RemoveMetaColumns(schema));
      SchemaColumn root = MatchByName(known, std::move(given), /*keeps_missing=*/true);
      if (root != known) {
        files.history =
            history.With(history.last(), std::move(root), previous, /*is_pending=*/false);
      }
      known_schema = std::move(schema);
    }
    previous = commit.time;
  }
}

void CheckNeedsNoHistory(const TableState& table) {
  const Timeline& timeline = table.timeline();
  for (const Instant& commit : timeline.instants() | std::views::reverse) {
    if (!commit.writes() || !commit.completed()) continue;
    const auto metadata = timeline.MetadataOf(commit);
    if (metadata->IsTableService()) continue;
    const auto version = metadata->extra.find(kLatestSchemaKey);
    if (version == metadata->extra.end() || version->second.empty()) return;
    return CheckVersionKnown(table, commit, version->second, nullptr);
  }
}

}  // namespace

SchemaFiles SchemaFiles::Load(const TableState& table) {
  SchemaFiles files;
  for (DirEntry& entry : table.storage().List(kDir)) {
    if (!entry.is_dir && !TimeOf(entry.name).empty()) files.names.push_back(std::move(entry.name));
  }
  std::ranges::sort(files.names);
  if (!files.names.empty()) ReadHistory(table, files);
  if (files.history) {
    AddLaterCommits(table, files);
  } else {
    CheckNeedsNoHistory(table);
  }
  return files;
}

void SaveSchemaHistory(const TableState& table, const std::string& time,
                       const HistoryPtr& history) {
  const Timeline& timeline = table.timeline();
  const SchemaFiles& files = table.schema_files();
  Storage& storage = table.storage();
  const std::string own = PathFor(time, timeline.layout());
  std::vector<std::string> changed;
  if (history) {
    const std::string text = history->Format();
    // A history beyond the reader's limits would make the table unreadable.
    if (history->VersionAt(files.time) != history->last()) ParseSchemaVersions(text);
    storage.Put(own, text);
    changed.push_back(own);
  }
  // A restore can end at a service of Hudi's, which has no file, so the last archived one stays.
  std::string last_archived;
  for (const std::string& name : files.names) {
    if (files.history && TimeOf(name) < timeline.active_start()) last_archived = TimeOf(name);
  }
  for (const std::string& name : files.names) {
    const std::string of = TimeOf(name);
    const std::string path = JoinPath(kDir, name);
    const bool stays =
        of == time ? history && path == own
                   : timeline.FindWrite(of) != nullptr || of == files.time || of == last_archived;
    if (stays) continue;
    storage.Remove(path);
    changed.push_back(path);
  }
  if (!changed.empty()) storage.Sync(changed);
}

void CopySchemaFiles(const TableState& table, const TimelineLayout& target) {
  Storage& storage = table.storage();
  std::vector<std::string> copies;
  for (const std::string& name : table.schema_files().names) {
    const std::string copy = PathFor(TimeOf(name), target);
    if (!name.ends_with(kSuffix) || BaseName(copy) == name) continue;
    storage.Put(copy, std::string_view(*storage.Read(JoinPath(kDir, name))));
    copies.push_back(copy);
  }
  if (!copies.empty()) storage.Sync(copies);
}

}  // namespace parka
