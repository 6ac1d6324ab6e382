// The three kinds of device kernel. docs/architecture.md describes them.
#pragma once

#include "core/stencil/device/pass_shape.hpp"
#include "core/stencil/device/step_shape.hpp"
#include "core/stencil/generator/kernel_text.hpp"

namespace parterre::detail {

/// A kernel for each stage, in any number of dimensions. Neighbouring threads take neighbouring cells of the last
/// dimension, each walks along the first, and only the device's cache lets them share what they load.
GeneratedStencil generate_untiled_step(const Program& program, Framework framework, bool feeds);

/// There, a row's threads start on a multiple of this, counted from the rank's first cell.
inline constexpr Index aligned_lanes = 32;
/// Whether a stage reads so few cells that sharing them through a tile would gain little.
bool is_light(const Stage& stage);
/// For non-empty `cells`. A thread walks at most `most_cells`, and fewer if that leaves too few threads.
LaunchBox plan_untiled_box(const Program& program, const Box& cells, const LaunchLimits& limits, int most_cells);

/// There, the body of a stage that sweeps, and the launch of one on non-empty `cells`.
void write_column_stage(KernelText& text, Code& code, const Stage& stage);
LaunchBox plan_column_box(const Program& program, const Stage& stage, const Box& cells);

/// A kernel for each stage, whose blocks stream a tile along dimension 0. For two dimensions or more.
GeneratedStencil generate_tiled_step(const Program& program, const StepShape& shape, Framework framework, bool feeds);

struct PassPlan {
  const Program& program;
  const Fusion& fusion;
  std::span<const ProbeRecorder> probes;
  const Pipeline& pipeline;
  const PassLayout& layout;
  bool has_shuffles;
};

/// One kernel for several steps.
GeneratedStencil generate_pass(const PassPlan& plan, Framework framework);

}  // namespace parterre::detail
