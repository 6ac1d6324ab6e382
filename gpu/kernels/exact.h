// ExactSum for the generated reduction kernel. parterre/gpu/exact_sum.hpp has the same for loops, and says how it
// works.

typedef struct {
  double terms[3];
} pt_expansion;

PT_DEVICE void pt_spill(PT_GLOBAL pt_exact_total* total, double term) {
  union {
    double number;
    pt_ulong bits;
  } same;
  same.number = term;
  const unsigned int negative = (unsigned int)(same.bits >> 63);
  const unsigned int exponent = (unsigned int)(same.bits >> 52) & 0x7FFU;
  pt_ulong mantissa = same.bits & (((pt_ulong)1 << 52) - 1);
  if (exponent == 0x7FF) {
    PT_ATOMIC_OR(&total->specials, mantissa != 0 ? 3U : 1U << negative);
    return;
  }
  if (exponent > 0) mantissa |= (pt_ulong)1 << 52;
  const unsigned int shift = exponent > 0 ? exponent - 1 : 0;
  unsigned int piece = (unsigned int)(mantissa << (shift % 32));
  pt_ulong rest = mantissa >> (32 - shift % 32);
  PT_NO_UNROLL
  for (PT_GLOBAL unsigned int* word = &total->words[negative][shift / 32]; piece != 0 || rest != 0; ++word) {
    if (piece != 0 && PT_ATOMIC_ADD(word, piece) + piece < piece) ++rest;
    piece = (unsigned int)rest;
    rest >>= 32;
  }
}

// Leaves the rounding error in `term`.
#define PT_ADD_WITH_ERROR(sum, term)                     \
  {                                                      \
    const double old = (sum);                            \
    (sum) = old + (term);                                \
    const double taken = (sum) - old;                    \
    (term) = (old - ((sum) - taken)) + ((term) - taken); \
  }

// A term that could make the expansion overflow goes straight to the total.
PT_DEVICE pt_expansion pt_grow(pt_expansion sum, double term, int fits, PT_GLOBAL pt_exact_total* total) {
  if (fits) {
    PT_ADD_WITH_ERROR(sum.terms[0], term)
    PT_ADD_WITH_ERROR(sum.terms[1], term)
    if (term == 0) return sum;
    PT_ADD_WITH_ERROR(sum.terms[2], term)
  }
  if (term != 0) pt_spill(total, term);
  return sum;
}

PT_DEVICE pt_expansion pt_add_exactly(pt_expansion sum, double term, PT_GLOBAL pt_exact_total* total) {
  return pt_grow(sum, term, fabs(term) < 0x1p960, total);
}

PT_DEVICE pt_expansion pt_merge_exactly(pt_expansion sum, pt_expansion other, PT_GLOBAL pt_exact_total* total) {
  PT_UNROLL
  for (int k = 0; k < 3; ++k) sum = pt_grow(sum, other.terms[k], 1, total);
  return sum;
}

PT_DEVICE void pt_spill_all(pt_expansion sum, PT_GLOBAL pt_exact_total* total) {
  PT_UNROLL
  for (int k = 0; k < 3; ++k) {
    if (sum.terms[k] != 0) pt_spill(total, sum.terms[k]);
  }
}
