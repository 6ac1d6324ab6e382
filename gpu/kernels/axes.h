// Reduces over some dimensions, to one value for each slice of each output. The text before this is as for reduce.h,
// and ends with walk.h. The order of combining depends on the launch alone.

#define PT_FOLD_SHARES(Cell, JOIN)                                                            \
  PT_SHARED pt_value totals[pt_block_size];                                                   \
  PT_FIND_SHARE                                                                               \
  pt_value value = identity;                                                                  \
  PT_WALK(Cell, output, JOIN)                                                                 \
  const int thread = PT_THREAD_NUMBER;                                                        \
  totals[thread] = value;                                                                     \
  for (int reach = lanes / 2; reach > 0; reach /= 2) {                                        \
    PT_SYNC_BLOCK;                                                                            \
    if (lane < reach) totals[thread] = pt_combine(totals[thread], totals[thread + reach], 0); \
  }                                                                                           \
  if (has_share && lane == 0) values[output * output_step + slice * slice_step] = totals[thread]

#define PT_JOIN_CELL(cell, position) value = pt_add(value, cell, position, 0)
#define PT_JOIN_VALUE(partial, position) value = pt_combine(value, partial, 0)

PT_ENTRY void pt_fold_cells(PT_BY_VALUE pt_walk walk, PT_GLOBAL const pt_cell* cells, PT_BY_VALUE pt_value identity,
                            PT_GLOBAL pt_value* values, pt_long output_step, pt_long slice_step) {
  PT_FOLD_SHARES(pt_cell, PT_JOIN_CELL);
}

// The same on the slices' values.
PT_ENTRY void pt_fold_slices(PT_BY_VALUE pt_walk walk, PT_GLOBAL const pt_value* cells, PT_BY_VALUE pt_value identity,
                             PT_GLOBAL pt_value* values, pt_long output_step, pt_long slice_step) {
  PT_FOLD_SHARES(pt_value, PT_JOIN_VALUE);
}
