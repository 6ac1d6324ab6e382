// The source, and the wave that it makes in a uniform medium without end.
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

inline double distance(const pt::Point<3>& one, const std::vector<Index>& other) {
  const auto apart = [&](int d) { return static_cast<double>(one[d] - other[d]); };
  return std::hypot(apart(0), apart(1), apart(2));
}

/// The shortest way from the source to a receiver that touches the sponge, in cells. 0 for a cell within it.
inline double echo_distance(const pt::Point<3>& receiver, const Settings& settings) {
  double shortest = std::numeric_limits<double>::infinity();
  for (int d = 0; d < 3; ++d) {
    const Index last = settings.size[d] - 1 - settings.sponge;
    if (std::min(receiver[d], settings.source[d]) < settings.sponge || std::max(receiver[d], settings.source[d]) > last)
      return 0;
    for (const Index face : {Index{settings.sponge}, last}) {
      std::vector<Index> image = settings.source;
      image[d] = 2 * face - image[d];
      shortest = std::min(shortest, distance(receiver, image));
    }
  }
  return shortest;
}

/// The relative L2 distance of the traces from ricker(t - r / c) / (4 pi r), until an echo arrives. no_reference if the
/// pulse passes no receiver before that. Next to the source a grid cannot follow the pole, so those do not count.
inline double analytic_error(const std::vector<float>& traces, const std::vector<pt::Point<3>>& receivers,
                             const Settings& settings) {
  const double cell_time = settings.spacing / settings.velocity;
  double error = 0;
  double norm = 0;
  for (std::size_t k = 0; k < receivers.size(); ++k) {
    const double cells = distance(receivers[k], settings.source);
    const double end = std::min(echo_distance(receivers[k], settings) * cell_time + 0.5 / settings.frequency,
                                settings.steps * settings.time_step);
    if (cells < 4 || end < cells * cell_time + wavelet_delay / settings.frequency) continue;
    for (int step = 0; step < settings.steps && (step + 1) * settings.time_step <= end; ++step) {
      const double exact = ricker((step + 1) * settings.time_step - cells * cell_time, settings.frequency) /
                           (4 * std::numbers::pi * cells * settings.spacing);
      error += std::pow(traces[step * receivers.size() + k] - exact, 2);
      norm += exact * exact;
    }
  }
  return norm > 0 ? std::sqrt(error / norm) : no_reference;
}

}  // namespace wave
