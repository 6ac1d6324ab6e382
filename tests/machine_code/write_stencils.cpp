// Writes the CUDA source that the model chooses for some stencils on an H100, which the simulated GPU stands in for.
// Prints a line for each: its name, and the depth and cells per thread that the source has.
#include <cstdio>

#include "gpu/compile/files.hpp"
#include "heat/stencil_solver.hpp"
#include "himeno/stencil_sweep.hpp"
#include "lbm/solver.hpp"
#include "tests/stencil/fdtd.hpp"
#include "wave/solver.hpp"

namespace {

namespace pt = parterre;

pt::StencilPlan plan_box(const pt::Template<3>& grid) {
  const auto box = [](auto next, auto u) {
    auto sum = u.local(0.0);
    for (int k = 0; k < 27; ++k) sum += (0.01 * k) * u(k / 9 - 1, k / 3 % 3 - 1, k % 3 - 1);
    next(0, 0, 0) = sum;
    return std::tuple(u, next);
  };
  pt::Array<double, 3> next(grid, {.shadow = 1});
  pt::Array<double, 3> u(grid, {.shadow = 1});
  return pt::explain_stencil(box, std::tie(next, u));
}

pt::StencilPlan plan_wave(const pt::Template<3>& grid, double source) {
  const wave::Settings settings{.size = {}, .time_step = 0.001, .sources = {{{1, 1, source}}}};
  wave::Solver solver(wave::Field(grid), {{2, 2, 2}}, settings);
  return solver.plan(100);
}

}  // namespace

int main(int argc, char** argv) {
  const pt::Runtime runtime(argc, argv);
  const std::string folder = argv[1];
  const auto write = [&](const char* name, const pt::StencilPlan& plan) {
    pt::detail::write_file(folder + '/' + name + ".txt", plan.source);
    std::printf("%s %d %d\n", name, plan.fuse, plan.cells_per_thread);
  };
  write("heat2", heat::StencilSolver<2>(pt::Template<2>(runtime, {256, 16384}), "skip", {0}).plan(25));
  write("heat3", heat::StencilSolver<3>(pt::Template<3>(runtime, {64, 768, 768}), "skip", {0}).plan(25));
  write("fdtd", support::Fdtd(pt::Template<2>(runtime, {256, 16384}), 256, 16384, 8).explain({.steps = 24}));
  const pt::Template<3> grid(runtime, {8, 512, 512});
  write("wave", plan_wave(grid, 1));
  write("sources", plan_wave(grid, 1.5));
  write("box", plan_box(grid));
  write("lbm", lbm::Solver(pt::Template<3>(runtime, {8, 384, 384}), 1).plan({1.25F, false}, {.steps = 100}));
  himeno::Problem problem(pt::Template<3>(runtime, {3, 64, 1024}));
  write("himeno", himeno::plan_of_sweep(problem));
}
