#pragma once

#include <set>

#include "core/stencil/halos.hpp"
#include "core/stencil/runner.hpp"
#include "core/stencil/trial.hpp"

namespace parterre::detail {

class Group;

/// Everything that run_stencil has worked out and compiled for one graph, layout and set of options.
class CompiledStencil {
 public:
  /// Not collective, and may throw on some ranks only.
  CompiledStencil(const Trace& trace, const ErasedStencil& stencil, const StencilOptions& options);
  CompiledStencil(const CompiledStencil&) = delete;
  CompiledStencil& operator=(const CompiledStencil&) = delete;
  ~CompiledStencil() = default;

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] int depth() const { return choice_.depth; }

  // Collective.
  void run(const Trace& trace, const ErasedStencil& stencil, const StencilOptions& options, void* record);
  StencilPlan explain(const ErasedStencil& stencil, const StencilOptions& options);

 private:
  /// How a call covers its steps: passes of the full depth, at most one shallower pass, and single steps.
  struct Agenda {
    Index passes = 0;
    int last_depth = 0;
    bool has_plain_steps = false;
    bool has_feeding_step = false;

    [[nodiscard]] std::tuple<bool, int, bool, bool> needs() const {
      return {passes > 0, last_depth, has_plain_steps, has_feeding_step};
    }
  };

  void choose_fusion(const StencilOptions& options);
  [[nodiscard]] int closing_steps() const;
  [[nodiscard]] Agenda agenda_for(Index steps) const;
  std::string prepare(const ErasedStencil& stencil, const Agenda& agenda);
  void run_steps(StencilRun& run, const StencilOptions& options, const Agenda& agenda);
  void run_step(StencilRun& run, bool overlaps);
  void run_pass(StencilRun& run, int depth, bool overlaps);
  void trade(const StencilRun& run, int one, int other);
  void trade_after(const StencilRun& run, const Stage& stage);

  Context* context_;
  Group* group_;
  Program program_;
  Fusion fusion_{program_};
  StencilHalos halos_{program_};
  std::vector<ProbeRecorder> probes_;
  std::unique_ptr<StencilRunner> runner_;
  FusionChoice choice_;
  FusionTrial trial_;
  std::vector<Halo> deep_halos_;
  std::vector<StencilHalos::Wish> pass_wishes_;
  std::vector<std::vector<StencilHalos::Wish>> stage_wishes_;
  /// For each stage, the cells that need no message.
  std::vector<Box> interiors_;
  std::set<std::tuple<bool, int, bool, bool>> prepared_;
};

}  // namespace parterre::detail
