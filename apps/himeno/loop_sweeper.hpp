// Himeno's sweep by loops.
#pragma once

#include "himeno/problem.hpp"

namespace himeno {

// A named type, because nvcc keeps a lambda from being inlined on the host.
struct Sweep {
  pt::ReadOnceView<float, 3> a0, a1, a2, a3, b0, b1, b2, c0, c1, c2, bnd, wrk1;
  pt::ReadOnlyView<float, 3> p;
  pt::View<float, 3> next;

  PT_KERNEL double operator()(Index i, Index j, Index k) const {
    const Index at = a0.offset(i, j, k);  // the coefficients are all laid out alike
    const float s =
        a0.at_offset(at) * p(i + 1, j, k) + a1.at_offset(at) * p(i, j + 1, k) + a2.at_offset(at) * p(i, j, k + 1) +
        b0.at_offset(at) * (p(i + 1, j + 1, k) - p(i + 1, j - 1, k) - p(i - 1, j + 1, k) + p(i - 1, j - 1, k)) +
        b1.at_offset(at) * (p(i, j + 1, k + 1) - p(i, j - 1, k + 1) - p(i, j + 1, k - 1) + p(i, j - 1, k - 1)) +
        b2.at_offset(at) * (p(i + 1, j, k + 1) - p(i - 1, j, k + 1) - p(i + 1, j, k - 1) + p(i - 1, j, k - 1)) +
        c0.at_offset(at) * p(i - 1, j, k) + c1.at_offset(at) * p(i, j - 1, k) + c2.at_offset(at) * p(i, j, k - 1) +
        wrk1.at_offset(at);
    const float centre = p(i, j, k);
    const float change = (s * a3.at_offset(at) - centre) * bnd.at_offset(at);
    next(i, j, k) = centre + 0.8F * change;
    return static_cast<double>(change) * static_cast<double>(change);
  }
};

class LoopSweeper {
 public:
  LoopSweeper(const pt::Template<3>& grid, const pt::LoopOptions& options)
      : LoopSweeper(grid, options,
                    grid.section({1, grid.extents()[0] - 1}, {1, grid.extents()[1] - 1}, {1, grid.extents()[2] - 1})) {}

  /// Writes the next pressure and returns the residual. Cells that need no halo are swept while it travels.
  double operator()(Problem& problem) {
    const auto once = [&](int k) { return problem.coefficients[k].read_once_view(); };
    const Sweep body{once(0),
                     once(1),
                     once(2),
                     once(3),
                     once(4),
                     once(5),
                     once(6),
                     once(7),
                     once(8),
                     once(9),
                     once(10),
                     once(11),
                     problem.p.read_only_view(),
                     problem.next.view()};
    pt::Exchange halo = pt::reflect_async(problem.p);
    gosa_.add(interior_, body, options_);
    halo.wait();
    gosa_.add(margin_, body, options_);
    return gosa_.result();
  }

 private:
  LoopSweeper(const pt::Template<3>& grid, pt::LoopOptions options, const pt::Section<3>& inner)
      : options_(std::move(options)),
        interior_(inner.expand(apps::where_cut(grid, -1))),
        margin_(inner.margin(apps::where_cut(grid, -1))),
        gosa_(grid.nodes(), {}) {}

  pt::LoopOptions options_;
  pt::Iterations<3> interior_;
  pt::Iterations<3> margin_;
  pt::Reduction<pt::Sum<double>> gosa_;
};

}  // namespace himeno
