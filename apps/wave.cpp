// Acoustic waves in three dimensions, from point sources to receivers, with checkpoints.
#include <numeric>

#include "common/checksum.hpp"
#include "wave/solver.hpp"
#include "wave/survey.hpp"

namespace wave {

constexpr double tolerance = 0.02;

/// Sets the size.
Field make_velocity(const pt::Runtime& runtime, const apps::App& app, Settings& settings) {
  std::vector<Index>& size = settings.size;
  if (!settings.model.is_given()) {
    if (size.empty()) size = {128, 128, 128};
    const pt::Template<3> grid = app.make_template<3>(runtime, {size[0], size[1], size[2]});
    Field velocity(grid, field_options(grid, settings, "velocity", true));
    velocity.fill(static_cast<float>(settings.velocity));
    return velocity;
  }
  size = settings.model.grid(size, 3, 3);
  const pt::Template<3> grid = app.make_template<3>(runtime, {size[0], size[1], size[2]});
  pt::Array<double, 3> stored(grid, {.name = "velocity"});
  settings.model.load(stored);
  Field velocity(grid, field_options(grid, settings, "velocity", true));
  pt::run_stencil([](auto to, auto from) { to(0, 0, 0) = from(0, 0, 0); }, std::tie(velocity, stored));
  return velocity;
}

/// Sets the time step.
void complete(Settings& settings, double slowest, double fastest) {
  if (!(slowest > 0) || !std::isfinite(fastest))
    apps::reject_usage(
        "the model has a velocity that is not a finite number above 0; correct it, or give missing ones a value with "
        "--model-missing");
  const double longest = max_courant * settings.spacing / fastest;
  if (settings.time_step == 0) settings.time_step = 0.2 * settings.spacing / fastest;
  if (settings.time_step > longest)
    apps::reject_usage("--time-step is unstable; use at most " + std::to_string(longest));
  if (std::ranges::min(settings.size) <= Index{2} * settings.sponge)
    apps::reject_usage("the sponge fills the grid " + apps::format_extents(settings.size) + "; use a thinner --sponge");
}

/// Whole numbers count by their values, and others by their bits.
Index extend_hash(Index hash, const Position& numbers) {
  constexpr Index prime = 1'000'000'007;
  for (const double each : numbers)
    hash = (hash * 65599 + (is_whole(each) ? static_cast<Index>(each) : std::bit_cast<Index>(each)) % prime) % prime;
  return hash;
}

/// A single plain source is known by its cell.
pt::FileAttribute describe_sources(const std::vector<Source>& sources) {
  const auto& [position, amplitude, delay] = sources.front();
  if (sources.size() == 1 && amplitude == 1 && delay == 0 && std::ranges::all_of(position, is_whole))
    return {"source", std::vector<Index>(position.begin(), position.end())};
  Index hash = 1;
  for (const Source& each : sources) hash = extend_hash(extend_hash(hash, each.position), {each.amplitude, each.delay});
  return {"source_hash", hash};
}

/// What a restart must have in common with the run that wrote the checkpoint: all that changes the result.
std::vector<pt::FileAttribute> describe_problem(const Settings& settings, const Field& velocity, double velocity_sum,
                                                const std::vector<Position>& receivers) {
  const Index receiver_hash = std::accumulate(receivers.begin(), receivers.end(), Index{0}, extend_hash);
  return {
      {"size", settings.size},       {"velocity_sum", velocity_sum},     {"model_checksum", apps::checksum(velocity)},
      {"spacing", settings.spacing}, {"time_step", settings.time_step},  {"frequency", settings.frequency},
      {"sponge", settings.sponge},   describe_sources(settings.sources), {"receiver_hash", receiver_hash}};
}

apps::Report run(const pt::Runtime& runtime, const apps::App& app, Settings settings) {
  settings.model.open(runtime);
  settings.receivers.open(runtime);
  settings.source_list.open(runtime);
  apps::check_files(runtime,
                    {{"--checkpoint", settings.checkpoint, "--restart"},
                     {"--traces", settings.traces},
                     {"--series", settings.series},
                     {"--png", settings.png}},
                    {{"--model", settings.model.path()},
                     {"--receivers", settings.receivers.path()},
                     {"--sources", settings.source_list.path()},
                     {"--restart", settings.restart}});
  Field velocity = make_velocity(runtime, app, settings);
  const pt::Template<3> grid = velocity.grid();
  const auto [slowest, fastest, sum] =
      pt::reduce(velocity, std::tuple(pt::Min<double>{}, pt::Max<double>{}, pt::ExactSum<double>{}));
  complete(settings, slowest, fastest);
  settings.sources = place_sources(runtime, settings);
  const std::vector<Position> receivers = place_receivers(runtime, settings);
  const bool has_checkpoints = !settings.checkpoint.empty() || !settings.restart.empty();
  const auto problem =
      has_checkpoints ? describe_problem(settings, velocity, sum, receivers) : std::vector<pt::FileAttribute>();

  Solver solver(std::move(velocity), receivers, settings);
  if (!settings.restart.empty())
    apps::with_advice_in_flags("--restart", [&] { solver.restore(settings.restart, problem); });
  const Index first_step = solver.step();
  pt::TimeSeries series(settings.series, {.spacing = {settings.spacing},
                                          .resume = first_step > 0,
                                          .dimensions = {{"z", {}, "m"}, {"y", {}, "m"}, {"x", {}, "m"}},
                                          .time_units = "s"});
  apps::Progress progress(runtime, static_cast<double>(settings.steps - first_step));
  const Index usual_steps = std::min(settings.interval, settings.steps);
  std::ignore = solver.plan(usual_steps);
  double seconds = 0;
  while (solver.step() < settings.steps) {
    const Index steps = std::min(settings.interval - solver.step() % settings.interval, settings.steps - solver.step());
    seconds += apps::seconds_for(runtime, [&] { solver.advance(steps); });
    if (!settings.series.empty()) series.append(solver.time(), {{"pressure", solver.pressure()}});
    if (!settings.checkpoint.empty()) solver.save(settings.checkpoint, problem);
    progress.show(static_cast<double>(solver.step() - first_step));
  }
  if (!settings.traces.empty()) {
    const pt::FileDimension times =
        apps::evenly_spaced("time", settings.steps, settings.time_step, settings.time_step, "s");
    pt::save(settings.traces, solver.traces(), {.dimensions = {times, {"receiver"}}});
  }
  if (!settings.png.empty()) {
    pt::save_png(settings.png,
                 solver.pressure().section(pt::all, std::lround(settings.sources[0].position[1]), pt::all),
                 {.colors = pt::ColorMap::diverging});
  }

  settings.velocity = fastest;
  const double error =
      slowest == fastest ? analytic_error(solver.traces().to_vector(), receivers, settings) : no_reference;
  const auto updates = static_cast<double>(grid.section().size() * (settings.steps - first_step));
  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("size", settings.size);
  report.add("first_step", first_step);
  report.add("steps", std::int64_t{settings.steps});
  report.add("time_step", settings.time_step);
  apps::add_plan(report, solver.plan(usual_steps));
  report.add("gcells_per_second", updates > 0 ? 1e-9 * updates / seconds : 0.0);
  report.add("error", error == no_reference ? apps::Report::Value() : error);
  report.set_verified(error == no_reference ? std::nullopt : std::optional(error <= tolerance));
  return report;
}

}  // namespace wave

