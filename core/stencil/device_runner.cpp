// Stencils on CUDA, HIP and OpenCL: generates, compiles and launches their kernels.
#include <parterre/message.hpp>

#include "core/array_state.hpp"
#include "core/stencil/pass_launch.hpp"
#include "core/stencil/pass_source.hpp"
#include "core/stencil/runner.hpp"
#include "core/stencil/step_source.hpp"
#include "gpu/kernel_texts.hpp"
#include "gpu/launch_planning.hpp"

namespace parterre::detail {
namespace {

// A pass is chosen only if the model promises this much.
constexpr double least_gain = 1.15;

struct LoadedStencil {
  GeneratedStencil generated;
  std::vector<KernelHandle> entries{};
};

struct DevicePass {
  Pipeline pipeline;
  PassLayout layout;
  LoadedStencil kernel{};
  /// Swaps the cells that relocated storages keep; null if there are none.
  std::shared_ptr<const Transfer> swap{};
};

class DeviceRunner final : public StencilRunner {
 public:
  explicit DeviceRunner(const RunnerSetting& setting)
      : context_(&setting.context),
        device_(setting.context.device),
        program_(&setting.program),
        fusion_(&setting.fusion),
        probes_(setting.probes),
        framework_(framework_of(device_->info().backend)),
        limits_(pass_limits(device_->info())) {}

  FusionChoice choose(FusionChoice allowed, const StencilOptions& options) override {
    FusionChoice best{1, allowed.limit};
    double least = cost_of_single_steps(*program_) / least_gain;
    std::optional<DepthLimit> refusal;
    for (int depth = allowed.depth; depth > 1 && (options.fuse == 0 || best.depth == 1); --depth) {
      const auto composed = compose(*program_, *fusion_, probes_, depth, limits_.has_shuffles);
      const auto* const pipeline = std::get_if<Pipeline>(&composed);
      const auto shape = pipeline == nullptr
                             ? std::nullopt
                             : choose_shape(*program_, *pipeline, depth, limits_, options.tile, options.fuse > 0);
      if (!shape) {
        refusal = pipeline == nullptr ? std::get<DepthLimit>(composed)
                                      : DepthLimit{options.tile.empty() ? "limited by registers and shared memory"
                                                                        : "limited by .tile and shared memory"};
        continue;
      }
      const PassLayout layout(*program_, *pipeline, *shape, limits_);
      const double cost = cost_of_pass(*program_, *pipeline, layout, depth);
      if (options.fuse > 0 || cost < least) {
        best = {depth, refusal.value_or(allowed.limit), {layout.tile.begin() + 1, layout.tile.end()}};
        least = cost;
        shape_ = *shape;
      }
      refusal = {"a deeper pass would recompute more than it saves"};
    }
    if (best.depth == 1) best.limit = refusal.value_or(allowed.limit);
    for (int depth = 2; depth <= best.depth; ++depth) add_pass(depth);
    return best;
  }

  [[nodiscard]] int closing_steps() const override { return fusion_->steps_to_refresh(); }
  [[nodiscard]] bool has_pass(int depth) const override { return passes_.contains(depth); }

  std::string prepare_steps(bool feeds) override {
    LoadedStencil& steps = steps_.at(feeds ? 1 : 0);
    if (!steps.entries.empty()) return steps.generated.source;
    for (const BuiltinOperator& op : program_->operators)
      device_->check_supports(op.kind == BuiltinOperator::Kind::exact_sum ? Number::f64 : op.type, "this reduction");
    if (!probes_.empty())
      probe_kernel_ = build("Parterre's probe kernel", library_prelude(framework_) + probe_text).kernel("pt_probe");
    steps.generated = generate_steps(*program_, framework_, feeds);
    Module& module = build("a generated stencil", steps.generated.source);
    if (feeds) fold_kernel_ = module.kernel("pt_fold_partials");
    for (int stage = 0; stage < std::ssize(program_->stages); ++stage)
      steps.entries.push_back(module.kernel(stage_entry(stage)));
    return steps.generated.source;
  }

