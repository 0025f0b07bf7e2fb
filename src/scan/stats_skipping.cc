#include "scan/stats_skipping.h"

#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <span>

#include "format/meta_columns.h"
#include "metadata/hashed_keys.h"
#include "metadata/stats_records.h"
#include "metadata/stats_summary.h"
#include "table/off_path_rows.h"
#include "table/schema_history.h"

namespace parka {
namespace {

// What is known of the first so many of the columns.
using Known = std::vector<ValueBounds>;

bool IsDecidedByPath(const ScanPlan& plan, const std::string& partition, const std::string& name) {
  if (name == kPartitionPathColumn) return true;
  if (MayHaveRowsOffPath(plan.snapshot->table())) return false;
  const ColumnBounds bounds = plan.snapshot->keys().BoundsFromPath(partition, name);
  return bounds.min && bounds.max && bounds.min->Equals(*bounds.max);
}

// The filter's columns that are worth looking up. `partition` is any one.
arrow::FieldVector ColumnsToLookUp(const ScanPlan& plan, const IndexDefinition& index,
                                   const std::string& partition) {
  arrow::FieldVector columns;
  bool paths_suffice = true;
  for (const std::string& name : plan.filter.columns()) {
    FieldPtr field = plan.snapshot->stored_schema()->GetFieldByName(name);
    // Hudi 0.x keeps no list.
    const bool is_indexed = index.columns.empty() || std::ranges::count(index.columns, name) > 0;
    if (!field || !is_indexed || arrow::is_nested(field->type()->id())) continue;
    paths_suffice = paths_suffice && IsDecidedByPath(plan, partition, name);
    columns.push_back(std::move(field));
  }
  return paths_suffice ? arrow::FieldVector() : columns;
}

bool MayMatch(const Filter& filter, const arrow::FieldVector& columns, const Known& known) {
  return filter.MayMatch([&](const std::string& name) {
    for (size_t i = 0; i < known.size(); ++i) {
      if (columns[i]->name() == name) return known[i];
    }
    return ValueBounds();
  });
}

// Testing after the 1st, 2nd, 4th and so on spares lookups, and takes linear time in all.
bool IsTimeToTest(size_t columns_read, size_t columns) {
  return columns_read == columns || std::has_single_bit(columns_read);
}

void Widen(ValueBounds& total, const ValueBounds& more) {
  const bool may_have_nulls = total.may_have_nulls || more.may_have_nulls;
  if (!total.may_have_values) {
    total = more;
  } else if (more.may_have_values) {
    if (total.min && (!more.min || IsBelow(*more.min, *total.min))) total.min = more.min;
    if (total.max && (!more.max || IsBelow(*total.max, *more.max))) total.max = more.max;
    total.may_have_nan = total.may_have_nan || more.may_have_nan;
  }
  total.may_have_nulls = may_have_nulls;
}

// Records go by name, which can pass from one column to another.
class NameCheck {
 public:
  NameCheck(const Snapshot& snapshot, std::string name)
      : history_(snapshot.history().get()), name_(std::move(name)) {}

  // Whether a record that was made at `instant` or later is surely about the snapshot's column.
  bool Trusts(const StatsRecord& record, const std::string& instant) {
    if (history_ == nullptr || IsMetaColumn(name_)) return true;
    const size_t version = history_->VersionAt(instant);
    // Hudi looks for the present name in an old file, and takes a renamed column for an empty one.
    if (!IsOwn(record) && (*history_)[version].root.Child(name_) == nullptr) return false;
    const auto [known, is_new] = by_version_.try_emplace(version);
    if (is_new) known->second = history_->KeepsMeaning(name_, version);
    return known->second;
  }

 private:
  const SchemaHistory* const history_;
  const std::string name_;
  std::map<size_t, bool> by_version_;
};

struct FileStats {
  std::string subject;
  const std::string* instant = nullptr;  // in the file's name
  const LogFile* log = nullptr;          // null for a base file
  Known known;
  bool has_whole_rows = false;  // proven: it is no log of partial updates
  // The size of a version 6 log that Parka's records are of, or 0 if one of them is Hudi's.
  std::optional<std::int64_t> covered_bytes;
};

struct Candidate {
  FileSlice* slice;
  std::vector<FileStats> files;
};

class SliceSkipper {
 public:
  SliceSkipper(ScanPlan& plan, arrow::FieldVector columns)
      : plan_(plan), columns_(std::move(columns)) {
    candidates_.reserve(plan.slices.size());
    for (FileSlice& slice : plan.slices) {
      std::vector<FileStats>& files = candidates_.emplace_back(Candidate{&slice}).files;
      const std::string& partition = slice.group.partition;
      if (slice.base) {
        files.push_back({.subject = FileSubject(partition, slice.base->ToString()),
                         .instant = &slice.base->instant,
                         .has_whole_rows = true});
      }
      for (const LogFile& log : slice.logs) {
        files.push_back({.subject = FileSubject(partition, log.name.ToString()),
                         .instant = &log.name.instant,
                         .log = &log});
      }
    }
  }

