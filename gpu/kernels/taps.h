// The cells that a position is interpolated from, along one dimension. The host runs the same text.

// Sets the weights of 2 or 4 taps, and gives the first one's index. They are those of Lagrange's polynomial.
PT_DEVICE pt_long pt_find_taps(pt_tap_axis axis, double position, int taps, double* weights) {
  const double index = position - axis.offset;
  const pt_long before = taps / 2 - 1;
  pt_long first = (pt_long)index;  // NOLINT(modernize-use-auto): this is C
  first -= before + ((double)first > index ? 1 : 0);
  first = first < axis.least ? axis.least : first;
  first = first > axis.most ? axis.most : first;
  const double f = index - (double)(first + before);
  if (taps == 2) {
    weights[0] = 1 - f;
    weights[1] = f;
  } else {
    weights[0] = f * (f - 1) * (f - 2) * (-1.0 / 6);
    weights[1] = (f + 1) * (f - 1) * (f - 2) * 0.5;
    weights[2] = (f + 1) * f * (f - 2) * -0.5;
    weights[3] = (f + 1) * f * (f - 1) * (1.0 / 6);
  }
  return first;
}

// The index of the cell that a tap shows, and through `sign` whether as its negative. Beyond a fixed boundary it stays.
PT_DEVICE pt_long pt_shown_index(pt_tap_axis axis, pt_long index, double* sign) {
  const int kind = index < axis.begin ? axis.low : axis.high;
  const pt_long about_face = kind == pt_even_face || kind == pt_odd_face ? 1 : 0;
  while ((index < axis.begin || index >= axis.end) && kind != pt_fixed) {
    const pt_long inwards = index < axis.begin ? 1 : -1;
    const pt_long edge = index < axis.begin ? axis.begin : axis.end - 1;
    if (kind == pt_wraps) {
      index += inwards * (axis.end - axis.begin);
    } else {
      index = kind == pt_nearest || axis.end - axis.begin == 1 ? edge : 2 * edge - index - about_face * inwards;
    }
    if (kind >= pt_odd_cell) *sign = -*sign;
  }
  return index;
}
