// Gaussian elimination in a tridiagonal system, one row at a time. The host runs the same text. The text before this
// defines the type pt_real, and pt_periodic as 0 or 1.

// A row after elimination says x(k) + upper x(k + 1) + corner x(last) = right. In a periodic system, the rows so far
// also give x(0) = offset + slope x(last) + weight x(k + 1).
typedef struct {  // NOLINT(modernize-use-using): this is C
  pt_real upper, right, corner, weight, offset, slope;
} pt_row;

// The row before the first, which in a periodic system says x(-1) = x(last).
PT_DEVICE pt_row pt_row_before(void) {  // NOLINT(modernize-redundant-void-arg)
  const pt_row row = {0, 0, -1, 1, 0, 0};
  return row;
}

PT_DEVICE pt_real pt_magnitude(pt_real number) { return fabs(number); }

// These terms fade along a column, and subnormal numbers are slow.
PT_DEVICE pt_real pt_faded(pt_real number) { return pt_magnitude(number) < (pt_real)0x1p-100F ? 0 : number; }

// NaN if the pivot is no more than the rounding error of `diagonal`. That NaN spreads to every later `upper`.
PT_DEVICE pt_real pt_inverse(pt_real pivot, pt_real diagonal, pt_real tolerance) {
  const pt_real inverse = 1 / pivot;
  return pt_magnitude(pivot) > tolerance * pt_magnitude(diagonal) ? inverse : (pt_real)PT_NAN;
}

PT_DEVICE pt_row pt_eliminate(pt_row row, pt_real lower, pt_real diagonal, pt_real upper, pt_real right,
                              pt_real tolerance) {
  const pt_real inverse = pt_inverse(diagonal - lower * row.upper, diagonal, tolerance);
  row.upper = upper * inverse;
  row.right = (right - lower * row.right) * inverse;
  if (pt_periodic != 0) {
    row.corner = pt_faded(-lower * row.corner * inverse);
    row.offset += row.weight * row.right;
    row.slope -= row.weight * row.corner;
    row.weight = pt_faded(-row.weight * row.upper);
  }
  return row;
}

// The same for the last row, whose `right` is then x(last).
PT_DEVICE pt_row pt_eliminate_last(pt_row row, pt_real lower, pt_real diagonal, pt_real upper, pt_real right,
                                   pt_real tolerance) {
  if (pt_periodic == 0) return pt_eliminate(row, lower, diagonal, 0, right, tolerance);
  const pt_real pivot = diagonal - lower * (row.upper + row.corner) + upper * (row.slope + row.weight);
  const pt_real inverse = pt_inverse(pivot, diagonal, tolerance);
  row.right = (right - lower * row.right - upper * row.offset) * inverse;
  row.upper = 0 * inverse;
  row.corner = 0;
  return row;
}

PT_DEVICE pt_real pt_substitute(pt_real upper, pt_real right, pt_real corner, pt_real next, pt_real last) {
  return pt_periodic != 0 ? right - upper * next - corner * last : right - upper * next;
}