  void Run(const Listing& listing, const IndexDefinition& index) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      LookUp(listing, index, *columns_[i]);
      if (!IsTimeToTest(i + 1, columns_.size())) continue;
      std::erase_if(candidates_, [&](const Candidate& candidate) {
        return !MayHoldMatch(candidate) && AreLogsCovered(candidate);
      });
    }
    std::vector<FileSlice> kept;
    kept.reserve(candidates_.size());
    for (const Candidate& candidate : candidates_) kept.push_back(std::move(*candidate.slice));
    plan_.slices = std::move(kept);
  }

 private:
  void LookUp(const Listing& listing, const IndexDefinition& index, const arrow::Field& column) {
    std::vector<FileStats*> files;
    std::vector<std::string> subjects;
    for (Candidate& candidate : candidates_) {
      for (FileStats& file : candidate.files) {
        file.known.emplace_back();
        files.push_back(&file);
        subjects.push_back(file.subject);
      }
    }
    NameCheck name(*plan_.snapshot, column.name());
    listing.Stats(index, column.name(), subjects, [&](size_t i, const StatsRecord& record) {
      FileStats& file = *files[i];
      if (!name.Trusts(record, *file.instant)) return;
      const std::int64_t bytes = IsOwn(record) ? record.bytes.value_or(0) : 0;
      file.known.back() = ProvenBy(record, column.type());
      file.has_whole_rows = file.has_whole_rows || IsOwn(record);
      file.covered_bytes = std::min(file.covered_bytes.value_or(bytes), bytes);
    });
  }

  // After a partial update, each column of a row can come from another file.
  bool MayHoldMatch(const Candidate& candidate) const {
    const std::vector<FileStats>& files = candidate.files;
    if (files[0].known.size() == 1 || std::ranges::all_of(files, &FileStats::has_whole_rows)) {
      return std::ranges::any_of(files, [&](const FileStats& file) {
        return MayMatch(plan_.filter, columns_, file.known);
      });
    }
    Known total = files[0].known;
    for (const FileStats& file : std::span(files).subspan(1)) {
      for (size_t i = 0; i < total.size(); ++i) Widen(total[i], file.known[i]);
    }
    return MayMatch(plan_.filter, columns_, total);
  }

  // Hudi can append to a version 6 log, and its records then need not cover every commit's blocks.
  bool AreLogsCovered(const Candidate& candidate) const {
    const TableState& table = plan_.snapshot->table();
    if (table.config().version() >= 8) return true;
    return std::ranges::all_of(candidate.files, [&](const FileStats& file) {
      if (file.log == nullptr) return true;
      const auto status = table.storage().Stat(candidate.slice->PathOf(file.log->name));
      const bool has_one_writer =
          status && file.log->committed_by.size() == 1 && file.log->committed_bytes == status->size;
      return has_one_writer || (status && file.covered_bytes == status->size);
    });
  }

  ScanPlan& plan_;
  const arrow::FieldVector columns_;
  std::vector<Candidate> candidates_;
};

}  // namespace

// The records cover base files as well as logs, so they hold for a read-optimized query too.
void SkipPartitionsByStats(const ScanPlan& plan, const Listing& listing, bool /*read_optimized*/,
                           std::vector<std::string>& partitions) {
  const IndexDefinition* index = listing.FindIndex(IndexKind::kPartitionStats);
  if (index == nullptr || index->columns.empty() || partitions.size() < 2 || !listing.is_latest()) {
    return;
  }
  const arrow::FieldVector columns = ColumnsToLookUp(plan, *index, partitions[0]);
  if (columns.empty()) return;
  std::vector<std::string> subjects(partitions.size());
  std::ranges::transform(partitions, subjects.begin(), PartitionHash);

  // A writer with other columns leaves a record behind. Every writer has the first column, so the
  // stamp of that one tells.
  std::vector<StatsRecord> firsts(partitions.size());
  listing.Stats(*index, index->columns[0], subjects,
                [&](size_t i, const StatsRecord& record) { firsts[i] = record; });
  if (std::ranges::none_of(firsts, IsOwn)) return;
  std::vector<Known> known(partitions.size(), Known(columns.size()));
  for (size_t c = 0; c < columns.size(); ++c) {
    NameCheck name(*plan.snapshot, columns[c]->name());
    listing.Stats(*index, columns[c]->name(), subjects, [&](size_t i, const StatsRecord& record) {
      if (!AreStampedAlike(record, firsts[i]) || !name.Trusts(record, StampOf(record))) return;
      known[i][c] = ProvenBy(record, columns[c]->type());
    });
  }
  std::vector<std::string> kept;
  for (size_t i = 0; i < partitions.size(); ++i) {
    if (MayMatch(plan.filter, columns, known[i])) kept.push_back(std::move(partitions[i]));
  }
  partitions = std::move(kept);
}

// A file's records stay until it is cleaned, so they serve time travel too.
void SkipSlicesByStats(ScanPlan& plan, const Listing& listing) {
  const IndexDefinition* index = listing.FindIndex(IndexKind::kColumnStats);
  if (index == nullptr || plan.slices.empty()) return;
  // One footer says as much, and sooner.
  if (plan.slices.size() == 1 && plan.slices[0].logs.empty()) return;
  arrow::FieldVector columns = ColumnsToLookUp(plan, *index, plan.slices[0].group.partition);
  if (!columns.empty()) SliceSkipper(plan, std::move(columns)).Run(listing, *index);
}

}  // namespace parka
