#include "format/parquet/file_layout.h"

#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>
#include <parquet/types.h>

#include <algorithm>

#include "base/error.h"
#include "format/bytes.h"
#include "format/parquet/chunk.h"
#include "format/parquet/flat_chunk.h"
#include "format/parquet/page_header.h"
#include "format/parquet/page_list.h"

namespace parka {
namespace {

// What Arrow keeps of each chunk in a parsed footer, besides its text.
constexpr std::int64_t kParsedChunkBytes = 1024;

[[noreturn]] void FailDamaged(int group) {
  Fail(ErrorCode::kCorrupt, "a column of row group ", group,
       " is damaged: its pages disagree with the footer");
}

// -1 if the struct lacks it.
std::int64_t NumberOf(const thrift::Value* fields, std::int16_t id) {
  const thrift::Value* field = fields != nullptr ? fields->Find(id) : nullptr;
  return field != nullptr ? field->number : -1;
}

// As signed integers. No checksum covers a header, so only bounds that it states twice count.
std::optional<std::pair<std::int64_t, std::int64_t>> BoundsOf(const thrift::Value* details) {
  const thrift::Value* stats =
      details != nullptr ? details->Find(page_header::kStatistics) : nullptr;
  const thrift::Value* min = stats != nullptr ? stats->Find(statistics::kMin) : nullptr;
  const thrift::Value* max = stats != nullptr ? stats->Find(statistics::kMax) : nullptr;
  if (min == nullptr || max == nullptr || min->bytes.size() != max->bytes.size()) return {};
  for (const auto& [id, bound] :
       {std::pair(page_header::kOldMin, min), {page_header::kOldMax, max}}) {
    const thrift::Value* copy = stats->Find(id);
    if (copy == nullptr || copy->bytes != bound->bytes) return {};
  }
  ByteCursor least = ByteCursor::Over(min->bytes);
  ByteCursor greatest = ByteCursor::Over(max->bytes);
  if (least.remaining() == sizeof(std::int32_t)) {
    return std::pair(least.Little<std::int32_t>(), greatest.Little<std::int32_t>());
  }
  if (least.remaining() != sizeof(std::int64_t)) return {};
  return std::pair(least.Little<std::int64_t>(), greatest.Little<std::int64_t>());
}

// Empty unless the chunk has a list that accounts for all its rows and bytes.
std::vector<PagePlace> ListedPages(const parquet::ColumnChunkMetaData& chunk, std::int64_t start,
                                   std::int64_t rows) {
  const auto& pairs = chunk.key_value_metadata();
  const int index = pairs ? pairs->FindKey(kPageListKey) : -1;
  if (index < 0) return {};
  std::vector<PagePlace> pages;
  std::int64_t bytes = 0;
  std::int32_t row = 0;
  for (const PageSize& page : ParsePageList(pairs->value(index))) {
    if (page.rows > rows - row) return {};
    pages.push_back({start + bytes, page.bytes, row, page.rows});
    bytes += page.bytes;
    row += page.rows;
  }
  if (row != rows || bytes != chunk.total_compressed_size()) pages.clear();
  return pages;
}

ChunkPages ReadPages(arrow::io::RandomAccessFile& file, const parquet::FileMetaData& metadata,
                     int group, int leaf, bool needs_checksums) {
  const auto row_group = metadata.RowGroup(group);
  const auto chunk = row_group->ColumnChunk(leaf);
  std::int64_t offset = ChunkStart(*chunk);
  // Not the chunk's own end: old writers left a dictionary's header out of its size.
  const std::int64_t end = Unwrap(file.GetSize());
  ChunkPages pages;
  if (offset <= 0 || offset > end) FailDamaged(group);
  if (!needs_checksums) pages.data = ListedPages(*chunk, offset, row_group->num_rows());
  pages.is_from_footer = !pages.data.empty();
  if (pages.is_from_footer) return pages;

  const FlatChunk rest{.offset = offset, .bytes = end - offset};
  PageReader reader(file, rest);
  std::int64_t row = 0;
  for (const std::int64_t start = offset; offset - start < chunk->total_compressed_size();) {
    if (offset >= end) FailDamaged(group);
    std::int64_t body = offset;
    const thrift::Value fields = reader.ReadHeader(body, /*read_bytes=*/0);
    const std::int64_t body_bytes = NumberOf(&fields, page_header::kBytes);
    if (body_bytes < 0 || body_bytes > end - body) FailDamaged(group);
    PagePlace page{.offset = offset, .bytes = body + body_bytes - offset};
    if (const thrift::Value* checksum = fields.Find(page_header::kChecksum)) {
      page.checksum = static_cast<std::int32_t>(checksum->number);
    }
    offset += page.bytes;

    const std::int64_t type = NumberOf(&fields, page_header::kType);
    if (type == parquet::PageType::DICTIONARY_PAGE) pages.dictionary = page;
    const bool is_v2 = type == parquet::PageType::DATA_PAGE_V2;
    if (!is_v2 && type != parquet::PageType::DATA_PAGE) continue;
    const std::int64_t rows = NumberOf(
        fields.Find(is_v2 ? page_header::kDataV2 : page_header::kData), page_header::kCount);
    if (rows < 0 || rows > row_group->num_rows() - row) FailDamaged(group);
    page.first_row = static_cast<std::int32_t>(row);
    page.rows = static_cast<std::int32_t>(rows);
    page.bounds = BoundsOf(fields.Find(page_header::kData));
    if (rows > 0) pages.data.push_back(page);
    row += rows;
  }
  if (row != row_group->num_rows()) FailDamaged(group);
  return pages;
}

}  // namespace

std::optional<std::string> ChunkPages::Fingerprint() const {
  std::vector<PagePlace> pages = data;
  if (dictionary) pages.push_back(*dictionary);
  std::string print;
  for (const PagePlace& page : pages) {
    if (!page.checksum) return std::nullopt;
    for (const std::int64_t number :
         {page.bytes, std::int64_t{page.rows}, std::int64_t{*page.checksum}}) {
      print.append(reinterpret_cast<const char*>(&number), sizeof(number));
    }
  }
  return print;
}

FileLayout::FileLayout(std::shared_ptr<parquet::FileMetaData> metadata, SchemaPtr schema)
    : metadata_(std::move(metadata)),
      schema_(std::move(schema)),
      bytes_((std::int64_t{2} * metadata_->size()) +
             (kParsedChunkBytes * metadata_->num_columns() * (metadata_->num_row_groups() + 1))) {}

std::shared_ptr<const ChunkPages> FileLayout::PagesOf(arrow::io::RandomAccessFile& file, int group,
                                                      int leaf, bool needs_checksums) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const ChunkPages>& known = chunks_[{group, leaf}];
  if (known && !(needs_checksums && known->is_from_footer)) return known;
  lock.unlock();
  auto pages =
      std::make_shared<const ChunkPages>(ReadPages(file, *metadata_, group, leaf, needs_checksums));
  lock.lock();
  if (!known) bytes_ += static_cast<std::int64_t>((pages->data.capacity() + 4) * sizeof(PagePlace));
  known = pages;
  return pages;
}

}  // namespace parka
