// MG of the NAS Parallel Benchmarks: V-cycles for Poisson's equation on a periodic grid.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/app.hpp"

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

class Solver {
 public:
  Solver(const pt::Template<3>& finest, const Weights& smoother, const pt::LoopOptions& options)
      : smoother_(smoother), options_(options), v_(finest, {.name = "v"}) {
    // Coarse index X lives with fine index 2 X + 1. A rank without coarse cells still has the shadows that it reads.
    for (Index stride = 1; stride < finest.extents()[0]; stride *= 2) {
      const Grid& u = u_.emplace_back(finest, pt::ArrayOptions{.name = "u",
                                                               .align = {{.stride = stride, .offset = stride - 1}},
                                                               .shadow = 1,
                                                               .boundary = pt::Boundary::periodic()});
      r_.emplace_back(u.grid(), pt::ArrayOptions{.name = "r", .shadow = 1, .boundary = pt::Boundary::periodic()});
    }
    place_charges();
  }

  void start() {
    u_.front().fill(0);
    pt::reflect(u_.front());
    find_residual(0, v_);
  }

  void iterate() {
    const auto coarsest = static_cast<int>(u_.size()) - 1;
    for (int level = 1; level <= coarsest; ++level) {
      pt::forall(r_[level].grid(), Restrict{r_[level].view(), r_[level - 1].read_only_view(), projection}, options_);
      pt::reflect(r_[level]);
      u_[level].fill(0);
    }
    smooth(coarsest);
    for (int level = coarsest - 1; level >= 0; --level) {
      pt::forall(u_[level].grid(), Prolong{u_[level].view(), u_[level + 1].read_only_view()}, options_);
      pt::reflect(u_[level]);
      find_residual(level, level == 0 ? v_ : r_[level]);
      smooth(level);
    }
    find_residual(0, v_);
  }

  /// The same bits on any number of ranks.
  [[nodiscard]] double norm() const {
    const double sum = pt::reduce(v_.grid(), pt::ExactSum<double>{}, Square{r_.front().read_only_view()}, options_);
    return std::sqrt(sum / static_cast<double>(v_.section().size()));
  }

 private:
  /// +1 at the ten largest random numbers, and -1 at the ten smallest.
  void place_charges() {
    Grid& numbers = r_.front();
    pt::forall(numbers.grid(), Generate{numbers.view(), numbers.extents()[0]}, options_);
    for (int found = 0; found < 10; ++found) {
      const auto [least, most] = pt::reduce(numbers, std::tuple(pt::FirstMin<double>{}, pt::FirstMax<double>{}));
      v_.set(least.index, -1);
      v_.set(most.index, 1);
      for (const pt::Point<3>& taken : {least.index, most.index}) numbers.set(taken, 0x1p45);
    }
  }

  void find_residual(int level, const Grid& right_side) {
    pt::forall(r_[level].grid(), Residual{r_[level].view(), right_side.view(), u_[level].read_only_view(), poisson},
               options_);
    pt::reflect(r_[level]);
  }

  void smooth(int level) {
    pt::forall(u_[level].grid(), Smooth{u_[level].view(), r_[level].read_only_view(), smoother_}, options_);
    pt::reflect(u_[level]);
  }

  Weights smoother_;
  pt::LoopOptions options_;
  Grid v_;
  // By level, the finest first.
  std::vector<Grid> u_;
  std::vector<Grid> r_;
};

apps::Report run(const pt::Runtime& runtime, const apps::App& app, const Problem& problem) {
  const pt::Template<3> grid = app.make_template<3>(runtime, {problem.side, problem.side, problem.side});
  Solver solver(grid, problem.smoother, app.loop_options());
  solver.start();
  solver.iterate();  // plans the exchanges and loads the kernels
  double norm = solver.norm();
  apps::Progress progress(grid.nodes(), problem.iterations);
  const double seconds = apps::seconds_for(grid.nodes(), [&] {
    solver.start();
    for (int done = 0; done < problem.iterations; progress.show(++done)) solver.iterate();
    norm = solver.norm();
  });

  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("class", std::string(problem.name));
  report.add("iterations", std::int64_t{problem.iterations});
  report.add("norm", norm);
  report.add("mops", 58e-6 * static_cast<double>(grid.section().size()) * problem.iterations / seconds);
  report.set_verified(std::abs(norm - problem.norm) <= 1e-8 * problem.norm);
  return report;
}

}  // namespace mg

int main(int argc, char** argv) {
  std::string name = "S";
  apps::App app("parterre-mg",
                "MG of the NAS Parallel Benchmarks. The residual's norm is verified against the official one.");
  app.flags().choice("--class", name, {"S", "W", "A", "B", "C"}, "From 32^3 to 512^3");
  app.add_loop_flags();
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) {
    return mg::run(runtime, app, *std::ranges::find(mg::problems, name, &mg::Problem::name));
  });
}
