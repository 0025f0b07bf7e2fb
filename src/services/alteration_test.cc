#include "services/alteration.h"

#include <arrow/type.h>

#include "table/schema_files.h"
#include "testing/faulty_storage.h"
#include "testing/small_table.h"
#include "testing/testing.h"

namespace parka {
namespace {

using testing::Apply, testing::ContextOf, testing::Rows, testing::RowsOf;

// The rows' second column is then the new one.
const std::vector<ColumnChange>& AddSecondColumn() {
  static const std::vector<ColumnChange> changes = {
      AddColumn{.column = {"extra"}, .type = ColumnType::FromSql("int"), .after = "id"}};
  return changes;
}

class AlterFailingAtEachStep : public ::testing::TestWithParam<int> {};

TEST_P(AlterFailingAtEachStep, LeavesTheTableAsBeforeOrAfterAndNoStrayHistory) {
  for (const bool stays_down : {false, true}) {
    int step = 0;
    for (bool fired = true; fired; ++step) {
      SCOPED_TRACE(Concat("step ", step, stays_down ? ", crashing" : ""));
      const testing::TempDir dir;
      TableContext context = ContextOf(dir.path(), TableType::kMergeOnRead, GetParam());
      context.options.writer["hoodie.write.set.null.for.missing.columns"] = "true";
      Apply(context, R"([[1, 1, "a"]])");
      const auto storage =
          std::make_shared<testing::FaultyStorage>(context.storage, step, stays_down);
      TableContext faulty = context;
      faulty.storage = storage;
      try {
        AlterColumns(faulty, AddSecondColumn());
        EXPECT_EQ(RowsOf(context), Rows{"1@null"});
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::kIo) << error.what();
      }
      fired = storage->fired();
      const bool is_altered = RowsOf(context) == Rows{"1@null"};

      Apply(context, R"([[2, 2, "a"]])");
      EXPECT_EQ(RowsOf(context), (is_altered ? Rows{"1@null", "2@null"} : Rows{"1@1", "2@2"}));
      const TablePtr table = TableState::Load(context);
      EXPECT_TRUE(table->timeline().pending_writes().empty());
      EXPECT_EQ(table->schema_files().names.size(), is_altered ? 2U : 0U);
    }
    EXPECT_GT(step, 8);
  }
}

INSTANTIATE_TEST_SUITE_P(Versions, AlterFailingAtEachStep, ::testing::Values(6, 9));

SchemaVersion VersionOf(std::int64_t id, const std::string& fields) {
  return ParseSchemaVersion(
      Concat(R"({"type":"record","version_id":)", id, R"(,"fields":[)", fields, "]}"));
}

TEST(SchemaHistory, AnIdThatHudiGivesOutAgainIsANewColumn) {
  const std::string a = R"({"id":1,"name":"a","optional":true,"type":"int"})";
  const std::string b = R"({"id":2,"name":"b","optional":true,"type":"int"})";
  const SchemaHistory history(
      {VersionOf(0, a + "," + b), VersionOf(10, a), VersionOf(20, a + "," + b)});
  EXPECT_EQ(history.Mapping(0, 1), nullptr);
  EXPECT_EQ(history.Mapping(0, 2)->StoredAs(arrow::Field("b", arrow::int32())), nullptr);
  EXPECT_FALSE(history.KeepsMeaning("b", 0));
  EXPECT_TRUE(history.KeepsMeaning("b", 1));
  EXPECT_TRUE(history.WasRedefinedByOthers("b"));
  EXPECT_FALSE(history.WasRedefinedByOthers("a"));
}

}  // namespace
}  // namespace parka
