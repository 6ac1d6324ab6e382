#pragma once

#include "core/stencil/host/prefetcher.hpp"

namespace parterre::detail {

/// Calls the user's kernels for one stage, on one CPU thread. Temporaries are computed a few rows at a time, into a
/// buffer that stays in the cache. Vectors are used wherever their loads stay within the arrays' storage.
class KernelCaller {
 public:
  /// What a run of the stage works on.
  struct Frame {
    std::span<const ErasedStage> kernels;
    /// What pt::step() gives.
    Index step;
    /// For each array.
    std::byte* const* storages;
    /// Where a cell is stored, less its indices.
    Dims<Index> shift;
    /// For each reduction, the buffers of its feeds, with `fed_map` for the cells of each; empty if nothing is fed.
    std::span<std::vector<std::byte>> fed{};
    CellMap fed_map{};
    /// Whether an earlier step of the pass has just been here.
    bool is_cached = false;
  };

  /// The cells of one feed's buffer.
  static constexpr Index fed_cells = 16384;

  /// The arguments must outlive this. They are as for regions_of().
  KernelCaller(const Program& program, const Stage& stage, const Fusion* fusion, bool feeds);

  /// `cells` may be empty.
  void run(const Frame& frame, const Box& cells);

 private:
  /// The state of one of the stage's KernelCalls.
  struct Call {
    const KernelCall* plan;
    /// The cells that it acts on, if it leaves gaps.
    Box lattice;
    int parity;
    /// Whether rows share enough loads to be swept in groups.
    bool shares_loads;
    /// By region and target.
    std::vector<std::vector<std::vector<Effect>>> effects{};
    /// By region, of those of the arguments: zero if there is one, else drop if there is one.
    std::vector<Effect> hardest_effects{};
  };

  /// Where a sweep's loads would leave a storage.
  enum class Overrun : std::uint8_t { none, before, after };

  [[nodiscard]] Call make_call(const KernelCall& plan) const;
  [[nodiscard]] Dims<Index> chunk_extents(const Box& cells) const;
  void run_in_order(Box cells);
  void run_regions(const Box& cells);
  void run_with_temporaries(const Box& cells);
  void place_temporaries(const Box& cells);
  void call(const Call& which, Box cells);
  [[nodiscard]] bool takes_groups(const Sweeps& sweeps, const Box& cells) const;
  [[nodiscard]] bool wants_prefetch() const;
  void sweep_vectors(const Sweeps& sweeps, Box cells);
  /// After aim(). Returns the first index in dimension 0 that is left over, as it makes no whole group.
  Index sweep_rows(const Sweeps& sweeps, Sweep all);
  /// Returns the map of the argument's cells.
  const CellMap& aim_argument(std::size_t position, const Dims<Index>& first, const Dims<Index>& stored_first);
  void aim_feeds(const Dims<Index>& first);
  /// Points the targets at a sweep's first cell, for vectors of `width` cells.
  Overrun aim(const Sweep& sweep, Index width);
  void sweep(SweepFunction function, const Sweep& sweep) const;

  const Program* program_;
  const Stage* stage_;
  std::vector<SweptRegion> regions_;
  Prefetcher prefetcher_;
  bool has_few_cells_;
  std::vector<Call> calls_;
  /// Of the temporaries that the calls use, for each cell.
  Index temporary_bytes_ = 0;
  std::vector<bool> is_temporary_used_;
  /// How far beyond the stage's cells any call runs.
  SideWidths reach_;

  // Of the current run.
  const Frame* frame_ = nullptr;
  const Call* call_ = nullptr;
  std::size_t region_ = 0;
  std::vector<SweepTarget> targets_;
  /// The temporaries' cells, of which each has this map, and the bytes before each.
  std::vector<std::byte> buffer_;
  CellMap temporary_map_;
  Index temporary_cells_ = 0;
  std::vector<std::byte*> temporaries_;
  /// Stands in for an array that has no cells in a region.
  std::vector<std::byte> zeros_;
};

}  // namespace parterre::detail
