#include "table/table_state.h"

#include "base/error.h"
#include "table/definition.h"
#include "table/file_names.h"
#include "table/gate.h"
#include "table/schema_files.h"

namespace parka {

TableConfig LoadReadableConfig(const Storage& storage) {
  std::optional<TableConfig> config = TableConfig::Load(storage);
  if (!config) {
    Fail(ErrorCode::kTableNotFound, storage.Locate(""), " is not a Hudi table: it has no ",
         kPropertiesPath,
         storage.Stat(kPartitionMarkerName)
             ? ". It is a partition; give the folder of its table, and a filter"
             : ". Check the path, or write to it to create a table");
  }
  CheckReadable(storage, *config);
  return std::move(*config);
}

TablePtr TableState::Load(const TableContext& context) {
  // A change of version removes the old timeline once it has replaced the properties.
  const auto stamp = [&] { return context.storage->Stat(kPropertiesPath); };
  while (true) {
    const auto before = stamp();
    auto table = std::make_shared<const TableState>(context, LoadReadableConfig(*context.storage));
    if (stamp() == before) return table;
  }
}

TableState::TableState(TableContext context, TableConfig stored)
    : context_(std::move(context)),
      stored_config_(std::move(stored)),
      config_(ReconcileOptions(stored_config_, context_.options), stored_config_.comments()),
      writer_options_(WriterOptions(stored_config_, context_.options)),
      settings_(writer_options_),
      index_settings_(writer_options_),
      timeline_(context_.storage, config_.timeline_layout(), context_.commits) {}

const IndexCatalog& TableState::indexes() const {
  const std::scoped_lock lock(indexes_mutex_);
  return indexes_ ? *indexes_ : indexes_.emplace(IndexCatalog::Load(storage(), stored_config_));
}

const SchemaFiles& TableState::schema_files() const {
  const std::scoped_lock lock(schema_files_mutex_);
  if (!schema_files_) schema_files_ = std::make_shared<const SchemaFiles>(SchemaFiles::Load(*this));
  return *schema_files_;
}

bool TableState::IsCurrent() const {
  // In this order, since a change of version replaces the properties before the timeline.
  if (!timeline_.IsCurrent()) return false;
  const std::optional<TableConfig> config = TableConfig::Load(storage());
  if (!config || config->properties() != stored_config_.properties()) return false;
  const std::scoped_lock lock(indexes_mutex_);
  try {
    return !indexes_ || IndexCatalog::Load(storage(), *config).indexes == indexes_->indexes;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    return false;
  }
}

}  // namespace parka
