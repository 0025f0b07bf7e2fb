#include "health/contents.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "format/base_file.h"
#include "health/duplicates.h"
#include "health/findings.h"
#include "merge/log_rows.h"
#include "merge/log_selection.h"
#include "table/gate.h"
#include "table/snapshot_columns.h"

namespace parka {
namespace {

class ContentCheck {
 public:
  ContentCheck(const Snapshot& snapshot, const Survey& survey, Executor& executor)
      : snapshot_(snapshot),
        storage_(snapshot.table().storage()),
        survey_(survey),
        executor_(executor) {}

  PartitionCheck Run(const std::string& partition) {
    std::vector<FileSlice> slices;
    if (const auto error = Attempt([&] { slices = snapshot_.Slices(partition); })) {
      result_.unlisted = error->what();
    }
    std::vector<FileSlice> sound(slices.size());
    executor_.ParallelFor(slices.size(), [&](size_t i) {
      const bool has_sound_base = CheckBase(slices[i]);
      if (CheckLogs(slices[i]) && has_sound_base) sound[i] = std::move(slices[i]);
    });
    std::erase_if(sound, [](const FileSlice& slice) { return !slice.base && slice.logs.empty(); });
    if (HasGlobalKeys(snapshot_.table())) {
      result_.slices = std::move(sound);
    } else {
      CheckKeys(partition, sound, result_.report.rows_checked);
    }
    return std::move(result_);
  }

  PartitionCheck RunAcross(std::vector<PartitionCheck>& checks) {
    std::vector<FileSlice> slices;
    std::int64_t rows = 0;
    for (PartitionCheck& check : checks) {
      std::ranges::move(std::exchange(check.slices, {}), std::back_inserter(slices));
      rows += check.report.rows_checked;
    }
    CheckKeys("", slices, rows);
    return std::move(result_);
  }

 private:
  void Count(std::int64_t files, std::int64_t rows) {
    const std::scoped_lock lock(mutex_);
    result_.report.files_checked += files;
    result_.report.rows_checked += rows;
  }

  void Add(Finding finding) {
    const std::scoped_lock lock(mutex_);
    result_.report.findings.push_back(std::move(finding));
  }

  void AddFailure(const char* kind, const std::string& path, const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) {
      return Add(
          ErrorFinding(error.code() == ErrorCode::kIo ? "unreadable" : kind, path, error.what()));
    }
    const std::scoped_lock lock(mutex_);
    result_.unsupported = error.what();
  }

  bool CheckBase(const FileSlice& slice) {
    if (!slice.base) return true;
    const std::string path = slice.PathOf(*slice.base);
    Count(1, 0);
    if (survey_.bad_files.contains(path)) return false;
    const auto error = Attempt([&] {
      const std::unique_ptr<BaseFile> file =
          InColumnsOf(snapshot_, path, BaseFile::Open(storage_, path));
      executor_.ParallelFor(file->row_groups(), [&](size_t group) {
        file->Read(static_cast<int>(group), snapshot_.stored_schema(),
                   [&](const BatchPtr& rows, std::int64_t) {
                     executor_.CheckInterrupted();
                     Count(0, rows->num_rows());
                     return true;
                   });
      });
    });
    if (error) AddFailure("damaged_file", path, *error);
    return !error;
  }

  // Reads them as a query does, and again without each one that fails.
  bool CheckLogs(const FileSlice& whole) {
    Count(std::ssize(whole.logs), 0);
    FileSlice slice = whole;
    std::erase_if(slice.logs, [&](const LogFile& log) {
      return survey_.bad_files.contains(slice.PathOf(log.name));
    });
    while (!slice.logs.empty()) {
      const auto error = Attempt([&] { DecodeLogs(slice); });
      if (!error) break;
      const std::string_view message = error->what();
      const auto culprit = std::ranges::find_if(slice.logs, [&](const LogFile& log) {
        const std::string name = log.name.ToString();
        return message.find(name + ":") != std::string::npos ||
               message.find(name + " ") != std::string::npos;
      });
      const bool is_named = culprit != slice.logs.end();
      AddFailure("damaged_log", slice.PathOf(is_named ? culprit->name : slice.logs[0].name),
                 *error);
      if (!is_named) return false;
      slice.logs.erase(culprit);
    }
    if (slice.logs.size() != whole.logs.size()) return false;
    if (!snapshot_.table().timeline().layout().has_completion_times) {
      Attempt([&] { CheckBlockOwners(slice); });
    }
    return true;
  }

