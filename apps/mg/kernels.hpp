// The classes of NAS MG, and what it does to one cell.
#pragma once

#include <array>
#include <cstdint>
#include <parterre/parterre.hpp>
#include <string_view>

namespace mg {

namespace pt = parterre;
using pt::Index;
using Grid = pt::Array<double, 3>;
using Read = pt::ReadOnlyView<double, 3>;

/// For the centre, and for each of the 6 faces, 12 edges and 8 corners.
struct Weights {
  double centre, face, edge, corner;
};

constexpr Weights poisson{-8.0 / 3, 0, 1.0 / 6, 1.0 / 12};
constexpr Weights projection{1.0 / 2, 1.0 / 4, 1.0 / 8, 1.0 / 16};
constexpr Weights small_smoother{-3.0 / 8, 1.0 / 32, -1.0 / 64, 0};
constexpr Weights large_smoother{-3.0 / 17, 1.0 / 33, -1.0 / 61, 0};

struct Problem {
  std::string_view name;
  Index side;
  int iterations;
  Weights smoother;
  double norm;
};
constexpr std::array<Problem, 5> problems{{{"S", 32, 4, small_smoother, 0.5307707005734e-04},
                                           {"W", 128, 4, small_smoother, 0.6467329375339e-05},
                                           {"A", 256, 4, small_smoother, 0.2433365309069e-05},
                                           {"B", 256, 20, large_smoother, 0.1800564401355e-05},
                                           {"C", 512, 20, large_smoother, 0.5706732285740e-06}}};

/// The weighted sum around a cell. An operator whose faces or corners weigh nothing does not read them.
template <bool Faces, bool Corners>
PT_KERNEL PT_INLINE double weigh(const Weights& w, const Read& a, Index z, Index y, Index x) {
  const auto cross = [&](Index at) {
    return (a(z - 1, y, at) + a(z + 1, y, at)) + (a(z, y - 1, at) + a(z, y + 1, at));
  };
  const auto diagonals = [&](Index at) {
    return (a(z - 1, y - 1, at) + a(z - 1, y + 1, at)) + (a(z + 1, y - 1, at) + a(z + 1, y + 1, at));
  };
  double sum = w.centre * a(z, y, x) + w.edge * (diagonals(x) + (cross(x - 1) + cross(x + 1)));
  if constexpr (Faces) sum += w.face * (cross(x) + (a(z, y, x - 1) + a(z, y, x + 1)));
  if constexpr (Corners) sum += w.corner * (diagonals(x - 1) + diagonals(x + 1));
  return sum;
}

// The kernels are named types because nvcc keeps a lambda from being inlined on the host.

/// Point number k gets term k + 1 of the benchmark's generator, 314159265 * (5^13)^(k + 1) mod 2^46.
struct Generate {
  pt::View<double, 3> numbers;
  Index side;

  PT_KERNEL void operator()(Index z, Index y, Index x) const {
    std::uint64_t term = 314159265;
    std::uint64_t factor = 1220703125;
    for (Index power = 1 + x + side * (y + side * z); power > 0; power /= 2, factor *= factor)
      term *= power % 2 == 1 ? factor : 1;
    numbers(z, y, x) = static_cast<double>(term % (std::uint64_t{1} << 46));
  }
};

/// r = v - A u. `v` may be `r`.
struct Residual {
  pt::View<double, 3> r;
  pt::View<const double, 3> v;
  Read u;
  Weights weights;

  PT_KERNEL void operator()(Index z, Index y, Index x) const {
    r(z, y, x) = v(z, y, x) - weigh<false, true>(weights, u, z, y, x);
  }
};

struct Smooth {
  pt::View<double, 3> u;
  Read r;
  Weights weights;

  PT_KERNEL void operator()(Index z, Index y, Index x) const { u(z, y, x) += weigh<true, false>(weights, r, z, y, x); }
};

struct Restrict {
  pt::View<double, 3> coarse;
  Read fine;
  Weights weights;

  PT_KERNEL void operator()(Index z, Index y, Index x) const {
    coarse(z, y, x) = weigh<true, true>(weights, fine, 2 * z + 1, 2 * y + 1, 2 * x + 1);
  }
};

/// Along each axis a fine index lies between two coarse ones, which are the same if it is odd.
struct Prolong {
  pt::View<double, 3> fine;
  Read coarse;

  PT_KERNEL void operator()(Index z, Index y, Index x) const {
    const auto row = [&](Index k, Index j) { return coarse(k, j, (x - 1) >> 1) + coarse(k, j, x >> 1); };
    const auto plane = [&](Index k) { return row(k, (y - 1) >> 1) + row(k, y >> 1); };
    fine(z, y, x) += 0.125 * (plane((z - 1) >> 1) + plane(z >> 1));
  }
};

struct Square {
  Read r;

  PT_KERNEL double operator()(Index z, Index y, Index x) const { return r(z, y, x) * r(z, y, x); }
};

}  // namespace mg
