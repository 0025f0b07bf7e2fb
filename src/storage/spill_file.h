#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "base/arrow_types.h"

namespace parka {

// A nameless temporary file that holds batches in place of memory. It is gone with the process.
class SpillFile {
 public:
  explicit SpillFile(std::string dir);
  ~SpillFile();
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;

  struct Spilled {
    BatchPtr rows;      // reads straight from the file, also after this object is gone
    BufferPtr mapping;  // for Evict
  };
  Spilled Add(const arrow::RecordBatch& rows);

  // Gives back the pages that reading has brought in. The rows stay readable.
  static void Evict(const arrow::Buffer& mapping);

  // For rows that are read back once, and take no memory or address space until then. These
  // are thread-safe, but a file is used either with them or with Add.
  struct Extent {
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
  };
  Extent Put(const arrow::RecordBatch& rows);
  Extent Put(std::span<const std::byte> bytes);
  // Both free the extent's room on disk.
  BatchPtr Take(Extent extent, const SchemaPtr& schema);
  void Take(Extent extent, std::byte* out);

 private:
  [[noreturn]] void FailIo(int error) const;

  const std::string dir_;
  int fd_ = -1;
  std::atomic<std::int64_t> size_ = 0;
};

}  // namespace parka
