#pragma once

#include "gpu/vendor/vendor.hpp"

namespace parterre::detail {

std::shared_ptr<Vendor> make_cuda_vendor();

LibraryKernels cuda_library_kernels();

}  // namespace parterre::detail
