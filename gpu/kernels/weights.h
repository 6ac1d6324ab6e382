// Sums weights by the bins of their cells. The text before this defines pt_weight, and has exact.h and histogram.h.

// A thread keeps the sum of its present bin, which in smooth data lasts for many cells.
#define PT_WEIGH_CELL(cell, other)                              \
  {                                                             \
    const int bin = PT_SLOT_OF(cell) - 1;                       \
    if (bin >= 0 && bin < bins) {                               \
      if (bin != present) {                                     \
        pt_spill_all(sum, own + present);                       \
        sum = none;                                             \
        present = bin;                                          \
      }                                                         \
      sum = pt_add_exactly(sum, weights[other], own + present); \
    }                                                           \
  }

// The blocks take turns among `stripes` sets of totals.
PT_ENTRY void pt_weigh_cells(PT_BY_VALUE pt_walk walk, PT_GLOBAL const pt_cell* cells, PT_BIN_PARAMETERS,
                             PT_GLOBAL const pt_weight* weights, int stripes, PT_GLOBAL pt_exact_total* totals) {
  PT_GLOBAL pt_exact_total* own = totals + PT_BLOCK_NUMBER % stripes * bins;
  const pt_expansion none = {{0, 0, 0}};
  pt_expansion sum = none;
  int present = 0;
  PT_FIND_SHARE
  PT_WALK(pt_cell, output, PT_WEIGH_CELL)
  pt_spill_all(sum, own + present);
}
