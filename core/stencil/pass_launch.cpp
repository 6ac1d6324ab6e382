#include "core/stencil/pass_launch.hpp"

#include <algorithm>

namespace parterre::detail {
namespace {

constexpr Index threads_per_multiprocessor = 2048;
constexpr Index max_layers = 256;

}  // namespace

Index plan_pass_launch(const PassPlan& plan, const Box& cells, const LaunchLimits& limits,
                       std::vector<std::uint64_t>& words) {
  Index tiles = 1;
  for (int d = 0; d < cells.size(); ++d) {
    words[KnownWords::first(d)] = cells[d].begin - plan.program.owned[d].begin;
    words[KnownWords::end(d)] = cells[d].end - plan.program.owned[d].begin;
    if (d == 0) continue;
    words[KnownWords::tiles(d)] = ceil_div(cells[d].count(), plan.layout.core[d]);
    tiles *= static_cast<Index>(words[KnownWords::tiles(d)]);
  }
  // More layers fill the device better, and recompute more planes. The last blocks leave it half idle.
  const Index resident =
      std::max<Index>(limits.resident_threads / threads_per_multiprocessor, 1) * plan.layout.resident_blocks();
  const Index extra = plan.pipeline.overlap[0].low + plan.pipeline.overlap[0].high + 1;
  const auto time = [&](Index layers) {
    return (ceil_div(cells[0].count(), layers) + extra) * (std::max(tiles * layers, resident) + resident / 2);
  };
  Index best = 1;
  for (Index layers = 2; layers <= std::min(max_layers, cells[0].count()); ++layers)
    best = time(layers) < time(best) ? layers : best;
  const Index walk = ceil_div(cells[0].count(), best);
  words[KnownWords::walk] = walk;
  return tiles * ceil_div(cells[0].count(), walk);
}

}  // namespace parterre::detail