  std::string prepare_pass(int depth) override {
    DevicePass& pass = passes_.at(depth);
    if (pass.kernel.entries.empty()) {
      pass.kernel.generated = generate_pass(plan_of(pass), framework_);
      pass.swap = plan_swap(pass.pipeline);
      pass.kernel.entries = {build("a generated stencil", pass.kernel.generated.source).kernel(pass_entry)};
    }
    return pass.kernel.generated.source;
  }

  void run_stage(const StencilRun& run, int stage, const Box& cells) override {
    const bool feeds = run.reduction != nullptr;
    LoadedStencil& steps = steps_.at(feeds ? 1 : 0);
    const Index blocks = plan_stage_launch(*program_, cells, device_->info().limits, feeds, steps.generated.words);
    const LaunchShape shape = shape_of(blocks, pt_block_size);
    gather_arguments(run, steps.generated, false);
    if (!feeds) {
      context_->queue->launch(steps.entries[stage], shape, arguments_);
      return;
    }
    run.reduction->add_launch(*device_, *context_->queue, steps.entries[stage], fold_kernel_, shape, arguments_);
  }

  void record(const StencilRun& run) override {
    for (const ProbeRecorder& probes : probes_) {
      if (probes.entries().empty()) continue;
      const ArrayState& array = *run.stencil.arrays[probes.array()].state;
      context_->queue->launch_with(
          probe_kernel_, shape_of(ceil_div<Index>(std::ssize(probes.entries()), pt_block_size), pt_block_size),
          probes.list(), array.storage->handle(), array.element.bytes, probes.rows(),
          run.steps_done * probes.columns());
    }
  }

  std::span<const std::pair<int, int>> run_pass(const StencilRun& run, int depth, Exchange& halo,
                                                bool overlaps) override {
    DevicePass& pass = passes_.at(depth);
    const auto launch = [&](const Box& cells) {
      const Index blocks = plan_pass_launch(plan_of(pass), cells, device_->info().limits, pass.kernel.generated.words);
      gather_arguments(run, pass.kernel.generated, true);
      context_->queue->launch(pass.kernel.entries.front(), shape_of(blocks, pass.layout.shape.threads()), arguments_);
    };
    const Box interior = overlaps ? interior_of(pass) : Box::filled(program_->dimensions(), {});
    if (!is_empty(interior)) launch(interior);
    halo.wait();
    for_each_slab(program_->owned, interior, launch);
    if (pass.swap) {
      const std::span arrays = run.stencil.arrays;
      Exchanger& exchanger = *context_->exchanger;
      exchanger.finish(exchanger.start(arrays.front().state->group().communicator(), pass.swap, arrays.size(),
                                       [&](std::size_t k) { return arrays[k].state->storage; }));
    }
    return pass.pipeline.relocations;
  }

 private:
  Module& build(const char* label, const std::string& source) {
    return device_->build(framework_, "", {label, source});
  }

  [[nodiscard]] PassPlan plan_of(const DevicePass& pass) const {
    return {*program_, *fusion_, probes_, pass.pipeline, pass.layout, limits_.has_shuffles};
  }

  [[nodiscard]] LaunchShape shape_of(Index blocks, int threads) const {
    const Dim3 block{static_cast<unsigned>(threads), 1, 1};
    return {linear_grid(blocks, block, device_->info().limits), block};
  }

  void add_pass(int depth) {
    auto composed = compose(*program_, *fusion_, probes_, depth, limits_.has_shuffles);
    auto* const pipeline = std::get_if<Pipeline>(&composed);
    if (pipeline == nullptr) return;
    const PassLayout layout(*program_, *pipeline, shape_, limits_);
    if (layout.is_possible(limits_)) passes_.emplace(depth, DevicePass{std::move(*pipeline), layout});
  }

