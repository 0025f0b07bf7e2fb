#include "table/held_rows.h"

#include <arrow/record_batch.h>

#include <utility>

#include "base/error.h"

namespace parka {
namespace {

class DrawnRows final : public RowSource {
 public:
  DrawnRows(std::string name, SchemaPtr schema, std::function<std::optional<SourceBatch>()> next)
      : name_(std::move(name)), schema_(std::move(schema)), next_(std::move(next)) {}

  SchemaPtr Open(const SourceHints& /*hints*/) override { return schema_; }
  std::optional<SourceBatch> Next() override { return next_(); }
  std::string Name() const override { return name_; }

 private:
  const std::string name_;
  const SchemaPtr schema_;
  const std::function<std::optional<SourceBatch>()> next_;
};

}  // namespace

std::shared_ptr<RowSource> DrawRows(std::string name, SchemaPtr schema,
                                    std::function<std::optional<SourceBatch>()> next) {
  return std::make_shared<DrawnRows>(std::move(name), std::move(schema), std::move(next));
}

std::shared_ptr<RowSource> HoldRows(std::string name, std::vector<SourceBatch> batches) {
  if (batches.empty()) return nullptr;
  SchemaPtr schema = batches[0].rows->schema();
  return DrawRows(std::move(name), std::move(schema),
                  [batches = std::move(batches), next = size_t{0}]() mutable {
                    return next < batches.size() ? std::optional(std::move(batches[next++]))
                                                 : std::nullopt;
                  });
}

std::shared_ptr<RowSource> NumberRows(const std::string& name, SchemaPtr schema,
                                      std::function<BatchPtr()> next) {
  auto named = [name, next = std::move(next), count = std::int64_t{0}]() mutable {
    BatchPtr rows = next();
    if (!rows) return std::optional<SourceBatch>();
    const std::int64_t first = std::exchange(count, count + rows->num_rows()) + 1;
    return std::optional(SourceBatch{std::move(rows), [name, first](std::int64_t row) {
                                       return Concat(name, ", row ", first + row);
                                     }});
  };
  return DrawRows(name, std::move(schema), std::move(named));
}

}  // namespace parka
