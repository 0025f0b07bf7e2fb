#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/util/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "format/bytes.h"
#include "format/parquet/thrift.h"

namespace parka {

// A chunk of a top-level column that has one value or null for each row.
struct FlatChunk {
  TypePtr type;   // numbers of 4 or 8 bytes, decimals or text
  int width = 0;  // of a stored value; 0 for text
  bool optional = false;
  std::int64_t rows = 0;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  arrow::Compression::type codec = arrow::Compression::UNCOMPRESSED;
};

struct Page {
  enum class Kind : std::uint8_t { kData, kDictionary, kOther };

  Kind kind = Kind::kOther;
  std::int64_t count = 0;  // of rows, or of a dictionary's entries
  std::int64_t encoding = 0;
  // kPageSlack bytes can be read after each.
  std::string_view levels;
  std::string_view values;
  std::int64_t end = 0;  // in the file
};

// Reads, checks and decompresses a chunk's pages. Bad bytes throw kCorrupt, naming no file.
class PageReader {
 public:
  PageReader(arrow::io::RandomAccessFile& file, const FlatChunk& chunk);
  ~PageReader();
  PageReader(const PageReader&) = delete;
  PageReader& operator=(const PageReader&) = delete;

  // Valid until the next call. Bytes that are not at hand are read `read_bytes` or more at a time.
  Page Read(std::int64_t offset, std::int64_t read_bytes);
  // Only the header, past which it moves `offset`.
  thrift::Value ReadHeader(std::int64_t& offset, std::int64_t read_bytes);

 private:
  // At least `size` bytes from `offset` on, or the rest of the chunk.
  std::string_view Fetch(std::int64_t offset, std::int64_t size, std::int64_t read_bytes);
  std::string_view Inflate(std::string_view stored, std::int64_t raw_bytes);

  arrow::io::RandomAccessFile& file_;
  const FlatChunk& chunk_;
  const std::unique_ptr<arrow::util::Codec> codec_;  // null for none
  ByteSink window_;
  std::int64_t window_offset_ = 0;
  std::int64_t window_bytes_ = 0;
  ByteSink inflated_;
};

}  // namespace parka
