// What the host passes to the kernels that work along axes. Distances count elements.

// NOLINTBEGIN(modernize-use-using): this is C
// Some dimensions of a rank's cells, the fastest first. Each also steps through something else, such as another array.
typedef struct {
  pt_long counts[pt_region_dimensions];
  pt_long strides[pt_region_dimensions];
  pt_long other_strides[pt_region_dimensions];
  int dimensions;
} pt_axes;

// How threads share the cells of each output. A row runs along the first folded dimension. Each of an output's slices
// takes some rows, and some stretches of them, with 2^lane_bits neighbouring threads.
typedef struct {
  pt_axes kept;
  pt_axes folded;
  pt_long first;
  pt_long first_other;
  pt_long outputs;
  pt_long rows;
  pt_long row_slices;
  pt_long stretch_slices;
  int lane_bits;
} pt_walk;

// Columns to scan. The other strides are those of the destination.
typedef struct {
  pt_axes across;
  pt_long columns;
  pt_long length;
  pt_long from_first;
  pt_long to_first;
  pt_long from_step;
  pt_long to_step;
  int is_inclusive;
  int writes;
  int takes_carries;
  int leaves_carries;
} pt_scan;
// NOLINTEND(modernize-use-using)

// Adds to `offset` and `other` the distances of the cell with this `number` in the dimensions from `lowest` on.
#define PT_ADD_PLACE(axes, lowest, number, offset, other)                              \
  {                                                                                    \
    pt_ulong rest = (number);                                                          \
    PT_NO_UNROLL                                                                       \
    for (int d = (lowest); d < (axes).dimensions; ++d) {                               \
      const pt_ulong outer = d + 1 < (axes).dimensions ? rest / (axes).counts[d] : 0;  \
      (offset) += (pt_long)(rest - outer * (axes).counts[d]) * (axes).strides[d];      \
      (other) += (pt_long)(rest - outer * (axes).counts[d]) * (axes).other_strides[d]; \
      rest = outer;                                                                    \
    }                                                                                  \
  }
