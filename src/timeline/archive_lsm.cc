#include "timeline/archive_lsm.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "format/parquet/encoder.h"
#include "format/parquet/parquet_file.h"
#include "format/parquet/splicer.h"
#include "timeline/archive_manifest.h"

namespace parka::lsm_archive {
namespace {

using File = ArchiveManifest::File;

constexpr size_t kFilesPerMerge = 10;
constexpr int kLevelMax = 9;
// Larger files stay as they are, which bounds both a merge and the footer that a look-up parses.
constexpr std::int64_t kMergeableBytesMax = std::int64_t{32} << 20;
// A row group is closed at either size. A merge copies those half as large without decoding them.
constexpr std::int64_t kGroupRows = 2048;
constexpr std::int64_t kGroupBytes = std::int64_t{8} << 20;

// Of HoodieLSMTimelineInstant. A last column holds the number 1.
enum Column : std::uint8_t { kTime, kCompletion, kAction, kMetadata, kPlan, kTextColumns };
using Row = std::array<std::string_view, kTextColumns>;

SchemaPtr FirstColumns(int count) {
  arrow::FieldVector fields = {arrow::field("instantTime", arrow::utf8()),
                               arrow::field("completionTime", arrow::utf8()),
                               arrow::field("action", arrow::utf8()),
                               arrow::field("metadata", arrow::binary()),
                               arrow::field("plan", arrow::binary()),
                               arrow::field("version", arrow::int32(), /*nullable=*/false)};
  fields.resize(count);
  return arrow::schema(std::move(fields));
}

// Nulls, and the columns from `columns` on, are empty.
void ForEachRow(const ParquetFile& file, int group, int columns,
                const std::function<void(const Row&)>& visit) {
  file.Read(group, FirstColumns(columns), [&](const BatchPtr& rows, std::int64_t) {
    const std::vector<ArrayPtr>& arrays = rows->columns();
    Row row;
    for (std::int64_t i = 0; i < rows->num_rows(); ++i) {
      for (int column = 0; column < columns; ++column) {
        const auto& values = static_cast<const arrow::BinaryArray&>(*arrays[column]);
        row[column] = values.IsValid(i) ? values.GetView(i) : std::string_view();
      }
      visit(row);
    }
    return true;
  });
}

bool MayOverlap(const std::string& file_name, const TimeRange& range) {
  // Hudi's upgrade can name a file after rows that are not in order.
  const std::optional<ArchiveFileName> name = ArchiveFileName::Parse(file_name);
  return !name || name->first > name->last || range.Overlaps(name->first, name->last);
}

bool MayOverlap(const ParquetFile& file, int group, const TimeRange& range) {
  const ColumnBounds bounds = file.Bounds(group, *FirstColumns(1)->field(kTime));
  const auto text = [](const arrow::Scalar& bound) {
    return static_cast<const arrow::BaseBinaryScalar&>(bound).view();
  };
  return !bounds.min || !bounds.max || range.Overlaps(text(*bounds.min), text(*bounds.max));
}

// Files that are open outlast a merge. One that a merge has already removed means a new manifest.
std::vector<std::unique_ptr<ParquetFile>> OpenFiles(const Storage& storage, const std::string& dir,
                                                    const TimeRange& range) {
  for (ArchiveManifest manifest = ReadArchiveManifest(storage, dir);;) {
    std::vector<std::unique_ptr<ParquetFile>> files;
    std::string missing;
    for (const File& file : manifest.files) {
      if (!MayOverlap(file.name, range)) continue;
      const std::string path = JoinPath(dir, file.name);
      if (InputFile input = storage.TryOpen(path)) {
        files.push_back(std::make_unique<ParquetFile>(std::move(input), storage.Locate(path)));
      } else {
        missing = storage.Locate(path);
      }
    }
    if (missing.empty()) return files;
    const std::int64_t version = manifest.version;
    manifest = ReadArchiveManifest(storage, dir);
    if (manifest.version == version) {
      Fail(ErrorCode::kCorrupt, missing,
           " is missing, although the archive's manifest names it. Restore it from a copy");
    }
  }
}

// Passes over actions that Parka does not know.
void Scan(const Storage& storage, const std::string& dir, const TimeRange& range, int columns,
          const std::function<void(Instant, const Row&)>& visit) {
  for (const auto& file : OpenFiles(storage, dir, range)) {
    for (int group = 0; group < file->row_groups(); ++group) {
      if (!MayOverlap(*file, group, range)) continue;
      ForEachRow(*file, group, columns, [&](const Row& row) {
        const std::optional<Action> action = ParseAction(row[kAction]);
        if (!action) return;
        visit({std::string(row[kTime]), std::string(row[kCompletion]), CompletedAction(*action),
               InstantState::kCompleted},
              row);
      });
    }
  }
}

class FileWriter {
 public:
  FileWriter(Storage& storage, const std::string& path)
      : encoder_(FirstColumns(kTextColumns + 1), Compression()),
        splicer_(Replace(storage, path), encoder_.empty_footer()) {}

