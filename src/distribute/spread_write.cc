#include "distribute/spread_write.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "distribute/job.h"
#include "distribute/write_layout.h"
#include "distribute/write_tasks.h"
#include "storage/fence.h"
#include "table/buckets.h"
#include "table/held_rows.h"
#include "table/off_path_rows.h"
#include "table/snapshot_columns.h"
#include "write/write_rules.h"

namespace parka {
namespace {

// The driver knows the input's columns alone.
std::shared_ptr<RowSource> NoRows(SchemaPtr schema) {
  return DrawRows("the input", std::move(schema), [] { return std::optional<SourceBatch>(); });
}

// Leaves the transaction, which is then undone. Either the rows change nothing, or the write must
// begin again for one of these reasons.
struct GiveUp : std::exception {
  explicit GiveUp(std::string plan = "", bool off_path = false)
      : clustering(std::move(plan)), leaves_rows_off_path(off_path) {}

  std::string clustering;
  bool leaves_rows_off_path;
};

std::int64_t Sum(const std::vector<Json>& results, const char* count) {
  std::int64_t sum = 0;
  for (const Json& result : results) sum += result.value(count, std::int64_t{0});
  return sum;
}

class SpreadWrite {
 public:
  SpreadWrite(WriteSession& session, const TaskRunner& runner, const SpreadInput& input,
              SchemaPtr schema, const WriteRequest& request)
      : session_(session),
        input_(input),
        schema_(std::move(schema)),
        request_(request),
        opened_(session.snapshot_ptr()),
        job_(session.turn().context(), runner) {}

  Commit Run() {
    if (!BringsWholeRows(request_.operation) && session_.stored().schema()->num_fields() == 0)
      return {};
    while (true) {
      if (const std::optional<Commit> commit = session_.Persist([&] { return Try(); }))
        return *commit;
    }
  }

 private:
  // Returns what every task needs, or nullopt if the session was reopened.
  std::optional<Json> Prepare() {
    const Operation operation = request_.operation;
    if (IsOverwrite(operation)) {
      session_.turn().LetPlansFinish();
      session_.Reopen();
    }
    CheckTakesRows(session_.stored().table(), operation);
    if (operation != Operation::kDelete) CheckKeepsColumns(*opened_, session_.stored());
    // The rows get nulls in a rival's new columns, as if they had been written first.
    const bool fills_columns = FillsMissingColumns(session_.settings(), operation) ||
                               session_.stored().avro_schema() != opened_->avro_schema();
    const auto columns = NoRows(schema_);
    const ConformedSource conformed(
        *columns, HintsOfWrite(session_.turn().context(), session_.stored(), operation),
        {PurposeOf(operation), fills_columns});
    session_.UseSchema(BringsWholeRows(operation) ? *conformed.schema()
                                                  : *session_.stored().schema());
    const Snapshot& snapshot = session_.snapshot();
    options_ = PlanOptionsFor(request_, snapshot);
    // As on one machine: for a new schema, for a ring, and for a load that has no footprint.
    const bool needs_lock = session_.changes_schema() ||
                            (snapshot.table().index_settings().is_bucketed() &&
                             BucketKindOf(snapshot) == BucketKind::kConsistent) ||
                            (CanStream(options_, snapshot) &&
                             std::ranges::any_of(snapshot.table().indexes().indexes,
                                                 NeedsCommitsInOrder, &IndexDefinition::kind));
    if (needs_lock && session_.KeepLock()) return std::nullopt;
    return Json{{"operation", operation},
                {"sort_by", request_.sort_by},
                {"fills_columns", fills_columns},
                // Rows that were staged for the other kind of index must be staged again.
                {"is_global", snapshot.table().index_settings().is_global()},
                {"layout", DescribeLayout(snapshot, session_.encoding())},
                {"columns", SchemaBytes(*conformed.schema())}};
  }

  std::optional<Commit> Try() {
    const std::optional<Json> common = Prepare();
    if (!common) return std::nullopt;
    change_ = {.operation = NameOperation(session_.settings(), request_.operation),
               .replaces = ReplacedBy(session_, request_, [this] { return InputPartitions(); }),
               .leaves_rows_off_path = change_.leaves_rows_off_path};
    try {
      return CanStream(options_, session_.snapshot()) ? Load(*common) : Merge(*common);
    } catch (const GiveUp& reason) {
      if (reason.clustering.empty() && !reason.leaves_rows_off_path) {
        if (change_.footprint) CheckNothingMissed();
        return Commit{.skipped = Sum(pieces_, "rows")};
      }
      change_.leaves_rows_off_path = change_.leaves_rows_off_path || reason.leaves_rows_off_path;
      if (!reason.clustering.empty()) StandAside(reason.clustering);
      session_.Reopen();
      return std::nullopt;
    }
  }

  // The driver tells tasks where to look, and they find nothing if the rows have moved since. No
  // commit follows that would show the conflict.
  void CheckNothingMissed() const {
    const Snapshot now(TableState::Load(session_.turn().context()));
    CheckNothingUndone(now.table());
    session_.stored().CheckStillRetained(now.table().timeline());
    const std::string conflict = FindConflict(session_.stored(), now, *change_.footprint, "");
    if (!conflict.empty()) throw Overtaken(now.table().storage(), conflict);
  }

  // Tasks that ran before the transaction may have read a commit that has come and gone.
  void CheckNothingUndone(const TableState& now) const {
    const std::string newest = session_.stored().table().timeline().NewestTime();
    if (std::ranges::any_of(now.timeline().instants(), [&](const Instant& instant) {
          return (instant.action == Action::kRollback || instant.action == Action::kRestore) &&
                 instant.time > newest;
        }))
      throw Overtaken(now.storage(), "commits were rolled back");
  }

