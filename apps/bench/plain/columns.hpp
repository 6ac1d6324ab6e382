// The baselines for columns, on the CPU. Every call is collective.
#pragma once

#include "bench/plain/baselines.hpp"

namespace plain {

/// Equal slabs. The three diagonals and the right side are noise, and the main diagonal has 2 more.
class Columns {
 public:
  Columns(const Machine& machine, const std::array<Index, 3>& extents);

  /// By the Thomas algorithm. Along dimension 0, the ranks form a pipeline.
  void solve(int dimension);
  /// x = 0.5 x(behind) + right, along dimension 1.
  void sweep();
  /// Of the result.
  [[nodiscard]] std::uint64_t checksum() const;

 private:
  template <Index Lanes>
  void solve_rows(Index first);
  void eliminate(Index first, Index length, Index along, Index width, const double* before, double* kept) const;
  void substitute(Index first, Index length, Index along, Index width, const double* kept, const double* after);
  void solve_in_pipeline();

  Machine machine_;
  Index planes_, rows_, row_;
  std::shared_ptr<void> memory_;
  double *lower_, *diagonal_, *upper_, *right_, *x_;
  std::vector<double> kept_, zeros_;
};

}  // namespace plain