  void Add(const Row& row) {
    for (int column = 0; column < kTextColumns; ++column) {
      arrow::BinaryBuilder& values = columns_[column];
      Check(row[column].empty() ? values.AppendNull() : values.Append(row[column]));
      bytes_ += std::ssize(row[column]);
    }
    Check(versions_.Append(1));
    if (versions_.length() >= kGroupRows || bytes_ >= kGroupBytes) Flush();
  }

  void AddAll(const ParquetFile& file) {
    for (int group = 0; group < file.row_groups(); ++group) {
      const bool large =
          file.RowsIn(group) >= kGroupRows / 2 || file.RawBytesIn(group) >= kGroupBytes / 2;
      if (large && Copy(file, group)) continue;
      ForEachRow(file, group, kTextColumns, [this](const Row& row) { Add(row); });
    }
  }

  // Returns the file's size.
  std::int64_t Close() {
    Flush();
    splicer_.Close({});
    return splicer_.size();
  }

 private:
  // An archival that stopped may have left a file of this name, which no manifest lists.
  static std::unique_ptr<OutputFile> Replace(Storage& storage, const std::string& path) {
    storage.Remove(path);
    return storage.Create(path);
  }

  bool Copy(const ParquetFile& file, int group) {
    EncodedRowGroup copy{.rows = file.RowsIn(group)};
    for (int column = 0; column < encoder_.schema()->num_fields(); ++column) {
      std::optional<EncodedColumn> chunks = file.Chunks(group, encoder_.parquet_schema(), column);
      if (!chunks) return false;
      copy.columns.push_back(std::move(*chunks));
    }
    Flush();
    splicer_.Append(std::move(copy));
    return true;
  }

  void Flush() {
    const std::int64_t rows = versions_.length();
    if (rows == 0) return;
    std::vector<ArrayPtr> arrays;
    arrays.reserve(kTextColumns + 1);
    for (int column = 0; column < kTextColumns; ++column) {
      const TypePtr& type = encoder_.schema()->field(column)->type();
      arrays.push_back(Unwrap(Unwrap(columns_[column].Finish())->View(type)));
    }
    arrays.push_back(Unwrap(versions_.Finish()));
    splicer_.Append(encoder_.Encode(arrays, rows));
    bytes_ = 0;
  }

