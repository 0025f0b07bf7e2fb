// The indexes of the metadata table.
#include "api/handles.h"
#include "health/indexed_files.h"
#include "health/verify.h"
#include "services/indexing.h"

namespace parka {

IndexInfo Table::CreateIndex(const IndexSpec& spec) const {
  return Guard(state_->context.callbacks, [&] {
    return parka::CreateIndex(WithOptions(state_->context, spec.options), spec);
  });
}

std::vector<std::string> Table::DropIndex(const std::string& name) const {
  return Guard(state_->context.callbacks, [&] { return parka::DropIndex(state_->context, name); });
}

std::vector<IndexInfo> Table::Indexes() const {
  return GuardRead(state_->context, [](const TablePtr& table) { return ListIndexes(table); });
}

std::vector<IndexedFile> Table::IndexedFiles() const {
  return GuardRead(state_->context, ListIndexedFiles);
}

VerifyReport Table::VerifyIndexes() const {
  return Guard(state_->context.callbacks, [&] { return VerifyIndexesOnly(state_->context); });
}

}  // namespace parka
