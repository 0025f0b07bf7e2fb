#include "timeline/archive.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "format/parquet/parquet_file.h"
#include "timeline/json_fields.h"

namespace parka {
namespace {

constexpr std::string_view kManifestPrefix = "manifest_";

// Names of the form <first time>_<last time>_<level>.parquet.
std::vector<std::string> LiveFiles(const Storage& storage, const std::string& dir) {
  const BufferPtr stored = storage.TryRead(JoinPath(dir, "_version_"));
  std::optional<std::int64_t> version =
      stored ? ParseInt(Trim(std::string_view(*stored))) : std::nullopt;
  if (!version) {
    for (const DirEntry& entry : storage.List(dir)) {
      if (!entry.name.starts_with(kManifestPrefix)) continue;
      version = std::max(version, ParseInt(entry.name.substr(kManifestPrefix.size())));
    }
  }
  if (!version) return {};
  const std::string path = JoinPath(dir, Concat(kManifestPrefix, *version));
  return WithContext(ErrorCode::kCorrupt, storage.Locate(path), [&] {
    const Json manifest = ParseRecord(std::string_view(*storage.Read(path)));
    std::vector<std::string> names;
    for (const Json& file : Field(manifest, "files")) {
      names.push_back(BaseName(TextField(file, "fileName")));
    }
    return names;
  });
}

// Calls `visit` with each row's values of `columns`, all strings or bytes.
void ForEachRow(const Storage& storage, const std::string& path, const arrow::FieldVector& columns,
                const std::function<void(const std::vector<std::string_view>&)>& visit) {
  const ParquetFile file(storage.Open(path), storage.Locate(path));
  std::vector<std::string_view> values(columns.size());
  for (int group = 0; group < file.row_groups(); ++group) {
    file.Read(group, arrow::schema(columns), [&](const BatchPtr& rows, std::int64_t) {
      for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
        for (int i = 0; i < rows->num_columns(); ++i) {
          values[i] = static_cast<const arrow::BinaryArray&>(*rows->column(i)).GetView(row);
        }
        visit(values);
      }
      return true;
    });
  }
}

FieldPtr Text(const char* name) { return arrow::field(name, arrow::utf8()); }

}  // namespace

std::vector<Instant> ReadArchivedInstants(const Storage& storage, const std::string& history_dir) {
  std::vector<Instant> instants;
  for (const std::string& name : LiveFiles(storage, history_dir)) {
    ForEachRow(storage, JoinPath(history_dir, name),
               {Text("instantTime"), Text("completionTime"), Text("action")},
               [&](const std::vector<std::string_view>& row) {
                 if (const std::optional<Action> action = ParseAction(row[2])) {
                   instants.push_back({std::string(row[0]), std::string(row[1]), *action,
                                       InstantState::kCompleted});
                 }
               });
  }
  std::ranges::sort(instants, {}, &Instant::time);
  return instants;
}

std::string ReadArchivedMetadata(const Storage& storage, const std::string& history_dir,
                                 const Instant& instant) {
  std::string metadata;
  for (const std::string& name : LiveFiles(storage, history_dir)) {
    const std::vector<std::string> range = Split(name, '_');
    if (range.size() == 3 && (instant.time < range[0] || instant.time > range[1])) continue;
    ForEachRow(storage, JoinPath(history_dir, name),
               {Text("instantTime"), Text("action"), arrow::field("metadata", arrow::binary())},
               [&](const std::vector<std::string_view>& row) {
                 if (row[0] == instant.time && row[1] == ActionName(instant.action)) {
                   metadata = row[2];
                 }
               });
  }
  return metadata;
}

}  // namespace parka
