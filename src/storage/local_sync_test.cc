#include "storage/local_sync.h"

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "testing/testing.h"

namespace parka {
namespace {

TEST(LocalSync, LeavesOutAFolderOnlyUntilItChanges) {
  const testing::TempDir dir;
  const std::vector<std::string> ancestors = {dir.path().string()};
  LocalSync sync;
  const auto wait_until_left_out = [&] {
    for (int tries = 0; tries < 1'000 && sync.Sync({}, ancestors) > 0; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    EXPECT_EQ(sync.Sync({}, ancestors), 0);
  };
  EXPECT_EQ(sync.Sync({}, ancestors), 1);
  wait_until_left_out();
  EXPECT_EQ(sync.Sync(ancestors, {}), 1);

  // Many of these fall within one tick of the file system's clock.
  for (int i = 0; i < 20; ++i) {
    std::filesystem::create_directory(dir.path() / std::to_string(i));
    EXPECT_EQ(sync.Sync({}, ancestors), 1);
  }
  wait_until_left_out();
  std::filesystem::remove_all(dir.path());
  std::filesystem::create_directory(dir.path());
  EXPECT_EQ(sync.Sync({}, ancestors), 1);
}

}  // namespace
}  // namespace parka
