// Rows at hand, or from a function, as sources.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "table/row_source.h"

namespace parka {

// Opening it does nothing, and gives `schema`.
std::shared_ptr<RowSource> DrawRows(std::string name, SchemaPtr schema,
                                    std::function<std::optional<SourceBatch>()> next);

// The same, with rows that are named by their numbers. `next` gives null at the end.
std::shared_ptr<RowSource> NumberRows(const std::string& name, SchemaPtr schema,
                                      std::function<BatchPtr()> next);

// The batches have one schema. Null if there is none.
std::shared_ptr<RowSource> HoldRows(std::string name, std::vector<SourceBatch> batches);

}  // namespace parka
