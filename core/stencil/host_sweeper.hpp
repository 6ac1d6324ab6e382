#pragma once

#include "core/stencil/runner.hpp"

namespace parterre::detail {

/// Runs a stage on a box, on one CPU thread: the inner cells with the vectorised kernel, and the others with care.
class HostSweeper {
 public:
  struct Job {
    const StencilRun* run;
    int stage;
    /// Counted from the start of the call.
    Index step;
    /// For each array.
    std::byte* const* storages;
    /// The thread's Record; null unless the reductions are fed.
    void* record = nullptr;
  };

  /// With a `fusion`, boxes may reach into the shadows, and borders are applied at each read. Without, the shadows hold
  /// what lies beyond the ends. The arguments must outlive this.
  HostSweeper(const Program& program, const Fusion* fusion);

  void run(const Job& job, const Box& cells);

 private:
  struct StageCells {
    /// For each target, those of its assignments.
    std::vector<std::vector<AssignmentCells>> assignments;
    Box extent;
    Box calm;
  };

  void run_images(const Job& job, Box cells, int dimension);
  void run_and_fold(const Job& job, const Box& chunk);
  void fold(const Job& job, int target, int feed, const Box& chunk);
  void run_piece(const Job& job, const Box& cells);
  void sweep(const Job& job, const Box& cells, SweepFunction function);
  static void read_beyond(const Sweep& sweep, int array, const Index* cell, const Index* offsets, void* value);

  const Program* program_;
  const Fusion* fusion_;
  std::vector<StageCells> stages_;
  std::vector<Box> unruled_;
  std::vector<SweepTarget> targets_;
  /// For each reduction, a buffer per feed.
  std::vector<std::vector<std::byte>> fed_;
  // Of the current piece: where it is stored, less its indices, and the chunk that the buffers hold.
  Dims<Index> shift_;
  Box chunk_;
  std::byte* const* storages_ = nullptr;
};

}  // namespace parterre::detail
