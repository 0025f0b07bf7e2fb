#include "storage/storage.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/uri.h>

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "base/text.h"
#include "storage/local_storage.h"

namespace parka {
namespace {

BufferPtr ReadWhole(arrow::io::RandomAccessFile& file, const std::string& name) {
  return WithContext(ErrorCode::kIo, name,
                     [&] { return Unwrap(file.ReadAt(0, Unwrap(file.GetSize()))); });
}

std::string LocalFolder(const std::string& location) {
  if (ToLower(location).starts_with("file:/")) {
    std::string_view path = std::string_view(location).substr(5);
    if (path.starts_with("//localhost/")) path.remove_prefix(11);
    if (path.starts_with("///")) path.remove_prefix(2);
    if (path.starts_with("//")) {
      Fail(ErrorCode::kInvalidArgument, Quote(location),
           " names a host; write an absolute path as file:///path");
    }
    return arrow::util::UriUnescape(path);
  }
  const size_t scheme_end = location.find("://");
  if (scheme_end != std::string::npos && location.find('/') == scheme_end + 1) {
    // The rest of a URL may hold a password.
    Fail(ErrorCode::kUnsupported, location.substr(0, scheme_end),
         ":// is not supported; give a local folder or a file:// URL");
  }
  return location;
}

}  // namespace

void OutputFile::Copy(arrow::io::RandomAccessFile& source, std::int64_t offset,
                      std::int64_t length) {
  constexpr std::int64_t kPieceBytes = 1 << 20;
  while (length > 0) {
    const BufferPtr piece = Unwrap(source.ReadAt(offset, std::min(length, kPieceBytes)));
    if (piece->size() == 0) Fail(ErrorCode::kCorrupt, "the file being copied ends early");
    Write(std::string_view(*piece));
    offset += piece->size();
    length -= piece->size();
  }
}

InputFile Storage::Open(const std::string& path) const {
  InputFile file = TryOpen(path);
  if (!file) {
    Fail(ErrorCode::kCorrupt, Locate(path),
         " is missing. If a cleaner has just removed it, run the query again");
  }
  return file;
}

BufferPtr Storage::Read(const std::string& path) const {
  return ReadWhole(*Open(path), Locate(path));
}

BufferPtr Storage::TryRead(const std::string& path) const {
  const InputFile file = TryOpen(path);
  return file ? ReadWhole(*file, Locate(path)) : nullptr;
}

std::shared_ptr<Storage> OpenStorage(const std::string& location) {
  const std::string folder = LocalFolder(location);
  if (folder.empty() || folder.find('\0') != std::string::npos) {
    Fail(ErrorCode::kInvalidArgument, Quote(location), " is not a path; give the table's folder");
  }
  return MakeLocalStorage(folder);
}

std::string JoinPath(std::string_view dir, std::string_view name) {
  std::string path(dir);
  if (!dir.empty() && !name.empty()) path += '/';
  return path.append(name);
}

std::string ParentPath(std::string_view path) {
  const size_t slash = path.rfind('/');
  return std::string(slash == std::string_view::npos ? "" : path.substr(0, slash));
}

std::string BaseName(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::int64_t Clock::NowMs() const {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace parka
