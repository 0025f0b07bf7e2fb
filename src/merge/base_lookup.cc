#include "merge/base_lookup.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "table/snapshot_columns.h"

namespace parka {
namespace {

// Whether every challenge is at or above the greatest value that the row group may hold.
bool AllAboveBounds(const BaseFile& base, int group, const arrow::Schema& columns,
                    std::span<const Challenge> challenges) {
  // NaN ranks highest, and bounds leave it out.
  if (arrow::is_floating(columns.field(0)->type()->id())) return false;
  const ColumnBounds bounds = base.Bounds(group, *columns.field(0));
  if (!bounds.max) return false;
  const OrderingValues max({Unwrap(arrow::MakeArrayFromScalar(*bounds.max, 1))});
  return std::ranges::all_of(challenges, [&](const Challenge& challenge) {
    return challenge.values != nullptr && challenge.values->Compare(challenge.row, max, 0) >= 0;
  });
}

// The handle may spend this fraction of the memory budget on the layouts of files.
constexpr std::int64_t kLayoutShare = 32;
// How far before a hint that proved stale the search first goes, and how fast that grows.
constexpr std::int64_t kFirstReach = 512;
constexpr std::int64_t kReachFactor = 8;

// Splits ascending `positions` by row group.
std::vector<std::span<const std::int64_t>> ByRowGroup(const BaseFile& base,
                                                      std::span<const std::int64_t> positions) {
  std::vector<std::span<const std::int64_t>> pieces;
  while (!positions.empty()) {
    const std::int64_t end = base.FirstRow(base.GroupOf(positions[0]) + 1);
    pieces.emplace_back(positions.begin(), std::ranges::lower_bound(positions, end));
    positions = positions.subspan(pieces.back().size());
  }
  return pieces;
}

// The positions from `nearest` up to but not including `farthest` rows before each hint, ascending.
// Nullopt if they are so many that the whole file is as quick to read.
std::optional<std::vector<std::int64_t>> PositionsBefore(std::span<const KeyMatch> hints,
                                                         std::int64_t nearest,
                                                         std::int64_t farthest,
                                                         std::int64_t file_rows) {
  const std::int64_t count_max = std::max(file_rows / 4, kFirstReach);
  std::vector<std::int64_t> positions;
  for (const KeyMatch& hint : hints) {
    const std::int64_t last = std::min(hint.position, file_rows - 1);
    const std::int64_t first =
        std::max(last - farthest + 1, positions.empty() ? 0 : positions.back() + 1);
    if (std::ssize(positions) + (last - nearest + 1 - first) > count_max) return std::nullopt;
    for (std::int64_t at = first; at <= last - nearest; ++at) positions.push_back(at);
  }
  return positions;
}

void ProbePositions(const BaseFile& base, const KeyReader& reader, const KeySet& keys,
                    std::span<const std::int64_t> positions, Executor& executor,
                    std::vector<KeyMatch>& out) {
  const std::vector<std::span<const std::int64_t>> pieces = ByRowGroup(base, positions);
  std::vector<std::vector<KeyMatch>> found(pieces.size());
  executor.ParallelFor(pieces.size(), [&](size_t i) {
    ReadPositions(base, reader.columns(), pieces[i],
                  [&](const BatchPtr& rows, std::span<const std::int64_t> places) {
                    const size_t known = found[i].size();
                    keys.Probe(reader.Of(*rows), 0, found[i]);
                    for (KeyMatch& match : std::span(found[i]).subspan(known)) {
                      match.position = places[match.position];
                    }
                  });
  });
  for (const auto& some : found) out.insert(out.end(), some.begin(), some.end());
}

std::vector<std::uint32_t> SortedKeysOf(std::span<const KeyMatch> matches) {
  std::vector<std::uint32_t> keys(matches.size());
  std::ranges::transform(matches, keys.begin(), &KeyMatch::key);
  std::ranges::sort(keys);
  return keys;
}

// Rows keep their order when a file is rewritten, and only move towards its start as those before
// them are deleted. Nullopt if the whole file has to be searched after all.
std::optional<std::vector<KeyMatch>> SearchNear(const BaseFile& base, const KeyReader& reader,
                                                const KeySet& keys, std::vector<KeyMatch> missing,
                                                Executor& executor) {
  std::ranges::sort(missing, {}, &KeyMatch::position);
  if (missing.front().position < 0) return std::nullopt;
  std::vector<KeyMatch> matches;
  for (std::int64_t nearest = 0, farthest = 1; !missing.empty();) {
    const auto positions = PositionsBefore(missing, nearest, farthest, base.rows());
    if (!positions || positions->empty()) return std::nullopt;
    ProbePositions(base, reader, keys, *positions, executor, matches);
    const std::vector<std::uint32_t> found = SortedKeysOf(matches);
    std::erase_if(
        missing, [&](const KeyMatch& hint) { return std::ranges::binary_search(found, hint.key); });
    nearest = std::exchange(farthest, std::max(farthest * kReachFactor, kFirstReach));
  }
  std::ranges::sort(matches, {}, &KeyMatch::position);
  const auto repeats = std::ranges::unique(matches, {}, &KeyMatch::position);
  matches.erase(repeats.begin(), repeats.end());
  return matches;
}

}  // namespace

std::unique_ptr<BaseFile> OpenBase(const Snapshot& snapshot, const FileSlice& slice) {
  if (!slice.base) Fail(ErrorCode::kInternal, "the slice has no base file");
  return OpenBase(snapshot, slice.PathOf(*slice.base));
}

std::unique_ptr<BaseFile> OpenBase(const Snapshot& snapshot, const std::string& path) {
  const TableState& table = snapshot.table();
  const auto indexes = SplitList(table.config().Get(property::kMetadataPartitions));
  if (table.storage().kind() != StoreKind::kLocal &&
      std::ranges::find(indexes, IndexName(IndexKind::kRecord)) == indexes.end()) {
    return InColumnsOf(snapshot, path, BaseFile::Open(table.storage(), path));
  }
  return InColumnsOf(snapshot, path,
                     BaseFile::Open(table.storage(), path, *table.context().cache,
                                    table.settings().memory_bytes / kLayoutShare));
}

void ReadPositions(const BaseFile& base, const SchemaPtr& columns,
                   std::span<const std::int64_t> positions, const PlacedVisitor& visit) {
  for (const std::span<const std::int64_t> piece : ByRowGroup(base, positions)) {
    const int group = base.GroupOf(piece[0]);
    std::vector<std::int32_t> rows(piece.size());
    std::ranges::transform(piece, rows.begin(), [&](std::int64_t position) {
      return static_cast<std::int32_t>(position - base.FirstRow(group));
    });
    base.ReadRows(group, columns, rows, [&](BatchPtr batch, std::int64_t first) {
      const std::span<const std::int64_t> places = piece.subspan(first, batch->num_rows());
      visit(std::move(batch), places);
      return true;
    });
  }
}

std::vector<KeyMatch> FindKeysNear(const BaseFile& base, const KeyReader& reader,
                                   const KeySet& keys, std::span<const KeyMatch> hints,
                                   Executor& executor) {
  if (hints.empty()) return {};
  auto near = SearchNear(base, reader, keys, {hints.begin(), hints.end()}, executor);
  std::vector<KeyMatch> matches = near ? std::move(*near) : FindKeys(base, reader, keys, executor);
  const std::vector<std::uint32_t> hinted = SortedKeysOf(hints);
  std::erase_if(matches, [&](const KeyMatch& match) {
    return !std::ranges::binary_search(hinted, match.key);
  });
  return matches;
}

std::vector<KeyMatch> FindKeys(const BaseFile& base, const KeyReader& reader, const KeySet& keys,
                               Executor& executor) {
  std::vector<int> groups;
  for (int group = 0; group < base.row_groups(); ++group) {
    const FieldPtr column = reader.key_column();
    if (keys.MayOverlap(column ? base.Bounds(group, *column) : ColumnBounds())) {
      groups.push_back(group);
    }
  }
  std::vector<std::vector<KeyMatch>> found(groups.size());
  executor.ParallelFor(groups.size(), [&](size_t i) {
    const auto probe = [&](const BatchPtr& rows, std::int64_t first_row) {
      keys.Probe(reader.Of(*rows), base.FirstRow(groups[i]) + first_row, found[i]);
      return true;
    };
    if (!reader.is_integer()) return base.Read(groups[i], reader.columns(), probe);
    const auto may_hold = [&](std::int64_t min, std::int64_t max) {
      return keys.MayOverlap(min, max);
    };
    base.ReadWithin(groups[i], reader.columns(), may_hold, probe);
  });
  std::vector<KeyMatch> matches;
  for (const auto& some : found) matches.insert(matches.end(), some.begin(), some.end());
  return matches;
}

void JudgeChallenges(const BaseFile& base, const Snapshot& snapshot,
                     std::span<Challenge> challenges, Executor& executor) {
  const std::vector<std::string>& fields = snapshot.table().config().merge_rules().ordering_fields;
  const SchemaPtr columns = SelectColumns(*snapshot.schema(), fields);
  const bool integer = IntegerOrderingType(snapshot) != nullptr;

  std::vector<std::span<Challenge>> open;
  for (int group = 0; !challenges.empty(); ++group) {
    const auto end =
        std::ranges::lower_bound(challenges, base.FirstRow(group + 1), {}, &Challenge::position);
    const std::span<Challenge> in_group(challenges.begin(), end);
    challenges = challenges.subspan(in_group.size());
    if (in_group.empty() ||
        (fields.size() == 1 && AllAboveBounds(base, group, *columns, in_group))) {
      continue;
    }
    open.push_back(in_group);
  }

  executor.ParallelFor(open.size(), [&](size_t i) {
    std::span<Challenge> rest = open[i];
    std::vector<std::int64_t> positions(rest.size());
    std::ranges::transform(rest, positions.begin(), &Challenge::position);
    positions.erase(std::ranges::unique(positions).begin(), positions.end());
    const auto judge = [&](const BatchPtr& rows, std::span<const std::int64_t> places) {
      const OrderingValues stored(*rows, fields);
      for (std::int64_t row = 0; !rest.empty() && rest[0].position <= places.back();
           rest = rest.subspan(1)) {
        Challenge& challenge = rest[0];
        while (places[row] < challenge.position) ++row;
        if (challenge.values != nullptr) {
          challenge.wins = challenge.values->Compare(challenge.row, stored, row) >= 0;
        } else if (integer && !stored.AllNull(row)) {
          challenge.stored = stored.Integer(row);
        }
      }
    };
    ReadPositions(base, columns, positions, judge);
  });
}

TypePtr IntegerOrderingType(const Snapshot& snapshot) {
  const std::vector<std::string>& fields = snapshot.table().config().merge_rules().ordering_fields;
  const FieldPtr field = fields.size() == 1 ? FindField(*snapshot.schema(), fields[0]) : nullptr;
  return field && arrow::is_integer(field->type()->id()) ? field->type() : nullptr;
}

}  // namespace parka
