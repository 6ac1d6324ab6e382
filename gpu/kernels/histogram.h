// Counts cells by their bins. The text before this defines pt_cell and pt_shared_slots, and ends with
// walk.h. Slot 0 is for the cells below the bins, and the two after the bins for those above, and for NaNs.

// A `scale` of 0 says that the edges are not evenly spaced.
#define PT_BIN_PARAMETERS PT_GLOBAL const double *edges, int bins, double low, double high, double width, double scale
#define PT_SLOT_OF(cell) pt_slot_of((double)(cell), edges, bins, low, high, width, scale)

PT_DEVICE int pt_slot_of(double x, PT_BIN_PARAMETERS) {
  if (x != x) return bins + 2;
  if (x < low) return 0;
  if (x > high) return bins + 1;
  int slot = 1;
  if (scale != 0) {
    const int edge = (int)((x - low) * scale + 0.5);
    slot = x < low + edge * width ? edge : edge + 1;
    return slot < bins ? slot : bins;
  }
  PT_NO_UNROLL
  for (int most = bins; slot < most;) {
    const int middle = (slot + most) / 2;
    if (x < edges[middle]) {
      most = middle;
    } else {
      slot = middle + 1;
    }
  }
  return slot;
}

// A count is two words, the lower first: OpenCL may have no atomics of 64 bits.
PT_DEVICE void pt_add_count(PT_GLOBAL unsigned int* counts, int slot, unsigned int count) {
  if (PT_ATOMIC_ADD(counts + 2 * slot, count) + count < count) PT_ATOMIC_ADD(counts + 2 * slot + 1, 1U);
}

#define PT_COUNT_CELL(cell, other)                       \
  {                                                      \
    const int slot = PT_SLOT_OF(cell);                   \
    if (copies > 0) {                                    \
      PT_ATOMIC_ADD(&tallies[slot * copies + copy], 1U); \
    } else {                                             \
      pt_add_count(counts, slot, 1U);                    \
    }                                                    \
  }

// A block counts in shared memory if that has room. Neighbouring threads take different `copies` of each slot.
PT_ENTRY void pt_count_cells(PT_BY_VALUE pt_walk walk, PT_GLOBAL const pt_cell* cells, PT_BIN_PARAMETERS, int copies,
                             PT_GLOBAL unsigned int* counts) {
  PT_SHARED unsigned int tallies[pt_shared_slots];
  const int thread = PT_THREAD_NUMBER;
  const int copy = thread & (copies - 1);
  const int shared_slots = copies > 0 ? bins + 3 : 0;
  for (int k = thread; k < shared_slots * copies; k += pt_block_size) tallies[k] = 0;
  PT_SYNC_BLOCK;
  PT_FIND_SHARE
  PT_WALK(pt_cell, output, PT_COUNT_CELL)
  PT_SYNC_BLOCK;
  for (int slot = thread; slot < shared_slots; slot += pt_block_size) {
    unsigned int count = 0;
    for (int k = 0; k < copies; ++k) count += tallies[slot * copies + ((k + thread) & (copies - 1))];
    if (count > 0) pt_add_count(counts, slot, count);
  }
}
