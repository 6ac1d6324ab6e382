// The listings of fft.md and solvers.md.
#include <numbers>
#include <parterre/solvers.hpp>

#include "tests/docs/manual.hpp"

namespace manual {
namespace {

TEST_F(Manual, Fft) {
  const double wavenumber = 2 * std::numbers::pi / n;
  pt::tabulate(u, [=](auto i, auto j) { return sin(wavenumber * (i + 2 * j)); });
  pt::Fft<double, 2> fft(grid, {.transposed = true});
  pt::Array<std::complex<double>, 2> modes(fft.spectrum_grid());
  const auto k0 = fft.wavenumbers(0);
  const auto k1 = fft.wavenumbers(1);
  fft.forward(modes, u);
  pt::run_stencil([](auto m, auto k0, auto k1) { m(0, 0) *= exp(-0.5 * (k0(0) * k0(0) + k1(0) * k1(0))); },
                  std::tie(modes, k0, k1));
  fft.backward(u, modes);
  EXPECT_NEAR(u.get({1, 1}), std::exp(-2.5 * wavenumber * wavenumber), 1e-14);
}

TEST_F(Manual, Solvers) {
  pt::Array<double, 2> x(grid, {.shadow = 1, .boundary = pt::Boundary::odd_about_face()});
  pt::Array<double, 2> right(grid);
  pt::Array<double, 2> c(grid);
  pt::Array<double, 2> conductivity(grid);
  const double h = 1.0 / n;
  {
    const pt::Sides cold_to_hot(pt::Wall::dirichlet(0), pt::Wall::dirichlet(100));
    pt::PoissonSolver<double, 2> poisson(grid, {.spacing = {h}, .walls = {cold_to_hot, pt::Wall::periodic()}});
    const pt::SolveResult result = poisson.solve(x, right);
    EXPECT_LT(result.relative_residual, 1e-14);
    EXPECT_NEAR(x.get({4, 7}), 100 * 4.5 * h, 1e-12);
  }
  right.fill(1);
  c.fill(0.5);
  conductivity.fill(1);
  auto helmholtz = [](auto u, auto c) { return (4 + c(0, 0)) * u(0, 0) - (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1)); };
  pt::ConjugateGradient cg(x, {.tolerance = 1e-10});
  cg.solve(x, right, helmholtz, std::tie(c));
  const double by_cg = x.get({3, 4});

  x.fill(0);
  pt::Multigrid<double, 2> multigrid(grid, {.walls = pt::Wall::dirichlet(), .tolerance = 1e-10});
  multigrid.set_coefficients(c, conductivity);
  multigrid.solve(x, right);
  EXPECT_NEAR(x.get({3, 4}), by_cg, 1e-9);

  x.fill(0);
  cg.solve(x, right, helmholtz, std::tie(c), std::ref(multigrid));
  EXPECT_NEAR(x.get({3, 4}), by_cg, 1e-9);
}

}  // namespace
}  // namespace manual
