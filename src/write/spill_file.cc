#include "write/spill_file.h"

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
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t start = (size_ + page - 1) / page * page;
  if (lseek(fd_, start, SEEK_SET) < 0) FailIo(errno);

  arrow::ipc::IpcWriteOptions write_options;
  write_options.max_recursion_depth = kDepthMax;
  const auto out = Unwrap(arrow::io::FileOutputStream::Open(fcntl(fd_, F_DUPFD_CLOEXEC, 0)));
  errno = 0;
  if (!arrow::ipc::SerializeRecordBatch(rows, write_options, out.get()).ok()) FailIo(errno);
  size_ = Unwrap(out->Tell());

  void* mapped = mmap(nullptr, size_ - start, PROT_READ, MAP_SHARED, fd_, start);
  if (mapped == MAP_FAILED) FailIo(errno);
  const auto mapping = std::make_shared<Mapping>(mapped, size_ - start);
  arrow::io::BufferReader in(mapping);
  const arrow::ipc::DictionaryMemo no_dictionaries;
  arrow::ipc::IpcReadOptions read_options;
  read_options.max_recursion_depth = kDepthMax;
  read_options.use_threads = false;
  BatchPtr spilled =
      Unwrap(arrow::ipc::ReadRecordBatch(rows.schema(), &no_dictionaries, read_options, &in));
  mapping->Evict();
  return {std::move(spilled), mapping};
}

void SpillFile::Evict(const arrow::Buffer& mapping) {
  static_cast<const Mapping&>(mapping).Evict();
}

}  // namespace parka
