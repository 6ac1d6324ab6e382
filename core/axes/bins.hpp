// The bins of a histogram. A cell's slot is 0 below them, then its bin's number plus 1, and after those come the slots
// for the cells above, and for NaNs.
#pragma once

#include <parterre/core/histogram.hpp>
#include <parterre/gpu/exact_sum.hpp>

#include "core/axes/cell_loops.hpp"

namespace parterre::detail {

struct Bins {
  /// Throws on bad options.
  Bins(const HistogramOptions& options, bool has_weights);

  [[nodiscard]] int count() const { return static_cast<int>(edges.size()) - 1; }
  [[nodiscard]] int slots() const { return count() + 3; }

  std::vector<double> edges;
  /// Of even bins.
  double width = 0;
  /// Its inverse, if that finds the nearest edge in spite of rounding. Otherwise 0.
  double scale = 0;
  /// The least number above them.
  double beyond = 0;
};

/// What a rank has found.
struct BinTotals {
  /// For each slot.
  std::vector<Index> counts;
  /// For each bin, if there are weights.
  std::vector<ExactTotal> sums;
};

/// The cells' other strides are those of the weights.
struct BinnedCells {
  CellLoops loops;
  Number type;
  MemoryHandle weights;
  std::optional<Number> weight_type;
};

/// Adds to the totals.
void bin_on_host(const BinnedCells& cells, const Bins& bins, int threads, BinTotals& totals);

}  // namespace parterre::detail
