#include "cdc/cdc_reader.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/rows.h"
#include "cdc/cdc_log.h"
#include "cdc/slice_diff.h"
#include "format/meta_columns.h"
#include "table/gate.h"
#include "table/snapshot_columns.h"

namespace parka {
namespace {

struct CdcBlock {
  LogBlock block;
  std::string file;  // for messages
};

// Empty unless all of the step's logs are there, whole: the slices can answer instead.
std::vector<CdcBlock> ReadCdcBlocks(const Storage& storage, const CdcStep& step) {
  std::vector<CdcBlock> blocks;
  for (const auto& [name, bytes] : step.cdc_files) {
    if (!LogFileName::Parse(name).value_or(LogFileName()).cdc) return {};
    const std::string path = JoinPath(step.group.partition, name);
    const BufferPtr stored = storage.TryRead(path);
    if (!stored || stored->size() != bytes) return {};
    const std::string file = storage.Locate(path);
    for (LogBlock& block :
         WithContext(ErrorCode::kCorrupt, file, [&] { return ParseCdcLog(stored); }))
      blocks.push_back({std::move(block), file});
  }
  return blocks;
}

bool HasImages(const CdcBlock& entry) {
  return WithContext(ErrorCode::kCorrupt, entry.file, [&] { return HasBothImages(entry.block); });
}

// Logged images have the columns of their time by name, and no meta columns.
bool CanUseLoggedImages(const CdcPlan& plan) {
  return std::ranges::none_of(plan.columns->field_names(), IsMetaColumn) &&
         !plan.snapshot->history();
}

class LoggedImages final : public ChangeSource {
 public:
  LoggedImages(std::vector<CdcBlock> blocks, SchemaPtr columns)
      : blocks_(std::move(blocks)), columns_(std::move(columns)) {}

  std::optional<ChangeRows> Next() override {
    if (next_ == blocks_.size()) return std::nullopt;
    const CdcBlock& entry = blocks_[next_++];
    return WithContext(ErrorCode::kCorrupt, entry.file,
                       [&] { return DecodeImages(entry.block, *columns_); });
  }

 private:
  const std::vector<CdcBlock> blocks_;
  const SchemaPtr columns_;
  size_t next_ = 0;
};

// The greatest time of as many digits that sorts before `time`.
std::string JustBefore(std::string time) {
  for (char& digit : time | std::views::reverse) {
    if (digit-- != '0') break;
    digit = '9';
  }
  return time;
}

BatchPtr KeepOps(const BatchPtr& changes, CdcStep::Ops wanted) {
  if (wanted == CdcStep::Ops::kAll) return changes;
  const auto ops =
      std::static_pointer_cast<arrow::StringArray>(changes->GetColumnByName(kOpColumn));
  std::vector<std::int32_t> kept;
  for (std::int32_t row = 0; row < ops->length(); ++row) {
    if ((ops->GetView(row) == kDeleteOp) == (wanted == CdcStep::Ops::kDeletes)) kept.push_back(row);
  }
  return TakeRows(changes, kept);
}

}  // namespace

// The table just before and just after a commit completed.
class CdcReader::CommitView {
 public:
  CommitView(const CdcPlan& plan, const Instant& commit)
      : plan_(plan),
        time_(commit.time),
        before_{plan.snapshot->WithCutoff(
            {.time = JustBefore(commit.completion_or_time()), .by_completion = true})},
        after_{plan.snapshot->WithCutoff(
            {.time = commit.completion_or_time(), .by_completion = true})} {}

  const std::string& time() const { return time_; }
  // A slice holds until that side is asked for another partition.
  GroupVersion Before(const FileGroupId& group) { return Find(before_, group); }
  GroupVersion After(const FileGroupId& group) { return Find(after_, group); }

 private:
  struct Side {
    Snapshot snapshot;
    std::optional<std::string> partition;
    std::map<std::string, FileSlice> slices;  // of that partition, by file id
  };

  GroupVersion Find(Side& side, const FileGroupId& group) const {
    if (side.partition != group.partition) {
      side.slices.clear();
      for (const FileSlice& slice :
           side.snapshot.Slices(group.partition, plan_.listing->at(group.partition)))
        side.slices[slice.group.file_id] = slice;
      side.partition = group.partition;
    }
    const auto found = side.slices.find(group.file_id);
    return {side.snapshot, found == side.slices.end() ? nullptr : &found->second};
  }

