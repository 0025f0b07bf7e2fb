// Another Hudi table. The position is one of its commits, and stands for all that had completed by
// then.
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "api/handles.h"
#include "base/rows.h"
#include "base/text.h"
#include "scan/changes.h"
#include "stream/scan_rows.h"
#include "stream/source.h"
#include "table/held_rows.h"

namespace parka {
namespace {

constexpr const char* kEarliest = "earliest";
constexpr std::int64_t kDefaultRows = 2'000'000;

bool MayDelete(const CommitMetadata& commit) {
  return !commit.IsTableService() &&
         (commit.replaced || std::ranges::any_of(commit.stats, [](const WriteStat& stat) {
            return stat.deletes > 0;
          }));
}

// The rows that a scan of change data says were deleted.
std::shared_ptr<RowSource> DeletedRows(const std::string& name, const Scan& changes) {
  const std::shared_ptr<RowSource> all = RowsOfScan(name, changes);
  const SchemaPtr schema = arrow::schema(all->Open({})->GetFieldByName("before")->type()->fields());
  return DrawRows(name, schema, [all]() {
    std::optional<SourceBatch> batch = all->Next();
    if (!batch) return batch;
    const auto ops =
        std::static_pointer_cast<arrow::StringArray>(batch->rows->GetColumnByName("op"));
    std::vector<std::int32_t> kept;
    for (std::int32_t row = 0; row < ops->length(); ++row) {
      if (ops->GetView(row) == "d") kept.push_back(row);
    }
    const ArrayPtr before = TakeValues(batch->rows->GetColumnByName("before"), kept);
    return std::optional(
        SourceBatch{Unwrap(arrow::RecordBatch::FromStructArray(before)),
                    [name = all->Name()](std::int64_t) { return "a row deleted in " + name; }});
  });
}

class TableSource final : public Source {
 public:
  explicit TableSource(const SourceContext& context)
      : settings_(context.settings), context_(SourceTableContext(context)) {
    const TablePtr table = TableState::Load(context_);
    if (const std::optional<Position>& stored = context.resume.position) {
      position_ = *stored;
      if (IsDigits(position_.value) && ParseInt(position_.value) == 0)
        position_ = PositionAt(*table, kEarliest);
      if (position_.value.size() < 14 || !IsDigits(position_.value))
        RefusePosition(context, "an instant");
      const auto is_same = [&](const std::string& value) { return value == stored->value; };
      is_at_commit_ = !context.resume.read_marks(is_same).marks.empty();
    } else {
      position_ = FirstPosition(table, context.resume.start);
    }
  }

  Fetched Fetch() override {
    return ReadStably(context_, [&](const TablePtr& table) { return Plan(table); });
  }

  Position position() const override { return position_; }
  bool is_caught_up() const override { return lag_ == 0; }
  std::optional<std::int64_t> lag() const override { return lag_; }

 private:
  static constexpr const char* kBeforeAll = "00000000000000";  // as Hudi spells it

  static TableContext SourceTableContext(const SourceContext& context) {
    Options options(context.target.options.storage.begin(), context.target.options.storage.end());
    options["parka.memory"] =
        std::to_string(std::max<std::int64_t>(context.memory_bytes / 2, 1 << 20));
    // The latest state of each changed row is all that is needed.
    options["hoodie.datasource.read.incr.fallback.fulltablescan.enable"] = "true";
    TableContext source =
        MakeContext(context.settings.source, {}, options, context.target.callbacks);
    if (source.storage->Locate("") == context.target.storage->Locate(""))
      Fail(ErrorCode::kInvalidArgument, "a table cannot be its own source");
    return source;
  }

  static Position PositionAt(const TableState& table, const std::string& time) {
    if (time == kEarliest || time == "0") return {kBeforeAll, kBeforeAll};
    return {time, table.timeline().IsCommitted(time) ? table.timeline().CompletionOf(time) : time};
  }

