// The simulated GPU's NVRTC: the host compiler, with the prelude.
#pragma once

#include "gpu/vendor/vendor.hpp"

namespace simulated {

parterre::detail::RuntimeCompiler& host_compiler();

/// As PT_KERNEL_ENTRY gives it.
const void* find_entry(parterre::detail::Module& module, const std::string& name);

}  // namespace simulated
