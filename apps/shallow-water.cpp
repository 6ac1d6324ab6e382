// The shallow-water equations in a basin with walls, on a staggered grid: depths in the cells, velocities on the faces.
#include <cmath>

#include "common/app.hpp"

namespace shallow_water {

namespace pt = parterre;
using pt::Index;
using Field = pt::Array<double, 2>;

constexpr double gravity = 9.81;

/// In metres and seconds. At rest the water is 1 m deep.
struct Settings {
  std::vector<Index> size{200, 300};
  double spacing = 1;
  double height = 0.5;
  double time = 40;
  double cfl = 0.5;
  int frames = 20;
  // Paths.
  std::string output, series, png;
};

/// Mirrors make the walls: the velocity across one is odd, and so stays zero on it.
struct State {
  explicit State(const pt::Template<2>& grid)
      : h(grid, {.name = "h", .shadow = 1, .boundary = along}),
        u(grid, {.name = "u", .extents = faces(grid, 1, 0), .shadow = 1, .boundary = {across, along}}),
        v(grid, {.name = "v", .extents = faces(grid, 0, 1), .shadow = 1, .boundary = {along, across}}) {}

  static std::vector<Index> faces(const pt::Template<2>& grid, Index down, Index right) {
    return {grid.extents()[0] + down, grid.extents()[1] + right};
  }

