// How each index follows the table. Entries are derived from the files that a change leaves, so
// one definition serves every write, every service, a first build and a check.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/executor.h"
#include "format/column_bounds.h"
#include "metadata/metadata_reader.h"
#include "metadata/payload.h"
#include "table/snapshot.h"

namespace parka {

struct DataFile {
  std::string partition;
  std::string name;
  std::int64_t bytes = 0;
  // What its writer noted, if anything.
  std::shared_ptr<const ColumnSummaries> columns;

  std::string path() const { return JoinPath(partition, name); }
};

struct TouchedGroup {
  FileGroupId id;
  // False only where the commit's counts rule it out.
  bool may_gain_keys = true;
  bool may_lose_keys = true;
};

struct GroupChange : TouchedGroup {
  std::optional<FileSlice> before;  // none for a new group
  std::optional<FileSlice> after;   // none for a replaced one
};

// One commit, the commits that ran beside a build, or everything that the table holds.
struct TableChange {
  // Both have the schema and the key encoding of `after`. `before` is null when an index is built.
  const Snapshot* before = nullptr;
  const Snapshot* after = nullptr;
  // The metadata table as of `before`, and null with it. It may lack the index in its catalog.
  const MetadataReader* stored = nullptr;
  Executor* executor = nullptr;

  std::string time;
  std::string operation;  // Hudi's name for a commit's, or empty
  // A compaction or a clustering: every key and value stays.
  bool only_moves_rows = false;
  // New base and log files. In a build, those of the live slices.
  std::vector<DataFile> files;
  std::vector<TouchedGroup> groups;
  std::vector<DataFile> cdc_files;  // new ones, which only the list of files has

  // The slices of `groups`. Lists their partitions.
  std::vector<GroupChange> Slices() const;
};

// Takes an index's entries in any order, from any thread, within the memory budget. A Put outranks
// an Erase of its key. `scope` is the data partition, for a partitioned record index alone.
class EntrySink {
 public:
  virtual ~EntrySink() = default;

  virtual void Put(std::string_view key, const Payload& payload, std::string_view scope) = 0;
  virtual void Erase(std::string_view key, std::string_view scope) = 0;
};

// Stateless.
class IndexKeeper {
 public:
  virtual ~IndexKeeper() = default;

  // The definition once the table is `after`. It is asked before every Apply, and stored if it
  // differs. With `is_new`, `index` is about to be built and may lack its defaults. Throws if the
  // table cannot have such an index.
  virtual IndexDefinition Define(IndexDefinition index, const Snapshot& after, bool is_new) const;

  virtual void Apply(const IndexDefinition& index, const TableChange& change,
                     EntrySink& sink) const = 0;
  // For files that a clean or a rollback deletes. Their `bytes` are not set.
  virtual void Forget(const IndexDefinition& index, const std::vector<DataFile>& files,
                      const MetadataReader& stored, EntrySink& sink) const;

  // Called when one change has Put a key twice. It throws, or else `first` is kept.
  virtual void OnRepeat(const IndexDefinition& index, const TableState& table, std::string_view key,
                        const Payload& first, const Payload& second) const;

  // What is wrong with the `stored` record of a key, where a build gives `built`, or "". At most
  // one of the two is Erased.
  virtual std::string Fault(std::string_view key, const Payload& built,
                            const Payload& stored) const = 0;
};

// Not for kOther.
const IndexKeeper& KeeperOf(IndexKind kind);

const IndexKeeper& FilesKeeper();
const IndexKeeper& ColumnStatsKeeper();
const IndexKeeper& PartitionStatsKeeper();
const IndexKeeper& BloomFiltersKeeper();
const IndexKeeper& RecordIndexKeeper();
const IndexKeeper& SecondaryIndexKeeper();

}  // namespace parka
