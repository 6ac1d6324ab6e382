#pragma once

#include "core/stencil/kernel_text.hpp"
#include "core/stencil/pass_shape.hpp"

namespace parterre::detail {

inline constexpr const char* pass_entry = "pt_pass";

struct PassPlan {
  const Program& program;
  const Fusion& fusion;
  std::span<const ProbeRecorder> probes;
  const Pipeline& pipeline;
  const PassLayout& layout;
  bool has_shuffles;
};

GeneratedStencil generate_pass(const PassPlan& plan, Framework framework);

/// Sets the words for a launch over non-empty `cells`, whose rows start on a multiple of the layout's vector, and gives
/// the number of blocks.
Index plan_pass_launch(const PassPlan& plan, const Box& cells, const LaunchLimits& limits,
                       std::vector<std::uint64_t>& words);

}  // namespace parterre::detail
