#include "write/row_write.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/ordering.h"
#include "base/text.h"
#include "table/column_names.h"
#include "table/snapshot_columns.h"
#include "write/loader.h"
#include "write/partial_rows.h"
#include "write/planned_write.h"
#include "write/staged_source.h"

namespace parka {
namespace {

// Hudi's WriteOperationType names, in the order of Operation.
constexpr std::array<const char*, 7> kOperationNames = {
    "UPSERT",           "INSERT", "BULK_INSERT", "DELETE", "INSERT_OVERWRITE_TABLE",
    "INSERT_OVERWRITE", "UPSERT"};

bool IsOverwrite(Operation operation) {
  return operation == Operation::kOverwriteTable || operation == Operation::kOverwritePartitions;
}

// Otherwise it only names stored rows, and cannot change the table's columns.
bool BringsWholeRows(Operation operation) {
  return operation != Operation::kDelete && operation != Operation::kUpdate;
}

std::vector<std::string> SortColumns(const Snapshot& snapshot, const WriteRequest& request) {
  const bool loads = request.operation == Operation::kBulkInsert || IsOverwrite(request.operation);
  if (!loads && !request.sort_by.empty()) {
    Fail(ErrorCode::kInvalidArgument, "only a bulk insert or an overwrite can sort its rows");
  }
  if (loads && request.sort_by.empty() && snapshot.table().settings().sort_by_key) {
    return snapshot.keys().key_fields();
  }
  std::vector<std::string> paths;
  for (const std::string& name : request.sort_by) {
    const std::optional<std::string> path = ResolveColumn(snapshot.schema()->fields(), name);
    if (!path) {
      Fail(ErrorCode::kInvalidArgument, "cannot sort by ", Quote(name), ": the columns are ",
           ListNames(snapshot.schema()->fields()));
    }
    if (!OrderingValues::CanOrder(*FindField(*snapshot.schema(), *path)->type())) {
      Fail(ErrorCode::kInvalidArgument, "cannot sort by ", Quote(name), ": it is a nested column");
    }
    paths.push_back(*path);
  }
  return paths;
}

PlanOptions PlanOptionsFor(const WriteRequest& request, const Snapshot& snapshot) {
  const Operation operation = request.operation;
  PlanOptions options{
      .intent = Intent::kAppend,
      .locate = operation == Operation::kUpsert || !BringsWholeRows(operation),
      .fill_small_files = operation == Operation::kUpsert ||
                          (operation == Operation::kInsert && !snapshot.commits().empty()),
      .replaces_partitions = IsOverwrite(operation),
      .sort_by = SortColumns(snapshot, request),
      .takes_null_keys = request.takes_null_keys && snapshot.keys().key_fields().empty()};
  const bool combines =
      snapshot.table().settings().combine_before_insert && !snapshot.keys().key_fields().empty();
  if (operation == Operation::kDelete) {
    options.intent = Intent::kDelete;
  } else if (operation == Operation::kUpdate) {
    options.intent = Intent::kUpdate;
  } else if (options.locate || combines) {
    options.intent = Intent::kMerge;
  }
  return options;
}

// Whether no row's place depends on another row or on a stored one.
bool CanStream(const PlanOptions& options, const Snapshot& snapshot) {
  return options.intent == Intent::kAppend && !options.fill_small_files &&
         options.sort_by.empty() && !snapshot.table().index_settings().is_bucketed();
}

// While damage keeps the record index suspended, nothing would notice a repeated key, and the index
// could then not be built again.
void CheckRecordIndexIsKept(const TableState& table) {
  const IndexSettings& settings = table.index_settings();
  if (!table.indexes().suspended || table.indexes().Find(IndexKind::kRecord) == nullptr ||
      settings.Refuses(IndexKind::kFiles) || settings.Refuses(IndexKind::kRecord)) {
    return;
  }
  Fail(ErrorCode::kCorrupt, table.storage().Locate(""),
       " takes no new rows while damage keeps its record index from being built. `parka verify` "
       "names the files: restore them, overwrite their partitions, or drop the index");
}

Commit ConformAndWrite(WriteSession& session, RowSource& source, const WriteRequest& request,
                       bool null_for_missing_columns) {
  const Snapshot& stored = session.stored();
  const bool deletes = request.operation == Operation::kDelete;
  if (!BringsWholeRows(request.operation) && stored.schema()->num_fields() == 0) return {};
  SourceHints hints = HintsFor(session.turn().context(), &stored);
  if (deletes && stored.table().index_settings().is_global()) hints.partition_columns.clear();
  ConformOptions options{.null_for_missing_columns = null_for_missing_columns};
  if (deletes) options.purpose = ConformOptions::Purpose::kKeys;
  if (request.operation == Operation::kUpdate)
    options.purpose = ConformOptions::Purpose::kSomeColumns;
  ConformedSource conformed(source, hints, options);
  return WriteConformed(session, conformed, source.Name(), request);
}

class RowWrite {
 public:
  RowWrite(WriteSession& session, ConformedSource& source, const std::string& source_name,
           const WriteRequest& request)
      : session_(session),
        request_(request),
        source_name_(source_name),
        stored_schema_(session.stored().avro_schema()),
        opened_(UseSchemaOf(source)),
        encoding_(session.encoding()),
        changes_schema_(session.changes_schema()),
        options_(PlanOptionsFor(request, *opened_)),
        incoming_(source, *opened_, options_.intent, source_name, options_.takes_null_keys),
        name_(NameOperation(session.settings(),
                            kOperationNames[static_cast<size_t>(request.operation)])) {}

