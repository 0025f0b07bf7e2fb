#include "health/inventory.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "health/findings.h"
#include "storage/storage.h"
#include "table/file_names.h"

namespace parka {
namespace {

bool IsLink(const Storage& storage, const std::string& path) {
  std::error_code absent;
  return storage.kind() == StoreKind::kLocal &&
         std::filesystem::is_symlink(storage.Locate(path), absent);
}

bool IsTemporary(const std::string& name) {
  return name.starts_with(".parka-") && name.ends_with(".tmp");
}

class Walk {
 public:
  explicit Walk(const TableContext& context) : context_(context), storage_(*context.storage) {}

  Inventory Run() {
    VisitData("", 0);
    VisitMeta(kMetaDir, 0);
    for (const DirEntry& entry : List(kMarkersDir)) {
      if (entry.is_dir && IsDigits(entry.name)) found_.marked_instants.push_back(entry.name);
    }
    return std::move(found_);
  }

 private:
  std::vector<DirEntry> List(const std::string& dir) {
    context_.CheckInterrupted();
    std::vector<DirEntry> entries;
    if (const auto error = Attempt([&] { entries = storage_.List(dir); })) {
      found_.failures.push_back(ErrorFinding("unreadable", dir, error->what()));
    }
    std::ranges::sort(entries, {}, &DirEntry::name);
    return entries;
  }

  // Readers follow links, as to a partition on another disk. Each target is visited once.
  bool IsWorthEntering(const std::string& dir) {
    if (!IsLink(storage_, dir)) return true;
    std::error_code dangling;
    return link_targets_.insert(std::filesystem::canonical(storage_.Locate(dir), dangling)).second;
  }

  void VisitData(const std::string& dir, int depth) {
    const std::vector<DirEntry> entries = List(dir);
    // A table inside this table's folder is not part of it.
    if (!dir.empty() && std::ranges::find(entries, kMetaDir, &DirEntry::name) != entries.end()) {
      return;
    }
    Folder folder;
    for (const DirEntry& entry : entries) {
      if (!entry.is_dir) Sort(JoinPath(dir, entry.name), entry.name, folder);
    }
    const bool is_whole_table = dir.empty() && !folder.marker.empty();
    if (!folder.files.empty() || !folder.marker.empty()) found_.folders[dir] = std::move(folder);
    if (is_whole_table || depth == kFolderDepthMax) return;
    for (const DirEntry& entry : entries) {
      const std::string path = JoinPath(dir, entry.name);
      if (entry.is_dir && entry.name != kMetaDir && IsWorthEntering(path)) {
        VisitData(path, depth + 1);
      }
    }
  }

  void Sort(std::string path, const std::string& name, Folder& folder) {
    if (const auto base = BaseFileName::Parse(name)) {
      folder.files.push_back({std::move(path), base->file_id, base->instant});
    } else if (const auto log = LogFileName::Parse(name); log && !log->cdc) {
      folder.files.push_back({std::move(path), log->file_id, log->instant, log->version});
    } else if (name.starts_with(kPartitionMarkerName) && folder.marker.empty()) {
      folder.marker = name;
    } else if (IsTemporary(name)) {
      found_.temporary_files.push_back(std::move(path));
    }
  }

  void VisitMeta(const std::string& dir, int depth) {
    for (const DirEntry& entry : List(dir)) {
      const std::string path = JoinPath(dir, entry.name);
      if (!entry.is_dir) {
        if (IsTemporary(entry.name)) found_.temporary_files.push_back(path);
      } else if (path != kMarkersDir && depth < kFolderDepthMax && !IsLink(storage_, path)) {
        VisitMeta(path, depth + 1);
      }
    }
  }

  const TableContext& context_;
  const Storage& storage_;
  Inventory found_;
  std::set<std::filesystem::path> link_targets_;
};

}  // namespace

Inventory TakeInventory(const TableContext& context) { return Walk(context).Run(); }

bool IsBehindLink(const Storage& storage, const std::string& dir) {
  return !dir.empty() && (IsLink(storage, dir) || IsBehindLink(storage, ParentPath(dir)));
}

}  // namespace parka
