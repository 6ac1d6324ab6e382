// A rank's cells as nested loops, and how the threads of a device share them.
#pragma once

#include "core/axes/kernels.hpp"

namespace parterre::detail {

/// Distances count elements. `other` steps through something else, such as another array or the positions.
struct CellLoop {
  Index count = 1;
  Index stride = 0;
  Index other = 0;
  /// Whether each of its indices has an output of its own.
  bool is_kept = false;
};

struct CellLoops {
  /// Appends a loop within the others. One of a single index is left out, and one that continues the last is merged.
  void nest(const CellLoop& loop);

  /// The loops of one kind, for a kernel.
  [[nodiscard]] pt_axes axes(bool kept) const;
  /// The number of their iterations.
  [[nodiscard]] Index count(bool kept) const;

  MemoryHandle memory = nullptr;
  Index first = 0;
  Index first_other = 0;
  /// The slowest first.
  Dims<CellLoop> loops{};
};

/// Calls `visit(offset, other)` for each iteration of the loops, in their order.
template <class Visit>
void for_each_iteration(std::span<const CellLoop> loops, Index offset, Index other, const Visit& visit) {
  if (loops.empty()) return visit(offset, other);
  for (Index k = 0; k < loops[0].count; ++k)
    for_each_iteration(loops.subspan(1), offset + k * loops[0].stride, other + k * loops[0].other, visit);
}

/// For `outputs` of the cells' outputs, on about `threads` threads if there is work for them.
pt_walk plan_walk(const CellLoops& cells, Index cell_bytes, Index outputs, Index threads);

inline Index slices_of(const pt_walk& walk) { return walk.row_slices * walk.stretch_slices; }

/// For so many threads.
LaunchShape shape_for_threads(Index threads, const Device& device);

inline LaunchShape shape_for_walk(const pt_walk& walk, const Device& device) {
  return shape_for_threads((walk.outputs * slices_of(walk)) << walk.lane_bits, device);
}

}  // namespace parterre::detail
