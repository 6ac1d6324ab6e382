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

}  // namespace parterre::detail
