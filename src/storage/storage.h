// The files of one table. Nothing here needs a rename or an append, so an object store can
// implement it.
#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_types.h"

namespace parka {

// How deep a walk of a table's folders goes, so that a loop of links ends.
inline constexpr int kFolderDepthMax = 64;

using InputFile = std::shared_ptr<arrow::io::RandomAccessFile>;

struct FileStatus {
  std::int64_t size = 0;
  std::int64_t modified_ms = 0;  // since the epoch
  bool is_dir = false;
  // Tells contents apart on a store whose times are only to the second.
  std::uint64_t version = 0;

  bool operator==(const FileStatus&) const = default;
};

struct DirEntry {
  std::string name;
  bool is_dir = false;
  // Set where a listing tells it, which saves a request. Its `version` may be left out.
  std::optional<FileStatus> status;
};

// A new file, written once from front to back. Dropping it without Close leaves unspecified bytes.
class OutputFile {
 public:
  virtual ~OutputFile() = default;

  virtual void Write(std::string_view bytes) = 0;
  virtual void Copy(arrow::io::RandomAccessFile& source, std::int64_t offset, std::int64_t length);
  virtual void Close() = 0;
};

enum class StoreKind : std::uint8_t {
  kLocal,   // the kernel frees a lock when its process ends
  kHadoop,  // on this and the next, a lock is a lease, and a failed request may yet take effect
  kObjects,
};

// Held until destroyed, or until the process ends.
class TableLock {
 public:
  virtual ~TableLock() = default;
  // False once another process may have taken it over.
  virtual bool IsHeld() const { return true; }
};

// Settings of remote stores, credentials among them. No value may be shown or stored.
using StorageOptions = std::map<std::string, std::string>;
// In Hadoop's spelling, or in that of spark-defaults.conf.
bool IsStorageOption(std::string_view name);

// Paths are relative to the table, with `/` between names; "" is the table's own folder. Missing
// parent folders are created. Thread-safe. Failures throw kIo, naming the file.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual StoreKind kind() const = 0;
  // The full path, for messages and for Hudi's plans.
  virtual std::string Locate(const std::string& path) const = 0;

  // In no order; empty for a missing folder.
  virtual std::vector<DirEntry> List(const std::string& dir) const = 0;
  virtual std::optional<FileStatus> Stat(const std::string& path) const = 0;
  // Null for a missing file.
  virtual InputFile TryOpen(const std::string& path) const = 0;

  // Fails if the file exists, at the latest when it is closed.
  virtual std::unique_ptr<OutputFile> Create(const std::string& path) = 0;
  // Readers see all of `bytes` or no file. Returns false, changing nothing, if the file exists.
  virtual bool PutIfAbsent(const std::string& path, std::string_view bytes) = 0;
  // Readers see the old bytes or the new.
  virtual void Put(const std::string& path, std::string_view bytes) = 0;
  // PutIfAbsent for a file that need not outlast a power loss.
  virtual bool Claim(const std::string& path, std::string_view bytes) {
    return PutIfAbsent(path, bytes);
  }
  // Makes now the time of a file that holds `bytes`.
  virtual void Touch(const std::string& path, std::string_view bytes) { Put(path, bytes); }
  virtual void MakeDir(const std::string& dir) = 0;
  // Gives a closed file a name that is not taken, as if by Create. It may keep its old one too.
  virtual void Move(const std::string& from, const std::string& to);
  // Removing what is missing succeeds.
  virtual void Remove(const std::string& path) = 0;
  virtual void RemoveTree(const std::string& dir) = 0;
  // Leaves a folder that is not empty.
  virtual void RemoveEmptyDir(const std::string& dir) = 0;

  // Makes these files, or their removal, survive a power loss. Until then a file from Create may
  // hold anything after one, while a file from a Put is whole or as it was.
  virtual void Sync(const std::vector<std::string>& paths) = 0;

  // Excludes other threads and processes. Null if one of them holds it. Where locks are leases, one
  // outlives its process by at most `lease_ms`.
  virtual std::unique_ptr<TableLock> TryLock(const std::string& path, std::int64_t lease_ms) = 0;
  // Changes nothing.
  virtual bool IsLocked(const std::string& path) const = 0;

  // For files that the table's metadata promises: a missing one throws kCorrupt.
  InputFile Open(const std::string& path) const;
  BufferPtr Read(const std::string& path) const;
  // Null for a missing file.
  BufferPtr TryRead(const std::string& path) const;
};

// `location` is a folder or a URL. Touches nothing.
std::shared_ptr<Storage> OpenStorage(const std::string& location,
                                     const StorageOptions& options = {});

// The files under `dir` of `whole`, as a table of their own.
std::shared_ptr<Storage> FolderOf(std::shared_ptr<Storage> whole, std::string dir);

// A hidden name beside `path`, for bytes on their way there.
std::string TemporaryPath(std::string_view path);

std::string JoinPath(std::string_view dir, std::string_view name);
std::string ParentPath(std::string_view path);
std::string BaseName(std::string_view path);

// Wall-clock time, which tests replace.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual std::int64_t NowMs() const;
  virtual void SleepMs(std::int64_t ms) const;
};

}  // namespace parka
