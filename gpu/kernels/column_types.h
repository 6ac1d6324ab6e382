// What the host passes to the kernel of tridiagonal.h.

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C
enum { pt_lower, pt_diagonal, pt_upper, pt_right, pt_solution, pt_system_operands };
enum { pt_across_dimensions = 6, pt_forward_words = 6, pt_backward_words = 2 };

// A rank's part of some systems. Columns are numbered row-major through the other dimensions, of which the last is
// number 0 here. Offsets and strides count real numbers.
typedef struct {
  pt_long first;  // of the columns of this launch
  pt_long count;
  pt_long length;
  pt_long extents[pt_across_dimensions];
  pt_long offsets[pt_system_operands];
  pt_long along[pt_system_operands];
  pt_long across[pt_system_operands][pt_across_dimensions];
  pt_long slots;  // how many columns the scratch has room for
  int dimensions;
  int has_first_row;
  int has_last_row;
  // A whole column does both at once. Otherwise the scratch keeps all columns from one to the other.
  int eliminates;
  int substitutes;
} pt_systems;
// NOLINTEND(modernize-use-using, performance-enum-size)
