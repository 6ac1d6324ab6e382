// What a back end does for run_stencil.
#pragma once

#include <parterre/core/exchange.hpp>

#include "core/stencil/analysis/fusion.hpp"
#include "core/stencil/probes.hpp"

namespace parterre::detail {

struct Context;
class LocalReduction;

/// What changes from one call to the next.
struct StencilRun {
  const Binding& binding;
  const Trace& trace;
  Index first_step;
  /// Null unless the current step feeds the reductions.
  LocalReduction* reduction = nullptr;
  Index steps_done = 0;
  /// Set while the exchange queue has waited for all queued work but one interior, which writes only these cells.
  std::optional<Box> busy_cells{};
};

/// A candidate that is ready to run: a pass, or an unfused step with an entry for each stage.
class StencilKernel {
 public:
  virtual ~StencilKernel() = default;

  /// Collective. Compiles what it must.
  virtual void build(Group& /*group*/) {}
  /// Empty on the host.
  [[nodiscard]] virtual std::string source() const { return {}; }

  /// On all cells of this rank; a pass has the one `stage` 0. Waits for `halo` when it must: at once, unless it
  /// `overlaps`. Trading storages is left to the caller.
  virtual void run(StencilRun& run, int stage, Exchange& halo, bool overlaps) = 0;
  /// For a stage that sweeps, which no pass has: runs it on non-empty `cells`, each column in order.
  virtual void sweep(StencilRun& /*run*/, int /*stage*/, const Box& /*cells*/) {}
  /// Pairs of arrays whose storages receive each other's cells in a run.
  [[nodiscard]] virtual std::span<const std::pair<int, int>> relocations() const { return {}; }
};

/// What a runner is made from. All of it outlives the runner.
struct RunnerSetting {
  Context& context;
  const Program& program;
  const Fusion& fusion;
  std::span<const ProbeRecorder> probes;
};

/// The candidates of one depth.
struct Proposal {
  struct Entry {
    StencilCandidate candidate;
    /// The model's guess. It only orders the candidates of a runner, the lowest first.
    double cost;
  };

  std::vector<Entry> entries{};
  /// Why there are none.
  DepthLimit refusal{};
};

/// Nothing here is collective.
class StencilRunner {
 public:
  virtual ~StencilRunner() = default;

  /// Those of passes that are worth timing, in ascending order from 1.
  [[nodiscard]] virtual std::span<const int> depths() const = 0;
  /// How many steps must run alone after a pass of several, to leave every array right.
  [[nodiscard]] virtual int closing_steps() const = 0;
  /// The arguments that a pass writes to scratch storage, in ascending order. The same on all ranks.
  [[nodiscard]] virtual std::span<const int> scratch_arguments(int /*depth*/) const { return {}; }

  /// `forced` has the options' values, of which 0 or empty leaves the choice open. The shadows allow `depth`. There is
  /// always an unfused candidate. The caller sets `fuse_stages`.
  [[nodiscard]] virtual Proposal propose(int depth, const StencilCandidate& forced, bool feeds) const = 0;
  /// For a candidate that another rank has proposed.
  [[nodiscard]] virtual bool can_run(const StencilCandidate& candidate, bool feeds) const = 0;
  /// The runner must outlive the result.
  virtual std::unique_ptr<StencilKernel> make_kernel(const StencilCandidate& candidate, bool feeds) = 0;

  /// Records the probes after an unfused step.
  virtual void record(const StencilRun& run) = 0;
};

std::unique_ptr<StencilRunner> make_host_runner(const RunnerSetting& setting);
std::unique_ptr<StencilRunner> make_device_runner(const RunnerSetting& setting);

}  // namespace parterre::detail
