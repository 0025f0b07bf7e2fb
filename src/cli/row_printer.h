#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "cli/arguments.h"
#include "cli/row_writer.h"
#include "parka/scan.h"

namespace parka::cli {

// Prints rows as --format and --output ask. Make it before the table is opened, so that a wrong
// flag or path fails before any work is done.
class RowPrinter {
 public:
  explicit RowPrinter(const Arguments& arguments);

  // Both return the number of rows. `next` gives null at the end.
  std::int64_t Print(const Scan& scan);
  std::int64_t Print(const SchemaPtr& schema, const std::function<BatchPtr()>& next);

 private:
  RowPrinter(const std::string& path, std::optional<RowFormat> format);
  bool is_text() const;

  std::string path_;
  Output output_;
  RowFormat format_;
};

}  // namespace parka::cli
