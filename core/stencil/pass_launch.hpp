// How a fused pass is cut into blocks.
#pragma once

#include "core/stencil/pass_source.hpp"

namespace parterre::detail {

/// Sets the words for a launch over non-empty `cells`, whose rows start on a multiple of the layout's vector, and gives
/// the number of blocks.
Index plan_pass_launch(const PassPlan& plan, const Box& cells, const LaunchLimits& limits,
                       std::vector<std::uint64_t>& words);

}  // namespace parterre::detail
