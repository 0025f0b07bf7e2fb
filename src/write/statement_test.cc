#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <stdexcept>

#include "base/error.h"
#include "commit/table_lock.h"
#include "parka/table.h"
#include "testing/small_table.h"
#include "testing/testing.h"

namespace parka {
namespace {

using testing::Apply, testing::ContextOf, testing::Rows, testing::RowsOf;

Input OneRow(int id, size_t ts, const std::string& partition) {
  const SchemaPtr schema =
      arrow::schema({arrow::field("id", arrow::int64()), arrow::field("ts", arrow::int64()),
                     arrow::field("p", arrow::utf8())});
  const BatchPtr row =
      testing::BatchOf(schema, Concat("[[", id, ", ", ts, ", \"", partition, "\"]]"));
  ArrowArrayStream stream{};
  Check(arrow::ExportRecordBatchReader(Unwrap(arrow::RecordBatchReader::Make({row})), &stream));
  return Input::FromStream(&stream);
}

// A bulk insert streams, and so has no rows left to try again with.
TEST(Transact, NoticesARivalThatCommitsWhileItsFilesAreWritten) {
  for (const Operation operation : {Operation::kUpsert, Operation::kBulkInsert}) {
    const testing::TempDir dir;
    const TableContext context = ContextOf(dir.path(), TableType::kMergeOnRead, 9);
    Apply(context, R"([[1, 1, "a"]])");
    bool has_raced = false;
    const auto race = [&] {
      if (!has_raced && !TableState::Load(context)->timeline().pending_writes().empty() &&
          !IsLockHeld(context, LockKind::kTable)) {
        has_raced = true;
        Apply(context, R"([[2, 1, "b"]])");
      }
      return false;
    };
    int evaluations = 0;
    Table::Open(dir.path(), {}, {.interrupted = race}).Transact(operation, [&] {
      ++evaluations;
      return OneRow(9, RowsOf(context).size(), "c");
    });
    EXPECT_EQ(evaluations, 2);
    EXPECT_EQ(RowsOf(context), (Rows{"1@1", "2@1", "9@2"}));
    EXPECT_TRUE(TableState::Load(context)->timeline().pending_writes().empty());
  }
}

// The delete has the earlier instant, so its log would lose the tie and leave the row alive.
TEST(NonBlocking, AWriteDoesNotSlipInBeforeOneThatHasReadItsRows) {
  for (const bool transacts : {false, true}) {
    const testing::TempDir dir;
    const Table rival =
        Table::CreateLike(dir.path(), OneRow(1, 1, "a"),
                          {.key = {"id"},
                           .ordering = {"ts"},
                           .partition_by = {"p"},
                           .type = TableType::kMergeOnRead,
                           .index = "bucket"},
                          {{"hoodie.bucket.index.num.buckets", "1"},
                           {"hoodie.write.concurrency.mode", "NON_BLOCKING_CONCURRENCY_CONTROL"}});
    const TableContext context = ContextOf(dir.path(), TableType::kMergeOnRead, 9);
    rival.Upsert(OneRow(1, 1, "a"));
    bool has_raced = false;
    const auto race = [&] {
      if (has_raced || TableState::Load(context)->timeline().pending_writes().empty() ||
          IsLockHeld(context, LockKind::kTable)) {
        return false;
      }
      has_raced = true;
      const auto row = [] { return OneRow(1, 5, "a"); };
      EXPECT_EQ((transacts ? rival.Transact(Operation::kUpsert, row) : rival.Update(row())).updated,
                1);
      return false;
    };
    Table::Open(dir.path(), {}, {.interrupted = race}).Delete(OneRow(1, 5, "a"));
    EXPECT_TRUE(has_raced);
    EXPECT_EQ(RowsOf(context), Rows{});
  }
}

TEST(Transact, PassesOnWhatItsFunctionThrows) {
  const testing::TempDir dir;
  Apply(ContextOf(dir.path(), TableType::kCopyOnWrite, 9), R"([[1, 1, "a"]])");
  const Table table = Table::Open(dir.path());
  EXPECT_THROW(table.Transact(Operation::kUpsert, []() -> Input { throw std::out_of_range("x"); }),
               std::out_of_range);
  int evaluations = 0;
  EXPECT_TRUE(testing::Throws(ErrorCode::kHistoryGone, "own", [&] {
    table.Transact(Operation::kUpsert, [&]() -> Input {
      ++evaluations;
      Fail(ErrorCode::kHistoryGone, "own");
    });
  }));
  EXPECT_EQ(evaluations, 1);
}

}  // namespace
}  // namespace parka
