#include "services/alteration_checks.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "base/wording.h"
#include "commit/metadata_commit.h"
#include "format/meta_columns.h"
#include "format/retype.h"
#include "merge/base_lookup.h"
#include "merge/log_rows.h"
#include "merge/slice_block.h"
#include "metadata/secondary_index.h"
#include "table/column_names.h"
#include "table/definition.h"
#include "table/past_nulls.h"
#include "table/schema_history.h"
#include "table/snapshot_columns.h"
#include "table/sql_type.h"

namespace parka {
namespace {

using Shape = SchemaColumn::Shape;
using Names = std::vector<std::string>;

// Calls `visit` with each part of `column`, at any depth, and its path.
template <typename Visit>
void ForEachPart(const SchemaColumn& column, const std::string& path, const Visit& visit) {
  for (const SchemaColumn& child : column.children) {
    const std::string child_path = ChildPath(path, child.name);
    visit(child, child_path);
    ForEachPart(child, child_path, visit);
  }
}

class UseCheck {
 public:
  UseCheck(const SchemaColumn& before, const SchemaColumn& after)
      : before_(before), after_(after), fields_(before.type()->fields()) {}

  // `reason` completes "it is". Returns the new types of those that were retyped, if they may be.
  std::vector<TypePtr> Keep(const Names& columns, const std::string& reason,
                            bool may_retype = false) const {
    std::vector<TypePtr> retyped;
    for (const std::string& name : columns) {
      const std::optional<std::string> path = ResolveColumn(fields_, name);
      const SchemaColumn* old = path ? before_.Find(*path) : nullptr;
      if (old == nullptr) continue;
      const SchemaColumn* now = after_.FindId(old->id);
      const char* done = now == nullptr                    ? "dropped"
                         : after_.PathOf(old->id) != *path ? "renamed"
                                                           : nullptr;
      if (done == nullptr && !now->type()->Equals(*old->type())) {
        retyped.push_back(now->type());
        if (!may_retype) done = "retyped";
      }
      if (done != nullptr) {
        Fail(ErrorCode::kInvalidArgument, "column ", Quote(*path), " cannot be ", done,
             ", because it is ", reason);
      }
    }
    return retyped;
  }

 private:
  const SchemaColumn& before_;
  const SchemaColumn& after_;
  const arrow::FieldVector fields_;
};

// That a live file may have. At most the one before the pending one.
size_t OldestVersionInUse(const Snapshot& altered) {
  const SchemaHistory& history = *altered.history();
  size_t oldest = history.last() - 1;
  if (oldest == 0) return 0;
  for (const FileSlice& slice : altered.AllSlices()) {
    oldest = std::min(oldest, history.VersionAt(slice.instant()));
    for (const LogFile& log : slice.logs) {
      oldest = std::min(oldest, history.VersionAt(log.name.instant));
    }
  }
  return oldest;
}

// Whether a value becomes the same `to` with or without the step in between.
bool SkipsToSameValue(const arrow::DataType& from, const arrow::DataType& between,
                      const arrow::DataType& to) {
  return from.Equals(between) || between.id() == arrow::Type::INT64 ||
         (RetypeKeepsValues(from, between) && to.id() != arrow::Type::STRING);
}

ArrayPtr WithoutNullRows(const ArrayPtr& values) {
  if (values->null_count() == 0) return values;
  std::vector<std::int32_t> rows;
  for (std::int32_t row = 0; row < values->length(); ++row) {
    if (values->IsValid(row)) rows.push_back(row);
  }
  return TakeValues(values, rows);
}

// Looks at every value in the live files, even one that a log overrides, since readers decode those
// too.
class ValueCheck {
 public:
  // `required` are the ids of the columns that must have no nulls, which `probe` has as nullable.
  ValueCheck(Snapshot probe, const Names& columns, std::set<int> required)
      : probe_(std::move(probe)),
        root_((*probe_.history())[probe_.schema_version()].root),
        columns_(SelectColumns(*probe_.schema(), columns)),
        required_(std::move(required)),
        executor_(ExecutorFor(probe_.table())) {}

