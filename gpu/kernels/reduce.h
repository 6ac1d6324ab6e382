// Reduces the cells of a region, whose destination side gives their positions. The text before this defines the type
// pt_cell and the function pt_add(value, cell, position, exact), and ends with fold.h.

#define PT_EACH_CELL \
  PT_UNROLL          \
  for (int k = 0; k < pt_cells_per_thread; ++k)

// Joins the cells that lie `apart` positions apart, from the one at `position` on. All loads come first, so that they
// are in flight together.
#define PT_JOIN_CELLS(cell, is_there, position, apart)                                            \
  {                                                                                               \
    pt_cell held[pt_cells_per_thread];                                                            \
    PT_EACH_CELL { held[k] = (cell); }                                                            \
    PT_EACH_CELL {                                                                                \
      if (is_there) value = pt_add(value, held[k], (position) + (pt_long)k * (apart), PT_STRIPE); \
    }                                                                                             \
  }

// A block takes one tile after another, a grid apart.
PT_ENTRY void pt_reduce_cells(PT_BY_VALUE pt_region region, PT_BY_VALUE pt_tiling tiling, PT_GLOBAL const char* memory,
                              PT_BY_VALUE pt_value identity, PT_GLOBAL pt_value* partials,
                              PT_GLOBAL pt_exact_total* stripes) {
  pt_value value = identity;
  pt_long tile = PT_BLOCK_NUMBER;

  // With constant strides, which keeps narrow cells from being limited by their address arithmetic.
  PT_NO_UNROLL
  for (; tile < tiling.dense_tiles; tile += PT_BLOCK_COUNT) {
    const pt_long first = tile * pt_cells_per_thread * pt_block_size + PT_THREAD_NUMBER;
    PT_GLOBAL const pt_cell* cells = (PT_GLOBAL const pt_cell*)(memory + region.from_offset) + first;
    PT_JOIN_CELLS(cells[(pt_long)k * pt_block_size], 1, region.to_offset + first * region.to_strides[0],
                  pt_block_size * region.to_strides[0])
  }

  const pt_long length = region.counts[0];
  const int lanes = 1 << tiling.lane_bits;
  const pt_long step = region.from_strides[0] * lanes;
  PT_NO_UNROLL
  for (; tile < tiling.tiles; tile += PT_BLOCK_COUNT) {
    const pt_long group = tiling.stretches > 1 ? (pt_long)((pt_ulong)tile / (pt_ulong)tiling.stretches) : tile;
    const pt_long row = (group * pt_block_size + PT_THREAD_NUMBER) >> tiling.lane_bits;
    const pt_long first =
        (tile - group * tiling.stretches) * pt_cells_per_thread * lanes + (PT_THREAD_NUMBER & (lanes - 1));
    if (row >= tiling.rows || first >= length) continue;

    PT_GLOBAL const char* start = memory + region.from_offset + first * region.from_strides[0];
    pt_long position = region.to_offset + first * region.to_strides[0];
    pt_ulong rest = row;
    PT_NO_UNROLL
    for (int d = 1; d < region.dimensions; ++d) {
      const pt_ulong outer = d + 1 < region.dimensions ? rest / (pt_ulong)region.counts[d] : 0;
      start += (pt_long)(rest - outer * region.counts[d]) * region.from_strides[d];
      position += (pt_long)(rest - outer * region.counts[d]) * region.to_strides[d];
      rest = outer;
    }
    const pt_long beyond = (length - first - 1) >> tiling.lane_bits;
    const int last = beyond < pt_cells_per_thread ? (int)beyond : pt_cells_per_thread;
    PT_JOIN_CELLS(*(PT_GLOBAL const pt_cell*)(start + (k < last ? k : last) * step), k <= last, position,
                  lanes * region.to_strides[0])
  }
  PT_STORE_BLOCK_TOTAL(partials[PT_BLOCK_NUMBER])
}
