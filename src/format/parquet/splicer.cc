#include "format/parquet/splicer.h"

#include <arrow/buffer.h>

#include <string_view>
#include <utility>

namespace parka {
namespace {

using thrift::I64;

constexpr std::string_view kMagic = "PAR1";

// The ColumnChunk struct for a chunk that now starts at `offset`.
thrift::Value Relocate(Chunk chunk, std::int64_t offset) {
  const std::int64_t start = chunk.offset();
  thrift::Value& meta = chunk.meta;
  const bool has_dictionary_offset = start != meta.At(chunk_meta::kDataOffset).number;
  meta.At(chunk_meta::kDataOffset).number += offset - start;
  for (const std::int16_t stale : {chunk_meta::kDictionaryOffset, chunk_meta::kIndexOffset,
                                   chunk_meta::kBloomOffset, chunk_meta::kBloomBytes}) {
    meta.Erase(stale);
  }
  if (has_dictionary_offset) meta.Set(chunk_meta::kDictionaryOffset, I64(offset));
  thrift::Value column;
  column.Set(column_chunk::kOffset, I64(0)).Set(column_chunk::kMeta, std::move(meta));
  return column;
}

}  // namespace

ParquetSplicer::ParquetSplicer(std::unique_ptr<OutputFile> out, thrift::Value empty_footer)
    : out_(std::move(out)), footer_(std::move(empty_footer)), size_(std::ssize(kMagic)) {
  out_->Write(kMagic);
}

void ParquetSplicer::Write(const std::vector<const Chunk*>& chunks) {
  for (size_t i = 0; i < chunks.size();) {
    // Neighbours in one source go out as one range.
    const Chunk& first = *chunks[i];
    const std::int64_t start = first.offset();
    std::int64_t size = 0;
    for (; i < chunks.size() && chunks[i]->buffer == first.buffer &&
           chunks[i]->file == first.file && chunks[i]->offset() == start + size;
         ++i) {
      size += chunks[i]->size();
    }
    if (first.buffer) {
      out_->Write(std::string_view(*first.buffer).substr(start, size));
    } else {
      out_->Copy(*first.file, start, size);
    }
  }
}

void ParquetSplicer::Append(EncodedRowGroup group) {
  if (group.rows == 0) return;
  std::vector<const Chunk*> chunks;
  for (const EncodedColumn& column : group.columns) {
    for (const Chunk& chunk : column) chunks.push_back(&chunk);
  }
  Write(chunks);

  const std::int64_t start = size_;
  std::int64_t raw_bytes = 0;
  std::vector<thrift::Value> columns;
  for (EncodedColumn& column : group.columns) {
    for (Chunk& chunk : column) {
      raw_bytes += chunk.meta.At(chunk_meta::kRawBytes).number;
      const std::int64_t offset = std::exchange(size_, size_ + chunk.size());
      columns.push_back(Relocate(std::move(chunk), offset));
    }
  }
  row_groups_.emplace_back()
      .Set(row_group::kColumns, thrift::List(thrift::Type::kStruct, std::move(columns)))
      .Set(row_group::kRawBytes, I64(raw_bytes))
      .Set(row_group::kRows, I64(group.rows))
      .Set(row_group::kOffset, I64(start))
      .Set(row_group::kBytes, I64(size_ - start));
  rows_ += group.rows;
}

void ParquetSplicer::Close(const std::map<std::string, std::string>& key_values) {
  constexpr std::int16_t kKey = 1, kValue = 2;
  std::vector<thrift::Value> pairs;
  for (const auto& [key, value] : key_values) {
    pairs.emplace_back().Set(kKey, thrift::Binary(key)).Set(kValue, thrift::Binary(value));
  }
  footer_.Set(footer::kRows, I64(rows_))
      .Set(footer::kRowGroups, thrift::List(thrift::Type::kStruct, std::move(row_groups_)))
      .Set(footer::kKeyValues, thrift::List(thrift::Type::kStruct, std::move(pairs)));
  std::string tail;
  thrift::Serialize(footer_, tail);
  const auto length = static_cast<std::uint32_t>(tail.size());
  tail.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(kMagic);
  out_->Write(tail);
  out_->Close();
  size_ += std::ssize(tail);
}

}  // namespace parka
