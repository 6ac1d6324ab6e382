#include "core/stencil/device/device_kernels.hpp"

#include "core/array/array_state.hpp"
#include "gpu/kernels/kernel_texts.hpp"

namespace parterre::detail {
namespace {

/// How far into a rank's cells the widest of the `halos` reaches from a neighbour.
void widen_to_sends(Dims<Index>& widths, const Halo& halo) {
  for (int d = 0; d < widths.size(); ++d) widths[d] = std::max({widths[d], halo.width[d].low, halo.width[d].high});
}

class GeneratedKernel : public StencilKernel {
 public:
  void build(Group& group) final {
    if (std::ssize(stencil->setting.probes) > code.probes) {
      const Source source{"Parterre's probe kernel", library_prelude(stencil->framework) + probe_text};
      stencil->probe_kernel = group.build(stencil->framework, "", source).kernel("pt_probe");
    }
    Module& module = group.build(stencil->framework, "", {"a generated stencil", code.source});
    group.agree("kernels of run_stencil", [&] {
      for (std::size_t k = 0; k < launches.size(); ++k) {
        const GeneratedStencil::Entry& entry = code.entries[k];
        launches[k].kernel =
            stencil->setting.context.device->allow_shared_memory(module.kernel(entry.name), entry.shared_bytes);
      }
      if (code.feeds) fold = module.kernel("pt_fold_partials");
      return 0;
    });
  }

  [[nodiscard]] std::string source() const final { return code.source; }

 protected:
  explicit GeneratedKernel(DeviceStencil& shared) : stencil(&shared) {}

  DeviceStencil* stencil;
  GeneratedStencil code;
  /// For each entry.
  std::vector<EntryLaunches> launches;
  KernelHandle fold;
};

class DeviceStep final : public GeneratedKernel {
 public:
  DeviceStep(DeviceStencil& shared, const std::optional<StepShape>& shape, int walk, bool feeds)
      : GeneratedKernel(shared) {
    const Program& program = shared.setting.program;
    Context& context = shared.setting.context;
    for (const BuiltinOperator& op : program.operators)
      context.device->check_supports(op.kind == BuiltinOperator::Kind::exact_sum ? Number::f64 : op.type,
                                     "this reduction");
    code = shape ? generate_tiled_step(program, *shape, shared.framework, feeds)
                 : generate_untiled_step(program, shared.framework, feeds);

    auto sent = Dims<Index>::filled(program.dimensions(), 0);
    for (const Stage& stage : program.stages) {
      for (const ArrayAccess& access : stage.accesses) widen_to_sends(sent, access.halo);
    }
    for (const Stage& stage : program.stages) {
      Tiling tiling{.core = Dims<Index>::filled(program.dimensions(), 1)};
      if (program.dimensions() > 1) tiling.core.back() = aligned_lanes;
      if (shape) tiling = StepLayout(program, stage, *shape, feeds).tiling(program.dimensions(), shared.limits);
      const Box cells = intersection(program.owned, stage.extent);
      // Where a staggered array ends before the rank's cells do, its margin lies further in.
      auto margins = SideWidths::filled(sent.size(), 0);
      const Box inner = cells_without_messages(program, stage);
      for (int d = 0; d < inner.size(); ++d)
        margins[d] = {std::max(sent[d], inner[d].begin - program.owned[d].begin),
                      std::max(sent[d], program.owned[d].end - inner[d].end)};
      const Box interior = is_empty(inner) ? inner : interior_within(program, cells, margins, tiling.core);
      launches.emplace_back(context, cells, interior, pt_block_size, [&](const Box& box, bool is_interior) {
        return shape ? tiling.launch_box(program, box, tiling.walk_for(box, is_interior))
                     : plan_untiled_box(program, box, context.device->info().limits, walk);
      });
    }
  }

  void run(StencilRun& run, int stage, Exchange& halo, bool overlaps) override {
    if (stencil->launcher.run(run, code, launches[stage], halo, overlaps, fold))
      run.busy_cells = launches[stage].interior_cells;
  }

  void sweep(StencilRun& run, int stage, const Box& cells) override {
    const Program& program = stencil->setting.program;
    EntryLaunches batch(
        stencil->setting.context, cells, Box::filled(cells.size(), {}), pt_block_size,
        [&](const Box& box, bool /*is_interior*/) { return plan_column_box(program, program.stages[stage], box); });
    batch.kernel = launches[stage].kernel;
    Exchange none;
    stencil->launcher.run(run, code, batch, none, false, fold);
  }
};

/// Swaps, within a box, the cells that relocated storages keep. Shadows are swapped too, so that they stay good.
class KeptCellSwap {
 public:
  KeptCellSwap() = default;

