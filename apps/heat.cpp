// Heat diffusion in doubles: a five-point stencil in two dimensions, and a seven-point one in three.
#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "common/app.hpp"
#include "common/checksum.hpp"
#include "heat/loop_solver.hpp"
#include "heat/stencil_solver.hpp"

namespace heat {

struct Settings {
  std::vector<Index> size;
  int steps = 100;
  std::string engine = "stencil";
  std::string border = "skip";
  pt::StencilCandidate forced{.fuse = 0};
  apps::Input input{"--input", "u", "<f8"};
  std::string output;
};

template <class Solver>
void set_start(Solver& solver, const Settings& settings) {
  const auto random = [](auto... index) { return pt::cast<double>(apps::scramble(0, index...) >> 11) * 0x1p-53; };
  settings.input.is_given() ? settings.input.load(solver.newest()) : pt::tabulate(solver.newest(), random);
  pt::gmove(solver.older(), solver.newest());
}

template <int N, class Solver>
apps::Report measure(const pt::Runtime& runtime, const pt::Template<N>& grid, const Settings& settings, Solver solver) {
  // These plan the exchanges, and build and load the kernels.
  set_start(solver, settings);
  solver.advance(std::min(settings.steps, settings.engine == "stencil" && settings.forced.fuse == 0 ? 17 : 2));
  std::ignore = solver.plan(settings.steps);
  set_start(solver, settings);
  const double seconds =
      apps::seconds_for_steps(grid.nodes(), settings.steps, [&](int steps) { solver.advance(steps); });
  if (!settings.output.empty()) pt::save(settings.output, solver.newest());

  Index cells = 1;
  for (const Index extent : grid.extents()) cells *= extent;
  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("size", settings.size);
  report.add("steps", std::int64_t{settings.steps});
  report.add("border", settings.border);
  report.add("engine", settings.engine);
  apps::add_plan(report, solver.plan(settings.steps));
  report.add("gcells_per_second", 1e-9 * static_cast<double>(cells) * settings.steps / seconds);
  report.add("checksum", apps::checksum(solver.newest()));
  report.add("array_bytes", 2 * cells * Index{sizeof(double)});
  apps::add_memory(report, runtime);
  report.set_verified(std::nullopt);
  return report;
}

template <int N>
apps::Report run(const pt::Runtime& runtime, const apps::App& app, const Settings& settings, const pt::Point<N>& size) {
  const pt::Template<N> grid = app.make_template(runtime, size);
  if (settings.engine == "stencil")
    return measure(runtime, grid, settings, StencilSolver<N>(grid, settings.border, settings.forced));
  if (settings.forced.fuse > 1) apps::reject_usage("the loop engine does not fuse; use --engine stencil, or --fuse 1");
  return measure(runtime, grid, settings, LoopSolver<N>(grid, settings.border, app.loop_options()));
}

std::vector<Index> size_for(const Settings& settings) {
  if (settings.input.is_given()) return settings.input.grid(settings.size, 2, 3);
  return settings.size.empty() ? std::vector<Index>{512, 512} : settings.size;
}

}  // namespace heat

int main(int argc, char** argv) {
  heat::Settings settings;
  apps::App app("parterre-heat", "Heat diffusion in two or three dimensions.");
  app.flags().extents("--size", settings.size, 2, 3, "The grid, edges included; 512x512 if not given");
  settings.input.add_flags(app.flags(), "The start, which sets the size; else pseudo-random");
  app.flags().file("--output", settings.output, "Where to save the result, as .npy, .nc, .h5, .npz, .csv or .raw");
  app.flags().number("--steps", settings.steps, 0, "Time steps");
  app.flags().choice("--border", settings.border, {"skip", "src-zero", "dst-zero", "wrap"},
                     "At the edges: keep the value, read zeros beyond, write zero, or wrap around");
  app.add_engine_flags(settings.engine);
  apps::add_stencil_flags(app.flags(), settings.forced);
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) {
    settings.input.open(runtime);
    apps::check_files(runtime, {{"--output", settings.output, settings.input.is_whole_file() ? "--input" : ""}},
                      {{"--input", settings.input.path()}});
    const auto& size = settings.size = heat::size_for(settings);
    return size.size() == 2 ? heat::run<2>(runtime, app, settings, {size[0], size[1]})
                            : heat::run<3>(runtime, app, settings, {size[0], size[1], size[2]});
  });
}