  const ParquetEncoder encoder_;
  ParquetSplicer splicer_;
  std::array<arrow::BinaryBuilder, kTextColumns> columns_;
  arrow::Int32Builder versions_;
  std::int64_t bytes_ = 0;
};

// Writes a file, durably, and adds it to `manifest`.
void AddFile(Storage& storage, const std::string& dir, const ArchiveFileName& name,
             ArchiveManifest& manifest, const std::function<void(FileWriter&)>& fill) {
  const std::string path = JoinPath(dir, name.ToString());
  if (std::ranges::find(manifest.files, name.ToString(), &File::name) != manifest.files.end()) {
    Fail(ErrorCode::kCorrupt, storage.Locate(path),
         " does not hold the instants that it is named after. Restore it from a copy");
  }
  FileWriter writer(storage, path);
  fill(writer);
  manifest.files.push_back({name.ToString(), writer.Close()});
  storage.Sync({path});
}

// Merges the oldest files of a level into one on the next, if there are enough.
void MergeLevel(Storage& storage, const std::string& dir, int level, ArchiveManifest& manifest) {
  std::vector<ArchiveFileName> inputs;
  for (const File& file : manifest.files) {
    const std::optional<ArchiveFileName> name = ArchiveFileName::Parse(file.name);
    if (name && name->level == level && file.bytes <= kMergeableBytesMax) inputs.push_back(*name);
  }
  if (inputs.size() < kFilesPerMerge) return;
  std::ranges::sort(inputs, {}, &ArchiveFileName::first);
  inputs.resize(kFilesPerMerge);

  ArchiveFileName merged{inputs[0].first, inputs[0].first, level + 1};
  for (const ArchiveFileName& input : inputs) {
    merged.first = std::min(merged.first, input.last);
    merged.last = std::max({merged.last, input.first, input.last});
  }
  AddFile(storage, dir, merged, manifest, [&](FileWriter& writer) {
    for (const ArchiveFileName& input : inputs) {
      const std::string path = JoinPath(dir, input.ToString());
      writer.AddAll(ParquetFile(storage.Open(path), storage.Locate(path)));
      std::erase_if(manifest.files,
                    [&](const File& file) { return file.name == input.ToString(); });
    }
  });
}

std::string_view PlanBytesOf(const ArchivedAction& action) {
  switch (action.instant.action) {
    case Action::kClean:
    case Action::kCompaction:
    case Action::kLogCompaction:
      return action.requested;
    case Action::kReplaceCommit:
    case Action::kClustering:
      return action.inflight.empty() ? action.requested : action.inflight;
    default:
      return {};
  }
}

// The reverse of PlanBytesOf. Only a plan tells that a commit was a compaction.
void SetPlan(std::string_view plan, ArchivedAction& action) {
  if (plan.empty()) return;
  Action& kind = action.instant.action;
  if (kind == Action::kCommit) kind = Action::kCompaction;
  if (kind == Action::kDeltaCommit) kind = Action::kLogCompaction;
  const bool is_workload = kind == Action::kReplaceCommit &&
                           plan.find("\"partitionToWriteStats\"") != std::string_view::npos;
  (is_workload ? action.inflight : action.requested) = plan;
}

}  // namespace

std::vector<Instant> ReadInstants(const Storage& storage, const std::string& dir,
                                  const TimeRange& range) {
  std::vector<Instant> instants;
  Scan(storage, dir, range, kAction + 1,
       [&](Instant instant, const Row&) { instants.push_back(std::move(instant)); });
  std::ranges::sort(instants, {}, &Instant::time);
  return instants;
}

void ForEach(const Storage& storage, const std::string& dir, const TimeRange& range,
             const ArchiveVisitor& visit) {
  Scan(storage, dir, range, kTextColumns, [&](Instant instant, const Row& row) {
    ArchivedAction action{.instant = std::move(instant), .metadata = std::string(row[kMetadata])};
    SetPlan(row[kPlan], action);
    visit(std::move(action));
  });
}

void Append(Storage& storage, const std::string& dir, const std::vector<ArchivedAction>& actions) {
  ArchiveManifest manifest = ReadArchiveManifest(storage, dir);
  const ArchiveFileName name{actions.front().instant.time, actions.back().instant.time};
  AddFile(storage, dir, name, manifest, [&](FileWriter& writer) {
    for (const ArchivedAction& action : actions) {
      const Instant& instant = action.instant;
      writer.Add({instant.time, instant.completion_or_time(),
                  ActionName(CompletedAction(instant.action)), action.metadata,
                  PlanBytesOf(action)});
    }
  });
  for (int level = 0; level < kLevelMax; ++level) MergeLevel(storage, dir, level, manifest);
  std::ranges::sort(manifest.files, {}, &File::name);
  ++manifest.version;
  PublishArchiveManifest(storage, dir, manifest);
}

}  // namespace parka::lsm_archive
