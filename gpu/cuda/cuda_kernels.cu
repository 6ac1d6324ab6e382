#include "gpu/cuda/cuda_vendor.hpp"
#include "gpu/vendor/library_kernels.hpp"

namespace parterre::detail {

LibraryKernels cuda_library_kernels() { return library_kernels(); }

}  // namespace parterre::detail
