// c += a b where there is no BLAS. The text before this defines the type pt_number and pt_multiply_add(c, a, b).
// A block makes a tile of 64 x 64, and each thread 4 x 4 of that, from slabs of a and b in shared memory.

enum { pt_lanes = 16, pt_each = 4, pt_tile = pt_lanes * pt_each, pt_slab = 8 };

#define PT_EACH_SUM                           \
  PT_UNROLL                                   \
  for (int r = 0; r < pt_each; ++r) PT_UNROLL \
  for (int s = 0; s < pt_each; ++s)

PT_ENTRY void pt_multiply(PT_GLOBAL pt_number* c, PT_GLOBAL const pt_number* a, PT_GLOBAL const pt_number* b,
                          pt_long rows, pt_long columns, pt_long depth) {
  PT_SHARED pt_number a_slab[pt_slab][pt_tile + 1];
  PT_SHARED pt_number b_slab[pt_slab][pt_tile];
  const pt_number zero = {0};
  const int thread = PT_THREAD_NUMBER;
  const pt_long tiles_across = (columns + pt_tile - 1) / pt_tile;
  const pt_long top = PT_BLOCK_NUMBER / tiles_across * pt_tile;
  const pt_long left = PT_BLOCK_NUMBER % tiles_across * pt_tile;
  pt_number sums[pt_each][pt_each];
  PT_EACH_SUM {
    const pt_long row = top + thread / pt_lanes + r * pt_lanes;
    const pt_long column = left + thread % pt_lanes + s * pt_lanes;
    sums[r][s] = row < rows && column < columns ? c[row * columns + column] : zero;
  }
  for (pt_long first = 0; first < depth; first += pt_slab) {
    for (int at = thread; at < pt_slab * pt_tile; at += pt_block_size) {
      const pt_long row = top + at / pt_slab;
      const pt_long column = left + at % pt_tile;
      a_slab[at % pt_slab][at / pt_slab] =
          row < rows && first + at % pt_slab < depth ? a[row * depth + first + at % pt_slab] : zero;
      b_slab[at / pt_tile][at % pt_tile] =
          column < columns && first + at / pt_tile < depth ? b[(first + at / pt_tile) * columns + column] : zero;
    }
    PT_SYNC_BLOCK;
    for (int k = 0; k < pt_slab; ++k) {
      PT_EACH_SUM {
        sums[r][s] = pt_multiply_add(sums[r][s], a_slab[k][thread / pt_lanes + r * pt_lanes],
                                     b_slab[k][thread % pt_lanes + s * pt_lanes]);
      }
    }
    PT_SYNC_BLOCK;
  }
  PT_EACH_SUM {
    const pt_long row = top + thread / pt_lanes + r * pt_lanes;
    const pt_long column = left + thread % pt_lanes + s * pt_lanes;
    if (row < rows && column < columns) c[row * columns + column] = sums[r][s];
  }
}
