// From what a user asks for to hoodie.properties, and checking the one against the other.
#pragma once

#include <string>

#include "base/arrow_types.h"
#include "parka/options.h"
#include "table/settings.h"
#include "table/table_config.h"

namespace parka {

// Adds `spec` to `options.table`. Throws kInvalidArgument if the two disagree.
void AddSpec(const TableSpec& spec, SortedOptions& options);
// Once a table is created: drops the index of a spec, and the options that the table now keeps
// itself and that may change.
void ForgetSpecIndex(SortedOptions& options);

// The column names in a list of fields from `options.table`, without `:simple` or `:timestamp`.
std::vector<std::string> FieldNames(const Properties& table_options, const char* key);

// Sets the properties that differ between table versions: the version itself, where the timeline
// is, and how rows merge.
void DefineLayout(int version, Properties& table);
void DefineMerging(const std::vector<std::string>& ordering, int version, Properties& table);

// The configuration of a new table, which `default_name` names unless an option does.
TableConfig DefineTable(const SortedOptions& options, const arrow::Schema& schema,
                        const std::string& default_name);

// The writer options of `options` over those that the table keeps.
Properties WriterOptions(const TableConfig& config, const SortedOptions& options);

// The stored properties, completed by those table options that old writers did not record. Throws
// kInvalidArgument for an option that contradicts the table.
Properties ReconcileOptions(const TableConfig& config, const SortedOptions& options);

}  // namespace parka