  void StandAside(const std::string& time) {
    const TablePtr now = TableState::Load(session_.turn().context());
    const Instant* plan = now->timeline().FindWrite(time);
    if (plan == nullptr || plan->completed() || session_.turn().StandAside(now->timeline(), time))
      return;
    Fail(ErrorCode::kConflict, "rows in ", now->storage().Locate(""),
         " cannot change while the clustering at ", time,
         " is pending, since it would undo the change. Finish it with `parka cluster --execute`, "
         "or with Hudi");
  }

  std::set<std::string> InputPartitions() const {
    std::set<std::string> partitions;
    for (const Json& piece : pieces_)
      partitions.merge(piece.at("partitions").get<std::set<std::string>>());
    return partitions;
  }

  std::vector<WriteStat> Adopt(const std::vector<Json>& results, Transaction& transaction) const {
    const bool empties = request_.operation == Operation::kOverwriteTable ||
                         (IsOverwrite(request_.operation) && Sum(pieces_, "rows") > 0);
    if (!empties &&
        std::ranges::all_of(results, [](const Json& result) { return result.at("stats").empty(); }))
      throw GiveUp();
    return job_.Adopt(results, transaction);
  }

  Commit Load(const Json& common) {
    change_.adopt_files = [&](Transaction& transaction) {
      Json task = job_.NewTask("load", common);
      task["time"] = transaction.time();
      pieces_ = job_.RunOnInput(input_, task);
      staged_for_ = nullptr;
      return Adopt(pieces_, transaction);
    };
    Commit commit = session_.Run(change_);
    commit.skipped = Sum(pieces_, "rows") - commit.inserted;
    return commit;
  }

  // Without the keys at hand, any key that another commit may have added counts as one of them.
  Footprint FootprintOf(const WriteLayout& layout) const {
    Footprint footprint{.matched = layout.matched};
    if (!options_.locate || options_.intent == Intent::kAppend) return footprint;
    footprint.has_key_in = [is_global = HasOneScope(session_.snapshot(), options_),
                            partitions = InputPartitions()](const Snapshot&,
                                                            const FileGroups& groups) {
      return is_global || std::ranges::any_of(groups, [&](const auto& group) {
               return partitions.contains(group.partition);
             });
    };
    return footprint;
  }

  // Workers plan against the table as they find it, which is no older than the transaction. So what
  // they have read need be checked only from then on.
  std::vector<WriteStat> RunLayout(WriteLayout& layout, Transaction& transaction) {
    for (Json& task : layout.tasks) task["time"] = transaction.time();
    const std::vector<Json> results = job_.Run(layout.tasks);
    const TablePtr now = TableState::Load(session_.turn().context());
    if (layout.is_routed) CheckNothingUndone(*now);
    // Two tasks may then have written one group, and their files cannot both be taken.
    if (now->index_settings().is_global() != session_.stored().table().index_settings().is_global())
      throw Overtaken(now->storage(), "the table's index changed");
    Footprint& footprint = *change_.footprint;
    for (size_t i = 0; i < results.size(); ++i) {
      const Json& result = results[i];
      if (result.contains("clustering")) throw GiveUp(result["clustering"].get<std::string>());
      if (result.value("off_path", false) && !change_.leaves_rows_off_path &&
          !session_.stored().table().stored_config().Flag(kRowsOffPathProperty)) {
        throw GiveUp("", /*off_path=*/true);
      }
      footprint.matched.merge(result.value("matched", FileGroups()));
      if (layout.tasks[i].contains("is_routed")) continue;
      layout.effective_rows += result.value("effective", std::int64_t{0});
      layout.moved_rows += result.value("moved", std::int64_t{0});
    }
    std::vector<WriteStat> stats = Adopt(results, transaction);
    for (const WriteStat& stat : stats) {
      footprint.partitions.insert(stat.partition);
      footprint.written.insert({stat.partition, stat.file_id});
      footprint.adds_keys = footprint.adds_keys || stat.inserts > 0;
    }
    return stats;
  }

  Commit Merge(Json common) {
    if (staged_for_ != common) pieces_ = job_.RunOnInput(input_, job_.NewTask("stage", common));
    staged_for_ = common;
    for (const Json& piece : pieces_) {
      if (piece.at("rows") > 0) options_.intent = piece.at("intent");
    }
    common["intent"] = options_.intent;
    WriteLayout layout = LayOutWrite(job_, session_.snapshot(), options_, pieces_, common);
    change_.footprint = FootprintOf(layout);
    if (layout.tasks.empty() && !change_.replaces) throw GiveUp();
    change_.adopt_files = [&](Transaction& transaction) { return RunLayout(layout, transaction); };
    Commit commit = session_.Run(change_);
    commit.inserted -= layout.moved_rows;
    commit.deleted -= layout.moved_rows;
    commit.updated += layout.moved_rows;
    commit.skipped = Sum(pieces_, "rows") - layout.effective_rows;
    return commit;
  }

  WriteSession& session_;
  const SpreadInput& input_;
  const SchemaPtr schema_;
  const WriteRequest& request_;
  const SnapshotPtr opened_;  // whose columns the input was meant for
  SpreadJob job_;
  PlanOptions options_;
  WriteSession::Change change_;
  std::vector<Json> pieces_;  // the results of the last pass over the input
  Json staged_for_;           // what they were staged under, or null
};

}  // namespace

Commit WriteOnWorkers(const TableContext& context, const TaskRunner& runner,
                      const SpreadInput& input, const SchemaPtr& schema,
                      const WriteRequest& request) {
  const auto columns = NoRows(schema);
  return WriteInSession(context, *columns, request, [&](WriteSession& session, ConformedSource*) {
    return SpreadWrite(session, runner, input, schema, request).Run();
  });
}

}  // namespace parka
