// Every version of the schema of a table whose columns have ids.
//
// Data files hold no ids. A base file or a log block has the columns of the version that was in
// force at its instant, and whoever writes one must see to that.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "table/column_mapping.h"
#include "table/internal_schema.h"

namespace parka {

class SchemaHistory;
using HistoryPtr = std::shared_ptr<const SchemaHistory>;

// Versions are numbered from 0, the oldest. Immutable and thread-safe.
class SchemaHistory {
 public:
  // `versions` ascend by id, and there is at least one.
  explicit SchemaHistory(std::vector<SchemaVersion> versions);

  size_t last() const { return versions_.size() - 1; }
  const SchemaVersion& operator[](size_t version) const { return *versions_[version]; }
  // The one that files of this instant have.
  size_t VersionAt(const std::string& instant) const;

  // `committed`, which a commit of that version stores, unless it has other columns.
  std::string AvroSchema(size_t version, const std::string& committed) const;

  // Its versions up to `base`, and then `root`, whose new columns get ids. Files that are later
  // than the instant `after` have that.
  HistoryPtr With(size_t base, SchemaColumn root, const std::string& after, bool is_pending) const;
  // Whether the last version awaits its commit.
  bool is_pending() const { return is_pending_; }
  // As the commit at `time` stores it: without later versions, and with a pending one as its own.
  HistoryPtr CommittedAt(const std::string& time) const;
  std::string Format() const;

  // Null if matching by name does as well.
  MappingPtr Mapping(size_t stored, size_t wanted) const;
  // Whether each column of `from` is in `to` under the same name, at any depth.
  bool KeepsColumns(size_t from, size_t to) const;
  // Whether the dotted `path` has stood for at most one column, with the same values, from that
  // version on. Only then does it not matter when something was noted under that name.
  bool KeepsMeaning(const std::string& path, size_t since) const;
  // Whether a writer other than Parka has taken that name from a column, or changed its values.
  bool WasRedefinedByOthers(const std::string& path) const;

 private:
  SchemaHistory() = default;

  std::vector<std::shared_ptr<const SchemaVersion>> versions_;
  bool is_pending_ = false;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<size_t, size_t>, MappingPtr> mappings_;
};

}  // namespace parka
