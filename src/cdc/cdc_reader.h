#pragma once

#include <cstdint>
#include <exception>
#include <memory>

#include "cdc/cdc_plan.h"
#include "cdc/change_rows.h"

namespace parka {

// Reads the steps of a plan in order, holding one file group at a time. Not thread-safe.
class CdcReader {
 public:
  explicit CdcReader(std::shared_ptr<const CdcPlan> plan);
  ~CdcReader();
  CdcReader(const CdcReader&) = delete;
  CdcReader& operator=(const CdcReader&) = delete;

  // Null at the end. Once it has thrown, it keeps throwing.
  BatchPtr Next();
  ScanStats stats() const { return stats_; }

 private:
  class CommitView;

  BatchPtr Read();
  std::unique_ptr<ChangeSource> Open(const CdcStep& step);

  const std::shared_ptr<const CdcPlan> plan_;
  const SchemaPtr schema_;
  size_t next_step_ = 0;
  std::int64_t rows_left_;
  std::unique_ptr<CommitView> view_;  // of the last commit that needed one
  std::unique_ptr<ChangeSource> source_;
  ScanStats stats_;
  std::exception_ptr failure_;
};

}  // namespace parka
