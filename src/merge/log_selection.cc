#include "merge/log_selection.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace parka {
namespace {

const std::string& InstantOf(const SliceBlock& entry) {
  return entry.block.Header(LogHeader::kInstantTime);
}

std::int64_t RoomForLogs(const Snapshot& snapshot) {
  const Settings& settings = snapshot.table().settings();
  return settings.memory_bytes / (std::int64_t{16} * settings.threads);
}

// Checks the file against what commits say they wrote to it.
std::vector<SliceBlock> ReadLogFile(const Snapshot& snapshot, const FileSlice& slice,
                                    const LogFile& log, bool lazily, std::int64_t& room) {
  std::vector<SliceBlock> blocks = ReadSliceBlocks(snapshot.table(), slice, log, lazily, room);
  // From version 8 on a log has one writer, and this one has committed. An upgraded table may
  // still have older ones, with the torn blocks of failed writes.
  const TableConfig& config = snapshot.table().config();
  const bool all_committed =
      config.version() >= 8 &&
      (config.Get("hoodie.table.initial.version") != "6" ||
       snapshot.table().timeline().CompletionOf(log.name.instant) != log.name.instant);
  for (const SliceBlock& entry : blocks) {
    if (entry.block.type == LogBlockType::kCorrupt) {
      if (all_committed || entry.block.offset < log.committed_bytes) {
        FailDamagedLog(entry.Place(), entry.block.damage);
      }
    } else if (!IsDigits(InstantOf(entry))) {
      FailDamagedLog(entry.Place(), "it names no instant");
    } else if (entry.block.type == LogBlockType::kCommand &&
               !IsDigits(entry.block.Header(LogHeader::kTargetInstantTime))) {
      FailDamagedLog(entry.Place(), "it is a command without a target");
    }
  }
  for (const std::string& commit : log.committed_by) {
    if (log.committed_bytes > 0 && std::ranges::find(blocks, commit, InstantOf) == blocks.end()) {
      FailDamagedLog(snapshot.table().storage().Locate(slice.PathOf(log.name)),
                     "it has no block of commit " + commit);
    }
  }
  return blocks;
}

// Leaves the data and delete blocks of included commits.
void DropFailedBlocks(const Snapshot& snapshot, std::vector<SliceBlock>& blocks) {
  const Timeline& timeline = snapshot.table().timeline();
  const bool write_pending =
      !timeline.pending_writes().empty() || !timeline.log_compacting().empty();
  std::set<std::string> rolled_back;  // by a later block
  std::vector<SliceBlock> kept;
  for (SliceBlock& entry : blocks | std::views::reverse) {
    const std::string& instant = InstantOf(entry);
    const bool applies =
        IsDigits(instant) && !rolled_back.contains(instant) && snapshot.Includes(instant);
    if (entry.block.type == LogBlockType::kCommand) {
      rolled_back.insert(entry.block.Header(LogHeader::kTargetInstantTime));
    } else if (entry.block.type == LogBlockType::kCorrupt) {
      const bool of_failed_write =
          IsDigits(instant) ? !applies : write_pending || !rolled_back.empty();
      if (!of_failed_write) FailDamagedLog(entry.Place(), entry.block.damage);
    } else if (applies) {
      kept.push_back(std::move(entry));
    }
  }
  std::ranges::reverse(kept);
  blocks = std::move(kept);
}

}  // namespace

std::vector<SliceBlock> SelectLogBlocks(const Snapshot& snapshot, const FileSlice& slice,
                                        bool lazily) {
  std::vector<SliceBlock> blocks;
  std::int64_t room = RoomForLogs(snapshot);
  for (const LogFile& log : slice.logs) {
    std::ranges::move(ReadLogFile(snapshot, slice, log, lazily, room), std::back_inserter(blocks));
  }
  DropFailedBlocks(snapshot, blocks);

  // Instants apply in order of first appearance. A log compaction takes the turn of the last
  // instant that it replaces.
  std::map<std::string, size_t> turns;
  std::set<std::string> replaced;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (turns.contains(InstantOf(blocks[i]))) continue;
    std::optional<size_t> turn;
    for (std::string& original :
         SplitList(blocks[i].block.Header(LogHeader::kCompactedBlockTimes))) {
      const auto known = turns.find(original);
      if (known == turns.end()) continue;
      turn = std::max(turn.value_or(0), known->second);
      replaced.insert(std::move(original));
    }
    turns[InstantOf(blocks[i])] = turn.value_or(i);
  }
  std::erase_if(blocks,
                [&](const SliceBlock& entry) { return replaced.contains(InstantOf(entry)); });
  std::ranges::stable_sort(blocks, {},
                           [&](const SliceBlock& entry) { return turns[InstantOf(entry)]; });
  return blocks;
}

void LoadIfSmall(const Snapshot& snapshot, std::vector<SliceBlock>& blocks) {
  std::int64_t bytes = 0;
  for (const SliceBlock& entry : blocks) {
    bytes += entry.block.content ? entry.block.content->size() : entry.content_bytes;
  }
  if (bytes > RoomForLogs(snapshot)) return;
  for (SliceBlock& entry : blocks) {
    if (entry.is_loaded()) continue;
    entry.block = entry.Load(snapshot.table().storage());
    entry.path.clear();
  }
}

}  // namespace parka
