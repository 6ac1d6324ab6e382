// Krylov solvers against known solutions, and each way in which they fail.
#include "tests/solvers/manufactured.hpp"
#include "tests/support/errors.hpp"

namespace krylov {

namespace pt = parterre;
using pt::Index;
using support::fails_by;
using Cause = pt::SolveError::Cause;
using Field = pt::Array<double, 2>;

/// Minus the Laplacian, a wind along dimension 0, and a coefficient.
auto transport(double wind) {
  return [wind](auto u, auto c) {
    return (4 + c(0, 0)) * u(0, 0) - ((1 + wind) * u(-1, 0) + (1 - wind) * u(1, 0)) - (u(0, -1) + u(0, 1));
  };
}

struct Found {
  bool operator==(const Found&) const = default;

  std::vector<double> x;
  Index iterations;
  double error;
};

/// The solution is 2 + sin(pi x) sin(2 pi y), which is 2 on the walls.
template <template <class, int> class Solver>
Found solve(const pt::Runtime& runtime, Index n, double speed, bool is_preconditioned = false) {
  constexpr double pi = std::numbers::pi;
  const double h = 1.0 / static_cast<double>(n + 1);
  std::vector<double> line(n);
  for (Index k = 0; k < n; ++k) line[k] = h * static_cast<double>(k + 1);
  const auto sample = [&](const auto& value) {
    return support::sample<double>({line, line}, [&](const auto& at) { return value(at[0], at[1]); });
  };
  const auto wave = [](double x, double y) { return std::sin(pi * x) * std::sin(2 * pi * y); };
  const pt::Template<2> grid(runtime, {n, n});
  Field x(grid, {.shadow = 1, .boundary = pt::Boundary::fixed(2.0)});
  Field right(grid);
  Field c(grid);
  c.assign(sample([&](double a, double /*b*/) { return h * h * 9 * a; }));
  right.assign(sample([&](double a, double b) {
    return h * h *
           (5 * pi * pi * wave(a, b) + 9 * a * (2 + wave(a, b)) + speed * pi * std::cos(pi * a) * std::sin(2 * pi * b));
  }));
  pt::Preconditioner<double, 2> precondition;
  std::optional<pt::PoissonSolver<double, 2>> direct;
  if (is_preconditioned)
    precondition = [&solver = direct.emplace(grid, pt::PoissonOptions{.on_faces = {true}})](Field& z, const Field& r) {
      solver.solve(z, r);
    };
  const pt::SolveResult result =
      Solver<double, 2>(x, {.tolerance = 1e-10}).solve(x, right, transport(speed * h / 2), std::tie(c), precondition);
  EXPECT_TRUE(result.relative_residual > 0 && result.relative_residual <= 1e-10);
  const std::vector<double> found = x.to_vector();
  return {found, result.iterations,
          support::error_between(found, sample([&](double a, double b) { return 2 + wave(a, b); }))};
}

template <template <class, int> class Solver>
void check_order(const pt::Runtime& runtime, double speed) {
  const Found found = solve<Solver>(runtime, 9, speed);
  if (runtime.rank() != 0) return;
  const pt::Runtime alone = support::alone_on_host();
  EXPECT_TRUE(found == solve<Solver>(alone, 9, speed));
  const Found finer = solve<Solver>(alone, 19, speed);
  EXPECT_NEAR(found.error / finer.error, 4, 0.4);
  const Found quicker = solve<Solver>(alone, 19, speed, true);
  EXPECT_NEAR(quicker.error, finer.error, 1e-8);
  EXPECT_LT(3 * quicker.iterations, finer.iterations);
}

TEST(Krylov, IsOfSecondOrderWithTheIterationsOfOneRankOnADevice) {
  support::on_ranks(support::world_size(), [](const pt::Runtime& runtime) {
    check_order<pt::ConjugateGradient>(runtime, 0);
    check_order<pt::BiCgStab>(runtime, 5);
  });
}

/// The edges hold a plane, which is harmonic. The residual is recomputed here.
TEST(Krylov, KeepsSkippedCellsAndGivesTheTrueResidual) {
  support::on_ranks(std::min(support::world_size(), 3), [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {7, 8});
    Field x(grid, {.shadow = 1});
    const Field zero(grid);
    Field c(grid);
    pt::tabulate(x, [](auto i, auto j) { return pt::where(i % 6 == 0 || j % 7 == 0, 2.0 * i + j, 0.0); });
    const pt::SolveResult result =
        pt::ConjugateGradient(x, {.tolerance = 1e-4}).solve(x, zero, transport(0), std::tie(c));
    const std::vector<double> u = x.to_vector();
    double squares = 0;
    for (int k = 8; k < 48; ++k) {
      if (k % 8 % 7 != 0) squares += std::pow(4 * u[k] - u[k - 8] - u[k + 8] - u[k - 1] - u[k + 1], 2);
    }
    EXPECT_NEAR(result.residual, std::sqrt(squares), 1e-12);
    EXPECT_NEAR(u[3 * 8 + 4], 10, 0.01);
    EXPECT_EQ(u[6 * 8 + 3], 15);
  });
}

template <template <class, int> class Solver>
void check_failures(const pt::Runtime& runtime) {
  const pt::Template<2> grid(runtime, {8, 6});
  Field x(grid, {.shadow = 1, .boundary = pt::Boundary::periodic()});
  Field right(grid);
  Field c(grid);
  const auto solving = [&](double coefficient, const pt::KrylovOptions& options) {
    return [&, coefficient, options] {
      x.fill(0);
      c.fill(coefficient);
      Solver<double, 2>(x, options).solve(x, right, transport(0), std::tie(c));
    };
  };
  EXPECT_NO_THROW(solving(0, {})());
  right.set({2, 3}, 1);
  EXPECT_TRUE(fails_by(Cause::singular, "take the mean out", solving(0, {.max_iterations = 100})));
  EXPECT_TRUE(fails_by(Cause::not_converged, "after 2 iterations", solving(0.1, {.max_iterations = 2})));
  EXPECT_TRUE(fails_by(Cause::not_converged, "stalled", solving(0.1, {.tolerance = 1e-20})));
  EXPECT_TRUE(fails_by(Cause::breakdown, "broke down", solving(-4, {})));
  EXPECT_TRUE(fails_by(Cause::not_finite, "not finite", solving(NAN, {})));
  EXPECT_ERROR((Solver<double, 2>(x).solve(x, Field(grid, {.extents = {7, 6}}), transport(0), std::tie(c))),
               "model's grid");
  right.set({7, 0}, -1);
  EXPECT_NO_THROW(solving(0, {})());
}

TEST(Krylov, NamesWhatHasNoAnswer) {
  support::on_ranks(std::min(support::world_size(), 2), [](const pt::Runtime& runtime) {
    check_failures<pt::ConjugateGradient>(runtime);
    check_failures<pt::BiCgStab>(runtime);
  });
}

}  // namespace krylov
