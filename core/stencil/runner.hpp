// What a back end does for run_stencil.
#pragma once

#include <parterre/core/exchange.hpp>

#include "core/stencil/fusion.hpp"
#include "core/stencil/probes.hpp"

namespace parterre::detail {

struct Context;
class LocalReduction;

/// What changes from one call to the next.
struct StencilRun {
  const ErasedStencil& stencil;
  const Trace& trace;
  Index first_step;
  /// Null unless the current step feeds the reductions.
  LocalReduction* reduction = nullptr;
  Index steps_done = 0;
};

/// What a runner is made from. All of it outlives the runner.
struct RunnerSetting {
  Context& context;
  const Program& program;
  const Fusion& fusion;
  std::span<const ProbeRecorder> probes;
};

/// Nothing here is collective. Only choose() and the prepare functions may throw.
class StencilRunner {
 public:
  virtual ~StencilRunner() = default;

  /// A depth of at most `allowed.depth`, which is above 1, and a tile. The depth is the same on all ranks.
  virtual FusionChoice choose(FusionChoice allowed, const StencilOptions& options) = 0;
  /// How many steps must run alone after a pass, to leave every array right.
  [[nodiscard]] virtual int closing_steps() const = 0;
  /// Whether a pass may have fewer steps than were chosen. The same on all ranks.
  [[nodiscard]] virtual bool has_pass(int depth) const = 0;

  // These compile what they must, once, and give its source.
  virtual std::string prepare_steps(bool feeds) = 0;
  virtual std::string prepare_pass(int depth) = 0;

  /// On non-empty cells of this rank.
  virtual void run_stage(const StencilRun& run, int stage, const Box& cells) = 0;
  /// Records the probes after a step that ran alone.
  virtual void record(const StencilRun& run) = 0;
  /// Waits for `halo` when it must: at once, unless it `overlaps`. Gives pairs of arrays whose storages have received
  /// each other's cells, and leaves all trading to the caller.
  virtual std::span<const std::pair<int, int>> run_pass(const StencilRun& run, int depth, Exchange& halo,
                                                        bool overlaps) = 0;
};

std::unique_ptr<StencilRunner> make_host_runner(const RunnerSetting& setting);
std::unique_ptr<StencilRunner> make_device_runner(const RunnerSetting& setting);

}  // namespace parterre::detail