  void DecodeLogs(const FileSlice& slice) {
    const std::vector<SliceBlock> blocks = SelectLogBlocks(snapshot_, slice);
    const SchemaPtr columns = ColumnsForMerging(snapshot_, *snapshot_.stored_schema(), nullptr);
    std::int64_t rows = 0;
    for (const SliceBlock& block : blocks) {
      executor_.CheckInterrupted();
      rows += WithContext(ErrorCode::kCorrupt, block.Place(), [&] {
        return DecodeLogRows(block.Load(storage_), snapshot_, columns, nullptr).count;
      });
    }
    Count(0, rows);
  }

  // In version 6, every block is of a write on the timeline or is cancelled by a later block.
  void CheckBlockOwners(const FileSlice& slice) {
    const Timeline& timeline = snapshot_.table().timeline();
    std::map<std::string, std::string> unowned;  // the log of each such instant
    for (const LogFile& log : slice.logs) {
      // What a recent commit wrote is its own, unless the file system lets logs be appended to.
      const std::string path = slice.PathOf(log.name);
      if (storage_.Stat(path).value_or(FileStatus()).size == log.committed_bytes) continue;
      for (const LogBlock& block : ParseLogFile(storage_.Read(path))) {
        const std::string& time = block.Header(LogHeader::kInstantTime);
        if (block.type == LogBlockType::kCommand) {
          unowned.erase(block.Header(LogHeader::kTargetInstantTime));
        } else if (IsDigits(time) && !timeline.IsCommitted(time) &&
                   timeline.FindWrite(time) == nullptr && !survey_.timeline.IsUndone(time) &&
                   !survey_.lost_commits.contains(time)) {
          unowned[time] = path;
        }
      }
    }
    for (const auto& [time, path] : unowned) {
      Add(ErrorFinding("lost_commit", path,
                       "the commit file of " + time +
                           " seems to be lost: this log has its changes, and nothing rolled them "
                           "back. Queries miss them. Restore it from a copy"));
    }
  }

  void CheckKeys(const std::string& partition, const std::vector<FileSlice>& slices,
                 std::int64_t rows_max) {
    const bool has_keys = snapshot_.table().config().populates_meta_columns() ||
                          !snapshot_.keys().key_fields().empty();
    // Replaced groups would pass for duplicates of those that replaced them.
    if (slices.empty() || !has_keys || !survey_.timeline.knows_replacements) return;
    const auto error = Attempt([&] {
      if (!std::ranges::all_of(slices, [](const FileSlice& each) { return each.logs.empty(); })) {
        CheckMergeable(snapshot_.table());
      }
      if (auto finding = FindDuplicates(snapshot_, slices, rows_max, executor_)) {
        Add(std::move(*finding));
      }
    });
    if (error) AddFailure("unreadable", partition, *error);
  }

  const Snapshot& snapshot_;
  const Storage& storage_;
  const Survey& survey_;
  Executor& executor_;
  std::mutex mutex_;
  PartitionCheck result_;
};

}  // namespace

PartitionCheck CheckContents(const Snapshot& snapshot, const std::string& partition,
                             const Survey& survey, Executor& executor) {
  return ContentCheck(snapshot, survey, executor).Run(partition);
}

PartitionCheck CheckGlobalKeys(const Snapshot& snapshot, std::vector<PartitionCheck>& checks,
                               const Survey& survey, Executor& executor) {
  return ContentCheck(snapshot, survey, executor).RunAcross(checks);
}

}  // namespace parka