  /// Of the cells that lie within `region` and outside `hole`.
  KeptCellSwap(const RunnerSetting& setting, const Pipeline& pipeline, const Box& region, const Box& hole) {
    std::vector<TransferPart> parts;
    for (const auto& [one, other] : pipeline.relocations) {
      const Field& field = setting.program.fields[one];
      if (!setting.fusion.keeps_cells(one) || field.layout.bytes == 0) continue;
      Box cells = intersection(field.stored, region);
      Box written = setting.fusion.lifetime(one).written.value_or(field.bounds);
      for (int d = 0; d < cells.size(); ++d) {
        if (!setting.fusion.wraps(d)) cells[d] = intersection(cells[d], field.bounds[d]);
        if (covers(written[d], field.bounds[d])) written[d] = unbounded;
      }
      TransferPlan plan;
      for_each_slab(cells, written, [&](const Box& slab) {
        for_each_slab(slab, hole, [&](const Box& box) { plan.local.push_back({to_patch(box), to_patch(box)}); });
      });
      if (plan.local.empty()) continue;
      parts.push_back({plan, {&field.layout, one}, {&field.layout, other}});
      parts.push_back({plan, {&field.layout, other}, {&field.layout, one}});
    }
    if (parts.empty()) return;
    transfer_ = compile_transfer(parts, Delivery::deferred, *setting.context.device, *setting.context.queue);
    buffer_ = Buffer(*setting.context.device, transfer_->buffer_bytes);
  }

  [[nodiscard]] bool empty() const { return !transfer_; }

  void run(DeviceQueue& queue, std::span<const StencilArray> arrays) {
    if (!transfer_) return;
    handles_.assign(1, buffer_.handle());
    for (const StencilArray& array : arrays) handles_.push_back(array.state->storage->handle());
    queue.copy(*transfer_->pack, handles_);
    for (const auto& table : transfer_->unpack) queue.copy(*table, handles_);
  }

 private:
  std::optional<Transfer> transfer_;
  Buffer buffer_;
  std::vector<MemoryHandle> handles_;
};

class DevicePass final : public GeneratedKernel {
 public:
  DevicePass(DeviceStencil& shared, int depth, Pipeline pipeline, const PassShape& shape)
      : GeneratedKernel(shared), pipeline_(std::move(pipeline)) {
    const auto& [context, program, fusion, probes] = shared.setting;
    const PassLayout layout(program, pipeline_, shape, shared.limits);
    code = generate_pass({program, fusion, probes, pipeline_, layout, shared.limits.has_shuffles}, shared.framework);
    const Box everywhere = Box::filled(program.dimensions(), unbounded);
    const Box nowhere = Box::filled(program.dimensions(), {});
    whole_swap_ = {shared.setting, pipeline_, everywhere, nowhere};

    // The interior reads kept cells around it, so those can be swapped only after it. Cells to send lie outside them.
    const bool swaps = !whole_swap_.empty();
    auto sent = Dims<Index>::filled(program.dimensions(), 0);
    for (const Halo& halo : fusion.halos(depth)) widen_to_sends(sent, halo);
    SideWidths margins;
    for (int d = 0; d < sent.size(); ++d) {
      const auto margin = [&](bool high_side, Index overlap) {
        if (!shared.setting.fusion.has_neighbour(d, high_side)) return Index{0};
        return swaps ? sent[d] + overlap : std::max(sent[d], overlap);
      };
      margins.push_back({margin(false, pipeline_.overlap[d].low), margin(true, pipeline_.overlap[d].high)});
    }
    const Tiling tiling = layout.tiling(pipeline_, shared.limits);
    busy_cells_ = interior_within(program, program.owned, margins, tiling.core);
    launches.emplace_back(context, program.owned, busy_cells_, shape.threads(), [&](const Box& box, bool is_interior) {
      return tiling.launch_box(shared.setting.program, box, tiling.walk_for(box, is_interior));
    });
    if (!swaps || is_empty(busy_cells_)) return;
    for (int d = 0; d < sent.size(); ++d) {
      const Range around = grown(busy_cells_[d], pipeline_.overlap[d]);
      busy_cells_[d] = {fusion.has_neighbour(d, false) ? around.begin : unbounded.begin,
                        fusion.has_neighbour(d, true) ? around.end : unbounded.end};
    }
    inner_swap_ = {shared.setting, pipeline_, busy_cells_, nowhere};
    outer_swap_ = {shared.setting, pipeline_, everywhere, busy_cells_};
  }

  void run(StencilRun& run, int /*stage*/, Exchange& halo, bool overlaps) override {
    const Context& context = stencil->setting.context;
    if (!stencil->launcher.run(run, code, launches.front(), halo, overlaps)) {
      whole_swap_.run(*context.queue, run.binding.arrays);
      return;
    }
    DeviceQueue& beside = context.exchanger->exchange_queue();
    outer_swap_.run(beside, run.binding.arrays);
    inner_swap_.run(*context.queue, run.binding.arrays);
    if (!outer_swap_.empty()) context.queue->order_after(beside);
    run.busy_cells = busy_cells_;
  }

  [[nodiscard]] std::span<const std::pair<int, int>> relocations() const override { return pipeline_.relocations; }

 private:
  Pipeline pipeline_;
  /// What the interior and the inner swap write.
  Box busy_cells_;
  // One after a launch on the whole, or else one on each queue.
  KeptCellSwap whole_swap_;
  KeptCellSwap inner_swap_;
  KeptCellSwap outer_swap_;
};

}  // namespace

std::unique_ptr<StencilKernel> make_step_kernel(DeviceStencil& stencil, const std::optional<StepShape>& shape, int walk,
                                                bool feeds) {
  return std::make_unique<DeviceStep>(stencil, shape, walk, feeds);
}

std::unique_ptr<StencilKernel> make_pass_kernel(DeviceStencil& stencil, int depth, Pipeline pipeline,
                                                const PassShape& shape) {
  return std::make_unique<DevicePass>(stencil, depth, std::move(pipeline), shape);
}

}  // namespace parterre::detail