  pt::Boundary along = pt::Boundary::even_about_face();
  pt::Boundary across = pt::Boundary::odd_about_cell();
  Field h, u, v;
};

/// Upwind: the speed times the difference on the side that the water comes from.
auto carried(auto speed, auto before, auto here, auto after) {
  return speed * pt::where(speed > 0, here - before, after - here);
}

auto flux(auto speed, auto before, auto after) { return speed * pt::where(speed > 0, before, after); }

/// One step, for `rate` = dt / dx. Returns the speed of the fastest signal afterwards.
double step(State& now, State& spare, double rate) {
  const auto accelerate = [=](auto h, auto u, auto v, auto next_h, auto next_u, auto next_v, auto /*fastest*/) {
    const auto v_at_u = 0.25 * ((v(-1, 0) + v(0, 0)) + (v(-1, 1) + v(0, 1)));
    const auto u_at_v = 0.25 * ((u(0, -1) + u(0, 0)) + (u(1, -1) + u(1, 0)));
    next_u(0, 0) = u(0, 0) - rate * (gravity * (h(0, 0) - h(-1, 0)) + carried(u(0, 0), u(-1, 0), u(0, 0), u(1, 0)) +
                                     carried(v_at_u, u(0, -1), u(0, 0), u(0, 1)));
    next_v(0, 0) = v(0, 0) - rate * (gravity * (h(0, 0) - h(0, -1)) + carried(v(0, 0), v(0, -1), v(0, 0), v(0, 1)) +
                                     carried(u_at_v, v(-1, 0), v(0, 0), v(1, 0)));
    return std::tuple(h, next_u, next_v, next_h, u, v);
  };
  // What leaves a cell through a face enters its neighbour, so the mass changes by rounding only.
  const auto move_water = [=](auto h, auto u, auto v, auto next_h, auto next_u, auto next_v, auto fastest) {
    next_h(0, 0) = h(0, 0) - rate * ((flux(u(1, 0), h(0, 0), h(1, 0)) - flux(u(0, 0), h(-1, 0), h(0, 0))) +
                                     (flux(v(0, 1), h(0, 0), h(0, 1)) - flux(v(0, 0), h(0, -1), h(0, 0))));
    fastest.feed(sqrt(gravity * next_h(0, 0)) + abs(u(0, 0)) + abs(v(0, 0)));
    return std::tuple(next_h, u, v, h, next_u, next_v);
  };
  return pt::run_stencil(pt::stages(accelerate, move_water), std::tie(now.h, now.u, now.v, spare.h, spare.u, spare.v),
                         pt::Max<double>{}, {.name = "shallow water"});
}

/// A round hump, a third of the way along each side, that falls to 0 at a quarter of the shorter one.
void raise_hump(Field& h, const Settings& settings) {
  const auto rows = static_cast<double>(settings.size[0]);
  const auto columns = static_cast<double>(settings.size[1]);
  const double radius = std::min(rows, columns) / 4;
  pt::tabulate(h, [=, height = settings.height](auto i, auto j) {
    const auto x = (i + 0.5 - rows / 3) / radius;
    const auto y = (j + 0.5 - columns / 3) / radius;
    const auto bell = pt::max(1 - x * x - y * y, 0.0);
    return 1 + height * (bell * bell) * (bell * bell);
  });
}

apps::Report run(const pt::Runtime& runtime, const apps::App& app, const Settings& settings) {
  if (settings.cfl > 0.7) apps::reject_usage("--cfl is unstable; use at most 0.7");
  apps::check_files(runtime, {{"--output", settings.output}, {"--series", settings.series}, {"--png", settings.png}});
  const pt::Template<2> grid = app.make_template<2>(runtime, {settings.size[0], settings.size[1]});
  State now(grid);
  State spare(grid);
  raise_hump(now.h, settings);
  const double mass = pt::reduce(now.h, pt::ExactSum<double>{});
  double fastest = step(now, spare, 0);
  apps::check_step_count(settings.time * fastest / (settings.cfl * settings.spacing),
                         "use a shorter --time, a lower --height, or a larger --spacing or --cfl");

  const std::vector axes{apps::evenly_spaced("y", settings.size[0], settings.spacing / 2, settings.spacing, "m"),
                         apps::evenly_spaced("x", settings.size[1], settings.spacing / 2, settings.spacing, "m")};
  pt::TimeSeries series(
      settings.series,
      {.origin = {settings.spacing / 2}, .spacing = {settings.spacing}, .dimensions = axes, .time_units = "s"});
  apps::Progress progress(runtime, settings.time);
  double time = 0;
  double seconds = 0;
  Index steps = 0;
  for (int frame = 0; frame <= settings.frames; ++frame) {
    const double end = settings.time * frame / settings.frames;
    seconds += apps::seconds_for(runtime, [&] {
      for (; time < end && std::isfinite(fastest); ++steps) {
        // Equal steps to the frame's end: a short one among long ones would make this scheme grow.
        const double left = std::ceil((end - time) * fastest / (settings.cfl * settings.spacing));
        fastest = step(now, spare, (end - time) / left / settings.spacing);
        time = left > 1 ? time + (end - time) / left : end;
        progress.show(time);
      }
    });
    if (!settings.series.empty()) series.append(end, {{"depth", now.h, {.units = "m"}}});
  }
  if (!settings.output.empty()) pt::save(settings.output, now.h, {.dimensions = axes, .units = "m"});
  if (!settings.png.empty()) pt::save_png(settings.png, now.h);

  const double mass_change = pt::reduce(now.h, pt::ExactSum<double>{}) / mass - 1;
  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("size", settings.size);
  report.add("time", time);
  report.add("steps", steps);
  report.add("mass_change", mass_change);
  report.set_verified(std::isfinite(fastest) && std::abs(mass_change) <= 0x1p-52 * std::sqrt(1 + steps));
  return report;
}

}  // namespace shallow_water

int main(int argc, char** argv) {
  shallow_water::Settings settings;
  apps::App app("parterre-shallow-water", "A hump of water collapses in a basin. It is verified that none is lost.");
  apps::CommandLine& flags = app.flags();
  flags.extents("--size", settings.size, 2, 2, "The cells of the basin");
  flags.positive("--spacing", settings.spacing, "The side of a cell, in m");
  flags.positive("--height", settings.height, "Of the hump above water that is 1 m deep, in m");
  flags.positive("--time", settings.time, "When to end, in s");
  flags.positive("--cfl", settings.cfl, "The cells that the fastest signal may cross in a step, at most 0.7");
  flags.file("--output", settings.output, "Where to save the last depths, as .npy, .nc, .h5, .npz, .csv or .raw");
  flags.file("--png", settings.png, "A picture of them");
  flags.file("--series", settings.series, "A time series of the depth, as .nc, or as .xdmf for ParaView");
  flags.number("--frames", settings.frames, 1, "Of that series, after the start");
  return app.run(argc, argv,
                 [&](const parterre::Runtime& runtime) { return shallow_water::run(runtime, app, settings); });
}