int main(int argc, char** argv) {
  wave::Settings settings;
  apps::App app("parterre-wave",
                "Acoustic waves in 3-D. In a uniform medium they are verified against the exact ones.");
  apps::CommandLine& flags = app.flags();
  settings.model.add_flags(flags, "Velocities in m/s, which set the size");
  flags.extents("--size", settings.size, 3, 3, "Without a model: the grid, sponge included; 128x128x128 if not given");
  flags.positive("--velocity", settings.velocity, "Without a model: in m/s");
  flags.positive("--spacing", settings.spacing, "Between cells, in m");
  flags.positive("--time-step", settings.time_step, "In s; if not given, a fifth of the shortest time across a cell");
  flags.number("--steps", settings.steps, 1, "The step to end at");
  flags.number("--sponge", settings.sponge, 0, "The absorbing cells at each face");
  flags.positive("--frequency", settings.frequency, "Of the Ricker source's peak, in Hz");
  flags.position("--source", settings.source, "Its place in cells, counted from 0; the middle one if not given");
  settings.source_list.add_flags(flags, "Several, as a table of z, y and x, with amplitude and delay if you wish");
  settings.receivers.add_flags(flags, "Their places, as a table or an array with three columns; else eight in a line");
  flags.file("--traces", settings.traces, "Where to save their records: one row per step");
  flags.number("--interval", settings.interval, 1, "Steps between checkpoints and frames");
  flags.file("--checkpoint", settings.checkpoint, "Where to save the state, as .h5, .nc or .npz");
  flags.file("--restart", settings.restart, "A checkpoint to go on from, on any number of ranks");
  flags.file("--series", settings.series, "A time series of the pressure, as .nc, or as .xdmf for ParaView");
  flags.file("--png", settings.png, "A picture of the last pressure, through the first source");
  apps::add_stencil_flags(flags, settings.forced);
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) {
    settings.ignores_checksums = apps::ignores_checksums(flags);
    return wave::run(runtime, app, settings);
  });
}
