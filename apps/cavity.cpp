// Flow in a unit square whose lid moves, by projection on a staggered grid. Cell (j, i) lies at y and x.
#include <parterre/solvers.hpp>

#include "common/app.hpp"
#include "common/checksum.hpp"

namespace cavity {

namespace pt = parterre;
using pt::Index;
using Field = pt::Array<double, 2>;

// The flow is steady when no velocity changes faster than this.
constexpr double steady_rate = 1e-5;
constexpr double max_divergence = 1e-10;

// Heights on the vertical centre line, and u there at the Reynolds number 100, from Ghia, Ghia and Shin (1982).
constexpr std::array heights{0.0547, 0.1719, 0.4531, 0.5, 0.7344, 0.9531};
constexpr std::array published{-0.03717, -0.10150, -0.21090, -0.20581, 0.00332, 0.68717};

struct Settings {
  int size = 64;
  double reynolds = 100;
  std::string png;
};

class Flow {
 public:
  Flow(const pt::Template<2>& grid, double reynolds)
      : n_(grid.extents()[0]),
        h_(1.0 / static_cast<double>(n_)),
        viscosity_(1 / reynolds),
        time_step_(std::min({0.2 * h_ * h_ / viscosity_, 1.5 * viscosity_, 0.5 * h_})),
        u_(velocity(grid, 1, "u")),
        v_(velocity(grid, 0, "v")),
        free_u_(velocity(grid, 1, "free u")),
        free_v_(velocity(grid, 0, "free v")),
        pressure_(grid, {.name = "pressure", .shadow = 1}),
        poisson_(grid, {.spacing = {h_}, .walls = pt::Wall::neumann(), .remove_mean = true}) {}

  [[nodiscard]] double time_step() const { return time_step_; }
  [[nodiscard]] const Field& u() const { return u_; }

  /// Gives the fastest rate at which a velocity changes. A face in a wall would read outside, and so keeps its 0.
  double advance() {
    const auto predict = [top = n_ - 1, carry = time_step_ / (4 * h_), spread = time_step_ * viscosity_ / (h_ * h_)](
                             auto free_u, auto free_v, auto u, auto v) {
      const auto square = [](auto x) { return x * x; };
      const auto around = [](auto w) { return (w(-1, 0) + w(1, 0)) + (w(0, -1) + w(0, 1)) - 4 * w(0, 0); };
      // Four times u v at the corner below and left of a cell.
      const auto corner = [&](int j, int i) { return (u(j - 1, i) + u(j, i)) * (v(j, i - 1) + v(j, i)); };
      const auto lid = pt::where(u.index(0) == top, 2.0, 0.0);
      free_u(0, 0) = u(0, 0) + spread * (around(u) + lid) -
                     carry * (square(u(0, 0) + u(0, 1)) - square(u(0, -1) + u(0, 0)) + corner(1, 0) - corner(0, 0));
      free_v(0, 0) = v(0, 0) + spread * around(v) -
                     carry * (square(v(0, 0) + v(1, 0)) - square(v(-1, 0) + v(0, 0)) + corner(0, 1) - corner(0, 0));
    };
    pt::run_stencil(predict, std::tie(free_u_, free_v_, std::as_const(u_), std::as_const(v_)), {.name = "predict"});
    find_convergence(free_u_, free_v_);
    poisson_.solve(pressure_, pressure_);
    const auto project = [n = 1 / h_](auto u, auto v, auto free_u, auto free_v, auto p, auto change) {
      const auto next_u = free_u(0, 0) - n * (p(0, 0) - p(0, -1));
      const auto next_v = free_v(0, 0) - n * (p(0, 0) - p(-1, 0));
      change.feed(abs(next_u - u(0, 0)));
      change.feed(abs(next_v - v(0, 0)));
      u(0, 0) = next_u;
      v(0, 0) = next_v;
    };
    return pt::run_stencil(project, std::tie(u_, v_, free_u_, free_v_, pressure_), pt::Max<double>{},
                           {.name = "project"}) /
           time_step_;
  }

  /// The largest in a cell.
  double divergence() {
    find_convergence(u_, v_);
    const auto [least, most] = pt::reduce(pressure_, std::tuple(pt::Min<double>{}, pt::Max<double>{}));
    return std::max(-least, most);
  }

