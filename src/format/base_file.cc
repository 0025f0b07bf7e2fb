#include "format/base_file.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/handle_cache.h"
#include "base/rows.h"
#include "format/orc/orc_file.h"
#include "format/parquet/file_layout.h"
#include "format/parquet/parquet_file.h"
#include "storage/file_cache.h"

namespace parka {
namespace {

// Whether picking `rows` out of pages is less work than decoding all `group_rows`.
bool AreFew(std::span<const std::int32_t> rows, std::int64_t group_rows) {
  constexpr std::int64_t kAlwaysFew = 64;
  constexpr std::int64_t kCostOfGap = 16;  // in rows
  std::int64_t cost = std::ssize(rows);
  for (size_t i = 1; i < rows.size(); ++i) cost += rows[i] == rows[i - 1] + 1 ? 0 : kCostOfGap;
  return std::ssize(rows) <= kAlwaysFew || cost <= group_rows / 2;
}

}  // namespace

std::unique_ptr<BaseFile> BaseFile::Open(const Storage& storage, const std::string& path) {
  if (path.ends_with(".orc")) {
    return std::make_unique<OrcFile>(storage.Open(path), storage.Locate(path));
  }
  return std::make_unique<ParquetFile>(storage.Open(path), storage.Locate(path));
}

std::unique_ptr<BaseFile> BaseFile::Open(const Storage& storage, const std::string& path,
                                         HandleCache& cache, std::int64_t cache_bytes) {
  const std::optional<FileStatus> status = storage.Stat(path);
  if (!status || path.ends_with(".orc")) return Open(storage, path);
  std::unique_ptr<ParquetFile> file;
  const auto open = [&](std::shared_ptr<FileLayout> layout) {
    file =
        std::make_unique<ParquetFile>(storage.Open(path), storage.Locate(path), std::move(layout));
    return file->layout();
  };
  auto layout = cache.Get<FileCache<FileLayout>>()->Get(path, *status, cache_bytes,
                                                        [&] { return open(nullptr); });
  if (!file) open(std::move(layout));
  return file;
}

int BaseFile::GroupOf(std::int64_t position) const {
  return static_cast<int>(std::ranges::upper_bound(first_rows_, position) - first_rows_.begin()) -
         1;
}

void BaseFile::ReadRows(int group, const SchemaPtr& columns, std::span<const std::int32_t> rows,
                        const Visitor& visit) const {
  if (rows.empty()) return;
  const bool few = AreFew(rows, RowsIn(group));
  arrow::ArrayVector paged;
  arrow::FieldVector others;
  for (const FieldPtr& field : columns->fields()) {
    paged.push_back(few ? ReadPages(group, *field, rows) : nullptr);
    if (!paged.back()) others.push_back(field);
  }
  if (others.empty()) {
    visit(arrow::RecordBatch::Make(columns, std::ssize(rows), std::move(paged)), 0);
    return;
  }
  std::int64_t done = 0;
  Read(group, arrow::schema(others), [&](const BatchPtr& batch, std::int64_t first_row) {
    std::vector<std::int32_t> wanted;
    for (; !rows.empty() && rows[0] < first_row + batch->num_rows(); rows = rows.subspan(1)) {
      wanted.push_back(static_cast<std::int32_t>(rows[0] - first_row));
    }
    if (wanted.empty()) return true;
    const std::int64_t count = std::ssize(wanted);
    const BatchPtr taken = count == batch->num_rows() ? batch : TakeRows(batch, wanted);
    arrow::ArrayVector arrays;
    int other = 0;
    for (const ArrayPtr& whole : paged) {
      arrays.push_back(whole ? whole->Slice(done, count) : taken->column(other++));
    }
    const std::int64_t first = std::exchange(done, done + count);
    return visit(arrow::RecordBatch::Make(columns, count, std::move(arrays)), first) &&
           !rows.empty();
  });
}

BatchPtr BaseFile::ReadAll(int group, const SchemaPtr& columns) const {
  std::vector<BatchPtr> batches;
  Read(group, columns, [&](BatchPtr rows, std::int64_t) {
    batches.push_back(std::move(rows));
    return true;
  });
  return ConcatenateRows(columns, batches);
}

}  // namespace parka
