#pragma once

#include "gpu/device.hpp"

namespace parterre::detail {

/// False if no BLAS is found. Throws if PARTERRE_BLAS names a library that is none.
bool multiply_by_host_blas(const MatrixProduct& product);

/// Throws likewise.
void check_host_blas();

}  // namespace parterre::detail
