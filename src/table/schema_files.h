// .hoodie/.schema, where each commit to a table whose columns have ids leaves the whole history.
#pragma once

#include <string>
#include <vector>

#include "table/schema_history.h"
#include "table/table_state.h"

namespace parka {

struct SchemaFiles {
  std::vector<std::string> names;
  std::string time;    // of the commit whose file is in force
  HistoryPtr history;  // null if the columns have no ids

  // Throws kCorrupt if the history is damaged or lost.
  static SchemaFiles Load(const TableState& table);
};

// The next two are for under the table lock, and are durable.

// Stores `history`, unless that is null, for the pending commit at `time`. Removes the files of
// commits that failed or were archived.
void SaveSchemaHistory(const TableState& table, const std::string& time, const HistoryPtr& history);

// Gives each file a second name, by which a timeline of the other layout finds it.
void CopySchemaFiles(const TableState& table, const TimelineLayout& target);

}  // namespace parka
