#include "parka/c_api.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "parka/table.h"
#include "testing/testing.h"

namespace parka {
namespace {

using Ids = std::vector<std::int64_t>;
using Texts = std::vector<std::string>;

std::string Taken(char* text) {
  std::string copy = text;
  parka_free(text);
  return copy;
}

Texts Taken(char** list) {
  Texts items;
  for (char** item = list; *item != nullptr; ++item) items.emplace_back(*item);
  parka_free(static_cast<void*>(list));
  return items;
}

std::vector<const char*> AsList(const Texts& items) {
  std::vector<const char*> list(items.size() + 1);
  std::ranges::transform(items, list.begin(), &std::string::c_str);
  return list;
}

class CApiTest : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(Create(&table_), PARKA_OK) << parka_last_error(); }
  void TearDown() override { parka_table_close(table_); }

  int Create(ParkaTable** table) const {
    ArrowSchema schema;
    Check(arrow::ExportSchema(*schema_, &schema));
    const char* options[] = {"hoodie.table.recordkey.fields=id", "hoodie.table.partition.fields=p",
                             "hoodie.table.type=MERGE_ON_READ", nullptr};
    return parka_table_create(path_.c_str(), &schema, options, nullptr, table);
  }

  ArrowArrayStream* Rows(std::string_view json) {
    Check(arrow::ExportRecordBatchReader(
        Unwrap(arrow::RecordBatchReader::Make({testing::BatchOf(schema_, json)})), &stream_));
    return &stream_;
  }

  ParkaCommit Write(const char* operation, std::string_view json) {
    ParkaCommit commit{};
    EXPECT_EQ(parka_table_write(table_, operation, Rows(json), nullptr, &commit), PARKA_OK);
    return commit;
  }

  std::string Stage(const char* owner, std::string_view json) {
    char* name = nullptr;
    EXPECT_EQ(parka_table_stage(table_, owner, Rows(json), &name), PARKA_OK);
    return Taken(name);
  }

  Texts Staged(const char* owner) const {
    char** names = nullptr;
    EXPECT_EQ(parka_table_staged(table_, owner, &names), PARKA_OK);
    return Taken(names);
  }

  // Closes the scan before it reads the stream.
  static Ids FirstColumn(ParkaScan* scan) {
    ArrowArrayStream stream;
    if (parka_scan_read(scan, &stream) != PARKA_OK) Fail(ErrorCode::kInternal, parka_last_error());
    parka_scan_close(scan);
    Ids values;
    for (const BatchPtr& batch :
         Unwrap(Unwrap(arrow::ImportRecordBatchReader(&stream))->ToRecordBatches())) {
      EXPECT_EQ(batch->column(0)->offset(), 0);
      for (const auto value : static_cast<const arrow::Int64Array&>(*batch->column(0)))
        values.push_back(*value);
    }
    std::ranges::sort(values);
    return values;
  }

  Ids Read(const Texts& query = {}) const {
    ParkaScan* scan = nullptr;
    EXPECT_EQ(parka_scan_plan(table_, AsList(query).data(), &scan), PARKA_OK) << parka_last_error();
    return FirstColumn(scan);
  }

  const testing::TempDir dir_;
  const std::string path_ = dir_.path() / "table";
  const SchemaPtr schema_ =
      arrow::schema({arrow::field("id", arrow::int64()), arrow::field("p", arrow::utf8()),
                     arrow::field("n", arrow::int64())});
  ParkaTable* table_ = nullptr;
  ArrowArrayStream stream_{};
};

TEST_F(CApiTest, DescribesATable) {
  char** description = nullptr;
  ASSERT_EQ(parka_table_describe(table_, &description), PARKA_OK);
  EXPECT_EQ(Taken(description), (Texts{"key=id", "ordering=", "partition_by=p", "type=mor",
                                       "table_version=9", "index=simple"}));
  ArrowSchema schema;
  ASSERT_EQ(parka_table_schema(table_, &schema), PARKA_OK);
  EXPECT_TRUE(Unwrap(arrow::ImportSchema(&schema))->Equals(*schema_));
}

TEST_F(CApiTest, AnswersEachKindOfQuery) {
  const std::string first =
      Write("upsert", R"([[1, "a", 10], [2, "a", 20], [3, "b", 30]])").instant;
  const ParkaCommit second = Write("upsert", R"([[2, "a", 21], [4, "b", 40]])");
  EXPECT_EQ(second.inserted, 1);
  EXPECT_EQ(second.updated, 1);
  EXPECT_EQ(Write("delete", R"([[1, "a", 0]])").deleted, 1);
  EXPECT_EQ(Read(), (Ids{2, 3, 4}));
  EXPECT_EQ(Read({"columns=n,id", "filter=id >= 3"}), (Ids{30, 40}));
  EXPECT_EQ(Read({"as_of=" + first}), (Ids{1, 2, 3}));
  EXPECT_EQ(Read({"since=" + first}), (Ids{2, 4}));
  EXPECT_EQ(Read({"since=earliest", "until=" + first}), (Ids{1, 2, 3}));
  EXPECT_EQ(Read({"limit=1"}).size(), 1);
}