  static Position FirstPosition(const TablePtr& table, const std::string& start) {
    if (start == "latest") return PositionAt(*table, PositionAfter(Snapshot(table)));
    if (start != kLastCommitStart)
      return PositionAt(*table, ResolveTime(*table, start.empty() ? kEarliest : start));
    const std::vector<Instant> commits = BindRange(table, {.since = kEarliest}).Commits();
    return PositionAt(*table, commits.size() < 2 ? kEarliest : commits[commits.size() - 2].time);
  }

  // The first few, as the limits allow, unless cleaning has taken the snapshot at their end.
  size_t CountToTake(const TableState& table, const std::vector<Instant>& commits) const {
    std::int64_t rows = 0;
    for (size_t count = 1; count < commits.size(); ++count) {
      const auto metadata = table.timeline().MetadataOf(commits[count - 1]);
      for (const WriteStat& stat : metadata->stats)
        rows += metadata->IsTableService() ? 0 : stat.inserts + stat.updates;
      const bool is_full =
          rows >= settings_.batch_rows.value_or(kDefaultRows) ||
          std::cmp_greater_equal(count, settings_.batch_commits.value_or(kDefaultRows));
      if (is_full && commits[count - 1].time >= table.timeline().CleanHorizon()) return count;
    }
    return commits.size();
  }

  Fetched Plan(const TablePtr& table) {
    if (is_at_commit_ && !table->timeline().IsCommitted(position_.value)) {
      Fail(ErrorCode::kHistoryGone, "commit ", position_.value, " of ",
           context_.storage->Locate(""),
           " was undone after it was streamed. Undo its rows here too, by a rollback or a restore, "
           "or say where to go on with --checkpoint");
    }
    const bool is_first = position_.value == kBeforeAll;
    const std::string since = is_first ? kEarliest : position_.value;
    const CommitRange range = BindRange(table, {.since = since});
    std::vector<Instant> commits = range.Commits();
    const size_t count = is_first ? commits.size() : CountToTake(*table, commits);
    lag_ = std::ssize(commits) - static_cast<std::int64_t>(count);
    commits.resize(count);
    const bool skips_archive = range.since < table->timeline().active_start();
    const auto is_service = [&](const Instant& commit) {
      return table->timeline().MetadataOf(commit)->IsTableService();
    };
    if (commits.empty() ||
        (!skips_archive && lag_ == 0 && std::ranges::all_of(commits, is_service)))
      return {};

    const Table source(std::make_shared<const Table::State>(Table::State{context_}));
    const ChangesOptions changes{.since = since, .until = commits.back().time};
    const std::string name = Concat(context_.storage->Locate(""), " up to commit ", changes.until);
    Fetched::Changes read{.rows = RowsOfScan(name, source.Changes(changes)),
                          .deletes_name_partitions = true,
                          .deletes_are_whole_rows = true};
    const auto may_delete = [&](const Instant& commit) {
      return MayDelete(*table->timeline().MetadataOf(commit));
    };
    if (settings_.follows_deletes && settings_.operation == Operation::kUpsert && !is_first &&
        (skips_archive || std::ranges::any_of(commits, may_delete))) {
      read.deleted = DeletedRows(name, Deletes(source, changes));
    }
    position_ = PositionAt(*table, changes.until);
    is_at_commit_ = true;
    return {.read = [read](const SourceHints&) { return read; }, .name = name, .marks = {0}};
  }

  static Scan Deletes(const Table& source, ChangesOptions changes) {
    changes.cdc = true;
    try {
      return source.Changes(changes);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kHistoryGone) throw;
      Fail(error.code(), "the source's deletes can no longer be told: ", error.what(),
           ". To go on without them, set parka.stream.deletes=false");
    }
  }

  const StreamSettings& settings_;
  const TableContext context_;
  Position position_;
  bool is_at_commit_ = false;  // and not just at a time; any mark says so
  std::optional<std::int64_t> lag_;
};

}  // namespace

std::unique_ptr<Source> OpenTableSource(const SourceContext& context) {
  return std::make_unique<TableSource>(context);
}

}  // namespace parka
