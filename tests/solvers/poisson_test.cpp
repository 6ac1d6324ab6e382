// The direct solver against known solutions.
#include "tests/solvers/manufactured.hpp"
#include "tests/support/errors.hpp"

namespace poisson {

namespace pt = parterre;
using pt::Index;
using support::Condition;
using support::fails_by;
using support::Mode;
using Cause = pt::SolveError::Cause;

struct Case {
  std::vector<Mode> modes;
  std::vector<bool> on_faces;
  int stretched = -1;
  double shift = 0;
};

/// Gives the solution, and its largest error. Dimension d has `cells + d` cells times the `refinement`.
template <int N>
std::pair<std::vector<double>, double> solve(const pt::Runtime& runtime, const Case& problem, Index refinement) {
  pt::PoissonOptions options{.shift = problem.shift,
                             .on_faces = problem.on_faces,
                             .stretched_dimension = problem.stretched,
                             .remove_mean = true};
  std::vector<pt::Sides<pt::Wall>> walls;
  std::vector<std::vector<double>> coordinates(N);
  auto extents = pt::Point<N>::filled(0);
  bool is_singular = problem.shift == 0;
  for (int d = 0; d < N; ++d) {
    const Index cells = (7 + d) * refinement;
    const auto [low, high] = walls.emplace_back(problem.modes[d].walls);
    const auto face = [&](Index k) {
      const double even = static_cast<double>(k) / static_cast<double>(cells);
      return even + (d == problem.stretched ? 0.05 * std::sin(2 * std::numbers::pi * even) : 0);
    };
    options.spacing.push_back(1.0 / static_cast<double>(cells));
    for (Index k = 0; k < cells && d == problem.stretched; ++k) options.widths.push_back(face(k + 1) - face(k));
    const Index first = problem.on_faces[d] && low.condition == Condition::dirichlet ? 1 : 0;
    const Index end = problem.on_faces[d] && high.condition == Condition::neumann ? cells + 1 : cells;
    for (Index k = first; k < end; ++k) coordinates[d].push_back((face(k) + face(problem.on_faces[d] ? k : k + 1)) / 2);
    extents[d] = end - first;
    is_singular = is_singular && low.condition != Condition::dirichlet && high.condition != Condition::dirichlet;
  }
  options.walls = walls;
  const auto exact = support::sample<double>(coordinates, [&](const std::vector<double>& x) {
    double product = 1;
    for (int d = 0; d < N; ++d) product *= problem.modes[d].at(x[d]);
    return product;
  });
  double factor = problem.shift;
  for (const Mode& mode : problem.modes) factor += mode.wavenumber * mode.wavenumber;
  std::vector<double> right = exact;
  for (double& each : right) each *= factor;
  const pt::Template<N> grid(runtime, extents);
  pt::Array<double, N> x(grid);
  x.assign(right);
  EXPECT_LT((pt::PoissonSolver<double, N>(grid, options).solve(x, x).relative_residual), 1e-11);
  const std::vector<double> found = x.to_vector();
  return {found, support::error_between(found, exact, is_singular)};
}

template <int N>
void check_order(const pt::Runtime& runtime, const Case& problem) {
  const auto [found, error] = solve<N>(runtime, problem, 2);
  if (runtime.rank() != 0) return;
  const pt::Runtime alone = support::alone_on_host();
  EXPECT_TRUE(found == solve<N>(alone, problem, 2).first);
  EXPECT_NEAR(error / solve<N>(alone, problem, 4).second, 4, 0.4);
}

template <int N>
void check_drawn(int seeds) {
  support::for_each_seed_on_ranks(support::seeds_for_kernels(seeds, 1),
                                  [](const pt::Runtime& runtime, support::Draw& draw) {
                                    Case problem;
                                    for (int d = 0; d < N; ++d) {
                                      problem.modes.push_back(Mode::drawn(draw));
                                      problem.on_faces.push_back(draw.chance(50));
                                    }
                                    if (draw.chance(40)) problem.stretched = static_cast<int>(draw.between(0, N - 1));
                                    problem.shift = std::array{0.0, 0.0, 5.0, -1.5}.at(draw.between(0, 3));
                                    check_order<N>(runtime, problem);
                                  });
}

TEST(Poisson, IsOfSecondOrderBetweenAnyWalls) {
  check_drawn<2>(70);
  check_drawn<3>(6);
}

TEST(Poisson, IsOfSecondOrderOnADevice) {
  support::on_ranks(std::min(support::world_size(), 2), [](const pt::Runtime& runtime) {
    check_order<2>(
        runtime,
        {{{Condition::neumann, Condition::neumann}, {Condition::periodic, Condition::periodic}}, {false, true}, 0});
  });
}

/// Differences are exact for a straight line.
TEST(Poisson, TakesValuesAndDerivativesOnWalls) {
  support::on_ranks(std::min(support::world_size(), 3), [](const pt::Runtime& runtime) {
    const pt::Template<1> grid(runtime, {4}, {}, {.lower_bounds = {1}});
    pt::Array<float, 1> x(grid);
    const auto line = [&](const pt::Wall& low, const pt::Wall& high, bool on_faces) {
      x.fill(0);
      pt::PoissonSolver<float, 1>(grid, {.spacing = {0.5}, .walls = pt::Sides(low, high), .on_faces = {on_faces}})
          .solve(x, x);
      return x.to_vector();
    };
    using pt::Wall;
    using support::error_between;
    EXPECT_LT(error_between(line(Wall::dirichlet(1), Wall::dirichlet(9), false), {2, 4, 6, 8}), 1e-5);
    EXPECT_LT(error_between(line(Wall::dirichlet(1), Wall::neumann(4), true), {3, 5, 7, 9}), 1e-5);
    EXPECT_LT(error_between(line(Wall::neumann(-4), Wall::dirichlet(9), true), {1, 3, 5, 7}), 1e-5);
    EXPECT_LT(error_between(line(Wall::neumann(-4), Wall::neumann(4), false), {-3, -1, 1, 3}), 1e-5);
  });
}

TEST(Poisson, NamesWhatHasNoAnswer) {
  support::on_ranks(std::min(support::world_size(), 4), [](const pt::Runtime& runtime) {
    using Solver = pt::PoissonSolver<double, 2>;
    const pt::Template<2> grid(runtime, {4, 6});
    pt::Array<double, 2> x(grid);
    pt::Array<double, 2> right(grid);
    right.set({1, 2}, 1);
    EXPECT_TRUE(fails_by(Cause::singular, ".remove_mean",
                         [&] { Solver(grid, {.walls = pt::Wall::neumann()}).solve(x, right); }));
    EXPECT_TRUE(fails_by(Cause::singular, "eigenvalue",
                         [&] { Solver(grid, {.walls = pt::Wall::periodic(), .shift = -4}).solve(x, right); }));
    right.set({3, 5}, NAN);
    EXPECT_TRUE(fails_by(Cause::not_finite, "right side", [&] { Solver(grid).solve(x, right); }));
    EXPECT_ERROR(Solver(grid, {.walls = pt::Sides(pt::Wall::periodic(), pt::Wall::neumann())}), "only one side");
    EXPECT_ERROR(Solver(grid, {.stretched_dimension = 1, .widths = {1, 2}}), "2 .widths for 6 cells");
    EXPECT_ERROR(Solver(grid, {.spacing = {1, 0}}), ".spacing 1, 0");
  });
}

}  // namespace poisson
