#pragma once

#include "core/stencil/kernel_text.hpp"

namespace parterre::detail {

/// "pt_stage" and the stage's number.
std::string stage_entry(int stage);

/// A kernel for each stage, in blocks of pt_block_size threads. Neighbouring threads take neighbouring cells of the
/// last dimension, and each walks along the first.
GeneratedStencil generate_steps(const Program& program, Framework framework, bool feeds);

/// Sets the words for a launch over non-empty `cells`, and gives the number of blocks.
Index plan_stage_launch(const Program& program, const Box& cells, const LaunchLimits& limits, bool feeds,
                        std::vector<std::uint64_t>& words);

}  // namespace parterre::detail
