// The fields of a run, its steps and its checkpoints.
#pragma once

#include <variant>

#include "wave/analytic.hpp"
#include "wave/scheme.hpp"

namespace wave {

/// The largest stable c dt / h, rounded down.
inline constexpr double max_courant = 0.45;

/// So wide a stencil gains little from fusion, so only --fuse gives it the shadows for a pass.
inline pt::ArrayOptions field_options(const pt::Template<3>& grid, const Settings& settings, const char* name,
                                      bool is_coefficient) {
  constexpr Index reach = 4;
  const Index depth = std::clamp(settings.forced.fuse, 1, 32);
  return {.name = name,
          .shadow =
              is_coefficient ? apps::where_cut(grid, (depth - 1) * reach) : apps::where_cut(grid, depth * reach, reach),
          .boundary = pt::Boundary::fixed(0.0F)};
}

class Solver {
 public:
  /// Takes over the velocities' storage, which has the options of a coefficient.
  Solver(Field velocity, const std::vector<Position>& receivers, const Settings& settings)
      : settings_(&settings),
        courant_(std::move(velocity)),
        keep_(courant_.grid(), field_options(courant_.grid(), settings, "sponge", true)),
        past_(courant_.grid(), field_options(courant_.grid(), settings, "past", false)),
        now_(courant_.grid(), field_options(courant_.grid(), settings, "now", false)),
        traces_(pt::Template<2>(pt::Nodes(courant_.grid().nodes(), {pt::open_extent}),
                                {settings.steps, std::ssize(receivers)}),
                {.name = "traces"}),
        receivers_(now_, receivers, {.method = pt::Interpolation::cubic}),
        sources_(make_sources(now_, settings)) {
    prepare_coefficients();
  }

  [[nodiscard]] Index step() const { return step_; }
  [[nodiscard]] double time() const { return static_cast<double>(step_) * settings_->time_step; }
  [[nodiscard]] const Field& pressure() const { return now_; }
  /// One row per step, and one column per receiver.
  [[nodiscard]] const pt::Array<float, 2>& traces() const { return traces_; }

  /// Calls `use` with the arguments of run_stencil.
  template <class Use>
  auto with_stencil(Index steps, const Use& use) {
    const auto with = [&](const auto& sources) {
      return use(propagation(sources), std::tie(past_, now_, std::as_const(courant_), std::as_const(keep_)),
                 apps::forcing(settings_->forced, {.name = "wave",
                                                   .steps = steps,
                                                   .border = pt::Border::src_zero,
                                                   .first_step = step_,
                                                   .probes = {receivers_}}));
    };
    return std::visit(with, sources_);
  }

  /// Also builds the kernels.
  pt::StencilPlan plan(Index steps) {
    return with_stencil(steps, [](const auto&... arguments) { return pt::explain_stencil(arguments...); });
  }

  void advance(Index steps) {
    with_stencil(steps, [](const auto&... arguments) { pt::run_stencil(arguments...); });
    traces_.section({step_, step_ + steps}, pt::all).assign(receivers_.values());
    receivers_.clear();
    step_ += steps;
  }

  /// `problem` is what a restart must have in common with this run.
  void save(const std::string& path, std::vector<pt::FileAttribute> problem) const {
    problem.insert(problem.end(), {{"wave_checkpoint_version", version}, {"step", step_}, {"time", time()}});
    const std::string extension = apps::extension_of(path);
    const bool is_named_otherwise = extension == ".nc" || extension == ".npz";
    pt::save(path,
             {{"past", past_},
              {"now", now_},
              {"traces", traces_.section({0, step_}, pt::all), {.dimensions = {"step", "receiver"}}}},
             {.format = is_named_otherwise ? pt::FileFormat::automatic : pt::FileFormat::hdf5, .attributes = problem});
  }

