// Reduces the cells of a region. The text before this defines the types pt_cell and pt_value, and the functions
// pt_accept(cell, position) and pt_combine(value, value). The order of combining depends on the launch alone.

#define PT_EACH_CELL \
  PT_UNROLL          \
  for (int k = 0; k < pt_cells_per_thread; ++k)

// Combines every thread's `value`. A macro, because OpenCL allows shared memory only in a kernel's own scope.
#define PT_STORE_BLOCK_TOTAL(total)                                                          \
  PT_SHARED pt_value totals[pt_block_size];                                                  \
  const int thread = PT_THREAD_NUMBER;                                                       \
  totals[thread] = value;                                                                    \
  for (int reach = pt_block_size / 2; reach > 0; reach /= 2) {                               \
    PT_SYNC_BLOCK;                                                                           \
    if (thread < reach) totals[thread] = pt_combine(totals[thread], totals[thread + reach]); \
  }                                                                                          \
  if (thread == 0) (total) = totals[0];

// A row is a run along dimension 0. 2^lane_bits neighbouring threads share a stretch of one, so a block takes a tile
// of several short rows or a part of a long one, and then moves on by the size of the grid.
PT_ENTRY void pt_reduce_cells(PT_BY_VALUE pt_region region, int lane_bits, PT_GLOBAL const char* memory,
                              PT_BY_VALUE pt_value identity, PT_GLOBAL pt_value* partials) {
  const pt_long length = region.counts[0];
  const pt_long rows = region.words / length;
  const pt_long stretch = (pt_long)pt_cells_per_thread << lane_bits;
  const pt_long stretches = (length + stretch - 1) / stretch;
  const pt_long rows_per_tile = pt_block_size >> lane_bits;
  const pt_long tiles = (rows + rows_per_tile - 1) / rows_per_tile * stretches;
  const pt_long step = region.from_strides[0] * ((pt_long)1 << lane_bits);
  const int lane = (int)PT_THREAD_NUMBER & ((1 << lane_bits) - 1);

  pt_value value = identity;
  PT_NO_UNROLL
  for (pt_long tile = PT_BLOCK_NUMBER; tile < tiles; tile += PT_BLOCK_COUNT) {
    const pt_long group = region.dimensions > 1 ? (pt_long)((pt_ulong)tile / (pt_ulong)stretches) : 0;
    const pt_long row = group * rows_per_tile + ((int)PT_THREAD_NUMBER >> lane_bits);
    const pt_long first = (tile - group * stretches) * stretch + lane;
    if (row >= rows || first >= length) continue;

    PT_GLOBAL const char* start = memory + region.from_offset + first * region.from_strides[0];
    pt_ulong rest = row;
    PT_NO_UNROLL
    for (int d = 1; d < region.dimensions; ++d) {
      const pt_ulong outer = d + 1 < region.dimensions ? rest / (pt_ulong)region.counts[d] : 0;
      start += (pt_long)(rest - outer * region.counts[d]) * region.from_strides[d];
      rest = outer;
    }

    // All loads come first, so that they are in flight together.
    const int span = (int)(length - first < stretch ? length - first : stretch);
    pt_cell held[pt_cells_per_thread];
    PT_EACH_CELL { held[k] = *(PT_GLOBAL const pt_cell*)(start + ((k << lane_bits) < span ? k * step : 0)); }
    PT_EACH_CELL {
      if ((k << lane_bits) < span)
        value = pt_combine(value, pt_accept(held[k], row * length + first + (k << lane_bits)));
    }
  }
  PT_STORE_BLOCK_TOTAL(partials[PT_BLOCK_NUMBER])
}

// One block.
PT_ENTRY void pt_fold_partials(PT_GLOBAL const pt_value* partials, pt_long count, PT_BY_VALUE pt_value identity,
                               PT_GLOBAL pt_value* total) {
  pt_value value = identity;
  for (pt_long k = PT_THREAD_NUMBER; k < count; k += pt_block_size) value = pt_combine(value, partials[k]);
  PT_STORE_BLOCK_TOTAL(*total)
}
