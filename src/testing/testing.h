// Helpers shared by the C++ tests.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "base/arrow_types.h"
#include "parka/error.h"

namespace parka::testing {

ArrayPtr ArrayOf(const TypePtr& type, std::string_view json);
// `json` is an array of rows, each an object or an array.
BatchPtr BatchOf(const SchemaPtr& schema, std::string_view json);

// A fresh folder, removed with this object.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// The folder of tables that Hudi wrote, from $PARKA_SAMPLES; empty if it is absent.
std::filesystem::path SamplesDir();

// Succeeds if `body` throws an Error with this code whose message holds `text`.
template <typename Body>
::testing::AssertionResult Throws(ErrorCode code, std::string_view text, Body&& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.code() == code && std::string_view(error.what()).find(text) != std::string::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure()
           << "threw code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return ::testing::AssertionFailure() << "did not throw";
}

}  // namespace parka::testing
