// From a location, as a user gives it, to the storage that serves it.
#include <arrow/util/uri.h>

#include "base/error.h"
#include "base/text.h"
#include "storage/arrow_fs/arrow_storage.h"
#include "storage/arrow_fs/connect.h"
#include "storage/hdfs/libhdfs_storage.h"
#include "storage/hdfs/webhdfs_storage.h"
#include "storage/local_storage.h"
#include "storage/remote/url.h"
#include "storage/s3/s3_storage.h"
#include "storage/storage.h"

namespace parka {
namespace {

using Maker = std::shared_ptr<Storage> (*)(StoreUrl, const StorageOptions&);

Maker MakerFor(const std::string& scheme) {
  if (scheme == "s3" || scheme == "s3a") return MakeS3Storage;
  if (scheme == "webhdfs" || scheme == "swebhdfs") return MakeWebHdfsStorage;
  if (IsHdfsScheme(scheme)) return MakeLibhdfsStorage;
  return scheme == "gs" || scheme == "abfs" || scheme == "abfss" ? MakeArrowStorage : nullptr;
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
  // What pathlib and std::filesystem make of a URL.
  if (const size_t end = location.find(":/");
      end != std::string::npos && MakerFor(ToLower(location.substr(0, end))) != nullptr) {
    Fail(ErrorCode::kInvalidArgument, "a URL needs two slashes after ", location.substr(0, end + 1),
         ". In Python, give it as text and not as a Path");
  }
  return location;
}

}  // namespace

bool IsStorageOption(std::string_view name) {
  return name.starts_with("fs.") || name.starts_with("spark.hadoop.fs.");
}

std::shared_ptr<Storage> OpenStorage(const std::string& location, const StorageOptions& options) {
  if (const std::string scheme = SchemeOf(location); !scheme.empty()) {
    if (const Maker make = MakerFor(scheme)) return make(StoreUrl::Parse(location), options);
    // The rest of a URL may hold a password.
    if (scheme != "file") {
      Fail(ErrorCode::kUnsupported, scheme,
           ":// is not supported; give a folder, or a URL of file, s3, s3a, webhdfs, swebhdfs, "
           "hdfs, viewfs, gs, abfs or abfss");
    }
  }
  const std::string folder = LocalFolder(location);
  if (folder.empty() || folder.find('\0') != std::string::npos) {
    Fail(ErrorCode::kInvalidArgument, Quote(location), " is not a path; give the table's folder");
  }
  return MakeLocalStorage(folder);
}

}  // namespace parka
