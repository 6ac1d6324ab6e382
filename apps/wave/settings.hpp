#pragma once

#include <string>
#include <vector>

#include "common/stencil_choice.hpp"

namespace wave {

namespace pt = parterre;
using pt::Index;
using Field = pt::Array<float, 3>;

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
  std::vector<Index> source;
  pt::StencilCandidate forced{.fuse = 0};
  apps::Input model{"--model", "velocity", "<f4"};
  apps::Input receivers{"--receivers", "receivers", "<i8"};
  bool ignores_checksums = false;
  // Paths.
  std::string checkpoint{}, restart{}, traces{}, series{}, png{};
};

}  // namespace wave
