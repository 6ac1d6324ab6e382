#include "core/axes/cell_loops.hpp"

#include <algorithm>
#include <bit>

#include "gpu/launch/launch_planning.hpp"

namespace parterre::detail {

void CellLoops::nest(const CellLoop& loop) {
  if (loop.count == 1) return;
  if (loops.empty() || loops.back().is_kept != loop.is_kept || loops.back().stride != loop.count * loop.stride ||
      loops.back().other != loop.count * loop.other) {
    loops.push_back(loop);
  } else {
    loops.back() = {loops.back().count * loop.count, loop.stride, loop.other, loop.is_kept};
  }
}

pt_axes CellLoops::axes(bool kept) const {
  pt_axes found{{1}, {}, {}, 0};
  for (int d = loops.size() - 1; d >= 0; --d) {
    if (loops[d].is_kept != kept) continue;
    found.counts[found.dimensions] = loops[d].count;
    found.strides[found.dimensions] = loops[d].stride;
    found.other_strides[found.dimensions++] = loops[d].other;
  }
  return found;
}

Index CellLoops::count(bool kept) const {
  Index all = 1;
  for (const CellLoop& loop : loops) all *= loop.is_kept == kept ? loop.count : 1;
  return all;
}

pt_walk plan_walk(const CellLoops& cells, Index cell_bytes, Index outputs, Index threads) {
  // With fewer, a thread's set-up and its result would count.
  constexpr Index least_cells_per_thread = 32;
  constexpr Index cache_line = 128;
  pt_walk walk{cells.axes(true), cells.axes(false), cells.first, cells.first_other, outputs, 1, 1, 1, 0};
  const Index length = walk.folded.counts[0];
  walk.rows = cells.count(false) / length;
  // Neighbouring threads read neighbouring cells: of one row, or else of neighbouring outputs.
  if (!cells.loops.empty() && !cells.loops.back().is_kept) {
    const Index least = std::min(ceil_div<Index>(length, pt_cells_per_thread), cache_line / cell_bytes);
    const Index most = std::clamp<Index>(length / least_cells_per_thread, least, pt_block_size);
    walk.lane_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(most))) - 1;
  }
  const Index lanes = Index{1} << walk.lane_bits;
  const Index most_slices = std::max<Index>(walk.rows * length / (lanes * least_cells_per_thread), 1);
  const Index slices = std::clamp<Index>(ceil_div(threads, outputs * lanes), 1, most_slices);
  const auto even_share = [](Index count, Index shares) { return ceil_div(count, ceil_div(count, shares)); };
  walk.row_slices = even_share(walk.rows, slices);
  walk.stretch_slices =
      even_share(ceil_div(length, lanes * pt_cells_per_thread), std::max<Index>(slices / walk.rows, 1));
  return walk;
}

LaunchShape shape_for_threads(Index threads, const Device& device) {
  const Dim3 block{pt_block_size, 1, 1};
  return {linear_grid(ceil_div<Index>(threads, pt_block_size), block, device.info().limits), block};
}

}  // namespace parterre::detail
