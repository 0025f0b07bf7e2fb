// hoodie.properties as users see it, and what they may change in it.
#pragma once

#include <string>
#include <vector>

#include "table/settings.h"
#include "table/table_config.h"

namespace parka {

// Makes Hudi match columns by id.
inline constexpr const char* kSchemaOnReadOption = "hoodie.schema.on.read.enable";

// With stored options and labels under their own names.
Properties ShownProperties(const TableConfig& config);

struct PropertyChange {
  Properties properties;  // all of them, as they are to be stored
  // The options that switch indexes of the metadata table, which records those itself.
  Properties index_switches;
};

// Throws kInvalidArgument for a property that is fixed, secret or unknown.
PropertyChange ChangeProperties(const TableConfig& config, const Options& values,
                                const std::vector<std::string>& unset, const Note& note);

// Replaces the file durably, unless nothing changes. Use it only under the table lock.
void StoreProperties(Storage& storage, const TableConfig& before, Properties properties);

}  // namespace parka
