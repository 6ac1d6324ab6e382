#pragma once

#include "core/stencil/halos.hpp"
#include "core/stencil/tuning/candidates.hpp"
#include "core/stencil/tuning/kernel_choice.hpp"

namespace parterre::detail {

/// Everything that run_stencil has worked out and compiled for one graph, layout and set of options.
class CompiledStencil {
 public:
  /// Not collective, and may throw on some ranks only.
  CompiledStencil(const Trace& trace, const Binding& binding, const StencilOptions& options);
  CompiledStencil(const CompiledStencil&) = delete;
  CompiledStencil& operator=(const CompiledStencil&) = delete;
  ~CompiledStencil() = default;

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] Tuning tuning() const { return candidates_.mode(); }

  // Collective. Both append the program's spares to the binding.

  void run(const Trace& trace, Binding& binding, const StencilOptions& options, void* record);
  StencilPlan explain(Binding& binding, const StencilOptions& options);

 private:
  /// How a call covers its steps: with the chosen kernel, at most one shallower pass, single steps, and one that feeds.
  struct StepCounts {
    /// Those that do not feed, and of those the ones that passes of several steps may take.
    Index steps;
    Index fusable;
    /// Those that must follow such a pass.
    int closing;
    bool feeds;
    CallKind kind;
  };

  /// A kernel for what the chosen one leaves over.
  struct Remainder {
    int depth = unfused;
    std::shared_ptr<StencilKernel> kernel{};
  };

  /// By the steps that are left; 1 has the single step.
  using Remainders = std::map<int, Remainder>;

  struct ByElements {
    using is_transparent = void;
    bool operator()(std::span<const int> one, std::span<const int> other) const {
      return std::ranges::lexicographical_compare(one, other);
    }
  };

  /// Why the scratch of a pass was not available, and how many steps have done without it since.
  struct Shortage {
    std::string text;
    Index steps = 0;
  };

  [[nodiscard]] std::span<const int> scratch_for(const StencilCandidate& candidate) const {
    return runner_->scratch_arguments(depth_of(candidate));
  }
  [[nodiscard]] StepCounts count_steps(Index steps) const;
  [[nodiscard]] bool is_prepared(const Binding& binding, const StepCounts& counts) const;
  void prepare(const Binding& binding, StepCounts& counts);
  void prepare_steps(const Binding& binding, const StepCounts& counts);
  std::shared_ptr<StencilKernel> build(const Binding& binding, const StencilCandidate& candidate, bool feeds);
  [[nodiscard]] std::string source_of(const StepCounts& counts) const;
  [[nodiscard]] std::string reason_for(const Binding& binding, const StepCounts& counts, const StencilPlan& plan) const;
  void start_probes(const StencilOptions& options);
  void run_steps(StencilRun& run, const StepCounts& counts, bool overlaps);
  void run_feeding_step(StencilRun& run, bool overlaps, void* record);
  void advance(StencilRun& run, StencilKernel& kernel, int depth, bool overlaps);
  void relocate(const StencilRun& run, const StencilKernel& kernel, int depth);
  void restore(StencilRun& run);
  void swap_storages(const StencilRun& run, int one, int other);
  void end_stage(const StencilRun& run, const Stage& stage);
  void add_notes_to_profile(const std::string& name, const StepCounts& counts);

  Context* context_;
  Group* group_;
  Program program_;
  Fusion fusion_{program_};
  StencilHalos halos_{program_, fusion_};
  std::vector<ProbeRecorder> probes_;
  /// The fingerprint of the cells that the ranks have last agreed on.
  std::uint64_t probed_cells_;
  std::unique_ptr<StencilRunner> runner_;
  StencilScratch scratch_;
  CandidateSource candidates_;
  std::map<CallKind, KernelChoice> choices_;
  std::unique_ptr<KernelChoice> feeding_;
  /// By the arguments that the chosen kernel has scratch for.
  std::map<std::vector<int>, Remainders, ByElements> remainders_;
  std::optional<Shortage> shortage_;
};

}  // namespace parterre::detail