  Commit Run() {
    session_.ShowProgress("reading", "rows", 0, [this] { return incoming_.rows_read(); });
    std::optional<IncomingBatch> batch = incoming_.Next();
    const bool empties = request_.operation == Operation::kOverwriteTable ||
                         (IsOverwrite(request_.operation) && incoming_.rows_read() > 0) ||
                         !request_.partitions.empty();
    if (!batch && !empties) return {.skipped = incoming_.rows_read()};
    if (batch && CanStream(options_, *opened_)) {
      if (const auto commit = session_.Persist([&] { return Stream(*batch); })) return *commit;
    }
    const Settings& settings = opened_->table().settings();
    StagedRows staged(incoming_.schema(), settings);
    if (batch) StageAll(std::move(*batch), incoming_, staged, settings, session_.executor());
    options_.intent = incoming_.intent();
    return session_.Persist([&] { return WriteStaged(staged); });
  }

 private:
  SnapshotPtr UseSchemaOf(const ConformedSource& source) const {
    const bool fits = session_.Persist([&] {
      if (session_.stored().avro_schema() != stored_schema_) return false;
      CheckTakesRows();
      session_.UseSchema(BringsWholeRows(request_.operation) ? *source.schema()
                                                             : *session_.stored().schema());
      return true;
    });
    if (!fits)
      throw Overtaken(session_.stored().table().storage(), "another writer changed the columns");
    return session_.snapshot_ptr();
  }

  void CheckTakesRows() const {
    if (request_.operation != Operation::kDelete && !IsOverwrite(request_.operation))
      CheckRecordIndexIsKept(session_.stored().table());
  }

  // Readies the session for a try. False if the rows no longer have the table's columns or keys.
  bool Prepare() {
    if (IsOverwrite(request_.operation)) {
      session_.turn().LetPlansFinish();
      session_.Reopen();
    } else if (changes_schema_) {
      // The table has the schema of its newest commit, so no later one may complete first.
      session_.KeepLock();
    }
    if (session_.snapshot_ptr() == opened_) return true;
    if (session_.stored().avro_schema() != stored_schema_) return false;
    CheckTakesRows();
    session_.UseSchema(*opened_->schema());
    return session_.encoding() == encoding_;
  }

  // Those of the request that the table has.
  std::set<std::string> NamedPartitions() const {
    if (request_.partitions.empty()) return {};
    const std::vector<std::string> known = session_.Partitions();
    std::set<std::string> named(request_.partitions.begin(), request_.partitions.end());
    std::erase_if(
        named, [&](const std::string& path) { return !std::ranges::binary_search(known, path); });
    return named;
  }

  // All but its files. `staged` may be null.
  WriteSession::Change NewChange(const StagedRows* staged) const {
    WriteSession::Change change{.operation = name_};
    if (request_.operation == Operation::kOverwriteTable) {
      change.replaces = [this, all = session_.Partitions()](const auto&) {
        return session_.GroupsOf({all.begin(), all.end()});
      };
    } else if (request_.operation == Operation::kOverwritePartitions) {
      change.replaces = [this, staged,
                         named = NamedPartitions()](std::set<std::string> partitions) {
        partitions.insert(named.begin(), named.end());
        partitions.insert(incoming_.partitions_with_deletes().begin(),
                          incoming_.partitions_with_deletes().end());
        // A partition of the input gets no file if all its rows lose to those of another.
        for (size_t i = 0; staged != nullptr && i < staged->partitions(); ++i)
          partitions.insert(staged->PathOf(i));
        return session_.GroupsOf(partitions);
      };
    }
    return change;
  }

