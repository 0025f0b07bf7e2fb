#include "storage/spill_file.h"

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/error.h"

namespace parka {
namespace {

// Hudi's types nest far less than this.
constexpr int kDepthMax = 256;

arrow::ipc::IpcWriteOptions WriteOptions() {
  arrow::ipc::IpcWriteOptions options;
  options.max_recursion_depth = kDepthMax;
  options.use_threads = false;
  return options;
}

BatchPtr ReadBatch(const BufferPtr& bytes, const SchemaPtr& schema) {
  arrow::io::BufferReader in(bytes);
  const arrow::ipc::DictionaryMemo no_dictionaries;
  arrow::ipc::IpcReadOptions options;
  options.max_recursion_depth = kDepthMax;
  options.use_threads = false;
  return Unwrap(arrow::ipc::ReadRecordBatch(schema, &no_dictionaries, options, &in));
}

std::int64_t RoundUpToPage(std::int64_t bytes) {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) / page * page;
}

class Mapping final : public arrow::Buffer {
 public:
  Mapping(void* start, std::int64_t size)
      : arrow::Buffer(static_cast<const std::uint8_t*>(start), size), start_(start) {}
  ~Mapping() override { munmap(start_, size()); }

  void Evict() const { madvise(start_, size(), MADV_DONTNEED); }

 private:
  void* const start_;
};

}  // namespace

SpillFile::SpillFile(std::string dir) : dir_(std::move(dir)) {
  std::string name = dir_ + "/parka-spill-XXXXXX";
  fd_ = mkostemp(name.data(), O_CLOEXEC);
  if (fd_ < 0) FailIo(errno);
  unlink(name.c_str());
}

SpillFile::~SpillFile() { close(fd_); }

void SpillFile::FailIo(int error) const {
  Fail(ErrorCode::kIo, "cannot spill rows to ", dir_, ": ", std::generic_category().message(error),
       ". Give a folder with room in the option parka.spill.dir, or a larger memory budget");
}

SpillFile::Spilled SpillFile::Add(const arrow::RecordBatch& rows) {
  const std::int64_t start = RoundUpToPage(size_);
  if (lseek(fd_, start, SEEK_SET) < 0) FailIo(errno);

  const auto out = Unwrap(arrow::io::FileOutputStream::Open(fcntl(fd_, F_DUPFD_CLOEXEC, 0)));
  errno = 0;
  if (!arrow::ipc::SerializeRecordBatch(rows, WriteOptions(), out.get()).ok()) FailIo(errno);
  size_ = Unwrap(out->Tell());

  void* mapped = mmap(nullptr, size_ - start, PROT_READ, MAP_SHARED, fd_, start);
  if (mapped == MAP_FAILED) FailIo(errno);
  const auto mapping = std::make_shared<Mapping>(mapped, size_ - start);
  BatchPtr spilled = ReadBatch(mapping, rows.schema());
  mapping->Evict();
  return {std::move(spilled), mapping};
}

SpillFile::Extent SpillFile::Put(const arrow::RecordBatch& rows) {
  const BufferPtr bytes = Unwrap(arrow::ipc::SerializeRecordBatch(rows, WriteOptions()));
  return Put(std::as_bytes(std::span(bytes->data(), bytes->size())));
}

SpillFile::Extent SpillFile::Put(std::span<const std::byte> bytes) {
  const Extent extent{size_.fetch_add(RoundUpToPage(std::ssize(bytes))), std::ssize(bytes)};
  for (std::int64_t done = 0; done < extent.bytes;) {
    const ssize_t count =
        pwrite(fd_, bytes.data() + done, extent.bytes - done, extent.offset + done);
    if (count < 0 && errno != EINTR) FailIo(errno);
    if (count > 0) done += count;
  }
  return extent;
}

BatchPtr SpillFile::Take(Extent extent, const SchemaPtr& schema) {
  const BufferPtr bytes = Unwrap(arrow::AllocateBuffer(extent.bytes));
  Take(extent, reinterpret_cast<std::byte*>(bytes->mutable_data()));
  return ReadBatch(bytes, schema);
}

void SpillFile::Take(Extent extent, std::byte* out) {
  if (extent.bytes == 0) return;
  for (std::int64_t done = 0; done < extent.bytes;) {
    const ssize_t count = pread(fd_, out + done, extent.bytes - done, extent.offset + done);
    if (count == 0) FailIo(EIO);
    if (count < 0 && errno != EINTR) FailIo(errno);
    if (count > 0) done += count;
  }
  // Where holes are not supported, the room comes back when the file is closed.
  static_cast<void>(fallocate(fd_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent.offset,
                              RoundUpToPage(extent.bytes)));
}

void SpillFile::Evict(const arrow::Buffer& mapping) {
  static_cast<const Mapping&>(mapping).Evict();
}

}  // namespace parka
