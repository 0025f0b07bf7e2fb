#include "commit/metadata_table.h"

#include "table/file_names.h"

namespace parka {

void DropMetadataTable(const TableState& table) {
  constexpr const char* kDir = ".hoodie/metadata";
  Storage& storage = table.storage();
  // Read afresh: an earlier step of this write may have dropped it already.
  const TableConfig config = TableConfig::Load(storage).value_or(table.stored_config());
  const bool announced = !config.Get(property::kMetadataPartitions).empty() ||
                         !config.Get(property::kMetadataInflight).empty();
  if (!announced && !storage.Stat(kDir)) return;

  // The properties go first: Hudi ignores a folder that they do not announce, but not the reverse.
  if (announced) {
    Properties properties = config.properties();
    properties[property::kMetadataPartitions] = "";
    properties[property::kMetadataInflight] = "";
    storage.Put(kPropertiesPath, TableConfig(properties, config.comments()).Format());
    storage.Remove(kPropertiesBackupPath);
    storage.Sync({kPropertiesPath});
  }
  storage.RemoveTree(kDir);
  table.context().Note(
      "dropped Hudi's metadata table, which Parka cannot keep up to date. No rows are affected, "
      "and "
      "Hudi's next write builds it again");
}

}  // namespace parka