  // Nullopt, with `first` untouched, if the rows have to be staged after all.
  std::optional<Commit> Stream(IncomingBatch& first) {
    // It could not be done again if a later commit overtook it.
    if (std::ranges::any_of(session_.stored().table().indexes().indexes, NeedsCommitsInOrder,
                            &IndexDefinition::kind)) {
      session_.KeepLock();
    }
    if (!Prepare()) return std::nullopt;
    WriteSession::Change change = NewChange(nullptr);
    change.write_files = [&](WriteContext& context) {
      session_.MakeLastTry();
      StreamToNewGroups(context, std::move(first), incoming_);
    };
    Commit commit = session_.Run(change);
    commit.skipped = incoming_.rows_read() - commit.inserted;
    return commit;
  }

  // These two give nullopt if the session was reopened.
  std::optional<Commit> CommitPlan(const StagedRows& staged, PlannedWrite planned) {
    if (ClearTheWay(session_, planned)) return std::nullopt;
    return CommitPlanned(session_, NewChange(&staged), staged, options_, std::move(planned));
  }

  // The rows hold stored values, so each try stages them anew.
  std::optional<Commit> CommitAsWholeRows(const StagedRows& staged, PlannedWrite of_update) {
    const std::unique_ptr<StagedRows> whole =
        StageWholeRows(session_.snapshot(), staged, of_update, session_.executor());
    of_update.partitions.clear();
    const PlanOptions upsert;
    PlannedWrite planned = PlanInSession(session_, *whole, upsert);
    if (ClearTheWay(session_, planned)) return std::nullopt;
    // It depends on the keys that it skips too.
    WriteSession::Change change = NewChange(nullptr);
    change.footprint =
        Footprint{.matched = std::move(of_update.matched),
                  .has_key_in = [&](const Snapshot& now, const FileGroups& groups) {
                    return HasKeyIn(now, staged, options_, groups, session_.executor());
                  }};
    return CommitPlanned(session_, std::move(change), *whole, upsert, std::move(planned));
  }

  Commit WriteStaged(const StagedRows& staged) {
    while (Prepare()) {
      if (request_.operation == Operation::kOverwritePartitions && incoming_.rows_read() == 0 &&
          session_.GroupsOf(NamedPartitions()).empty()) {
        return {};
      }
      PlannedWrite planned = PlanInSession(session_, staged, options_);
      const std::int64_t skipped = incoming_.rows_read() - planned.effective_rows;
      const bool moves_partial_rows = request_.operation == Operation::kUpdate &&
                                      NeedsWholeRows(session_.snapshot(), staged, planned);
      std::optional<Commit> commit = moves_partial_rows
                                         ? CommitAsWholeRows(staged, std::move(planned))
                                         : CommitPlan(staged, std::move(planned));
      if (!commit) continue;
      commit->skipped = skipped;
      return *commit;
    }
    if (IsOverwrite(request_.operation) && !incoming_.partitions_with_deletes().empty())
      throw Overtaken(opened_->table().storage(), "another writer changed the columns");
    if (request_.operation != Operation::kDelete) CheckKeepsColumns(*opened_, session_.stored());
    // The rows get nulls in the new columns, as if they had been written first.
    StagedSource again(staged, source_name_);
    Commit commit = ConformAndWrite(session_, again, request_, /*null_for_missing_columns=*/true);
    commit.skipped += incoming_.rows_read() - again.rows();
    return commit;
  }

  WriteSession& session_;
  const WriteRequest& request_;
  const std::string source_name_;
  const std::string stored_schema_;  // to which the rows are conformed
  const SnapshotPtr opened_;
  const KeyEncoding encoding_;
  const bool changes_schema_;
  PlanOptions options_;
  Incoming incoming_;
  const std::string name_;
};

}  // namespace

std::string NameOperation(const Settings& settings, const std::string& name) {
  if (!settings.operation.empty() && ToUpper(settings.operation) != name) {
    Fail(ErrorCode::kInvalidArgument, "the option hoodie.datasource.write.operation says ",
         settings.operation, ", but the write is ", ToLower(name), "; leave the option out");
  }
  return name;
}

Commit WriteSource(WriteSession& session, RowSource& source, const WriteRequest& request) {
  // In an update, a null for a column that only some of the files lack would erase stored values.
  return ConformAndWrite(
      session, source, request,
      session.settings().null_for_missing_columns && request.operation != Operation::kUpdate);
}

Commit WriteConformed(WriteSession& session, ConformedSource& source,
                      const std::string& source_name, const WriteRequest& request) {
  return RowWrite(session, source, source_name, request).Run();
}

}  // namespace parka
