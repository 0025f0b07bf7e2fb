// The byte formats against every file of the tables that Hudi wrote.
#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "format/avro/arrow_schema.h"
#include "format/avro/container.h"
#include "format/avro/container_blocks.h"
#include "format/log_block.h"
#include "format/log_content.h"
#include "format/properties.h"
#include "testing/testing.h"

namespace parka {
namespace {

namespace fs = std::filesystem;

struct SampleFile {
  std::string path;
  std::string bytes;
};

void Unzip(const fs::path& archives, const fs::path& folder) {
  const std::string program =
      "import pathlib, sys, zipfile\n"
      "for p in pathlib.Path(sys.argv[1]).glob('*.zip'):\n"
      "  zipfile.ZipFile(p).extractall(pathlib.Path(sys.argv[2], p.stem))";
  std::vector<std::string> words = {"python3", "-c", program, archives, folder};
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = 0;
  ASSERT_EQ(posix_spawnp(&child, argv[0], nullptr, nullptr, argv.data(), environ), 0);
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_EQ(status, 0);
}

class FormatSamples : public ::testing::Test {
 protected:
  void SetUp() override {
    if (testing::SamplesDir().empty()) GTEST_SKIP() << "PARKA_SAMPLES names no sample tables";
  }

  static const std::vector<SampleFile>& Files() {
    static const std::vector<SampleFile> files = [] {
      const testing::TempDir folder;
      Unzip(testing::SamplesDir() / "tables", folder.path());
      std::vector<SampleFile> found;
      for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
        const fs::path& path = entry.path();
        if (!entry.is_regular_file() || path.filename().string().starts_with("._") ||
            path.extension() == ".crc" || path.extension() == ".parquet") {
          continue;
        }
        std::ostringstream bytes;
        bytes << std::ifstream(path, std::ios::binary).rdbuf();
        found.push_back({path.lexically_relative(folder.path()), bytes.str()});
      }
      return found;
    }();
    return files;
  }
};

TEST_F(FormatSamples, LogBlocksEncodeBackToTheSameBytes) {
  std::map<LogBlockType, int> seen;
  for (const SampleFile& file : Files()) {
    if (file.path.find(".log.") == std::string::npos) continue;
    SCOPED_TRACE(file.path);
    std::int64_t framed_bytes = 0;
    for (const LogBlock& block : ParseLogFile(std::make_shared<arrow::Buffer>(file.bytes))) {
      ASSERT_EQ(block.damage, "");
      ++seen[block.type];
      for (const BufferPtr& piece : FrameLogBlock(block)) framed_bytes += piece->size();
      std::int64_t count = 1 << 20;
      if (block.type == LogBlockType::kAvroData) {
        const std::string& schema = block.Header(LogHeader::kSchema);
        const BatchPtr rows =
            DecodeAvroBlock(*block.content, schema, avro::ToArrowSchema(schema)->field_names());
        EXPECT_TRUE(rows->ValidateFull().ok());
        EXPECT_TRUE(EncodeAvroBlock(*rows, schema)->Equals(*block.content));
        EXPECT_EQ(avro::AddMetaColumns(avro::RemoveMetaColumns(schema)), schema);
        count = rows->num_rows();
      } else if (block.type == LogBlockType::kDelete) {
        const DeletedKeys deletes = DecodeDeleteBlock(*block.content, {arrow::int64()});
        count = deletes.keys->length();
        EXPECT_EQ(deletes.ordering[0]->null_count(), count);
      }
      if (const std::string& header = block.Header(LogHeader::kRecordPositions); !header.empty()) {
        EXPECT_EQ(EncodeRecordPositions(DecodeRecordPositions(header, count)), header);
      }
    }
    EXPECT_EQ(framed_bytes, file.bytes.size());
  }
  for (const auto type : {LogBlockType::kCommand, LogBlockType::kDelete, LogBlockType::kAvroData,
                          LogBlockType::kHFileData, LogBlockType::kParquetData}) {
    EXPECT_GT(seen[type], 0);
  }
}

TEST_F(FormatSamples, ContainersKeepTheirSchemaAndValuesWhenRewritten) {
  const auto schema_of = [](const std::string& bytes) {
    return avro::BlockReader(arrow::io::BufferReader::FromString(bytes)).schema_json();
  };
  int seen = 0;
  for (const SampleFile& file : Files()) {
    if (!file.bytes.starts_with("Obj\x01")) continue;
    SCOPED_TRACE(file.path);
    const std::vector<Json> records = avro::ReadContainer(file.bytes);
    ASSERT_EQ(records.size(), 1);
    const std::string rewritten = avro::WriteContainer(schema_of(file.bytes), records[0]);
    ASSERT_EQ(schema_of(rewritten), schema_of(file.bytes));
    ASSERT_EQ(avro::ReadContainer(rewritten), records);
    ++seen;
  }
  EXPECT_GT(seen, 0);
}

TEST_F(FormatSamples, DerivedSchemasEqualThoseInSparksCommits) {
  int seen = 0;
  for (const SampleFile& file : Files()) {
    if (!file.path.ends_with("commit") || file.path.find("/metadata/") != std::string::npos)
      continue;
    const Json commit = file.bytes.starts_with("Obj") ? avro::ReadContainer(file.bytes).at(0)
                                                      : Json::parse(file.bytes);
    const std::string schema = commit.value("/extraMetadata/schema"_json_pointer, "");
    const std::string space = schema.empty() ? "" : Json::parse(schema).value("namespace", "");
    if (!space.starts_with("hoodie.")) continue;
    SCOPED_TRACE(file.path);
    const std::string data_schema = avro::RemoveMetaColumns(schema);
    const SchemaPtr columns = avro::ToArrowSchema(data_schema);
    ASSERT_EQ(avro::FromArrowSchema(*columns, space.substr(7)), data_schema);
    ASSERT_EQ(avro::EvolveSchema(schema, *avro::ToArrowSchema(schema)), schema);
    ++seen;
  }
  EXPECT_GT(seen, 0);
}

TEST_F(FormatSamples, PropertiesFormatAsJavasLines) {
  int seen = 0;
  for (const SampleFile& file : Files()) {
    if (!file.path.ends_with("/hoodie.properties")) continue;
    std::istringstream lines(FormatProperties(ParseProperties(file.bytes)));
    for (std::string line; std::getline(lines, line); ++seen) {
      EXPECT_NE(("\n" + file.bytes + "\n").find("\n" + line + "\n"), std::string::npos)
          << file.path << ": " << line;
    }
  }
  EXPECT_GT(seen, 0);
}

}  // namespace
}  // namespace parka