  /// Shadows are swapped too, so that they stay good.
  [[nodiscard]] std::shared_ptr<const Transfer> plan_swap(const Pipeline& pipeline) const {
    std::vector<TransferPart> parts;
    for (const auto& [one, other] : pipeline.relocations) {
      if (!fusion_->keeps_cells(one)) continue;
      const Field& field = program_->fields[one];
      Box cells = field.stored;
      Box body = fusion_->lifetime(one).body.value_or(field.bounds);
      for (int d = 0; d < cells.size(); ++d) {
        if (!fusion_->wraps(d)) cells[d] = meet(cells[d], field.bounds[d]);
        if (covers(body[d], field.bounds[d])) body[d] = unbounded;
      }
      TransferPlan plan;
      if (field.layout.bytes > 0)
        for_each_slab(cells, body, [&](const Box& slab) { plan.local.push_back({to_patch(slab), to_patch(slab)}); });
      parts.push_back({plan, {&field.layout, one}, {&field.layout, other}});
      parts.push_back({plan, {&field.layout, other}, {&field.layout, one}});
    }
    if (parts.empty()) return nullptr;
    auto swap =
        std::make_shared<const Transfer>(compile_transfer(parts, Delivery::deferred, *device_, *context_->queue));
    context_->exchanger->reserve(*swap);
    return swap;
  }

  /// The cells that need no message. Beside them lie whole tiles, as a thinner slab would cost as much.
  [[nodiscard]] Box interior_of(const DevicePass& pass) const {
    Box interior = program_->owned;
    for (int d = 0; d < interior.size(); ++d) {
      const Index multiple = d == 0 ? 1 : pass.layout.core[d];
      const Sides<Index> margin = pass.pipeline.overlap[d];
      if (fusion_->has_neighbour(d, false)) interior[d].begin += round_up(margin.low, multiple);
      if (fusion_->has_neighbour(d, true) && margin.high > 0) {
        interior[d].end =
            interior[d].begin + floor_div(interior[d].end - margin.high - interior[d].begin, multiple) * multiple;
      }
    }
    return interior;
  }

  void gather_arguments(const StencilRun& run, GeneratedStencil& kernel, bool records) {
    std::vector<std::uint64_t>& words = kernel.words;
    words[KnownWords::step] = run.first_step + run.steps_done;
    words[KnownWords::row] = run.steps_done;
    auto next_word = words.begin() + KnownWords::tables(program_->dimensions());
    handles_.clear();
    for (const StencilArray& array : run.stencil.arrays) handles_.push_back(array.state->storage->handle());
    for (const TableState* table : run.trace.tables) {
      handles_.push_back(table->on(*device_, *context_->queue));
      *next_word++ = table->size;
    }
    for (const ProbeRecorder& probes : probes_.first(records ? probes_.size() : 0))
      handles_.insert(handles_.end(), {probes.list(), probes.rows()});
    if (kernel.parameters_lie_apart) {
      handles_.push_back(upload_parameters(run.trace.parameters));
    } else {
      std::ranges::copy(run.trace.parameters, next_word);
    }
    arguments_.assign(1, {words.data(), words.size() * sizeof words.front()});
    for (const MemoryHandle& handle : handles_) arguments_.push_back(by_value(handle));
  }

  MemoryHandle upload_parameters(const std::vector<std::uint64_t>& parameters) {
    if (parameters != uploaded_parameters_) {
      parameters_ = uploaded(*device_, *context_->queue, std::as_bytes(std::span(parameters)));
      uploaded_parameters_ = parameters;
    }
    return parameters_.handle();
  }

  Context* context_;
  Device* device_;
  const Program* program_;
  const Fusion* fusion_;
  std::span<const ProbeRecorder> probes_;
  Framework framework_;
  PassLimits limits_;
  PassShape shape_{};
  /// Without and with the reductions.
  std::array<LoadedStencil, 2> steps_;
  std::map<int, DevicePass> passes_;
  KernelHandle fold_kernel_;
  KernelHandle probe_kernel_;
  Buffer parameters_;
  std::vector<std::uint64_t> uploaded_parameters_;
  // Of the current launch.
  std::vector<MemoryHandle> handles_;
  std::vector<KernelArgument> arguments_;
};

}  // namespace

std::unique_ptr<StencilRunner> make_device_runner(const RunnerSetting& setting) {
  return std::make_unique<DeviceRunner>(setting);
}

}  // namespace parterre::detail
