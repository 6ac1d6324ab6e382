// Warm and cold bubbles in a dry atmosphere, 10 km high and 20 km wide.
#include <cmath>

#include "common/app.hpp"
#include "common/checksum.hpp"
#include "weather/model.hpp"

namespace weather {

struct Settings {
  std::vector<Index> size{50, 100};
  double time = 400;
  std::string name = "thermal";
  int frames = 20;
  // Paths.
  std::string output, series, png;
};

/// From the original program, on 50 x 100 cells.
struct Reference {
  std::string_view name;
  double time;
  double energy_change;
  double vertical_momentum;
};
constexpr std::array<Reference, 2> references{
    {{"thermal", 400, -4.141518811e-05, 12.19753130}, {"collision", 200, 2.270329565e-04, 31.92286004}}};

bool matches_references(const Settings& settings, double energy_change, double vertical_momentum) {
  return std::ranges::all_of(references, [&](const Reference& known) {
    return known.name != settings.name || known.time != settings.time || settings.size != std::vector<Index>{50, 100} ||
           (std::abs(energy_change / known.energy_change - 1) <= 1e-7 &&
            std::abs(vertical_momentum / known.vertical_momentum - 1) <= 1e-7);
  });
}

apps::Report run(const pt::Runtime& runtime, const apps::App& app, const Settings& settings) {
  apps::check_files(runtime, {{"--output", settings.output}, {"--series", settings.series}, {"--png", settings.png}});
  const pt::Template<2> grid = app.make_template<2>(runtime, {settings.size[z], settings.size[x]});
  Model model(grid,
              settings.name == "thermal" ? std::vector<Bubble>{{3, 2e3}} : std::vector<Bubble>{{20, 2e3}, {-20, 8e3}});
  apps::check_step_count(settings.time / model.time_step(), "use a shorter --time or a smaller --size");
  const Totals start = model.totals();

  std::optional<pt::Array<double, 2>> shown;
  const auto warmth = [&]() -> const auto& {
    if (!shown) shown.emplace(grid, pt::ArrayOptions{.name = "theta"});
    model.find_warmth(*shown);
    return *shown;
  };
  const std::vector spacing{height / static_cast<double>(settings.size[z]),
                            width / static_cast<double>(settings.size[x])};
  const std::vector axes{apps::evenly_spaced("z", settings.size[z], spacing[z] / 2, spacing[z], "m"),
                         apps::evenly_spaced("x", settings.size[x], spacing[x] / 2, spacing[x], "m")};
  pt::TimeSeries series(
      settings.series,
      {.origin = {spacing[z] / 2, spacing[x] / 2}, .spacing = spacing, .dimensions = axes, .time_units = "s"});
  apps::Progress progress(runtime, settings.time);
  double time = 0;
  double seconds = 0;
  Index steps = 0;
  // A frame shows the first step at or after its time, so frames change no result.
  for (int frame = 0; frame <= settings.frames; ++frame) {
    const double end = frame == settings.frames ? settings.time : settings.time * frame / settings.frames;
    if (frame > 0 && time >= end) continue;
    seconds += apps::seconds_for(runtime, [&] {
      // Time is summed as in the original. Where that leaves a sliver, its step damps as much as a whole one.
      for (; time < end; ++steps) {
        const double dt = time + model.time_step() > settings.time ? settings.time - time : model.time_step();
        model.step(dt);
        progress.show(time += dt);
      }
    });
    if (!settings.series.empty()) series.append(time, {{"theta", warmth(), {.units = "K"}}});
  }
  if (!settings.output.empty())
    pt::save(settings.output, model.state(), {.dimensions = {axes[z], axes[x], {"component"}}});
  if (!settings.png.empty())
    pt::save_png(settings.png, warmth().section({settings.size[z] - 1, -1, -1}, pt::all),
                 {.colors = pt::ColorMap::diverging});

  const Totals end = model.totals();
  const double mass_change = (end.mass - start.mass) / start.mass;
  const double energy_change = (end.energy - start.energy) / start.energy;
  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("size", settings.size);
  report.add("case", settings.name);
  report.add("time", time);
  report.add("steps", steps);
  report.add("mcell_steps_per_second", 1e-6 * static_cast<double>(grid.section().size() * steps) / seconds);
  report.add("mass_change", mass_change);
  report.add("energy_change", energy_change);
  report.add("max_vertical_momentum", end.vertical_momentum);
  report.add("checksum", apps::checksum(model.state()));
  report.set_verified(std::abs(mass_change) < 1e-13 && std::isfinite(energy_change) &&
                      matches_references(settings, energy_change, end.vertical_momentum));
  return report;
}

}  // namespace weather

int main(int argc, char** argv) {
  weather::Settings settings;
  apps::App app("parterre-weather",
                "Bubbles of warm and cold air in a dry atmosphere. It is verified that no mass is lost.");
  apps::CommandLine& flags = app.flags();
  flags.extents("--size", settings.size, 2, 2, "The cells along z, over 10 km, and along x, over 20 km");
  flags.positive("--time", settings.time, "When to end, in s");
  flags.choice("--case", settings.name, {"thermal", "collision"}, "A warm bubble rises, or meets a cold one");
  flags.file("--output", settings.output,
             "Where to save the last state, NZxNXx4, as .npy, .nc, .h5, .npz, .csv or .raw");
  flags.file("--png", settings.png, "A picture of the last potential temperature");
  flags.file("--series", settings.series, "A time series of it, as .nc, or as .xdmf for ParaView");
  flags.number("--frames", settings.frames, 1, "Of that series, after the start");
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) { return weather::run(runtime, app, settings); });
}
