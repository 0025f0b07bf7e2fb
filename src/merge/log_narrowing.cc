#include "merge/log_narrowing.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "format/log_content.h"

namespace parka {
namespace {

// Empty if they do not fit the base file.
std::span<const std::int64_t> PositionsOf(const SliceBlock& entry, std::int64_t base_rows) {
  try {
    const std::span<const std::int64_t> all = entry.positions->Get(base_rows);
    return !all.empty() && all.back() < base_rows ? all : std::span<const std::int64_t>();
  } catch (const Error&) {  // Decoding the block tells damage from a block that is merely large.
    return {};
  }
}

// Of a block's rows, those that are entries for some base rows.
struct WantedRows {
  std::int64_t count = 0;  // of all its rows; 0 if its positions do not fit
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> positions;
};

WantedRows FindWantedRows(const SliceBlock& entry, std::span<const std::int64_t> wanted,
                          std::int64_t base_rows) {
  // Beyond this many rows for each wanted one, searching beats stepping.
  constexpr size_t kSearchRatio = 32;
  const std::span<const std::int64_t> all = PositionsOf(entry, base_rows);
  WantedRows found{.count = std::ssize(all)};
  if (all.empty()) return found;
  const bool searches = wanted.size() * kSearchRatio < all.size();
  auto next = std::ranges::lower_bound(wanted, all.front());
  for (size_t row = 0; row < all.size() && next != wanted.end();) {
    if (all[row] == *next) {
      found.rows.push_back(static_cast<std::int64_t>(row));
      found.positions.push_back(*next);
    }
    const std::int64_t least = std::min(all[row], *next);
    row += all[row] == least ? 1 : 0;
    next += *next == least ? 1 : 0;
    if (searches && next != wanted.end()) row = std::ranges::lower_bound(all, *next) - all.begin();
  }
  return found;
}

void PickRows(SliceBlock& entry, const WantedRows& wanted, const Storage& storage) {
  // The picked rows of all blocks are held at once, whatever the memory budget.
  constexpr size_t kPickedRowsMax = 1'024;
  if (entry.block.type != LogBlockType::kAvroData || wanted.rows.empty() ||
      wanted.rows.size() > kPickedRowsMax || std::ssize(wanted.rows) * 4 > wanted.count) {
    return;
  }
  const BufferPtr content = entry.Load(storage).content;
  BufferPtr picked = WithContext(ErrorCode::kCorrupt, entry.Place(), [&] {
    return content ? PickAvroRecords(*content, wanted.rows, wanted.count) : nullptr;
  });
  if (!picked) return;
  entry.block.content = std::move(picked);
  entry.positions = std::make_shared<const BlockPositions>(EncodeRecordPositions(wanted.positions));
  entry.path.clear();
}

}  // namespace

std::optional<std::vector<std::int64_t>> PositionsLoggedBy(const CommitTest& commits,
                                                           const std::vector<SliceBlock>& blocks,
                                                           std::int64_t base_rows) {
  std::vector<const SliceBlock*> passing;
  for (const SliceBlock& entry : blocks) {
    if (commits(entry.block.Header(LogHeader::kInstantTime))) passing.push_back(&entry);
  }
  if (passing.size() == blocks.size()) return std::nullopt;
  std::vector<std::int64_t> positions;
  for (const SliceBlock* entry : passing) {
    const std::span<const std::int64_t> more = PositionsOf(*entry, base_rows);
    if (more.empty()) return std::nullopt;
    positions.insert(positions.end(), more.begin(), more.end());
  }
  if (!std::ranges::is_sorted(positions)) std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  return positions;
}

void NarrowBlocks(std::vector<SliceBlock>& blocks, std::span<const std::int64_t> wanted,
                  std::int64_t base_rows, const Storage& storage, Executor& executor) {
  if (wanted.empty()) return blocks.clear();
  std::vector<WantedRows> found;
  for (const SliceBlock& entry : blocks) {
    found.push_back(FindWantedRows(entry, wanted, base_rows));
    if (found.back().count == 0) return;
  }
  std::vector<size_t> kept;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (!found[i].rows.empty()) kept.push_back(i);
  }
  std::vector<SliceBlock> narrowed(kept.size());
  executor.ParallelFor(kept.size(), [&](size_t i) {
    narrowed[i] = std::move(blocks[kept[i]]);
    PickRows(narrowed[i], found[kept[i]], storage);
  });
  blocks = std::move(narrowed);
}

}  // namespace parka
