// A sum in two doubles, with a bound on what they have lost. That nearly always tells how the true sum rounds, and is
// short enough to keep one for each of many outputs. The host runs the same text.

// NOLINTBEGIN(modernize-use-using, modernize-use-auto): this is C
typedef struct {
  double high;
  double low;
  double lost;
} pt_short_sum;

// The rounding error of `sum`, which is a + b (Knuth's TwoSum).
#define PT_ERROR_OF(sum, a, b) (((a) - ((sum) - ((sum) - (a)))) + ((b) - ((sum) - (a))))

PT_DEVICE pt_short_sum pt_add_small(pt_short_sum sum, double term) {
  const double low = sum.low + term;
  sum.lost += fabs(PT_ERROR_OF(low, sum.low, term));
  sum.low = low;
  return sum;
}

PT_DEVICE pt_short_sum pt_add_short(pt_short_sum sum, double term) {
  const double before = sum.high;
  sum.high = before + term;
  return pt_add_small(sum, PT_ERROR_OF(sum.high, before, term));
}

PT_DEVICE pt_short_sum pt_merge_short(pt_short_sum sum, pt_short_sum other) {
  sum.lost += other.lost;
  return pt_add_small(pt_add_short(sum, other.high), other.low);
}

// a + b, rounded once to a double or a float.
PT_DEVICE double pt_nearest(double a, double b, int to_float) {
  union {
    double number;
    pt_long bits;
  } sum;
  sum.number = a + b;
  if (to_float == 0) return sum.number;
  // An inexact sum gets an odd last bit, so that it is no tie between two floats.
  const double error = PT_ERROR_OF(sum.number, a, b);
  if (error != 0 && (sum.bits & 1) == 0) sum.bits += (error < 0) == (sum.number < 0) ? 1 : -1;
  return (float)sum.number;
}

// A result that the short sum leaves in doubt becomes a NaN, and sets `has_doubts`.
PT_ITEM_ENTRY void pt_round_sums(PT_ITEMS, PT_GLOBAL char* results, PT_GLOBAL const pt_short_sum* sums, int to_float,
                                 PT_GLOBAL pt_long* has_doubts) {
  PT_TAKE_ITEM
  const pt_short_sum sum = sums[item];
  const double near = sum.high + sum.low;
  const double error = PT_ERROR_OF(near, sum.high, sum.low);
  // With room for the rounding of the bound, and of its sum with the error.
  const double margin = sum.lost == 0 ? 0 : 2 * sum.lost + 0x1p-50 * fabs(error);
  double result = pt_nearest(near, error + margin, to_float) + 0.0;
  if (result != pt_nearest(near, error - margin, to_float)) {
    result = PT_NAN;
    *has_doubts = 1;
  }
  if (to_float != 0) {
    ((PT_GLOBAL float*)results)[item] = (float)result;
  } else {
    ((PT_GLOBAL double*)results)[item] = result;
  }
}
// NOLINTEND(modernize-use-using, modernize-use-auto)
