// Flow in a periodic box with obstacles, by the lattice Boltzmann method.
#include <cmath>
#include <numbers>

#include "common/checksum.hpp"
#include "lbm/solver.hpp"

namespace lbm {

constexpr double wave_amplitude = 0.01;
/// Of the speed of sound, beyond which the method means nothing.
constexpr double most_speed = 0.577;

struct Settings {
  std::vector<Index> size;
  int steps = 100;
  double omega = 1.25;
  pt::StencilCandidate forced{.fuse = 0};
  apps::Input velocity{"--velocity", "velocity", "<f4"};
  apps::Input solid{"--solid", "solid", "|u1"};
  // Paths.
  std::string output, png;
};

/// From the files, if there are any.
std::vector<Index> find_size(const Settings& settings) {
  std::vector<Index> size = settings.size;
  if (settings.velocity.is_given()) size = settings.velocity.grid(size, 3, 3, 3);
  if (settings.solid.is_given()) size = settings.solid.grid(size, 3, 3);
  return size.empty() ? std::vector<Index>{64, 64, 64} : size;
}

/// By way of doubles, in which such files mostly come.
void load_velocity(const apps::Input& input, Velocity& velocity) {
  pt::ComponentArray<double, 3> stored(velocity.grid(), 3, {.name = "velocity"});
  input.load(stored);
  const auto convert = [](auto to, auto from) {
    for (int d = 0; d < 3; ++d) to[d](0, 0, 0) = from[d](0, 0, 0);
  };
  pt::run_stencil(convert, std::tie(velocity, stored));
}

/// Tells whether there are any.
bool load_solids(const apps::Input& input, pt::Array<bool, 3>& solid) {
  pt::Array<double, 3> stored(solid.grid(), {.name = "solid"});
  input.load(stored);
  const auto convert = [](auto to, auto from, auto count) {
    to(0, 0, 0) = from(0, 0, 0) != 0;
    count.feed(to(0, 0, 0));
  };
  return pt::run_stencil(convert, std::tie(solid, stored), pt::Sum<Index>{}) > 0;
}

/// sin(2 pi i / A), as a profile along the first dimension.
pt::Array<double, 1> make_wave(const pt::Template<3>& grid) {
  pt::Array<double, 1> wave(grid, {.name = "wave", .align = {{.dimension = 0}}});
  std::vector<double> values(grid.extents()[0]);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::sin(2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(values.size()));
  wave.assign(values);
  return wave;
}

struct Flow {
  /// A NaN if any cell has one.
  double top_speed;
  /// Of the last component along the wave.
  double amplitude;
};

Flow measure(const Velocity& velocity, const pt::Array<double, 1>& wave) {
  const auto feed = [](auto u, auto shape, auto square, auto product) {
    square.feed(u[0](0, 0, 0) * u[0](0, 0, 0) + u[1](0, 0, 0) * u[1](0, 0, 0) + u[2](0, 0, 0) * u[2](0, 0, 0));
    product.feed(u[2](0, 0, 0) * shape(0));
  };
  const auto [square, product] =
      pt::run_stencil(feed, std::tie(velocity, wave), std::tuple(pt::Max<double>{}, pt::ExactSum<double>{}));
  return {std::sqrt(square), 2 * product / static_cast<double>(velocity.grid().section().size())};
}

/// The speed in the middle of the thinnest dimension.
void draw_speed(const std::string& path, const Velocity& velocity) {
  pt::Array<float, 3> speed(velocity.grid(), {.name = "speed"});
  pt::run_stencil([](auto out, auto u) { out(0, 0, 0) = hypot(hypot(u[0](0, 0, 0), u[1](0, 0, 0)), u[2](0, 0, 0)); },
                  std::tie(speed, velocity));
  const pt::Point<3> size = speed.extents();
  const int thinnest = std::min({1, 0, 2}, [&](int a, int b) { return size[a] < size[b]; });
  const auto slice = [&](int d) { return d == thinnest ? pt::Slice(size[d] / 2) : pt::all; };
  pt::save_png(path, speed.section(slice(0), slice(1), slice(2)), {.low = 0});
}

apps::Report run(const pt::Runtime& runtime, const apps::App& app, Settings settings) {
  if (settings.omega >= 2) apps::reject_usage("--omega leaves no viscosity; use less than 2");
  settings.velocity.open(runtime);
  settings.solid.open(runtime);
  apps::check_files(
      runtime,
      {{"--output", settings.output, settings.velocity.is_whole_file() ? "--velocity" : ""}, {"--png", settings.png}},
      {{"--velocity", settings.velocity.path()}, {"--solid", settings.solid.path()}});
  const std::vector<Index> size = find_size(settings);
  const pt::Template<3> grid = app.make_template<3>(runtime, {size[0], size[1], size[2]});
  // A GPU has too few registers to hold 19 populations for several steps.
  const int usual_depth = runtime.backend() == pt::Backend::host ? 4 : 1;
  Solver solver(grid, settings.forced.fuse > 0 ? std::min(settings.forced.fuse, 32) : usual_depth);
  const Step step{static_cast<float>(settings.omega),
                  settings.solid.is_given() && load_solids(settings.solid, solver.solid)};

  const pt::Array<double, 1> wave = make_wave(grid);
  Velocity velocity(grid, 3, {.name = "velocity"});
  if (!settings.velocity.is_given()) {
    pt::run_stencil([](auto u, auto shape) { u[2](0, 0, 0) = wave_amplitude * shape(0); }, std::tie(velocity, wave));
  } else {
    load_velocity(settings.velocity, velocity);
  }
  if (!(measure(velocity, wave).top_speed < most_speed))
    settings.velocity.reject("has a speed that is not a number below that of sound, 0.577; give it in cells per step");
  solver.start(velocity);

  pt::StencilOptions options = apps::forcing(settings.forced, {.name = "lbm", .steps = settings.steps});
  solver.plan(step, options);
  const double seconds = apps::seconds_for_steps(grid.nodes(), settings.steps, [&](int steps) {
    options.steps = steps;
    solver.advance(step, options);
  });
  solver.find_velocity(velocity);
  if (!settings.output.empty())
    pt::save(settings.output, velocity, {.dimensions = {{"z"}, {"y"}, {"x"}, {"component"}}});
  if (!settings.png.empty()) draw_speed(settings.png, velocity);

  const Flow flow = measure(velocity, wave);
  const auto cells = static_cast<double>(grid.section().size());
  options.steps = settings.steps;
  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("size", size);
  report.add("steps", std::int64_t{settings.steps});
  apps::add_plan(report, solver.plan(step, options));
  report.add("mlups", 1e-6 * cells * settings.steps / seconds);
  report.add("max_speed", flow.top_speed);
  report.add("checksum", apps::checksum(solver.f));
  report.add("array_bytes", grid.section().size() * Index{(2 * directions + 3) * sizeof(float) + 1});
  apps::add_memory(report, runtime);
  std::optional<bool> verified;
  if (!settings.velocity.is_given() && !step.has_solids && size[0] >= 32) {
    const double wavenumber = 2 * std::numbers::pi / static_cast<double>(size[0]);
    const double decay = (1 / settings.omega - 0.5) / 3 * wavenumber * wavenumber * settings.steps;
    const double ratio = flow.amplitude / (wave_amplitude * std::exp(-decay));
    report.add("amplitude_over_theory", ratio);
    // The theory fails for a wave that has faded into rounding, or is not much longer than the free path.
    const bool is_close = std::abs(ratio - 1) <= 0.01;
    if (is_close || (decay <= 2 && wavenumber / settings.omega <= 0.2)) verified = is_close;
  }
  report.set_verified(std::isfinite(flow.top_speed) ? verified : false);
  return report;
}

}  // namespace lbm

int main(int argc, char** argv) {
  lbm::Settings settings;
  apps::App app("parterre-lbm",
                "D3Q19 lattice Boltzmann in a periodic box. Without files, a shear wave's decay is verified.");
  apps::CommandLine& flags = app.flags();
  flags.extents("--size", settings.size, 3, 3, "The grid; that of the files, or else 64x64x64");
  flags.number("--steps", settings.steps, 0, "Time steps");
  flags.positive("--omega", settings.omega, "The rate of collisions, below 2; the viscosity is (1/omega - 1/2) / 3");
  settings.velocity.add_flags(flags, "The start, AxBxCx3, in cells per step");
  settings.solid.add_flags(flags, "AxBxC, solid where it is not 0");
  flags.file("--output", settings.output, "Where to save the last velocity, as .npy, .nc, .h5, .npz, .csv or .raw");
  flags.file("--png", settings.png, "A picture of the last speed, across the thinnest dimension");
  apps::add_stencil_flags(flags, settings.forced);
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) { return lbm::run(runtime, app, settings); });
}
