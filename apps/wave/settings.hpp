#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "common/stencil_choice.hpp"

namespace wave {

namespace pt = parterre;
using pt::Index;
using Field = pt::Array<float, 3>;
using Position = pt::Position<3>;

/// Fires a Ricker wavelet.
struct Source {
  Position position;
  double amplitude = 1;
  double delay = 0;
};

inline bool is_whole(double number) { return number == std::floor(number) && std::abs(number) < 0x1p53; }

/// From the first cell to the last.
inline bool is_within(const Position& position, const std::vector<Index>& size) {
  const auto holds = [&](int d) { return position.at(d) >= 0 && position.at(d) <= static_cast<double>(size[d] - 1); };
  return holds(0) && holds(1) && holds(2);
}

/// In metres and seconds. What is empty or 0 is chosen.
struct Settings {
  std::vector<Index> size;
  double velocity = 1500;
  double spacing = 10;
  double time_step = 0;
  double frequency = 10;
  int steps = 400;
  int interval = 100;
  int sponge = 20;
  /// Of the flag.
  std::optional<Position> source{};
  /// All that there are.
  std::vector<Source> sources{};
  pt::StencilCandidate forced{.fuse = 0};
  apps::Input model{"--model", "velocity", "<f4"};
  apps::Input receivers{"--receivers", "receivers", "<i8"};
  apps::Input source_list{"--sources", "sources", "<f8"};
  bool ignores_checksums = false;
  // Paths.
  std::string checkpoint{}, restart{}, traces{}, series{}, png{};
};

}  // namespace wave
