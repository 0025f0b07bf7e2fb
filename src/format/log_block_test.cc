#include "format/log_block.h"

#include <arrow/buffer.h>

#include "testing/bytes.h"
#include "testing/testing.h"

namespace parka {
namespace {

using testing::Bytes;

std::string Frame(const LogBlock& block) {
  std::string bytes;
  for (const BufferPtr& piece : FrameLogBlock(block)) bytes += piece->ToString();
  return bytes;
}

std::string DataBlock(const std::string& instant) {
  return Frame({.type = LogBlockType::kAvroData,
                .headers = {{LogHeader::kInstantTime, instant}},
                .content = arrow::Buffer::FromString("content")});
}

std::vector<LogBlock> Parse(const std::string& bytes) {
  return ParseLogFile(arrow::Buffer::FromString(bytes));
}

// Each block's instant, after "!" if the block is corrupt.
std::string Outline(const std::string& bytes) {
  std::string outline;
  for (const LogBlock& block : Parse(bytes)) {
    EXPECT_EQ(block.type == LogBlockType::kCorrupt, !block.damage.empty());
    outline += (block.damage.empty() ? "[" : "[!") + block.Header(LogHeader::kInstantTime) + "]";
  }
  return outline;
}

TEST(LogBlock, ParsesHudisRollbackBlock) {
  const auto blocks = Parse(
      Bytes("'#HUDI#' 000000000000005b 00000001 00000000 00000003"
            "00000000 00000011 '20250126040936578' 00000003 00000001 '0'"
            "00000001 00000011 '20250126040826878' 0000000000000000 00000000 0000000000000061"));
  ASSERT_EQ(blocks.size(), 1);
  EXPECT_EQ(blocks[0].type, LogBlockType::kCommand);
  EXPECT_EQ(blocks[0].Header(LogHeader::kTargetInstantTime), "20250126040826878");
  EXPECT_EQ(blocks[0].Header(LogHeader::kSchema), "");
  EXPECT_EQ(blocks[0].content, nullptr);
}

TEST(LogBlock, FramesContentAndFindsItAgain) {
  const std::string first = DataBlock("1");
  EXPECT_EQ(first,
            Bytes("'#HUDI#' 0000000000000030 00000001 00000003 00000001 00000000 00000001 '1'"
                  "0000000000000007 'content' 00000000 0000000000000036"));
  const auto blocks = Parse(first + DataBlock("2"));
  ASSERT_EQ(blocks.size(), 2);
  EXPECT_EQ(blocks[1].offset, first.size());
  EXPECT_EQ(blocks[1].content->ToString(), "content");
}

TEST(LogBlock, DamageBecomesCorruptBlocksAndParsingResumes) {
  const std::string a = DataBlock("a");
  const std::string b = DataBlock("b");
  const auto with_byte = [&](std::size_t at, char byte) {
    return std::string(a).replace(at, 1, 1, byte);
  };
  EXPECT_EQ(Outline(""), "");
  EXPECT_EQ(Outline("junk" + b), "[!][b]");
  EXPECT_EQ(Outline(a + "#HU"), "[a][!]");
  EXPECT_EQ(Outline(a + "padding" + b), "[!a][b]");
  EXPECT_EQ(Outline(a.substr(0, 45) + b), "[!a][b]");
  EXPECT_EQ(Outline(a.substr(0, 6) + b), "[!][b]");
  EXPECT_EQ(Outline(b + a.substr(0, a.size() - 1)), "[b][!a]");
  for (const std::size_t at : {6, 13, 17, 21, 42, 53, 61}) {  // lengths, version, type, footers
    EXPECT_EQ(Outline(with_byte(at, 9) + b), "[!a][b]") << at;
  }
  EXPECT_EQ(Outline(with_byte(29, 77) + b), "[!][b]");  // an unknown header
}

TEST(LogBlock, MutatedFilesParseWithoutThrowing) {
  const std::string file = DataBlock("a") + DataBlock("b") + DataBlock("c");
  EXPECT_EQ(testing::CountRefusedMutations(file, 3000, Outline), 0);
}

}  // namespace
}  // namespace parka
