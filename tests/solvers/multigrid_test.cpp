// Multigrid against known solutions, on any size and across jumps.
#include <numeric>

#include "tests/solvers/manufactured.hpp"
#include "tests/support/errors.hpp"

namespace multigrid {

namespace pt = parterre;
using pt::Index;
using support::Condition;
using support::Draw;
using support::Mode;
using Position = std::vector<double>;

struct Solved {
  bool operator==(const Solved&) const = default;

  std::vector<double> x;
  Index iterations;
  double error;
};

/// The mass is given, and the conductivity is 2 + cos(2 pi x) along dimension 0.
template <int N>
Solved solve(const pt::Template<N>& grid, const std::vector<Mode>& modes, double mass) {
  constexpr double turn = 2 * std::numbers::pi;
  pt::MultigridOptions options{.remove_mean = true, .tolerance = 1e-9};
  std::vector<pt::Sides<pt::Wall>> walls;
  std::vector<std::vector<double>> centres(N);
  bool is_singular = mass == 0;
  for (int d = 0; d < N; ++d) {
    const auto [low, high] = walls.emplace_back(modes[d].walls);
    const double h = options.spacing.emplace_back(1.0 / static_cast<double>(grid.extents()[d]));
    for (Index k = 0; k < grid.extents()[d]; ++k) centres[d].push_back(h * (static_cast<double>(k) + 0.5));
    is_singular = is_singular && low.condition != Condition::dirichlet && high.condition != Condition::dirichlet;
  }
  options.walls = walls;
  const auto others = [&](const Position& at) {
    double product = 1;
    for (int d = 1; d < N; ++d) product *= modes[d].at(at[d]);
    return product;
  };
  double curvature = 0;
  for (const Mode& mode : modes) curvature += mode.wavenumber * mode.wavenumber;
  pt::Array<double, N> x(grid);
  pt::Array<double, N> right(grid);
  pt::Array<double, N> conductivity(grid);
  conductivity.assign(support::sample<double>(centres, [](const Position& at) { return 2 + std::cos(turn * at[0]); }));
  right.assign(support::sample<double>(centres, [&](const Position& at) {
    return others(at) * ((mass + curvature * (2 + std::cos(turn * at[0]))) * modes[0].at(at[0]) +
                         turn * std::sin(turn * at[0]) * modes[0].slope(at[0]));
  }));
  pt::Multigrid<double, N> solver(grid, options);
  solver.set_coefficients(mass, conductivity);
  const Index iterations = solver.solve(x, right).iterations;
  const auto exact =
      support::sample<double>(centres, [&](const Position& at) { return others(at) * modes[0].at(at[0]); });
  const std::vector<double> found = x.to_vector();
  return {found, iterations, support::error_between(found, exact, is_singular)};
}

template <int N>
void check_order(const pt::Runtime& runtime, pt::Point<N> extents, const std::vector<Mode>& modes, double mass) {
  const Solved found = solve<N>({runtime, extents}, modes, mass);
  if (runtime.rank() != 0) return;
  const pt::Runtime alone = support::alone_on_host();
  EXPECT_TRUE(found == solve<N>({alone, extents}, modes, mass));
  for (int d = 0; d < N; ++d) extents[d] *= 2;
  const Solved finer = solve<N>({alone, extents}, modes, mass);
  EXPECT_NEAR(found.error / finer.error, 4, 0.4);
  EXPECT_LE(std::max(found.iterations, finer.iterations), 15);
}

TEST(Multigrid, IsOfSecondOrderInFewIterations) {
  support::for_each_seed_on_ranks(support::seeds_for_kernels(6, 1), [](const pt::Runtime& runtime, Draw& draw) {
    const std::vector modes{Mode::drawn(draw), Mode::drawn(draw), Mode::drawn(draw)};
    const double mass = draw.chance(50) ? 0 : 30;
    const Index side = draw.between(15, 36);
    check_order<2>(runtime, {side, side + 2}, {modes[0], modes[1]}, mass);
    if (draw.chance(25)) check_order<3>(runtime, {13, 12, 15}, modes, mass);
  });
}

TEST(Multigrid, IsOfSecondOrderOnADevice) {
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    check_order<2>(runtime, {15, 16},
                   {{Condition::dirichlet, Condition::neumann}, {Condition::dirichlet, Condition::dirichlet}}, 0);
  });
}

