// Hudi's logs of change data, which lie beside the base files that writes have rewritten.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cdc/change_rows.h"
#include "format/log_block.h"
#include "table/file_slice.h"
#include "table/table_config.h"

namespace parka {

inline constexpr const char* kCdcModeProperty = "hoodie.table.cdc.supplemental.logging.mode";

// What a record holds besides its operation.
enum class CdcMode : std::uint8_t { kNone, kKey, kKeyAndBefore, kBeforeAndAfter };

// Throws kUnsupported for one that Parka does not know.
CdcMode CdcModeOf(const TableConfig& config);

// Whether Hudi would read the changes of a write that rewrites this slice right. It looks for the
// images that the log lacks in the old base file alone.
bool CanLogRewrite(const TableConfig& config, const FileSlice& slice);

// Immutable and thread-safe.
class CdcEncoder {
 public:
  // `avro_schema` is the table's, and `instant` the commit's.
  CdcEncoder(CdcMode mode, const std::string& avro_schema, std::string instant);

  bool needs_keys() const { return mode_ != CdcMode::kBeforeAndAfter; }
  bool needs_before() const { return mode_ != CdcMode::kKey; }
  bool needs_after() const { return mode_ == CdcMode::kBeforeAndAfter; }

  // What it does not need may be null.
  LogBlock Encode(const ChangeRows& changes, const ArrayPtr& record_keys) const;

 private:
  const CdcMode mode_;
  const std::string schema_;
  const std::string instant_;
};

// These throw kCorrupt for bad bytes.
std::vector<LogBlock> ParseCdcLog(const BufferPtr& file);
// Otherwise it has keys.
bool HasBothImages(const LogBlock& block);
// With images of `columns`, which match by name.
ChangeRows DecodeImages(const LogBlock& block, const arrow::Schema& columns);
ArrayPtr DecodeChangedKeys(const LogBlock& block);

}  // namespace parka
