// Baselines for the work along axes. They run on the CPU, also beside a GPU.
#pragma once

#include <span>

#include "bench/plain/device.hpp"

namespace plain {

/// Noise in slabs along dimension 0. Every call is collective.
class Cube {
 public:
  Cube(const Machine& machine, const std::array<Index, 3>& extents);

  /// Sums, or finds the largest, over the dimensions from `first` to `last`. Gives the results that this rank has.
  std::span<const double> reduce(int first, int last, bool takes_largest);
  /// Where those start among all results.
  [[nodiscard]] Index first_result() const { return first_result_; }

  /// Of the cells from `low` to below `high`.
  [[nodiscard]] std::vector<Index> histogram(Index bins, double low, double high) const;

  /// Sets the cells as pt::fill_uniform or pt::fill_normal does, with the C library's functions.
  void draw(std::uint64_t seed, bool is_normal);

 private:
  Machine machine_;
  std::array<Index, 3> extents_;
  Slab slab_;
  Memory<double> cells_;
  std::vector<double> results_;
  Index first_result_ = 0;
};

}  // namespace plain