// The filter's column is read whole, and is cut to fit the batches of the wide one.
TEST_F(CApiTest, ColumnsThatTheEngineSlicedHaveNoOffset) {
  const std::string path = dir_.path() / "wide";
  const SchemaPtr schema =
      arrow::schema({arrow::field("id", arrow::int64()), arrow::field("text", arrow::utf8())});
  constexpr int kRows = 70;  // A row group is cut from twice the 32 MB of a batch.
  Ids ids(kRows);
  std::iota(ids.begin(), ids.end(), 0);
  const std::string text(size_t{1} << 20U, 'x');
  arrow::Int64Builder numbers;
  Check(numbers.AppendValues(ids));
  const BatchPtr rows = arrow::RecordBatch::Make(
      schema, kRows,
      {Unwrap(numbers.Finish()),
       Unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar(text), kRows))});
  Check(arrow::ExportRecordBatchReader(Unwrap(arrow::RecordBatchReader::Make({rows})), &stream_));
  parka::Write(path, Operation::kInsert, Input::FromStream(&stream_), {},
               {.options = {{"hoodie.parquet.block.size", "256M"},
                            {"hoodie.parquet.max.file.size", "1G"},
                            {"parka.memory", "4G"}}});

  Table::Open(path).Read({.selection = {.filter = "id <> 3"}}).ExportStream(&stream_);
  const auto batches = Unwrap(Unwrap(arrow::ImportRecordBatchReader(&stream_))->ToRecordBatches());
  ASSERT_NE(batches.back()->column(0)->offset(), 0);

  ParkaTable* table = nullptr;
  ParkaScan* scan = nullptr;
  ASSERT_EQ(parka_table_open(path.c_str(), nullptr, nullptr, &table), PARKA_OK);
  ASSERT_EQ(parka_scan_plan(table, AsList({"filter=id <> 3"}).data(), &scan), PARKA_OK);
  parka_table_close(table);
  std::erase(ids, 3);
  EXPECT_EQ(FirstColumn(scan), ids);
}

TEST_F(CApiTest, SplitsKeepTheirSnapshot) {
  const ParkaCommit commit = Write("upsert", R"([[1, "a", 0], [2, "b", 0]])");
  ParkaScan* scan = nullptr;
  ASSERT_EQ(parka_scan_plan(table_, nullptr, &scan), PARKA_OK);
  char* position = nullptr;
  char* whole = nullptr;
  char** splits = nullptr;
  ASSERT_EQ(parka_scan_position(scan, &position), PARKA_OK);
  ASSERT_EQ(parka_scan_save(scan, &whole), PARKA_OK);
  ASSERT_EQ(parka_scan_split(scan, &splits), PARKA_OK);
  parka_scan_close(scan);
  EXPECT_EQ(Taken(position), commit.instant);
  Write("upsert", R"([[3, "a", 0]])");

  Texts saved = Taken(splits);
  saved.push_back(Taken(whole));
  std::vector<Ids> parts;
  for (const std::string& text : saved) {
    ASSERT_EQ(parka_scan_load(text.c_str(), nullptr, nullptr, &scan), PARKA_OK);
    parts.push_back(FirstColumn(scan));
  }
  EXPECT_EQ(parts, (std::vector<Ids>{{1}, {2}, {1, 2}}));
}

TEST_F(CApiTest, StagedRowsAreCommittedOnce) {
  const Texts names = {Stage("job", R"([[1, "a", 1]])"), Stage("job", R"([[1, "a", 2]])")};
  const std::string other = Stage("other job", R"([[9, "a", 9]])");
  EXPECT_TRUE(std::ranges::is_permutation(Staged("job"), names));
  EXPECT_EQ(Read(), Ids{});

  const ParkaCheckpoint step{.name = "feed", .expected = "", .value = "1"};
  for (const int status : {PARKA_OK, PARKA_CONFLICT}) {
    EXPECT_EQ(parka_table_write_staged(table_, "upsert", AsList(names).data(), &step, nullptr),
              status);
  }
  EXPECT_EQ(Read({"columns=n"}), Ids{2});
  char* value = nullptr;
  ASSERT_EQ(parka_table_checkpoint(table_, "feed", &value), PARKA_OK);
  EXPECT_EQ(Taken(value), "1");

  for (int i = 0; i < 2; ++i)
    EXPECT_EQ(parka_table_discard(table_, AsList(names).data()), PARKA_OK);
  EXPECT_EQ(Staged("job"), Texts{});
  EXPECT_EQ(Staged("other job"), Texts{other});
}