  const CdcPlan& plan_;
  const std::string time_;
  Side before_;
  Side after_;
};

CdcReader::CdcReader(std::shared_ptr<const CdcPlan> plan)
    : plan_(std::move(plan)),
      schema_(ChangeSchema(*plan_->columns)),
      rows_left_(plan_->limit.value_or(std::numeric_limits<std::int64_t>::max())) {}

CdcReader::~CdcReader() = default;

// Null if the step has no changes.
std::unique_ptr<ChangeSource> CdcReader::Open(const CdcStep& step) {
  const TableState& table = plan_->snapshot->table();
  const std::string& commit = step.commit.time;
  ++stats_.file_groups_read;
  std::optional<arrow::ArrayVector> keys;
  if (std::vector<CdcBlock> blocks = ReadCdcBlocks(table.storage(), step); !blocks.empty()) {
    stats_.log_files_read += std::ssize(step.cdc_files);
    if (std::ranges::all_of(blocks, HasImages) && CanUseLoggedImages(*plan_))
      return std::make_unique<LoggedImages>(std::move(blocks), plan_->columns);
    if (std::ranges::none_of(blocks, HasImages)) {
      keys.emplace();
      for (const CdcBlock& entry : blocks) {
        keys->push_back(WithContext(ErrorCode::kCorrupt, entry.file,
                                    [&] { return DecodeChangedKeys(entry.block); }));
      }
    }
  }

  if (!view_ || view_->time() != commit) view_ = std::make_unique<CommitView>(*plan_, step.commit);
  const GroupVersion before = view_->Before(step.group);
  const GroupVersion after = view_->After(step.group);
  if (before.slice == nullptr && step.is_rewritten) {
    Fail(ErrorCode::kHistoryGone, "the changes of commit ", commit, " need the earlier files of ",
         table.storage().Locate(JoinPath(step.group.partition, step.group.file_id)),
         ", which are gone. Start after that commit");
  }
  if (before.slice == nullptr && after.slice == nullptr) return nullptr;
  for (const FileSlice* slice : {before.slice, after.slice}) {
    if (slice == nullptr || slice->logs.empty()) continue;
    CheckMergeable(table);
    stats_.log_files_read += std::ssize(slice->logs);
  }
  if (step.is_logged && before.slice != nullptr && after.slice != nullptr)
    keys = KeysLoggedBy(commit, after.snapshot, *after.slice);
  Executor executor(table.settings().threads, table.context().callbacks.interrupted);
  return CompareSlices(before, after, commit, plan_->columns, keys, executor);
}

BatchPtr CdcReader::Read() {
  while (rows_left_ > 0) {
    plan_->snapshot->table().context().CheckInterrupted();
    const std::optional<ChangeRows> changes = source_ ? source_->Next() : std::nullopt;
    if (!changes) {
      source_.reset();
      if (next_step_ == plan_->steps.size()) break;
      source_ = Open(plan_->steps[next_step_++]);
      continue;
    }
    const CdcStep& step = plan_->steps[next_step_ - 1];
    const std::int64_t count = changes->ops->length();
    BatchPtr batch = KeepOps(
        arrow::RecordBatch::Make(
            schema_, count,
            {changes->ops, RepeatText(step.commit.time, count), changes->before, changes->after}),
        step.ops);
    if (batch->num_rows() > rows_left_) batch = batch->Slice(0, rows_left_);
    rows_left_ -= batch->num_rows();
    if (batch->num_rows() > 0) return batch;
  }
  return nullptr;
}

BatchPtr CdcReader::Next() {
  if (failure_) std::rethrow_exception(failure_);
  try {
    try {
      return Read();
    } catch (const Error& error) {
      // A file that is missing because it was cleaned is no damage.
      if (error.code() == ErrorCode::kCorrupt) plan_->CheckStillRetained();
      // A retype checks only the values that are live.
      if (error.code() == ErrorCode::kUnsupported && next_step_ > 0 &&
          MappingFor(*plan_->snapshot, plan_->steps[next_step_ - 1].commit.time)) {
        Fail(error.code(), error.what(), ". The columns have changed since, so end the range at ",
             plan_->steps[next_step_ - 1].commit.time, " first, and go on from there");
      }
      throw;
    }
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

}  // namespace parka
