#include "table/snapshot_columns.h"

#include <arrow/type.h>

#include "base/error.h"
#include "format/meta_columns.h"
#include "table/mapped_file.h"
#include "table/schema_history.h"

namespace parka {

std::string LastCommitTime(const Snapshot& snapshot) {
  return snapshot.commits().empty() ? "0" : snapshot.commits().back().time;
}

MappingPtr MappingFor(const Snapshot& snapshot, const std::string& instant) {
  const HistoryPtr& history = snapshot.history();
  return history ? history->Mapping(history->VersionAt(instant), snapshot.schema_version())
                 : nullptr;
}

std::unique_ptr<BaseFile> InColumnsOf(const Snapshot& snapshot, const std::string& path,
                                      std::unique_ptr<BaseFile> file) {
  if (!snapshot.history()) return file;
  const std::optional<BaseFileName> name = BaseFileName::Parse(BaseName(path));
  if (!name) Fail(ErrorCode::kInternal, path, " is not named like a base file");
  MappingPtr mapping = MappingFor(snapshot, name->instant);
  if (!mapping) return file;
  return MapFile(std::move(file), std::move(mapping), snapshot.table().storage().Locate(path));
}

Snapshot WithColumnsOf(const Snapshot& files, const Snapshot& columns) {
  return files.WithColumns(columns.history(), columns.schema_version(), columns.avro_schema());
}

bool KeepsColumns(const Snapshot& before, const Snapshot& now) {
  const HistoryPtr& then = before.history();
  const HistoryPtr& history = now.history();
  if (!history) return !then;
  const std::string time = LastCommitTime(before);
  const size_t from = history->VersionAt(time);
  const bool was_undone = then && (*then)[then->VersionAt(time)].id != (*history)[from].id;
  return !was_undone && history->KeepsColumns(from, now.schema_version());
}

void CheckKeepsColumns(const Snapshot& before, const Snapshot& now) {
  if (KeepsColumns(before, now)) return;
  Fail(ErrorCode::kConflict, "a column of ", now.table().storage().Locate(""),
       " was dropped or renamed during this write, so nothing was written. Write the rows again, "
       "with the table's new columns");
}

bool KeepsMeaning(const Snapshot& snapshot, const std::string& path, const std::string& instant) {
  const HistoryPtr& history = snapshot.history();
  return !history || history->KeepsMeaning(path, history->VersionAt(instant));
}

SchemaPtr CommentedSchema(const Snapshot& snapshot, bool with_meta_columns) {
  SchemaPtr schema = snapshot.schema();
  if (snapshot.avro_schema().find("\"doc\"") != std::string::npos) {
    const FieldPtr whole = ColumnsOfAvro(snapshot.avro_schema()).ToField(/*with_comments=*/true);
    schema = arrow::schema(whole->type()->fields());
  }
  return with_meta_columns ? WithMetaColumns(*schema) : schema;
}

}  // namespace parka
