// The wavelet, and the wave that sources make in a uniform medium without end.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "wave/settings.hpp"

namespace wave {

/// In periods, after which the wavelet peaks. It is below 1e-8 at the start.
inline constexpr double wavelet_delay = 1.5;

inline constexpr double no_reference = -1;

inline double ricker(double time, double frequency) {
  const double phase = std::pow(std::numbers::pi * (frequency * time - wavelet_delay), 2);
  return (1 - 2 * phase) * std::exp(-phase);
}

inline double distance(const Position& one, const Position& other) {
  return std::hypot(one[0] - other[0], one[1] - other[1], one[2] - other[2]);
}

/// The shortest way from a source to a receiver that touches the sponge, in cells. 0 if either lies within it.
inline double echo_distance(const Position& source, const Position& receiver, const Settings& settings) {
  double shortest = std::numeric_limits<double>::infinity();
  for (int d = 0; d < 3; ++d) {
    const double first = settings.sponge;
    const auto last = static_cast<double>(settings.size[d] - 1 - settings.sponge);
    if (std::min(receiver[d], source[d]) < first || std::max(receiver[d], source[d]) > last) return 0;
    for (const double face : {first, last}) {
      Position image = source;
      image[d] = 2 * face - image[d];
      shortest = std::min(shortest, distance(receiver, image));
    }
  }
  return shortest;
}

/// The time up to which a receiver has no echo. 0 if no pulse passes it by then, or if it is next to a source, where a
/// grid cannot follow the pole.
inline double time_without_echo(const Position& receiver, const Settings& settings) {
  const double cell_time = settings.spacing / settings.velocity;
  double end = settings.steps * settings.time_step;
  double first_peak = std::numeric_limits<double>::infinity();
  for (const auto& [position, amplitude, delay] : settings.sources) {
    if (distance(receiver, position) < 4) return 0;
    end = std::min(end, delay + echo_distance(position, receiver, settings) * cell_time + 0.5 / settings.frequency);
    first_peak =
        std::min(first_peak, delay + distance(receiver, position) * cell_time + wavelet_delay / settings.frequency);
  }
  return end < first_peak ? 0 : end;
}

/// The relative L2 distance of the traces from the sources' sum of ricker(t - r / c) / (4 pi r), until an echo arrives.
/// no_reference if no receiver has a pulse before that.
inline double analytic_error(const std::vector<float>& traces, const std::vector<Position>& receivers,
                             const Settings& settings) {
  const double cell_time = settings.spacing / settings.velocity;
  double error = 0;
  double norm = 0;
  for (std::size_t k = 0; k < receivers.size(); ++k) {
    const double end = time_without_echo(receivers[k], settings);
    for (int step = 0; step < settings.steps && (step + 1) * settings.time_step <= end; ++step) {
      double exact = 0;
      for (const auto& [position, amplitude, delay] : settings.sources) {
        const double cells = distance(receivers[k], position);
        exact += amplitude * ricker((step + 1) * settings.time_step - delay - cells * cell_time, settings.frequency) /
                 (4 * std::numbers::pi * cells * settings.spacing);
      }
      error += std::pow(traces[step * receivers.size() + k] - exact, 2);
      norm += exact * exact;
    }
  }
  return norm > 0 ? std::sqrt(error / norm) : no_reference;
}

}  // namespace wave
