#include "storage/file_cache.h"

#include <gtest/gtest.h>

namespace parka {
namespace {

struct Sized {
  std::int64_t size;
  std::int64_t bytes() const { return size; }
};

class FileCacheTest : public ::testing::Test {
 protected:
  bool Learns(const std::string& path, std::int64_t modified_ms = 0, std::int64_t size = 10) {
    bool learnt = false;
    last_ = cache_.Get(path, {.modified_ms = modified_ms}, /*bytes_max=*/30, [&] {
      learnt = true;
      return std::make_shared<Sized>(size);
    });
    return learnt;
  }
  Sized& last() { return *last_; }

 private:
  FileCache<Sized> cache_;
  std::shared_ptr<Sized> last_;
};

TEST_F(FileCacheTest, LearnsAChangedFileAgain) {
  EXPECT_TRUE(Learns("a"));
  EXPECT_FALSE(Learns("a"));
  EXPECT_TRUE(Learns("a", 1));
  EXPECT_FALSE(Learns("a", 1));
}

TEST_F(FileCacheTest, DropsWhatWasUsedLeastLately) {
  for (const char* path : {"a", "b", "c", "a", "d"}) Learns(path);
  EXPECT_FALSE(Learns("a"));
  EXPECT_FALSE(Learns("c"));
  EXPECT_TRUE(Learns("b"));
}

TEST_F(FileCacheTest, CountsGrowthAndDoesNotMakeRoomForWhatCannotFit) {
  Learns("a");
  EXPECT_TRUE(Learns("huge", 0, 31));
  EXPECT_EQ(last().size, 31);
  EXPECT_FALSE(Learns("a"));
  Learns("b");
  last().size = 25;
  EXPECT_FALSE(Learns("b"));
  EXPECT_TRUE(Learns("a"));
}

}  // namespace
}  // namespace parka
