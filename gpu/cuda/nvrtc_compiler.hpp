#pragma once

#include "gpu/vendor/vendor.hpp"

namespace parterre::detail {

/// Loads NVRTC on the first call, so that only programs that compile at run time need it.
RuntimeCompiler& nvrtc_compiler();

}  // namespace parterre::detail