  void Run() const {
    const std::vector<FileSlice> slices = probe_.AllSlices();
    executor_->ParallelFor(slices.size(), [&](size_t i) {
      try {
        if (slices[i].base) CheckBase(*OpenBase(probe_, slices[i]));
        for (const LogFile& log : slices[i].logs) CheckLog(slices[i], log);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kUnsupported) throw;
        Fail(ErrorCode::kInvalidArgument, "the columns cannot change so: ", error.what(),
             probe_.table().config().merge_on_read()
                 ? ". Update or delete such rows, and then compact the table"
                 : ". Update or delete such rows first");
      }
    });
  }

 private:
  void CheckBase(const BaseFile& base) const {
    executor_->ParallelFor(base.row_groups(), [&](size_t group) {
      base.Read(static_cast<int>(group), columns_, [&](const BatchPtr& rows, std::int64_t) {
        CheckRows(*rows, {});
        return true;
      });
    });
  }

  void CheckLog(const FileSlice& slice, const LogFile& log) const {
    const SchemaPtr columns = ColumnsForMerging(probe_, *columns_, nullptr);
    std::int64_t room = 0;
    for (const SliceBlock& entry : ReadSliceBlocks(probe_.table(), slice, log, false, room)) {
      const LogBlockType type = entry.block.type;
      if ((type != LogBlockType::kAvroData && type != LogBlockType::kParquetData) ||
          !probe_.Includes(entry.block.Header(LogHeader::kInstantTime))) {
        continue;
      }
      const LogRows decoded = WithContext(ErrorCode::kCorrupt, entry.Place(), [&] {
        return DecodeLogRows(entry.Load(probe_.table().storage()), probe_, columns, nullptr);
      });
      CheckRows(*decoded.rows, decoded.supplied);
    }
  }

  // `rows` start with the columns, and `supplied` is as in LogRows.
  void CheckRows(const arrow::RecordBatch& rows, const std::vector<bool>& supplied) const {
    executor_->CheckInterrupted();
    for (int i = 0; i < columns_->num_fields() && !required_.empty(); ++i) {
      if (!supplied.empty() && !supplied[i]) continue;
      CheckNulls(*root_.Child(columns_->field(i)->name()), rows.column(i));
    }
  }

  void CheckNulls(const SchemaColumn& column, const ArrayPtr& values) const {
    if (required_.contains(column.id) && values->null_count() > 0) {
      Fail(ErrorCode::kUnsupported, "column ", Quote(root_.PathOf(column.id)),
           " is null in some rows, so it cannot be required");
    }
    if (column.shape == Shape::kScalar) return;
    ArrayPtr parts = WithoutNullRows(values);
    if (column.shape != Shape::kStruct) {
      const auto& lists = static_cast<const arrow::ListArray&>(*parts);
      const std::int64_t first = lists.length() > 0 ? lists.value_offset(0) : 0;
      const std::int64_t end = lists.length() > 0 ? lists.value_offset(lists.length()) : 0;
      parts = lists.values()->Slice(first, end - first);
    }
    if (column.shape == Shape::kList) return CheckNulls(column.children[0], parts);
    for (int i = 0; i < parts->num_fields(); ++i) {
      CheckNulls(column.children[i], static_cast<const arrow::StructArray&>(*parts).field(i));
    }
  }

  const Snapshot probe_;
  const SchemaColumn& root_;
  const SchemaPtr columns_;
  const std::set<int> required_;
  const std::unique_ptr<Executor> executor_;
};

}  // namespace

void CheckColumnsInUse(const TableState& table, const SchemaColumn& before,
                       const SchemaColumn& after) {
  const UseCheck check(before, after);
  const TableConfig& config = table.config();
  check.Keep(FieldNames(config.properties(), property::kKeyFields), "part of the table's key");
  check.Keep(FieldNames(config.properties(), property::kPartitionFields), "a partition column");
  check.Keep(config.merge_rules().ordering_fields, "an ordering column");
  check.Keep({kIsDeletedColumn}, "what marks rows as deleted");
  check.Keep(SplitList(config.merge_rules().delete_field), "what marks rows as deleted");

  for (const IndexDefinition& index : table.indexes().indexes) {
    if (index.kind != IndexKind::kSecondary) continue;
    const std::string way_out = Concat("Drop that with `parka index drop ",
                                       ShellWord(table.storage().Locate("")), " ", index.name, "`");
    for (const TypePtr& type :
         check.Keep(index.columns, "in a secondary index. " + way_out, true)) {
      if (CanIndexValuesOf(*type)) continue;
      Fail(ErrorCode::kInvalidArgument, "column ", Quote(index.columns[0]), " cannot become ",
           SqlTypeName(*type), ", which its secondary index cannot hold. ", way_out);
    }
  }
  const Properties stored = FromStoredOptions(table.stored_config().properties());
  for (const char* option : {"hoodie.clustering.plan.strategy.sort.columns",
                             "hoodie.metadata.index.column.stats.column.list"}) {
    check.Keep(SplitList(ValueOf(stored, option)),
               Concat("named in the table's property ", option, ". Change or unset that first"),
               /*may_retype=*/true);
  }
}

