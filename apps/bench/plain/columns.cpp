#include "bench/plain/columns.hpp"

#include "bench/plain/device.hpp"

namespace plain {

Columns::Columns(const Machine& machine, const std::array<Index, 3>& extents)
    : machine_{machine.communicator, machine.rank, machine.ranks, false, false},
      planes_(extents[0] / machine.ranks),
      rows_(extents[1]),
      row_(extents[2]),
      zeros_(2 * rows_ * row_) {
  const Index cells = planes_ * rows_ * row_;
  const Index stride = cells + Index{8} * 41;  // so that the arrays do not share a set of the cache
  memory_ = allocate(machine_, 5 * stride * sizeof(double));
  auto* next = static_cast<double*>(memory_.get());
  for (double** array : {&lower_, &diagonal_, &upper_, &right_, &x_}) {
    *array = std::exchange(next, next + stride);
    fill_with_noise(machine_, *array, machine.rank * cells, cells);
  }
  for (Index k = 0; k < cells; ++k) diagonal_[k] += 2;
}

/// Of `width` neighbouring columns. Each row keeps its upper diagonal and then its right side.
void Columns::eliminate(Index first, Index length, Index along, Index width, const double* before, double* kept) const {
  for (Index k = 0; k < length; ++k, first += along, before = kept, kept += 2 * width) {
    const double* __restrict__ const earlier = before;
    double* __restrict__ const row = kept;
#pragma omp simd
    for (Index i = 0; i < width; ++i) {
      const double inverse = 1 / (diagonal_[first + i] - lower_[first + i] * earlier[i]);
      row[i] = upper_[first + i] * inverse;
      row[width + i] = (right_[first + i] - lower_[first + i] * earlier[width + i]) * inverse;
    }
  }
}

void Columns::substitute(Index first, Index length, Index along, Index width, const double* kept, const double* after) {
  for (Index k = length - 1; k >= 0; --k) {
    const double* __restrict__ const row = kept + 2 * width * k;
    double* __restrict__ const x = x_ + first + k * along;
#pragma omp simd
    for (Index i = 0; i < width; ++i) x[i] = row[width + i] - row[i] * after[i];
    after = x;
  }
}

/// Several at once, so that their divisions overlap.
template <Index Lanes>
void Columns::solve_rows(Index first) {
  std::array<double, Lanes> upper{};
  std::array<double, Lanes> right{};
  double* __restrict__ const kept = kept_.data();
  for (Index k = 0; k < row_; ++k) {
    for (Index lane = 0; lane < Lanes; ++lane) {
      const Index at = first + lane * row_ + k;
      const double inverse = 1 / (diagonal_[at] - lower_[at] * upper[lane]);
      kept[2 * k * Lanes + lane] = upper[lane] = upper_[at] * inverse;
      kept[(2 * k + 1) * Lanes + lane] = right[lane] = (right_[at] - lower_[at] * right[lane]) * inverse;
    }
  }
  std::array<double, Lanes> next{};
  for (Index k = row_ - 1; k >= 0; --k) {
    for (Index lane = 0; lane < Lanes; ++lane) {
      x_[first + lane * row_ + k] = next[lane] =
          kept[(2 * k + 1) * Lanes + lane] - kept[2 * k * Lanes + lane] * next[lane];
    }
  }
}

void Columns::solve_in_pipeline() {
  const Slab slab(machine_, planes_ * machine_.ranks, rows_ * row_, 0);
  const Index width = 4 * row_;
  const auto count = static_cast<int>(width);
  kept_.resize(2 * slab.size());
  std::vector<double> received(2 * width);
  for (Index first = 0; first < slab.plane; first += width) {
    double* const kept = &kept_[2 * first * planes_];
    MPI_Recv(received.data(), 2 * count, MPI_DOUBLE, slab.below, 0, machine_.communicator, MPI_STATUS_IGNORE);
    eliminate(first, planes_, slab.plane, width, received.data(), kept);
    MPI_Send(kept + 2 * width * (planes_ - 1), 2 * count, MPI_DOUBLE, slab.above, 0, machine_.communicator);
  }
  std::ranges::fill(received, 0);
  for (Index first = 0; first < slab.plane; first += width) {
    MPI_Recv(received.data(), count, MPI_DOUBLE, slab.above, 1, machine_.communicator, MPI_STATUS_IGNORE);
    substitute(first, planes_, slab.plane, width, &kept_[2 * first * planes_], received.data());
    MPI_Send(x_ + first, count, MPI_DOUBLE, slab.below, 1, machine_.communicator);
  }
}

void Columns::solve(int dimension) {
  constexpr Index lanes = 4;
  if (dimension == 0) {
    solve_in_pipeline();
    return;
  }
  kept_.resize(2 * rows_ * row_);
  for (Index first = 0; first < planes_ * rows_ * row_; first += dimension == 1 ? rows_ * row_ : lanes * row_) {
    if (dimension == 1) {
      eliminate(first, rows_, row_, row_, zeros_.data(), kept_.data());
      substitute(first, rows_, row_, row_, kept_.data(), zeros_.data());
    } else {
      solve_rows<lanes>(first);
    }
  }
}

void Columns::sweep() {
  for (Index row = 0; row < planes_ * rows_; ++row) {
    double* __restrict__ const x = x_ + row * row_;
    const double* __restrict__ const behind = row % rows_ == 0 ? zeros_.data() : x - row_;
    for (Index i = 0; i < row_; ++i) x[i] = 0.5 * behind[i] + right_[row * row_ + i];
  }
}

std::uint64_t Columns::checksum() const { return plain::checksum(machine_, x_, planes_ * rows_ * row_); }

}  // namespace plain
