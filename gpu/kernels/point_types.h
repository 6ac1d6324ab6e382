// What the host passes to the kernels of points.h. A list of points has a row of 8-byte words for each coordinate, then
// one for each value, and last one for the ids.

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C
enum { pt_point_dimensions = 3 };

// As BoundaryKind.
enum { pt_no_boundary, pt_wraps, pt_fixed, pt_nearest, pt_even_cell, pt_even_face, pt_odd_cell, pt_odd_face };

// One dimension of an array. A tap is one of the cells that a position is interpolated from.
typedef struct {
  double offset;  // from an index to its cell's position
  pt_long begin, end;
  pt_long least, most;  // for the first tap, so that none lies beyond an end that has no boundary
  pt_long own_begin, own_end;
  pt_long stride;
  int low, high;  // the boundaries
} pt_tap_axis;

typedef struct {
  pt_tap_axis axes[pt_point_dimensions];
  pt_long origin;  // of the cell whose indices are 0, in elements
  pt_long component_stride;
  pt_long no_cell;  // an offset beyond all that are stored
} pt_tap_grid;

// The positions from `low` up to, but without, `high`.
typedef struct {
  double low, high;
  double own_low, own_high;
  pt_long wraps;
} pt_domain_axis;

typedef struct {
  pt_domain_axis axes[pt_point_dimensions];
} pt_domain;

// Word r of item k lies at `first + p * item_stride + r * row_stride`. p is k, or unless `places` is negative, the
// entry `places + k` of a list.
typedef struct {
  pt_long first, item_stride, row_stride, places;
} pt_point_words;
// NOLINTEND(modernize-use-using, performance-enum-size)