TEST_F(CApiTest, FailuresHaveACodeAndAMessage) {
  ParkaTable* table = nullptr;
  ParkaScan* scan = nullptr;
  EXPECT_EQ(Create(&table), PARKA_TABLE_EXISTS);
  EXPECT_EQ(parka_table_open(dir_.path().c_str(), nullptr, nullptr, &table), PARKA_TABLE_NOT_FOUND);
  EXPECT_EQ(parka_table_write(table_, "upsert", Rows(R"([[null, "a", 0]])"), nullptr, nullptr),
            PARKA_INVALID_INPUT);
  EXPECT_EQ(parka_table_write(table_, "merge", Rows("[]"), nullptr, nullptr),
            PARKA_INVALID_ARGUMENT);
  EXPECT_STREQ(parka_last_error(), "there is no operation 'merge'");
  for (const Texts& query : std::vector<Texts>{{"columns"},
                                               {"columns=none"},
                                               {"limit=-1"},
                                               {"meta=yes"},
                                               {"cdc=true"},
                                               {"colour=red"},
                                               {"since=earliest", "read_optimized=true"}}) {
    EXPECT_EQ(parka_scan_plan(table_, AsList(query).data(), &scan), PARKA_INVALID_ARGUMENT)
        << query[0];
  }
  for (const char* saved : {"", "no scan", "AAAA"})
    EXPECT_EQ(parka_scan_load(saved, nullptr, nullptr, &scan), PARKA_INVALID_ARGUMENT) << saved;
  EXPECT_EQ(table, nullptr);
  EXPECT_EQ(scan, nullptr);
}

TEST_F(CApiTest, NullArgumentsAreRefused) {
  ParkaTable* table = nullptr;
  ParkaScan* scan = nullptr;
  ASSERT_EQ(parka_scan_plan(table_, nullptr, &scan), PARKA_OK);
  char* text = nullptr;
  char** list = nullptr;
  ArrowSchema schema;
  const ParkaCheckpoint empty{};
  const std::vector<int> statuses = {
      parka_table_create(path_.c_str(), nullptr, nullptr, nullptr, &table),
      parka_table_open(nullptr, nullptr, nullptr, &table),
      parka_table_open(path_.c_str(), nullptr, nullptr, nullptr),
      parka_table_schema(nullptr, &schema),
      parka_table_schema(table_, nullptr),
      parka_table_describe(nullptr, &list),
      parka_table_describe(table_, nullptr),
      parka_scan_plan(nullptr, nullptr, &scan),
      parka_scan_plan(table_, nullptr, nullptr),
      parka_scan_read(nullptr, &stream_),
      parka_scan_read(scan, nullptr),
      parka_scan_position(nullptr, &text),
      parka_scan_position(scan, nullptr),
      parka_scan_save(nullptr, &text),
      parka_scan_save(scan, nullptr),
      parka_scan_split(nullptr, &list),
      parka_scan_split(scan, nullptr),
      parka_scan_load(nullptr, nullptr, nullptr, &scan),
      parka_table_checkpoint(nullptr, "a", &text),
      parka_table_checkpoint(table_, nullptr, &text),
      parka_table_checkpoint(table_, "a", nullptr),
      parka_table_write(nullptr, "upsert", Rows("[]"), nullptr, nullptr),
      parka_table_write(table_, nullptr, Rows("[]"), nullptr, nullptr),
      parka_table_write(table_, "upsert", nullptr, nullptr, nullptr),
      parka_table_write(table_, "upsert", Rows("[]"), &empty, nullptr),
      parka_table_stage(nullptr, "a", Rows("[]"), &text),
      parka_table_stage(table_, nullptr, Rows("[]"), &text),
      parka_table_stage(table_, "a", Rows("[]"), nullptr),
      parka_table_stage(table_, "a", &stream_, &text),  // which the last call released
      parka_table_staged(nullptr, "a", &list),
      parka_table_staged(table_, nullptr, &list),
      parka_table_staged(table_, "a", nullptr),
      parka_table_write_staged(nullptr, "upsert", nullptr, nullptr, nullptr),
      parka_table_write_staged(table_, "upsert", nullptr, nullptr, nullptr),
      parka_table_discard(nullptr, nullptr)};
  EXPECT_EQ(statuses, std::vector(statuses.size(), PARKA_INVALID_ARGUMENT));
  parka_scan_close(scan);
  parka_scan_close(nullptr);
  parka_table_close(nullptr);
}

TEST_F(CApiTest, CallbacksHearNotesAndInterrupt) {
  std::string notes;
  const ParkaCallbacks callbacks{
      .note = [](void* context, const char* note) { *static_cast<std::string*>(context) += note; },
      .interrupted = [](void* context) { return int{static_cast<std::string*>(context)->empty()}; },
      .context = &notes};
  const char* options[] = {"hoodie.upsert.shuffle.parallelism=2", nullptr};
  ParkaTable* table = nullptr;
  ASSERT_EQ(parka_table_open(path_.c_str(), options, &callbacks, &table), PARKA_OK);
  EXPECT_NE(notes.find("ignoring"), std::string::npos);
  notes.clear();
  EXPECT_EQ(parka_table_write(table, "upsert", Rows(R"([[1, "a", 0]])"), nullptr, nullptr),
            PARKA_INTERRUPTED);
  parka_table_close(table);
  EXPECT_EQ(Read(), Ids{});
}

}  // namespace
}  // namespace parka
