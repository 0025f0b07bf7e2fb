#pragma once

#include <memory>

#include "base/arrow_types.h"
#include "table/table_state.h"

namespace parka {

// Creates a table, holding its lock. Unless Keep is called or the timeline has an instant,
// destroying it leaves the folder as it was found.
class NewTable {
 public:
  // Refuses a folder that holds other files. `context` must outlive this.
  explicit NewTable(const TableContext& context);
  ~NewTable();
  NewTable(const NewTable&) = delete;
  NewTable& operator=(const NewTable&) = delete;

  // False if the table exists after all, as when another writer has just created it.
  bool is_missing() const { return is_missing_; }
  // `schema` has table types only.
  void Create(const arrow::Schema& schema);
  void Keep() { kept_ = true; }

 private:
  const TableContext& context_;
  const bool had_folder_;
  std::unique_ptr<TableLock> lock_;

  bool is_missing_ = false;
  bool kept_ = false;
};

}  // namespace parka
