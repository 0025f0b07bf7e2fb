#include "scan/listing.h"

#include <algorithm>
#include <iterator>

#include "metadata/files_index.h"
#include "metadata/stats_records.h"
#include "table/stable_read.h"

namespace parka {

namespace {

// A memo may take a 32nd of the memory budget, and an entry takes about this much.
constexpr std::int64_t kMemoShare = 32;
constexpr std::int64_t kEntryBytes = 512;

}  // namespace

Listing::Listing(const Snapshot& snapshot, bool uses_metadata, ListingMemo* memo)
    : snapshot_(snapshot), memo_(memo) {
  if (!uses_metadata) metadata_.emplace();
}

const MetadataReader* Listing::metadata() const {
  if (!metadata_) metadata_ = MetadataReader::Open(snapshot_.table_ptr());
  return metadata_->get();
}

const IndexDefinition* Listing::FindIndex(IndexKind kind) const {
  const TableState& table = snapshot_.table();
  if (lacks_metadata() || table.index_settings().Refuses(IndexKind::kFiles)) {
    return nullptr;
  }
  return table.indexes().Find(kind);
}

void Listing::Remember(size_t entries, const std::function<void()>& add) const {
  if (memo_ == nullptr || metadata() == nullptr) return;
  const std::scoped_lock lock(memo_->mutex_);
  const std::int64_t total = memo_->entries_ + static_cast<std::int64_t>(entries);
  if (total * kEntryBytes > snapshot_.table().settings().memory_bytes / kMemoShare) return;
  memo_->entries_ = total;
  add();
}

bool Listing::is_latest() const {
  return snapshot_.commits().size() == snapshot_.table().timeline().CompletedWrites().size();
}

std::vector<std::string> Listing::Partitions() const {
  if (memo_ != nullptr) {
    const std::scoped_lock lock(memo_->mutex_);
    if (memo_->partitions_) return *memo_->partitions_;
  }
  std::vector<std::string> partitions = metadata() != nullptr
                                            ? snapshot_.Partitions(ReadPartitions(*metadata()))
                                            : snapshot_.Partitions();
  Remember(partitions.size(), [&] { memo_->partitions_ = partitions; });
  return partitions;
}

std::vector<FileSlice> Listing::Slices(const std::vector<std::string>& partitions) const {
  std::vector<FileSlice> slices;
  if (memo_ != nullptr) {
    const std::scoped_lock lock(memo_->mutex_);
    const auto& known = memo_->slices_;
    if (std::ranges::all_of(partitions, [&](const auto& path) { return known.contains(path); })) {
      for (const std::string& path : partitions) {
        std::ranges::copy(known.at(path), std::back_inserter(slices));
      }
      return slices;
    }
  }
  slices = ReadSlices(partitions);
  size_t files = partitions.size();
  for (const FileSlice& slice : slices) files += 1 + slice.logs.size();
  Remember(files, [&] {
    for (const std::string& path : partitions) memo_->slices_[path].clear();
    for (const FileSlice& slice : slices) memo_->slices_[slice.group.partition].push_back(slice);
  });
  return slices;
}

void Listing::Stats(const IndexDefinition& index, const std::string& column,
                    std::span<const std::string> subjects,
                    const std::function<void(size_t, const StatsRecord&)>& visit) const {
  if (memo_ != nullptr) {
    const std::scoped_lock lock(memo_->mutex_);
    const auto& known = memo_->stats_[{index.kind, column}];
    if (std::ranges::all_of(subjects, [&](const auto& name) { return known.contains(name); })) {
      for (size_t i = 0; i < subjects.size(); ++i) {
        if (const auto& record = known.at(subjects[i])) visit(i, *record);
      }
      return;
    }
  }
  if (metadata() == nullptr) return;
  std::vector<std::optional<StatsRecord>> found(memo_ != nullptr ? subjects.size() : 0);
  LookUpStats(*metadata(), index, column, subjects, [&](size_t i, const StatsRecord& record) {
    if (memo_ != nullptr) found[i] = record;
    visit(i, record);
  });
  Remember(found.size(), [&] {
    auto& known = memo_->stats_[{index.kind, column}];
    for (size_t i = 0; i < found.size(); ++i) known[subjects[i]] = std::move(found[i]);
  });
}

std::vector<FileSlice> Listing::ReadSlices(const std::vector<std::string>& partitions) const {
  const MetadataReader* const reader = metadata();
  std::map<std::string, FileList> files;
  if (reader != nullptr) files = ReadFiles(*reader, partitions);
  std::vector<FileSlice> slices;
  std::vector<std::string> names;
  for (const std::string& partition : partitions) {
    names.clear();
    if (auto list = files.extract(partition)) {
      auto& sizes = list.mapped().sizes;
      while (!sizes.empty()) names.push_back(std::move(sizes.extract(sizes.begin()).key()));
    }
    std::ranges::move(
        reader != nullptr ? snapshot_.Slices(partition, names) : snapshot_.Slices(partition),
        std::back_inserter(slices));
  }
  return slices;
}

void WithListing(const Snapshot& snapshot, const std::function<void(const Listing&)>& plan,
                 ListingMemo* memo) {
  std::string trouble;
  const Listing listing(snapshot, /*uses_metadata=*/true, memo);
  try {
    return plan(listing);
  } catch (const Error& error) {
    if (listing.lacks_metadata()) throw;
    const ErrorCode code = error.code();
    // At a past time, a file that the list lacks looks cleaned.
    const bool lacks_file = code == ErrorCode::kHistoryGone;
    if (code != ErrorCode::kCorrupt && code != ErrorCode::kUnsupported && !lacks_file) throw;
    if (!MayBeOvertaken(snapshot.table(), error)) trouble = error.what();
  }
  // If the fault is in the table itself, this meets it too.
  plan(Listing(snapshot, /*uses_metadata=*/false, nullptr));
  if (trouble.empty()) return;
  snapshot.table().context().Note(
      Concat("listed the table's folders, because its metadata table cannot be used: ", trouble,
             ". `parka verify` says how to mend it"));
}

}  // namespace parka