/// Some shapes have enough cells to leave the first levels on all ranks, with uneven and empty ones.
TEST(Multigrid, HasTheBitsOfOneRankOnAnyShape) {
  support::for_each_seed_on_ranks(support::seeds_for_kernels(24, 1), [](const pt::Runtime& runtime, Draw& draw) {
    const support::DrawnTemplate drawn(draw, 2, runtime.size(), draw.chance(50) ? 5 : 170);
    const auto grid = support::make_template<2>(runtime, drawn);
    const std::vector walls{Mode::drawn(draw).walls, Mode::drawn(draw).walls};
    const auto values = support::draw_values<double>(draw, drawn);
    const auto cycle = [&](const pt::Template<2>& own) {
      pt::Array<double, 2> r(own);
      pt::Array<double, 2> z(own);
      r.assign(values);
      pt::Multigrid<double, 2> solver(own, {.walls = walls});
      solver.set_coefficients(0.5, 1);
      solver(z, r);
      return z.to_vector();
    };
    const std::vector<double> found = cycle(grid);
    if (runtime.rank() != 0) return;
    EXPECT_TRUE(found == cycle({support::alone_on_host(), grid.extents()}));
    EXPECT_GT(std::inner_product(found.begin(), found.end(), values.begin(), 0.0), 0);
  });
}

/// In units that float cannot hold. Layers in series, between a given flux and a given value. The flux is the same
/// through all, so each adds its resistance.
TEST(Multigrid, SurvivesJumpsAndAllocatesOnce) {
  support::on_ranks(std::min(support::world_size(), 3), [](const pt::Runtime& runtime) {
    constexpr Index rows = 61;
    const pt::Template<2> grid(runtime, {rows, 53});
    pt::Array<double, 2> x(grid);
    const pt::Array<double, 2> zero(grid);
    pt::Array<double, 2> conductivity(grid);
    pt::tabulate(conductivity, [](auto i, auto /*j*/) { return pt::where(i / 13 % 2 == 0, 1e50, 1e53); });
    pt::Multigrid<double, 2, float> solver(
        grid, {.spacing = {0.5},
               .walls = {{pt::Wall::dirichlet(7), pt::Wall::neumann(2e50)}, pt::Wall::periodic()},
               .tolerance = 1e-10});
    solver.set_coefficients(0, conductivity);
    EXPECT_LE(solver.solve(x, zero).iterations, 20);
    EXPECT_NEAR(x.get({rows - 1, 9}), 7 + 34.5 + 26 / 1000.0, 1e-7);
    const pt::MemoryUse before = runtime.memory_use();
    x.fill(1);
    solver.solve(x, zero);
    EXPECT_EQ(std::pair(runtime.memory_use().bytes, runtime.memory_use().peak_bytes),
              std::pair(before.bytes, before.peak_bytes));
  });
}

TEST(Multigrid, NamesWhatHasNoAnswer) {
  support::on_ranks(std::min(support::world_size(), 2), [](const pt::Runtime& runtime) {
    using Cause = pt::SolveError::Cause;
    const pt::Template<2> grid(runtime, {9, 7});
    pt::Array<double, 2> x(grid);
    pt::Array<double, 2> right(grid);
    right.set({1, 2}, 1);
    pt::Multigrid<double, 2> solver(grid, {.walls = pt::Wall::neumann()});
    EXPECT_TRUE(support::fails_by(Cause::singular, ".remove_mean", [&] { solver.solve(x, right); }));
    right.set({8, 6}, NAN);
    EXPECT_TRUE(support::fails_by(Cause::not_finite, "right side", [&] { solver.solve(x, right); }));
    EXPECT_ERROR(solver.set_coefficients(0, right), "conductivity that is negative or not finite");
    EXPECT_ERROR(solver.set_coefficients(-1, 1), "mass that is negative");
    EXPECT_ERROR((pt::Multigrid<double, 2>({runtime, {4, 4}, {}, {.lower_bounds = {1}}})), "lower bounds");
  });
}

}  // namespace multigrid
