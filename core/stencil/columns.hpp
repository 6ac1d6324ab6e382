// Stages that sweep along a dimension, and read what they have just written.
#pragma once

#include "core/stencil/runner.hpp"

namespace parterre::detail {

/// Collective. Has `kernel` sweep this rank's columns. The shadows are filled, and where the dimension is split, this
/// brings the new values into those that the sweep reads behind it.
void sweep_columns(StencilKernel& kernel, StencilRun& run, const Program& program, int stage);

}  // namespace parterre::detail
