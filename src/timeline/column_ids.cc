#include "timeline/column_ids.h"

#include <ranges>

namespace parka {

bool CommitsCarryColumnIds(const Timeline& timeline) {
  for (const Instant& write : timeline.instants() | std::views::reverse) {
    if (!write.writes() || !write.completed()) continue;
    const auto metadata = timeline.MetadataOf(write);
    if (metadata->extra.contains("latest_schema")) return true;
    // Once a table has ids, every commit with a schema of its own carries them.
    if (!metadata->IsTableService() && !metadata->replaced) return false;
  }
  return false;
}

}  // namespace parka
