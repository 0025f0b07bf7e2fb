#include "base/compute.h"

#include <arrow/compute/initialize.h>

#include "base/error.h"

namespace parka {

void RequireComputeKernels() {
  static const arrow::Status status = arrow::compute::Initialize();
  Check(status);
}

}  // namespace parka
