// Delete blocks and record positions. Data blocks are tested in avro/codec_test.cc.
#include "format/log_content.h"

#include <arrow/array.h>
#include <arrow/buffer.h>

#include <numeric>
#include <set>

#include "format/bytes.h"
#include "format/roaring.h"
#include "testing/bytes.h"
#include "testing/testing.h"

namespace parka {
namespace {

using testing::ArrayOf;
using testing::Bytes;
using testing::Throws;
using Positions = std::vector<std::int64_t>;

// One delete of the key "k" with this ordering value.
std::string DeleteBlock(std::string_view ordering) {
  const std::string payload = Bytes("02 02 02 'k' 00") + Bytes(ordering) + Bytes("00");
  ByteSink block;
  block.AppendBig<std::uint32_t>(3);
  block.AppendBig<std::uint32_t>(payload.size());
  block.Append(payload);
  return std::string(block.view());
}

DeletedKeys Decode(const std::string& content, const std::vector<TypePtr>& types) {
  DeletedKeys deletes = DecodeDeleteBlock(arrow::Buffer(content), types);
  EXPECT_TRUE(deletes.keys->ValidateFull().ok());
  for (const ArrayPtr& values : deletes.ordering) {
    EXPECT_TRUE(values->ValidateFull().ok());
    EXPECT_EQ(values->length(), deletes.keys->length());
  }
  return deletes;
}

TEST(DeleteBlock, MatchesHudisBytes) {
  const std::string bytes =
      Bytes("00000003 0000001c 02 02 0e 'TXN-002' 02 1a '2024/01/15/11' 04 00 00");
  const DeletedKeys deletes = Decode(bytes, {arrow::int64()});
  EXPECT_TRUE(deletes.keys->Equals(ArrayOf(arrow::utf8(), R"(["TXN-002"])")));
  EXPECT_TRUE(deletes.ordering[0]->IsNull(0));
  EXPECT_EQ(EncodeDeleteBlock(deletes, "2024/01/15/11")->ToString(), bytes);
  EXPECT_EQ(EncodeDeleteBlock({deletes.keys}, "2024/01/15/11")->ToString(), bytes);

  const std::string empty = Bytes("00000003 00000001 00");
  EXPECT_EQ(EncodeDeleteBlock(Decode(empty, {arrow::int64()}), "")->ToString(), empty);
}

TEST(DeleteBlock, IntegerOrderingValuesRoundTripFromSlices) {
  const ArrayPtr keys = ArrayOf(arrow::utf8(), R"(["x", "a", "é", ""])")->Slice(1);
  for (const ArrayPtr& ordering : {ArrayOf(arrow::int32(), "[9, -5, null, 2147483647]"),
                                   ArrayOf(arrow::int64(), "[9, 0, null, -9223372036854775808]")}) {
    const BufferPtr content = EncodeDeleteBlock({keys, {ordering->Slice(1)}}, "p");
    const DeletedKeys deletes = Decode(content->ToString(), {ordering->type()});
    EXPECT_TRUE(deletes.keys->Equals(keys));
    EXPECT_TRUE(deletes.ordering[0]->Equals(ordering->Slice(1)));
  }
}

TEST(DeleteBlock, OrderingValuesTakeTheColumnsType) {
  const TypePtr millis = arrow::timestamp(arrow::TimeUnit::MILLI, "UTC");
  const TypePtr micros = arrow::timestamp(arrow::TimeUnit::MICRO);
  const TypePtr time = arrow::time64(arrow::TimeUnit::MICRO);
  const char* const one_and_a_half = "12 0e 05543df729c000";
  const std::vector<std::tuple<const char*, TypePtr, const char*>> cases = {
      {"00", arrow::int64(), "[null]"},
      {"02 01", arrow::boolean(), "[true]"},
      {"04 00", arrow::utf8(), "[null]"},
      {"04 00", arrow::int32(), "[null]"},
      {"04 0a", arrow::int64(), "[5]"},
      {"04 0a", arrow::float64(), "[5]"},
      {"04 0a", arrow::date32(), "[5]"},
      {"04 0a", arrow::utf8(), "[null]"},
      {"04 0a", arrow::list(arrow::int32()), "[null]"},
      {"06 00", arrow::int64(), "[0]"},
      {"06 0a", micros, "[5]"},
      {"06 8080808020", arrow::int32(), "[null]"},
      {"08 cdcccc3d", arrow::float32(), "[0.1]"},
      {"08 cdcccc3d", arrow::float64(), "[0.1]"},
      {"0a 000000000000f83f", arrow::float64(), "[1.5]"},
      {"0a 000000000000f83f", arrow::int64(), "[null]"},
      {"0c 04 'ab'", arrow::binary(), R"(["ab"])"},
      {"0c 04 'ab'", arrow::fixed_size_binary(2), R"(["ab"])"},
      {"0c 04 'ab'", arrow::fixed_size_binary(3), "[null]"},
      {"0c 02 ff", arrow::utf8(), "[null]"},
      {"0e 04 'ab'", arrow::utf8(), R"(["ab"])"},
      {"0e 02 '1'", arrow::int64(), "[null]"},
      {"10 00", arrow::date32(), "[0]"},
      {one_and_a_half, arrow::decimal128(5, 2), R"(["1.50"])"},
      {one_and_a_half, arrow::decimal128(20, 18), R"(["1.500000000000000000"])"},
      {one_and_a_half, arrow::decimal128(5, 0), "[null]"},
      {one_and_a_half, arrow::decimal128(2, 2), "[null]"},
      {"14 0a", time, "[5]"},
      {"14 09", time, "[null]"},
      {"16 a01f", micros, "[2000]"},
      {"16 a01f", millis, "[2]"},
      {"18 02 02 06 0a 00", arrow::int64(), "[5]"},
      {"18 00", arrow::int64(), "[null]"},
  };
  for (const auto& [bytes, type, expected] : cases) {
    const ArrayPtr actual = Decode(DeleteBlock(bytes), {type}).ordering[0];
    EXPECT_TRUE(actual->Equals(ArrayOf(type, expected)))
        << bytes << " as " << *type << ": " << *actual;
  }
}

TEST(DeleteBlock, SeveralOrderingValuesCountOnlyTogether) {
  const std::vector<TypePtr> types = {arrow::int32(), arrow::date32()};
  const DeletedKeys both = Decode(DeleteBlock("18 02 04 04 00 18 0e 00"), types);
  EXPECT_TRUE(both.ordering[0]->Equals(ArrayOf(types[0], "[0]")));
  EXPECT_TRUE(both.ordering[1]->Equals(ArrayOf(types[1], "[7]")));
  for (const char* bytes :
       {"04 02", "18 02 02 04 02 00", "18 02 04 04 02 0e 00 00", "18 02 06 04 02 10 02 04 02 00"}) {
    const DeletedKeys deletes = Decode(DeleteBlock(bytes), types);
    EXPECT_TRUE(deletes.ordering[0]->IsNull(0) && deletes.ordering[1]->IsNull(0)) << bytes;
  }
  EXPECT_EQ(Decode(DeleteBlock("18 02 02 04 02 00"), {}).keys->length(), 1);
}

TEST(DeleteBlock, RefusesKryoAndDamage) {
  EXPECT_TRUE(
      Throws(ErrorCode::kUnsupported, "Kryo", [] { Decode(Bytes("00000002 00000000"), {}); }));
  EXPECT_TRUE(Throws(ErrorCode::kCorrupt, "no record key",
                     [] { Decode(Bytes("00000003 00000005 02 00 00 00 00"), {}); }));
  EXPECT_TRUE(Throws(ErrorCode::kCorrupt, "ordering", [] { Decode(DeleteBlock("1a"), {}); }));
  const std::string block = DeleteBlock("18 02 06 12 0e 05543df729c000 0e 04 'ab' 14 0a 00");
  const std::vector<TypePtr> types = {arrow::decimal128(38, 30), arrow::utf8(),
                                      arrow::time64(arrow::TimeUnit::MICRO)};
  EXPECT_GT(testing::CountRefusedMutations(block, 3000, [&](const auto& b) { Decode(b, types); }),
            0);
}

TEST(RecordPositions, MatchHudisHeader) {
  const std::string header = "AQAAAAAAAAAAAAAAOjAAAAEAAAAAAAEAEAAAAAAAAgA=";
  EXPECT_EQ(EncodeRecordPositions(Positions{0, 2}), header);
  EXPECT_EQ(DecodeRecordPositions(header, 2), (Positions{0, 2}));
  EXPECT_TRUE(
      Throws(ErrorCode::kCorrupt, "more than 1", [&] { DecodeRecordPositions(header, 1); }));
  EXPECT_TRUE(Throws(ErrorCode::kCorrupt, "positions", [] { DecodeRecordPositions("A*==", 9); }));
  EXPECT_TRUE(
      Throws(ErrorCode::kInternal, "ascend", [] { EncodeRecordPositions(Positions{1, 1}); }));
}

TEST(RecordPositions, ConsecutiveOnesBecomeARun) {
  Positions positions(1000);
  std::iota(positions.begin(), positions.end(), 5);
  EXPECT_EQ(EncodeRoaring(positions),
            Bytes("0100000000000000 00000000 3b300000 01 0000 e703 0100 0500 e703"));
}

// Sparse, dense and consecutive stretches, some beyond 32 bits.
Positions RandomPositions(std::mt19937& random) {
  std::set<std::int64_t> positions;
  for (auto stretches = random() % 7; stretches > 0; --stretches) {
    std::int64_t next = static_cast<std::int64_t>(random() % 2 << 32 | random() % 500'000);
    const std::uint32_t gap_max = std::array{1, 3, 300}[random() % 3];
    for (auto n = random() % (gap_max == 300 ? 500 : 7000); n > 0; --n) {
      positions.insert(next += static_cast<std::int64_t>(1 + random() % gap_max));
    }
  }
  return {positions.begin(), positions.end()};
}

TEST(RecordPositions, RandomSetsRoundTripAndSurviveDamage) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  int refused = 0;
  for (int round = 0; round < 25; ++round) {
    const Positions positions = RandomPositions(random);
    const std::int64_t count = std::ssize(positions);
    ASSERT_EQ(DecodeRecordPositions(EncodeRecordPositions(positions), count), positions);
    refused += testing::CountRefusedMutations(EncodeRoaring(positions), 50, [&](const auto& bytes) {
      EXPECT_LE(std::ssize(DecodeRoaring(bytes, count)), count);
    });
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace parka