  /// u at the heights, by linear interpolation.
  [[nodiscard]] std::vector<double> centre_line() const {
    const std::vector<double> left = u_.section(pt::all, n_ / 2).to_vector();
    const std::vector<double> right = u_.section(pt::all, (n_ + 1) / 2).to_vector();
    const auto at = [&](Index j) {
      const Index row = std::clamp<Index>(j, 0, n_ - 1);
      const double inside = (left[row] + right[row]) / 2;
      return j == row ? inside : (j < 0 ? 0 : 2) - inside;  // NOLINT(readability-avoid-nested-conditional-operator)
    };
    std::vector<double> line(heights.size());
    std::ranges::transform(heights, line.begin(), [&](double y) {
      const double below = std::floor(y / h_ - 0.5);
      return std::lerp(at(static_cast<Index>(below)), at(static_cast<Index>(below) + 1), y / h_ - 0.5 - below);
    });
    return line;
  }

  void draw_speed(const std::string& path) {
    const auto speed = [](auto to, auto u, auto v) { to(0, 0) = 0.5 * hypot(u(0, 0) + u(0, 1), v(0, 0) + v(1, 0)); };
    pt::run_stencil(speed, std::tie(pressure_, u_, v_));
    pt::save_png(path, pressure_.section({n_ - 1, -1, -1}, pt::all),
                 {.scale = static_cast<int>(std::max<Index>(256 / n_, 1))});
  }

 private:
  /// On the faces across a dimension. It is 0 on the walls that it runs along.
  static Field velocity(const pt::Template<2>& grid, int across, const char* name) {
    std::vector extents(2, grid.extents()[0]);
    std::vector boundary(2, pt::Boundary::odd_about_face());
    ++extents[across];
    boundary[across] = pt::Boundary::none();
    return Field(grid, {.name = name, .extents = extents, .shadow = 1, .boundary = boundary});
  }

  /// Into pressure_.
  void find_convergence(const Field& u, const Field& v) {
    const auto kernel = [n = 1 / h_](auto to, auto x, auto y) {
      to(0, 0) = n * ((x(0, 0) - x(0, 1)) + (y(0, 0) - y(1, 0)));
    };
    pt::run_stencil(kernel, std::tie(pressure_, u, v), {.name = "divergence"});
  }

  Index n_;
  double h_;
  double viscosity_;
  double time_step_;
  Field u_, v_;
  /// Before the projection.
  Field free_u_, free_v_;
  /// Times the time step.
  Field pressure_;
  pt::PoissonSolver<double, 2> poisson_;
};

apps::Report run(const pt::Runtime& runtime, const apps::App& app, const Settings& settings) {
  apps::check_files(runtime, {{"--png", settings.png}});
  const pt::Template<2> grid = app.make_template<2>(runtime, {settings.size, settings.size});
  Flow flow(grid, settings.reynolds);
  // Viscosity alone would have settled the flow by then.
  const double last_step = settings.reynolds / flow.time_step() + 100;
  apps::check_step_count(last_step, "use a smaller --size or --reynolds");
  apps::Progress progress(grid.nodes(), -std::log(steady_rate));
  Index steps = 0;
  const double seconds = apps::seconds_for(grid.nodes(), [&] {
    for (double rate = 1; rate >= steady_rate; ++steps) {
      if (static_cast<double>(steps) > last_step)
        throw pt::Error(pt::Error::Kind::failure,
                        "the flow does not become steady; use a smaller --reynolds, or a larger --size");
      rate = flow.advance();
      progress.show(-std::log(std::clamp(rate, steady_rate, 1.0)));
    }
  });

  const double divergence = flow.divergence();
  const std::vector<double> line = flow.centre_line();
  if (!settings.png.empty()) flow.draw_speed(settings.png);
  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("size", Index{settings.size});
  report.add("reynolds", settings.reynolds);
  report.add("steps", steps);
  report.add("centre_line", line);
  report.add("divergence", divergence);
  report.add("checksum", apps::checksum(flow.u()));
  std::optional<bool> is_right;
  if (settings.reynolds == 100 && settings.size >= 64)
    is_right = std::ranges::equal(line, published, [](double a, double b) { return std::abs(a - b) <= 0.01; });
  report.set_verified(divergence < max_divergence ? is_right : false);
  return report;
}

}  // namespace cavity

int main(int argc, char** argv) {
  cavity::Settings settings;
  apps::App app("parterre-cavity",
                "The lid-driven cavity, verified against Ghia, Ghia and Shin at the Reynolds number 100.");
  app.flags().number("--size", settings.size, 2, "Cells along each side");
  app.flags().positive("--reynolds", settings.reynolds, "The lid's speed times the side, over the viscosity");
  app.flags().file("--png", settings.png, "A picture of the steady flow's speed");
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) { return cavity::run(runtime, app, settings); });
}