  void restore(const std::string& path, const std::vector<pt::FileAttribute>& problem) {
    const pt::FileInfo file = pt::file_info(now_.grid().nodes(), path);
    const auto refuse = [&](const std::string& why) {
      apps::reject_usage("cannot restart from \"" + path + "\": " + why);
    };
    if (!file.has_attribute("wave_checkpoint_version")) refuse("it is no checkpoint; give a file from --checkpoint");
    const auto found_version = file.attribute<Index>("wave_checkpoint_version");
    if (found_version > version) refuse("a newer parterre-wave wrote it; use that");
    for (const pt::FileAttribute& wanted : problem) {
      if (std::ranges::count(file.attributes, wanted) > 0 || (found_version == 1 && wanted.name == "model_checksum"))
        continue;
      refuse("it has " + another(wanted.name) + "; pass the flags and files of the run that wrote it");
    }
    if (found_version == 1 && settings_->model.is_given() && now_.grid().nodes().rank() == 0) {
      std::fputs(
          "parterre-wave: warning: this checkpoint is of version 1, which has only the sum of its model; "
          "make sure that --model is the same\n",
          stderr);
    }
    step_ = file.attribute<Index>("step");
    if (step_ < 0 || step_ > settings_->steps)
      refuse("it is at step " + std::to_string(step_) + "; give at least as many --steps");
    pt::load(path, {{"past", past_}, {"now", now_}, {"traces", traces_.section({0, step_}, pt::all)}},
             {.verify = !settings_->ignores_checksums});
  }

 private:
  using AnySources = std::variant<CellSource, pt::Sources<float, 3>>;

  static constexpr Index version = 2;

  /// What differs if an attribute of the problem does, with its flags.
  static std::string another(std::string attribute) {
    if (attribute == "velocity_sum" || attribute == "model_checksum") return "another model (--model or --velocity)";
    if (attribute == "receiver_hash") return "other receivers (--receivers)";
    if (attribute == "source_hash") return "other sources (--source or --sources)";
    const std::string start = "another " + attribute;
    std::ranges::replace(attribute, '_', '-');
    return start + " (--" + attribute + ')';
  }

  /// The delta function is 1 / h^3 in one cell, and the Laplacian leaves out 1 / h^2.
  static AnySources make_sources(const Field& field, const Settings& settings) {
    std::vector<Position> positions;
    std::vector<std::vector<float>> signals;
    for (const auto& [position, amplitude, delay] : settings.sources) {
      positions.push_back(position);
      std::vector<float>& samples = signals.emplace_back();
      for (int n = 0; n < settings.steps; ++n) {
        const double time = n * settings.time_step - delay;
        if (time * settings.frequency >= 2 * wavelet_delay) break;
        const double wavelet = time < 0 ? 0 : amplitude * ricker(time, settings.frequency);
        samples.push_back(static_cast<float>(wavelet / settings.spacing));
      }
    }
    const Position& first = positions.front();
    if (positions.size() == 1 && std::ranges::all_of(first, is_whole))
      return CellSource{{std::lround(first[0]), std::lround(first[1]), std::lround(first[2])}, pt::Table(signals[0])};
    return pt::Sources(field, positions, signals, {.method = pt::Interpolation::cubic});
  }

  /// Gamma grows with the square of the depth, so that a wave that crosses the sponge twice keeps a thousandth.
  void prepare_coefficients() {
    const pt::Point<3> size = courant_.extents();
    const Index width = settings_->sponge;
    const double per_velocity = settings_->time_step / settings_->spacing;
    const double strength = width > 0 ? 1.5 * std::log(1000.0) / std::pow(width, 3) : 0;
    const auto convert = [=](auto courant, auto keep) {
      const auto depth = [&](int d) {
        return pt::max(pt::max(width - keep.index(d), keep.index(d) - (size[d] - 1 - width)), 0);
      };
      const auto ratio = per_velocity * courant(0, 0, 0);
      keep(0, 0, 0) = 1 / (1 + strength * ratio * (depth(0) * depth(0) + depth(1) * depth(1) + depth(2) * depth(2)));
      courant(0, 0, 0) = ratio * ratio;
    };
    pt::run_stencil(convert, std::tie(courant_, keep_), {.name = "coefficients"});
  }

  const Settings* settings_;
  Field courant_;
  Field keep_;
  Field past_;
  Field now_;
  pt::Array<float, 2> traces_;
  pt::Receivers<float> receivers_;
  AnySources sources_;
  Index step_ = 0;
};

}  // namespace wave
