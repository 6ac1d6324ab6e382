// Stencils on CUDA, HIP and OpenCL: the candidates that a device offers, in the order of a model.

#include "core/array/array_state.hpp"
#include "core/stencil/device/device_kernels.hpp"
#include "gpu/kernels/kernel_texts.hpp"
#include "gpu/launch/launch_planning.hpp"

namespace parterre::detail {
namespace {

constexpr std::array device_depths{1, 2, 3, 4, 6, 8};
constexpr std::size_t shapes_per_depth = 3;
// A pass of several steps comes before single ones only if the model promises this much.
constexpr double least_gain = 1.15;
// Longer walks leave fewer values to fold.
constexpr std::array plain_walks{8, 16, 4};
constexpr std::array feeding_walks{32, 8};

class DeviceRunner final : public StencilRunner {
 public:
  explicit DeviceRunner(const RunnerSetting& setting)
      : stencil_{setting, framework_of(setting.context.device->info().backend),
                 tile_limits(setting.context.device->info())} {}

  [[nodiscard]] std::span<const int> depths() const override { return device_depths; }
  [[nodiscard]] int closing_steps() const override { return stencil_.setting.fusion.steps_to_refresh(); }

  [[nodiscard]] std::span<const int> scratch_arguments(int depth) const override {
    const auto* const pipeline = depth == unfused ? nullptr : std::get_if<Pipeline>(&composed(depth));
    return pipeline == nullptr ? std::span<const int>() : pipeline->scratch_arguments;
  }

  [[nodiscard]] Proposal propose(int depth, const StencilCandidate& forced, bool feeds) const override {
    if (depth != unfused) return propose_passes(depth, forced);
    Proposal proposal;
    double cost = cost_of_single_steps(program()) / least_gain;
    for (const StencilCandidate& candidate : single_steps(forced, feeds)) {
      proposal.entries.push_back({candidate, cost});
      cost *= 1.01;
    }
    return proposal;
  }

  [[nodiscard]] bool can_run(const StencilCandidate& candidate, bool feeds) const override {
    if (depth_of(candidate) != unfused) return !propose_passes(candidate.fuse, candidate).entries.empty();
    const std::optional<StepShape> shape = step_shape_of(candidate);
    return !shape || cost_of_step(program(), *shape, stencil_.limits, feeds, true);
  }

  std::unique_ptr<StencilKernel> make_kernel(const StencilCandidate& candidate, bool feeds) override {
    if (depth_of(candidate) == unfused) {
      return make_step_kernel(stencil_, step_shape_of(candidate),
                              candidate.cells_per_thread > 0 ? candidate.cells_per_thread : plain_walks.front(), feeds);
    }
    return make_pass_kernel(stencil_, candidate.fuse, std::get<Pipeline>(composed(candidate.fuse)),
                            pass_shape_for(candidate.tile, candidate.cells_per_thread, stencil_.limits));
  }

  void record(const StencilRun& run) override {
    const Context& context = stencil_.setting.context;
    for (const ProbeRecorder& probes : stencil_.setting.probes) {
      if (probes.entries().empty()) continue;
      const ArrayState& array = *run.binding.arrays[probes.array()].state;
      const Dim3 block{pt_block_size, 1, 1};
      const Dim3 grid = linear_grid(ceil_div<Index>(std::ssize(probes.entries()), pt_block_size), block,
                                    context.device->info().limits);
      context.queue->launch_with(stencil_.probe_kernel, {grid, block}, probes.list(), array.storage->handle(),
                                 array.element.bytes, probes.rows(), run.steps_done * probes.columns());
    }
  }

 private:
  [[nodiscard]] const Program& program() const { return stencil_.setting.program; }

  [[nodiscard]] const std::variant<Pipeline, DepthLimit>& composed(int depth) const {
    if (const auto found = pipelines_.find(depth); found != pipelines_.end()) return found->second;
    return pipelines_[depth] = compose(program(), stencil_.setting.fusion, stencil_.setting.probes, depth,
                                       stencil_.limits.has_shuffles);
  }

  [[nodiscard]] std::optional<StepShape> step_shape_of(const StencilCandidate& candidate) const {
    if (candidate.tile.empty() || program().sweeps()) return std::nullopt;
    return step_shape_for(program(), candidate.tile, candidate.cells_per_thread);
  }

  [[nodiscard]] StencilCandidate candidate_of(const StepShape& shape) const {
    return {1, tile_of(shape, program().dimensions()), shape.cells()};
  }

  /// Tiles come first where a GPU has many reads to share, and enough cells to fill them.
  [[nodiscard]] bool prefers_tiles() const {
    return stencil_.setting.context.device->info().is_gpu && !std::ranges::all_of(program().stages, is_light) &&
           !program().has_few_cells();
  }

  [[nodiscard]] std::vector<StencilCandidate> single_steps(const StencilCandidate& forced, bool feeds) const {
    if (const auto shape = step_shape_of(forced)) {
      if (cost_of_step(program(), *shape, stencil_.limits, feeds, true)) return {candidate_of(*shape)};
    } else if (forced.cells_per_thread > 0) {
      return {{1, {}, forced.cells_per_thread}};
    }
    std::vector<Proposal::Entry> tiled;
    for (const StepShape& shape : step_shapes(program())) {
      if (program().sweeps()) break;
      if (const auto cost = cost_of_step(program(), shape, stencil_.limits, feeds, false))
        tiled.push_back({candidate_of(shape), *cost});
    }
    std::ranges::stable_sort(tiled, {}, &Proposal::Entry::cost);
    std::vector<StencilCandidate> candidates;
    for (const int walk : feeds ? std::span<const int>(feeding_walks) : plain_walks)
      candidates.push_back({1, {}, walk});
    // The best of each kind lead, as the kinds differ most.
    for (const Proposal::Entry& entry : tiled) {
      const bool is_best = &entry == tiled.data();
      candidates.insert(is_best ? candidates.begin() + (prefers_tiles() ? 0 : 1) : candidates.end(), entry.candidate);
    }
    return candidates;
  }

  [[nodiscard]] Proposal propose_passes(int depth, const StencilCandidate& forced) const {
    const auto& pipeline_or_limit = composed(depth);
    const auto* const pipeline = std::get_if<Pipeline>(&pipeline_or_limit);
    if (pipeline == nullptr) return {{}, std::get<DepthLimit>(pipeline_or_limit)};
    Proposal proposal{
        {}, {forced.tile.empty() ? "limited by registers and shared memory" : "limited by .tile and shared memory"}};
    const bool is_forced = forced.fuse > 0 || forced.fuse_stages;
    const double gain = depth == 1 ? least_gain : 1;
    for (const PassShape& shape : pass_shapes(program().dimensions(), forced, stencil_.limits)) {
      const PassLayout layout(program(), *pipeline, shape, stencil_.limits);
      if (const auto cost = cost_of_pass(program(), *pipeline, layout, depth, stencil_.limits, is_forced))
        proposal.entries.push_back(
            {{depth, {layout.tile.begin() + 1, layout.tile.end()}, shape.width * shape.rows}, *cost / gain});
    }
    std::ranges::stable_sort(proposal.entries, {}, &Proposal::Entry::cost);
    proposal.entries.resize(std::min(proposal.entries.size(), shapes_per_depth));
    return proposal;
  }

  DeviceStencil stencil_;
  /// By depth.
  mutable std::map<int, std::variant<Pipeline, DepthLimit>> pipelines_;
};

}  // namespace

std::unique_ptr<StencilRunner> make_device_runner(const RunnerSetting& setting) {
  return std::make_unique<DeviceRunner>(setting);
}

}  // namespace parterre::detail
