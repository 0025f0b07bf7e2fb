#pragma once

namespace parka {

// Registers Arrow's optional compute kernels. It costs milliseconds once, so call it just before
// a kernel is needed. Casts, take and filter work without it.
void RequireComputeKernels();

}  // namespace parka