void CheckHudiCanRead(const Snapshot& altered) {
  const TableState& table = altered.table();
  const SchemaHistory& history = *altered.history();
  const bool is_for_hudi_11 = table.config().version() >= 9;
  const SchemaColumn& root = history[history.last()].root;
  std::optional<size_t> oldest;
  ForEachPart(root, "", [&](const SchemaColumn& column, const std::string& path) {
    const SchemaColumn* previous = history[history.last() - 1].root.FindId(column.id);
    if (!column.scalar || previous == nullptr || previous->scalar->Equals(*column.scalar)) return;
    const arrow::DataType& type = *column.scalar;
    if (!oldest) oldest = OldestVersionInUse(altered);
    bool is_noted = false;
    for (size_t version = history.last(); version-- > oldest.value_or(0);) {
      const SchemaColumn* old = history[version].root.FindId(column.id);
      if (old == nullptr || !old->scalar) break;
      const arrow::DataType& stored = *old->scalar;
      const std::string held = Concat("files may hold ", Quote(path), " as ", SqlTypeName(stored));
      if (!stored.Equals(type) && !CanRetype(stored, type)) {
        Fail(ErrorCode::kInvalidArgument, held, ", which Hudi cannot read as ", SqlTypeName(type),
             ". Change the type once they have been rewritten");
      }
      if (!is_for_hudi_11 &&
          (stored.id() == arrow::Type::BINARY || type.id() == arrow::Type::BINARY)) {
        Fail(ErrorCode::kInvalidArgument, held, ", which Hudi reads as ", SqlTypeName(type),
             " only from release 1.1 on. Upgrade the table to version 9 first");
      }
      if (is_noted || SkipsToSameValue(stored, *previous->scalar, type)) continue;
      is_noted = true;
      table.context().Note(Concat(held, ". Hudi converts those without going through ",
                                  SqlTypeName(*previous->scalar), ", and may show other digits"));
    }
  });
  if (table.config().version() == 8 && table.config().merge_on_read() &&
      history.Mapping(history.last() - 1, history.last())) {
    table.context().Note(
        "Hudi 1.0 matches the columns of older logs by name. Compact the table before it reads or "
        "writes it, or give it hoodie.file.group.reader.enabled=false");
  }
  if (const std::string path = ColumnNeedingHudi11(root); !is_for_hudi_11 && !path.empty()) {
    table.context().Note(
        Concat("only Hudi 1.1 and later can read this table by column id, because of the type of ",
               Quote(path)));
  }
}

void CheckStoredValues(const Snapshot& altered) {
  const SchemaHistory& history = *altered.history();
  const SchemaColumn& before = history[history.last() - 1].root;
  const SchemaColumn& after = history[history.last()].root;
  Names columns;
  std::set<int> required;
  ForEachPart(after, "", [&](const SchemaColumn& column, const std::string& path) {
    const SchemaColumn* old = before.FindId(column.id);
    const bool is_tightened = !column.nullable && (old == nullptr || old->nullable);
    if (is_tightened) required.insert(column.id);
    if (is_tightened || (old != nullptr && old->scalar && column.scalar &&
                         RetypeMayFail(*old->scalar, *column.scalar))) {
      columns.push_back(Split(path, '.')[0]);
    }
  });
  if (columns.empty()) return;
  ValueCheck(*AllowingPastNulls(std::make_shared<const Snapshot>(altered)), columns,
             std::move(required))
      .Run();
}

}  // namespace parka
