// What the commands that do not return rows print: text for people, or JSON.
#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <vector>

#include "parka/info.h"

namespace parka::cli {

std::string CommitText(const Commit& commit);
std::string CommitJson(const Commit& commit);

std::string InfoText(const TableInfo& info);
std::string InfoJson(const TableInfo& info);

std::string TimelineText(const std::vector<TimelineEntry>& entries);
std::string TimelineJson(const std::vector<TimelineEntry>& entries);

std::string FilesText(const std::vector<FileEntry>& files);
std::string FilesJson(const std::vector<FileEntry>& files);

std::string SchemaText(const arrow::Schema& schema, const TableSpec& spec);
std::string SchemaJson(const arrow::Schema& schema);

}  // namespace parka::cli
