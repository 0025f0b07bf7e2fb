#include "stream/scan_rows.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "base/error.h"
#include "table/held_rows.h"

namespace parka {

std::shared_ptr<RowSource> RowsOfScan(const std::string& name, const Scan& scan) {
  ArrowSchema exported{};
  scan.ExportSchema(&exported);
  const SchemaPtr schema = Unwrap(arrow::ImportSchema(&exported));
  return NumberRows(name, schema, [schema, reader = std::shared_ptr(scan.Read())] {
    ArrowArray array{};
    return reader->Next(&array) ? Unwrap(arrow::ImportRecordBatch(&array, schema)) : nullptr;
  });
}

}  // namespace parka
