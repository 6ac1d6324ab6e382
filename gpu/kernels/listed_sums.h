// The exact sums that short_sum.h has left in doubt. The text before this has exact.h and walk.h.

#define PT_JOIN_EXACTLY(cell, position) sum = pt_add_exactly(sum, cell, totals + output)

// Adds the cells of the listed outputs to their long totals.
PT_ENTRY void pt_sum_listed(PT_BY_VALUE pt_walk walk, PT_GLOBAL const pt_cell* cells, PT_GLOBAL const pt_long* list,
                            PT_GLOBAL pt_exact_total* totals) {
  PT_FIND_SHARE
  pt_expansion sum = {{0, 0, 0}};
  PT_WALK(pt_cell, list[output], PT_JOIN_EXACTLY)
  pt_spill_all(sum, totals + output);
}
