#include "bench/plain/axes.hpp"

#include <cmath>
#include <numbers>

namespace plain {
namespace {

template <class Op>
double fold_run(const double* cells, Index count, double identity, Op op) {
  constexpr Index width = 16;
  double lanes[width];
  std::fill_n(lanes, width, identity);
  Index k = 0;
  for (; k + width <= count; k += width) {
#pragma omp simd
    for (Index lane = 0; lane < width; ++lane) lanes[lane] = op(lanes[lane], cells[k + lane]);
  }
  for (Index half = width / 2; half > 0; half /= 2) {
    for (Index lane = 0; lane < half; ++lane) lanes[lane] = op(lanes[lane], lanes[lane + half]);
  }
  for (; k < count; ++k) lanes[0] = op(lanes[0], cells[k]);
  return lanes[0];
}

/// Over the middle one of three dimensions, four rows at a time.
template <class Op>
void fold_middle(double* __restrict results, const double* cells, const std::array<Index, 3>& shape, double identity,
                 Op op) {
  const Index rows = shape[1];
  const Index width = shape[2];
  for (Index outer = 0; outer < shape[0]; ++outer, results += width, cells += rows * width) {
    if (width == 1) {
      *results = fold_run(cells, rows, identity, op);
      continue;
    }
    std::fill_n(results, width, identity);
    Index row = 0;
    for (; row + 4 <= rows; row += 4) {
      const double* const a = cells + row * width;
      for (Index k = 0; k < width; ++k)
        results[k] = op(results[k], op(op(a[k], a[k + width]), op(a[k + 2 * width], a[k + 3 * width])));
    }
    for (; row < rows; ++row) {
      for (Index k = 0; k < width; ++k) results[k] = op(results[k], cells[row * width + k]);
    }
  }
}

inline std::array<std::uint64_t, 2> philox_block(std::uint64_t key, std::uint64_t counter) {
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  std::array<std::uint32_t, 4> c{low(counter), low(counter >> 32), 0, 0};
#pragma GCC unroll 10
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t one = std::uint64_t{0xD2511F53} * c[0];
    const std::uint64_t other = std::uint64_t{0xCD9E8D57} * c[2];
    c = {low(other >> 32) ^ c[1] ^ (low(key) + round * 0x9E3779B9U), low(other),
         low(one >> 32) ^ c[3] ^ (low(key >> 32) + round * 0xBB67AE85U), low(one)};
  }
  return {c[0] + (std::uint64_t{c[1]} << 32), c[2] + (std::uint64_t{c[3]} << 32)};
}

Machine without_gpu(const Machine& machine, double bytes) {
  const Machine cpu{machine.communicator, machine.rank, machine.ranks, false, false};
  check_room(cpu, bytes / machine.ranks);
  return cpu;
}

}  // namespace

Cube::Cube(const Machine& machine, const std::array<Index, 3>& extents)
    : machine_(without_gpu(machine, 8 * static_cast<double>(extents[0] * extents[1] * extents[2]))),
      extents_(extents),
      slab_(machine_, extents[0], extents[1] * extents[2], 0),
      cells_(machine_, slab_.size()) {
  fill_with_noise(machine_, cells_.data(), slab_.first * slab_.plane, slab_.size());
}

std::span<const double> Cube::reduce(int first, int last, bool takes_largest) {
  std::array<Index, 3> shape{1, 1, 1};
  first_result_ = first > 0 ? slab_.first : 0;
  for (int d = 0; d < 3; ++d) {
    shape.at((d >= first ? 1 : 0) + (d > last ? 1 : 0)) *= d == 0 ? slab_.last - slab_.first : extents_.at(d);
    if (d > 0 && (d < first || d > last)) first_result_ *= extents_.at(d);
  }
  results_.resize(shape[0] * shape[2]);
  if (takes_largest) {
    fold_middle(results_.data(), cells_.data(), shape, -HUGE_VAL, [](double a, double b) { return a > b ? a : b; });
  } else {
    fold_middle(results_.data(), cells_.data(), shape, 0.0, std::plus{});
  }
  if (first == 0) {
    MPI_Allreduce(MPI_IN_PLACE, results_.data(), static_cast<int>(results_.size()), MPI_DOUBLE,
                  takes_largest ? MPI_MAX : MPI_SUM, machine_.communicator);
  }
  return results_;
}

std::vector<Index> Cube::histogram(Index bins, double low, double high) const {
  std::vector<Index> counts(bins + 1);
  Index* const tally = counts.data();
  const double scale = static_cast<double>(bins) / (high - low);
  for (const double cell : std::span(cells_.data(), slab_.size())) {
    if (cell >= low && cell < high) ++tally[static_cast<Index>((cell - low) * scale)];
  }
  counts[bins - 1] += counts[bins];  // by rounding
  counts.pop_back();
  MPI_Allreduce(MPI_IN_PLACE, counts.data(), static_cast<int>(bins), MPI_INT64_T, MPI_SUM, machine_.communicator);
  return counts;
}

void Cube::draw(std::uint64_t seed, bool is_normal) {
  constexpr std::uint64_t multiplier = 6364136223846793005;
  const auto leading = [](std::uint64_t bits, int count) {
    return static_cast<double>(static_cast<std::int64_t>(bits >> (64 - count)));
  };
  const Index width = extents_[2];
  double* row = cells_.data();
  for (Index i = slab_.first; i < slab_.last; ++i) {
    for (Index j = 0; j < extents_[1]; ++j, row += width) {
      const std::uint64_t start = (i * multiplier + j) * multiplier;
      if (!is_normal) {
        for (Index k = 0; k < width; ++k) row[k] = leading(philox_block(seed, start + k)[0], 53) * 0x1p-53;
        continue;
      }
      for (Index k = 0; k < width; ++k) {
        const auto bits = philox_block(seed, start + k);
        row[k] = std::sqrt(-2 * std::log((leading(bits[0], 63) + 0.5) * 0x1p-63)) *
                 std::sin(std::numbers::pi * ((leading(bits[1], 52) + 0.5) * 0x1p-52 - 0.5));
      }
    }
  }
}

}  // namespace plain
