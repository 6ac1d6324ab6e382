// A thread's way through its share of the cells, in a kernel that has the arguments `walk` and `cells`.

// Declares the thread's `output`, its `slice` of that, and its `lane` in the slice.
#define PT_FIND_SHARE                                                                            \
  const int lanes = 1 << walk.lane_bits;                                                         \
  const int lane = (int)PT_THREAD_NUMBER & (lanes - 1);                                          \
  const pt_ulong share = (PT_BLOCK_NUMBER * pt_block_size + PT_THREAD_NUMBER) >> walk.lane_bits; \
  const pt_long slice = (pt_long)(share / walk.outputs);                                         \
  const pt_long output = (pt_long)share - slice * walk.outputs;                                  \
  const int has_share = slice < walk.row_slices * walk.stretch_slices;

// Joins the cells of a stretch, up to number `last`. The loads come first, so that they are in flight together. Those
// beyond the last repeat it.
#define PT_JOIN_STRETCH(Cell, JOIN, last)                                                                  \
  {                                                                                                        \
    PT_GLOBAL const Cell* next = cells + at;                                                               \
    Cell held[pt_cells_per_thread];                                                                        \
    PT_UNROLL                                                                                              \
    for (int k = 0; k < pt_cells_per_thread; ++k) {                                                        \
      held[k] = *next;                                                                                     \
      if (k < (last)) next += step;                                                                        \
    }                                                                                                      \
    PT_UNROLL                                                                                              \
    for (int k = 0; k < pt_cells_per_thread; ++k) {                                                        \
      if (k <= (last)) JOIN(held[k], other + (along + (pt_long)k * lanes) * walk.folded.other_strides[0]); \
    }                                                                                                      \
  }

// Calls `JOIN(cell, other)` for the thread's cells of the output with this number.
#define PT_WALK(Cell, number, JOIN)                                                         \
  if (has_share) {                                                                          \
    const pt_long length = walk.folded.counts[0];                                           \
    const pt_long step = walk.folded.strides[0] * lanes;                                    \
    const pt_long stretch = (pt_long)pt_cells_per_thread * lanes;                           \
    const pt_long first_row = (pt_long)((pt_ulong)slice / walk.stretch_slices);             \
    const pt_long first_along = (slice - first_row * walk.stretch_slices) * stretch + lane; \
    pt_long start = walk.first + first_along * walk.folded.strides[0];                      \
    pt_long first_other = walk.first_other;                                                 \
    PT_ADD_PLACE(walk.kept, 0, number, start, first_other)                                  \
    PT_NO_UNROLL                                                                            \
    for (pt_long row = first_row; row < walk.rows; row += walk.row_slices) {                \
      pt_long at = start;                                                                   \
      pt_long other = first_other;                                                          \
      pt_long along = first_along;                                                          \
      PT_ADD_PLACE(walk.folded, 1, row, at, other)                                          \
      PT_NO_UNROLL                                                                          \
      for (; along < length - stretch + lanes; along += stretch * walk.stretch_slices) {    \
        PT_JOIN_STRETCH(Cell, JOIN, pt_cells_per_thread)                                    \
        at += step * pt_cells_per_thread * walk.stretch_slices;                             \
      }                                                                                     \
      if (along < length) {                                                                 \
        const int last = (int)(length - along - 1) >> walk.lane_bits;                       \
        PT_JOIN_STRETCH(Cell, JOIN, last)                                                   \
      }                                                                                     \
    }                                                                                       \
  }
