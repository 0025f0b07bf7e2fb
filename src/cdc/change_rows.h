// Changes to rows, as a query of change data gives them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/arrow_types.h"

namespace parka {

inline constexpr const char* kInsertOp = "i";
inline constexpr const char* kUpdateOp = "u";
inline constexpr const char* kDeleteOp = "d";

inline constexpr const char* kOpColumn = "op";
inline constexpr const char* kInstantColumn = "ts_ms";
inline constexpr const char* kBeforeColumn = "before";
inline constexpr const char* kAfterColumn = "after";

// Some changes of one commit. The images are structs, and null where there is no row.
struct ChangeRows {
  ArrayPtr ops;
  ArrayPtr before;
  ArrayPtr after;
};

// The changes of one commit to one file group. Used from one thread at a time.
class ChangeSource {
 public:
  virtual ~ChangeSource() = default;

  // Nullopt at the end. May be empty before that.
  virtual std::optional<ChangeRows> Next() = 0;
};

// The four columns, for images of `columns`.
SchemaPtr ChangeSchema(const arrow::Schema& columns);

// Each of `rows`, which has at least `columns`, as a struct of those.
ArrayPtr AsImages(const arrow::Schema& columns, const arrow::RecordBatch& rows);
ArrayPtr NoImages(const arrow::Schema& columns, std::int64_t count);

inline constexpr std::int32_t kNoRow = -1;
// The same for the rows at `picks`, with a null for each kNoRow. `rows` has exactly `columns`.
ArrayPtr PickImages(const SchemaPtr& columns, const BatchPtr& rows,
                    std::span<const std::int32_t> picks);

}  // namespace parka
