// Heat conduction through materials whose densities differ by 1000, in implicit steps.
#include <parterre/solvers.hpp>

#include "common/app.hpp"
#include "common/checksum.hpp"
#include "conduction/problem.hpp"

namespace conduction {

namespace pt = parterre;
using pt::Index;
using Field = pt::Array<double, 2>;

struct Settings {
  int size = 250;
  std::string solver = "multigrid";
  std::string png;
};

class Plate {
 public:
  explicit Plate(const pt::Template<2>& grid)
      : h_(side / static_cast<double>(grid.extents()[0])),
        density_(grid, {.name = "density", .shadow = 1}),
        u_(grid, {.name = "u", .shadow = 1, .boundary = pt::Boundary::fixed(0.0)}),
        before_(grid, {.name = "before"}),
        across_y_(grid, {.name = "across y", .extents = {grid.extents()[0] + 1, grid.extents()[1]}, .shadow = {1, 0}}),
        across_x_(grid, {.name = "across x", .extents = {grid.extents()[0], grid.extents()[1] + 1}, .shadow = {0, 1}}) {
    const auto lay_out = [h = h_](auto density, auto u) {
      auto own = u.local(0.0);
      auto energy = u.local(0.0);
      for (const Region& region : regions) {
        const auto is_inside = region.holds(u.index(0), u.index(1), h);
        own = pt::where(is_inside, region.density, own);
        energy = pt::where(is_inside, region.energy, energy);
      }
      density(0, 0) = own;
      u(0, 0) = own * energy;
    };
    pt::run_stencil(lay_out, std::tie(density_, u_));
    // At the walls a read falls outside, so they keep their 0.
    const auto conduct = [scale = time_step / (2 * h_ * h_)](auto across_y, auto across_x, auto density) {
      across_y(0, 0) = scale * (1 / density(-1, 0) + 1 / density(0, 0));
      across_x(0, 0) = scale * (1 / density(0, -1) + 1 / density(0, 0));
    };
    pt::run_stencil(conduct, std::tie(across_y_, across_x_, std::as_const(density_)));
  }

  /// Each gives the iterations of all steps.
  Index run_by_cg(apps::Progress& progress) {
    pt::ConjugateGradient solver(u_, {.tolerance = tolerance, .max_iterations = 1000 * u_.extents()[0]});
    const auto implicit_step = [](auto u, auto ky, auto kx) {
      return u(0, 0) + (ky(0, 0) * (u(0, 0) - u(-1, 0)) + ky(1, 0) * (u(0, 0) - u(1, 0))) +
             (kx(0, 0) * (u(0, 0) - u(0, -1)) + kx(0, 1) * (u(0, 0) - u(0, 1)));
    };
    return run(progress, [&] {
      return solver.solve(u_, before_, implicit_step, std::tie(std::as_const(across_y_), std::as_const(across_x_)));
    });
  }

  Index run_by_multigrid(apps::Progress& progress) {
    pt::Multigrid<double, 2, float> solver(u_.grid(), {.walls = pt::Wall::neumann(), .tolerance = tolerance});
    solver.set_coefficients(1, std::tie(across_y_, across_x_));
    return run(progress, [&] { return solver.solve(u_, before_); });
  }

  [[nodiscard]] const Field& u() const { return u_; }

  [[nodiscard]] double temperature() const {
    const auto weigh = [](auto density, auto u, auto sum) { sum.feed(density(0, 0) * u(0, 0)); };
    return h_ * h_ * pt::run_stencil(weigh, std::tie(density_, u_), pt::ExactSum<double>{});
  }

 private:
  Index run(apps::Progress& progress, const std::function<pt::SolveResult()>& solve) {
    Index iterations = 0;
    for (int done = 0; done < steps; progress.show(++done)) {
      pt::gmove(before_, u_);
      iterations += solve().iterations;
    }
    return iterations;
  }

  double h_;
  Field density_;
  Field u_;
  Field before_;
  // dt K / h^2 on the faces.
  Field across_y_;
  Field across_x_;
};

apps::Report run(const pt::Runtime& runtime, const apps::App& app, const Settings& settings) {
  apps::check_files(runtime, {{"--png", settings.png}});
  const Index n = settings.size;
  const pt::Template<2> grid = app.make_template<2>(runtime, {n, n});
  Plate plate(grid);
  apps::Progress progress(grid.nodes(), steps);
  Index iterations = 0;
  const double seconds = apps::seconds_for(grid.nodes(), [&] {
    iterations = settings.solver == "cg" ? plate.run_by_cg(progress) : plate.run_by_multigrid(progress);
  });
  if (!settings.png.empty()) pt::save_png(settings.png, plate.u().section({n - 1, -1, -1}, pt::all));

  const double temperature = plate.temperature();
  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("size", n);
  report.add("solver", settings.solver);
  report.add("iterations", iterations);
  report.add("temperature", temperature);
  report.add("checksum", apps::checksum(plate.u()));
  report.set_verified(is_published(n, temperature));
  return report;
}

}  // namespace conduction

int main(int argc, char** argv) {
  conduction::Settings settings;
  apps::App app("parterre-conduction", "Implicit heat conduction, verified against the published values of TeaLeaf.");
  app.flags().number("--size", settings.size, 1, "Cells along each side; 10, 250, 500 and 1000 are verified");
  app.flags().choice("--solver", settings.solver, {"cg", "multigrid"}, "Conjugate gradients, alone or with multigrid");
  app.flags().file("--png", settings.png, "A picture of the heat at the end");
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) { return conduction::run(runtime, app, settings); });
}
