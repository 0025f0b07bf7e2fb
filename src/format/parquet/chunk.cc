#include "format/parquet/chunk.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <cstring>

#include "base/error.h"

namespace parka {

std::int64_t Chunk::offset() const {
  const std::int64_t data = meta.At(chunk_meta::kDataOffset).number;
  const thrift::Value* dictionary = meta.Find(chunk_meta::kDictionaryOffset);
  // Some writers store 0 for "no dictionary".
  const bool first = dictionary != nullptr && dictionary->number > 0 && dictionary->number < data;
  return first ? dictionary->number : data;
}

std::int64_t EncodedRowGroup::size() const {
  std::int64_t bytes = 0;
  for (const EncodedColumn& column : columns) {
    for (const Chunk& chunk : column) bytes += chunk.size();
  }
  return bytes;
}

thrift::Value ReadFooter(arrow::io::RandomAccessFile& file) {
  constexpr std::int64_t kTailBytes = 8;  // the footer's length, then the magic
  const std::int64_t end = Unwrap(file.GetSize()) - kTailBytes;
  std::uint32_t length = 0;
  if (end >= 0) Unwrap(file.ReadAt(end, sizeof(length), &length));
  if (length > end) Fail(ErrorCode::kCorrupt, "the Parquet footer is damaged");
  return thrift::Parse(std::string_view(*Unwrap(file.ReadAt(end - length, length))));
}

}  // namespace parka
