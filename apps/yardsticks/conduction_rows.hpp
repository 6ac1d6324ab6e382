// The matrix of parterre-conduction, for the libraries that it is measured against.
#pragma once

#include <mpi.h>

#include <cstdio>
#include <vector>

#include "conduction/problem.hpp"

namespace conduction {

/// A rank's rows of cells.
class Rows {
 public:
  explicit Rows(int size) : n(size), h_(side / size) {
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    first = n * rank_ / ranks;
    last = n * (rank_ + 1) / ranks;
    for (int k = first * n; k < last * n; ++k) u.push_back(region(k / n, k % n).density * region(k / n, k % n).energy);
  }

  /// For the cell itself, and its neighbours below, left, right and above. Those beyond a wall have 0.
  [[nodiscard]] std::array<double, 5> entries(int j, int i) const {
    const auto towards = [&](int row, int column) {
      if (row < 0 || row >= n || column < 0 || column >= n) return 0.0;
      return -time_step / (2 * h_ * h_) * (1 / region(j, i).density + 1 / region(row, column).density);
    };
    std::array all{1.0, towards(j - 1, i), towards(j, i - 1), towards(j, i + 1), towards(j + 1, i)};
    all[0] -= all[1] + all[2] + all[3] + all[4];
    return all;
  }

  /// Collective. Prints the keys of parterre-conduction.
  void report(double seconds, long iterations) const {
    double sum = 0;
    for (int k = 0; k < (last - first) * n; ++k) sum += h_ * h_ * region(first + k / n, k % n).density * u[k];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank_ != 0) return;
    std::printf("{\"seconds\": %g, \"iterations\": %ld, \"verified\": %s}\n", seconds, iterations,
                is_published(n, sum).value_or(false) ? "true" : "false");
  }

  int n;
  int first = 0;
  int last = 0;
  std::vector<double> u;

 private:
  [[nodiscard]] const Region& region(int j, int i) const {
    std::size_t k = regions.size() - 1;
    while (k > 0 && !regions.at(k).holds(j, i, h_)) --k;
    return regions.at(k);
  }

  double h_;
  int rank_ = 0;
};

}  // namespace conduction
