#include "timeline/timeline.h"

#include "table/file_names.h"
#include "testing/faulty_storage.h"
#include "testing/testing.h"
#include "timeline/instant_time.h"

namespace parka {
namespace {

using testing::Throws;

TEST(InstantFileName, ParsesWhatItBuildsAndNothingElse) {
  for (const char* name : {"12.commit.requested", "12.inflight", "12.commit", "12_34.deltacommit",
                           "12.compaction.inflight", "12.clustering.requested", "12_13.rollback"}) {
    const std::optional<Instant> instant = ParseInstantFileName(name);
    ASSERT_TRUE(instant) << name;
    EXPECT_EQ(InstantFileName(*instant), name);
  }
  for (const char* name :
       {"hoodie.properties", ".12.commit.crc", "12.commit.tmp", "12", "x.commit"}) {
    EXPECT_FALSE(ParseInstantFileName(name)) << name;
  }
}

TEST(DataFileName, ParsesWhatItBuildsAndNothingElse) {
  for (const char* name : {".a-0_12.log.1_0-26-85", ".a-0_12.log.10", ".a-0_12.log.2_1-0-1.cdc"}) {
    EXPECT_EQ(LogFileName::Parse(name).value().ToString(), name);
  }
  EXPECT_EQ(BaseFileName::Parse("a-0_0-1-2_12.parquet").value().instant, "12");
  for (const char* name : {"..a-0_12.log.1_0-26-85.crc", ".a-0_0-1-2_12.parquet.crc",
                           "data.parquet", "a-0_0-1-2_12.parquet.tmp", ".a-0_12.log.x_0-0-0"}) {
    EXPECT_FALSE(LogFileName::Parse(name) || BaseFileName::Parse(name)) << name;
  }
}

TEST(UserTime, TakesInstantsDatesAndTimes) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"20240131093000123", "20240131093000123"},
      {"20240131093000", "20240131093000999"},
      {"20240131", "20240131000000000"},
      {" 2024-01-31 ", "20240131000000000"},
      {"2024-01-31 09:30", "20240131093000999"},
      {"2024-01-31T09:30:05.5", "20240131093005500"},
      {"2024-01-31T09:30:05.123456Z", "20240131033005123"},
      {"2024-01-31 09:30:05.000+05:30", "20240130220005000"},
      {"000", "0"},
      {"Earliest", "0"},
  };
  const TimeZone chicago = TimeZone::Parse("-06:00").value();
  for (const auto& [text, time] : cases) EXPECT_EQ(ParseUserTime(text, chicago), time) << text;
  for (const char* text :
       {"", "yesterday", "2024-02-30", "01/02/2024", "2024-01-31 25:00", "1706693400"}) {
    EXPECT_TRUE(Throws(ErrorCode::kInvalidArgument, "is not a time", [&] {
      ParseUserTime(text, chicago);
    })) << text;
  }
}

TEST(CommitMetadata, SurvivesBothFormats) {
  const CommitMetadata written{
      .operation = "INSERT_OVERWRITE",
      .stats = {{.partition = "é", .file_id = "a-0", .path = "é/f", .inserts = 2, .bytes = 9}},
      .extra = {{"schema", "{}"}},
      .replaced = {{{"é", {"b-0"}}}}};
  for (const MetadataFormat format : {MetadataFormat::kJson, MetadataFormat::kAvro}) {
    const CommitMetadata read = ParseCommitMetadata(FormatCommitMetadata(written, format));
    EXPECT_EQ(read.operation, written.operation);
    EXPECT_EQ(read.extra, written.extra);
    EXPECT_EQ(read.replaced, written.replaced);
    ASSERT_EQ(read.stats.size(), 1U);
    EXPECT_EQ(read.stats[0].path, "é/f");
    EXPECT_EQ(read.stats[0].prev_commit, "null");
    EXPECT_EQ(read.stats[0].inserts, 2);
    EXPECT_EQ(read.stats[0].bytes, 9);
  }
}

TEST(Timeline, JoinsStatesAndCountsEarlierTimesAsArchived) {
  const testing::TempDir dir;
  const std::shared_ptr<Storage> storage = OpenStorage(dir.path());
  for (const char* name :
       {"10_11.deltacommit", "10_15.savepoint", "20.deltacommit.inflight", "30_45.deltacommit",
        "40.compaction.requested", "40.compaction.inflight", "40_41.commit"}) {
    storage->Put(JoinPath("t", name), "");
  }
  const Timeline timeline(storage, {"t", "t/history", true}, std::make_shared<CommitCache>());
  EXPECT_EQ(timeline.FindWrite("40")->action, Action::kCompaction);
  EXPECT_EQ(timeline.CompletionOf("30"), "45");
  EXPECT_EQ(timeline.NewestTime(), "45");
  ASSERT_EQ(timeline.pending_writes().size(), 1U);
  for (const char* time : {"05", "10", "12", "30", "40"})
    EXPECT_TRUE(timeline.IsCommitted(time)) << time;
  for (const char* time : {"20", "35", "50"}) EXPECT_FALSE(timeline.IsCommitted(time)) << time;
}

// Its first listing misses one commit and shows the next; by the second there is yet another.
class TornStorage final : public testing::FaultyStorage {
 public:
  explicit TornStorage(std::shared_ptr<Storage> inner)
      : FaultyStorage(std::move(inner), 0, false) {}

  std::vector<DirEntry> List(const std::string&) const override {
    std::vector<DirEntry> entries;
    for (int time = 1000; time <= (listings_ == 0 ? 1300 : 1301); ++time) {
      if (time != 1299 || listings_ > 0) entries.push_back({Concat(time, "_", time, ".commit")});
    }
    ++listings_;
    return entries;
  }

 private:
  mutable int listings_ = 0;
};

TEST(Timeline, NeverShowsACommitWithoutTheOnesBefore) {
  const testing::TempDir dir;
  const Timeline timeline(std::make_shared<TornStorage>(OpenStorage(dir.path())),
                          {"t", "t/history", true}, std::make_shared<CommitCache>());
  EXPECT_TRUE(timeline.IsCommitted("1299"));
  EXPECT_EQ(timeline.NewestTime(), "1300");
}

}  // namespace
}  // namespace parka
