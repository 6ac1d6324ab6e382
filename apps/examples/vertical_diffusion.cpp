// Heat mixes down the columns of an ocean, in implicit steps that are far longer than explicit ones could be. Then a
// sweep adds up the weight of the water from the surface down.
#include <cstdio>
#include <parterre/parterre.hpp>

namespace pt = parterre;

int main(int argc, char** argv) {
  pt::Runtime runtime(argc, argv);
  const pt::Index levels = 40;
  pt::Template<3> grid(runtime, {levels, 32, 48});
  pt::Array<double, 3> temperature(grid, {.name = "temperature"});
  pt::tabulate(temperature, [](auto k, auto j, auto /*i*/) { return pt::where(k < 4, 20 + 0.25 * j, 10.0); });

  // Mixing weakens with depth, and nothing passes the surface or the floor.
  const auto mixing = [=](auto face) { return pt::where(face > 0 && face < levels, 50.0 / face, 0.0); };
  const pt::ArrayOptions profile{.align = {{.dimension = 0}}};
  pt::Array<double, 1> lower(grid, profile);
  pt::Array<double, 1> diagonal(grid, profile);
  pt::Array<double, 1> upper(grid, profile);
  pt::tabulate(lower, [=](auto k) { return -mixing(k); });
  pt::tabulate(diagonal, [=](auto k) { return 1 + mixing(k) + mixing(k + 1); });
  pt::tabulate(upper, [=](auto k) { return -mixing(k + 1); });
  for (int step = 0; step < 20; ++step)
    pt::solve_tridiagonal(temperature, lower, diagonal, upper, temperature, {.dimension = 0});

  pt::Array<double, 3> pressure(grid, {.name = "pressure", .shadow = {1, 0, 0}});
  auto weigh = [](auto p, auto t) { p(0, 0, 0) = p(-1, 0, 0) + (1030 - 0.2 * t(0, 0, 0)); };
  pt::run_stencil(pt::ascending(0, weigh), std::tie(pressure, temperature), {.border = pt::Border::src_zero});

  const double surface = temperature.get({0, 0, 0});
  const double floor = pressure.get({levels - 1, 0, 0});
  if (runtime.rank() == 0) std::printf("surface %.17g, weight on the floor %.17g\n", surface, floor);
}
