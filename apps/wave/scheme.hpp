// p_tt + 2 gamma p_t = c^2 (laplacian p + source), second order in time and eighth in space.
#pragma once

#include <parterre/parterre.hpp>

namespace wave {

/// A source in a single cell, for which a test of the indices is cheaper than pt::Sources.
struct CellSource {
  [[nodiscard]] PT_INLINE auto at(const auto& cells) const {
    const auto is_source = cells.index(0) == cell[0] && cells.index(1) == cell[1] && cells.index(2) == cell[2];
    return parterre::where(is_source, parterre::lookup(signal, parterre::step()), 0.0F);
  }

  parterre::Point<3> cell;
  parterre::Table<float> signal;
};

/// The kernel of one step. `sources.at(now)` gives the source term. `courant` is (c dt / h)^2, and `keep` is
/// 1 / (1 + gamma dt).
template <class Sources>
auto propagation(const Sources& sources) {
  return [sources](auto past, auto now, auto courant, auto keep) {
    const auto ring = [&](int r) {
      return (now(-r, 0, 0) + now(r, 0, 0)) + (now(0, -r, 0) + now(0, r, 0)) + (now(0, 0, -r) + now(0, 0, r));
    };
    const auto laplacian = -205.0F / 24 * now(0, 0, 0) + 8.0F / 5 * ring(1) - 1.0F / 5 * ring(2) +
                           8.0F / 315 * ring(3) - 1.0F / 560 * ring(4);
    const auto force = laplacian + sources.at(now);
    const auto next = past(0, 0, 0) + keep(0, 0, 0) * (2 * (now(0, 0, 0) - past(0, 0, 0)) + courant(0, 0, 0) * force);
    // Ahead of the front values would fade into subnormal numbers, on which many CPUs are slow.
    past(0, 0, 0) = parterre::where(abs(next) < 1e-25F, 0.0F, next);
    return std::tuple(now, past, courant, keep);
  };
}

}  // namespace wave
