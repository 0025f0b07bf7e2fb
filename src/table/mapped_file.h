// A base file that was written under another version of the schema.
#pragma once

#include <memory>
#include <string>

#include "format/base_file.h"
#include "table/column_mapping.h"

namespace parka {

// `file` in the columns that `mapping` leads to. `name` is for messages.
std::unique_ptr<BaseFile> MapFile(std::unique_ptr<BaseFile> file, MappingPtr mapping,
                                  std::string name);

}  // namespace parka
