// A worker's share of a Parquet file, as another engine has cut it.
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/uri.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <map>

#include "api/handles.h"
#include "base/error.h"
#include "base/text.h"
#include "format/parquet/flat_chunk.h"
#include "format/parquet/prefetch.h"
#include "parka/distributed.h"
#include "table/parquet_input.h"

namespace parka {
namespace {

// Twice the usual row group, which Hadoop's own reader holds whole.
constexpr std::int64_t kFetchedBytesMax = std::int64_t{256} << 20;

std::shared_ptr<Storage> FolderOfFile(const std::string& path, Options options) {
  std::erase_if(options, [](const auto& option) { return !IsStorageOption(option.first); });
  const size_t slash = path.rfind('/');
  return MakeContext(slash == std::string::npos ? "." : path.substr(0, slash + 1), {}, options, {})
      .storage;
}

InputFile OpenAsListed(const Storage& folder, const ParquetRange& range) {
  std::string name(BaseName(range.path));
  // Like its folder.
  if (ToLower(range.path).starts_with("file:/")) name = arrow::util::UriUnescape(name);
  InputFile file = folder.TryOpen(name);
  if (!file) Fail(ErrorCode::kInvalidInput, "no such file");
  if (const std::int64_t size = Unwrap(file->GetSize()); size != range.file_size) {
    Fail(ErrorCode::kInvalidInput, "it has ", size, " bytes and not ", range.file_size,
         "; list the files again");
  }
  return file;
}

std::deque<int> GroupsIn(const ParquetRange& range, const parquet::FileMetaData& metadata) {
  std::deque<int> groups;
  for (int i = 0; i < metadata.num_row_groups(); ++i) {
    const auto group = metadata.RowGroup(i);
    if (group->num_rows() == 0 || group->num_columns() == 0) continue;
    // Within the file whatever the footer says, so that one range has every group.
    const auto bounded = [&](std::int64_t at) {
      return std::clamp<std::int64_t>(at, 0, range.file_size - 1);
    };
    std::int64_t bytes = 0;
    for (int column = 0; column < group->num_columns(); ++column)
      bytes = bounded(bytes + bounded(group->ColumnChunk(column)->total_compressed_size()));
    const std::int64_t middle = bounded(bounded(ChunkStart(*group->ColumnChunk(0))) + bytes / 2);
    if (middle >= range.start && middle - range.start < range.length) groups.push_back(i);
  }
  return groups;
}

std::vector<int> PlacesOf(const std::vector<std::string>& names, const arrow::Schema& stored) {
  std::map<std::string, int> spellings;
  for (const FieldPtr& field : stored.fields()) ++spellings[ToLower(field->name())];
  std::vector<int> places;
  for (const std::string& name : names) {
    if (spellings[ToLower(name)] > 1)
      Fail(ErrorCode::kInvalidInput, "it has several columns named ", Quote(name));
    places.push_back(stored.GetFieldIndex(name));
    if (places.back() < 0) Fail(ErrorCode::kInvalidInput, "it has no column ", Quote(name));
  }
  return places;
}

class RangeReader final : public arrow::RecordBatchReader {
 public:
  RangeReader(const Storage& folder, const ParquetRange& range,
              const std::vector<std::string>& names)
      : name_(range.path),
        file_(OpenAsListed(folder, range)),
        input_(file_),
        metadata_(input_.pages().metadata()),
        groups_(GroupsIn(range, *metadata_)),
        columns_(PlacesOf(names, *input_.schema())) {
    arrow::FieldVector fields;
    for (const int column : columns_) {
      fields.push_back(input_.schema()->field(column));
      std::ranges::copy(input_.LeavesOf(column), std::back_inserter(leaves_));
    }
    schema_ = arrow::schema(std::move(fields), metadata_->key_value_metadata());
  }

  SchemaPtr schema() const override { return schema_; }

  arrow::Status ReadNext(BatchPtr* batch) override {
    try {
      *batch = WithContext(ErrorCode::kInvalidInput, name_, [&] { return NextRows(); });
      return arrow::Status::OK();
    } catch (const Error& error) {
      return arrow::Status::IOError(std::string_view(error.what()));
    }
  }

 private:
  BatchPtr NextRows() {
    for (;; groups_.pop_front()) {
      if (BatchPtr rows = batches_ ? batches_() : nullptr) return rows;
      batches_ = nullptr;
      prefetched_.clear();
      if (groups_.empty()) return nullptr;
      prefetched_ = PrefetchChunks(*file_, *metadata_, groups_.front(), leaves_, kFetchedBytesMax);
      batches_ = input_.Read({groups_.front()}, columns_);
    }
  }

  const std::string name_;
  const InputFile file_;
  const ParquetInput input_;
  const std::shared_ptr<parquet::FileMetaData> metadata_;
  std::deque<int> groups_;  // not yet begun
  const std::vector<int> columns_;
  std::vector<int> leaves_;
  SchemaPtr schema_;
  RemoteFile::Prefetched prefetched_;
  ParquetInput::Batches batches_;
};

}  // namespace

void ReadParquetRange(const ParquetRange& range, const std::vector<std::string>& columns,
                      const Options& options, ArrowArrayStream* rows) {
  if (columns.empty() || range.start < 0 || range.length < 0)
    Fail(ErrorCode::kInvalidArgument, "a range needs columns, and a start and length from 0");
  for (const std::string& name : columns) {
    if (std::ranges::count(columns, name) > 1)
      Fail(ErrorCode::kInvalidArgument, "the column ", Quote(name), " is asked for twice");
  }
  // First, since it refuses a URL with a password, which the path in a message would show.
  const auto folder = Guard([&] { return FolderOfFile(range.path, options); });
  WithContext(ErrorCode::kInvalidInput, range.path, [&] {
    Check(arrow::ExportRecordBatchReader(std::make_shared<RangeReader>(*folder, range, columns),
                                         rows));
  });
}

}  // namespace parka
