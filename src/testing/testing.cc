#include "testing/testing.h"

#include <arrow/array.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <cstdlib>

#include "base/error.h"

namespace parka::testing {

ArrayPtr ArrayOf(const TypePtr& type, std::string_view json) {
  return Unwrap(arrow::json::ArrayFromJSONString(type, json));
}

BatchPtr BatchOf(const SchemaPtr& schema, std::string_view json) {
  return Unwrap(
      arrow::RecordBatch::FromStructArray(ArrayOf(arrow::struct_(schema->fields()), json)));
}

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "parka-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) Fail(ErrorCode::kIo, "cannot create ", name);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path SamplesDir() {
  const char* folder = std::getenv("PARKA_SAMPLES");
  return folder != nullptr && std::filesystem::is_directory(folder) ? folder : "";
}

}  // namespace parka::testing
