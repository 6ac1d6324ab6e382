// Sums without rounding. A thread holds its sum as a few doubles whose errors are carried along; what does not fit
// there spills into a long integer that many threads share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <parterre/index.hpp>
#include <parterre/math.hpp>

namespace parterre::detail {

/// The sums of the positive and of the negative terms' magnitudes, in units of 2^-1074, lowest word first.
struct ExactTotal {
  static constexpr int word_count = 68;
  static constexpr unsigned plus_infinity = 1;
  static constexpr unsigned minus_infinity = 2;

  unsigned words[2][word_count];
  /// A NaN counts as both infinities.
  unsigned specials;
};

/// How many totals the blocks of a GPU share between them.
inline constexpr unsigned exact_stripes = 16;

/// Returns the old value. Atomic on a GPU; on the CPU each thread has a total of its own.
PT_KERNEL PT_INLINE unsigned add_to_word(unsigned& word, unsigned term) {
#if defined(PT_DEVICE_COMPILER)
  return PT_GPU_OR_HOST(atomicAdd(&word, term), (word += term) - term);
#else
  return (word += term) - term;
#endif
}

PT_KERNEL PT_INLINE unsigned set_flags(unsigned& word, unsigned flags) {
#if defined(PT_DEVICE_COMPILER)
  return PT_GPU_OR_HOST(atomicOr(&word, flags), word |= flags);
#else
  return word |= flags;
#endif
}

PT_KERNEL inline void spill(ExactTotal& total, double term) {
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, &term, sizeof bits);
  const auto negative = static_cast<unsigned>(bits >> 63);
  const auto exponent = static_cast<unsigned>(bits >> 52) & 0x7FFU;
  std::uint64_t mantissa = bits & ((std::uint64_t{1} << 52) - 1);
  if (exponent == 0x7FF) {
    set_flags(total.specials, mantissa != 0 ? 3 : 1U << negative);
    return;
  }
  if (exponent > 0) mantissa |= std::uint64_t{1} << 52;
  const unsigned shift = exponent > 0 ? exponent - 1 : 0;
  auto piece = static_cast<unsigned>(mantissa << (shift % 32));
  std::uint64_t rest = mantissa >> (32 - shift % 32);
  PT_NO_UNROLL
  for (unsigned* word = &total.words[negative][shift / 32]; piece != 0 || rest != 0; ++word) {
    if (piece != 0 && add_to_word(*word, piece) + piece < piece) ++rest;
    piece = static_cast<unsigned>(rest);
    rest >>= 32;
  }
}

/// The exact sum of its terms.
struct Expansion {
  double terms[3];
};

/// Adds `term` to `sum`, and returns the rounding error (Knuth's TwoSum), whatever the file's flags.
PT_KERNEL PT_INLINE double add_with_error(double& sum, double term) {
#if defined(__clang__)
#pragma clang fp reassociate(off)
#endif
  const double old = sum;
  sum = unforeseen(old + term);
  const double taken = unforeseen(sum - old);
  return unforeseen(unforeseen(old - unforeseen(sum - taken)) + unforeseen(term - taken));
}

/// For a term that cannot make the expansion overflow.
PT_KERNEL PT_INLINE void grow(Expansion& sum, double term, ExactTotal& total) {
  const double error = add_with_error(sum.terms[1], add_with_error(sum.terms[0], term));
  if (error == 0) return;
  const double left = add_with_error(sum.terms[2], error);
  if (left != 0) spill(total, left);
}

PT_KERNEL PT_INLINE void add_exactly(Expansion& sum, double term, ExactTotal& total) {
  // The compiler must not fuse a product that gave the term with the additions here.
#if defined(__CUDA_ARCH__)
  term = __dadd_rn(term, 0.0);
#elif defined(__HIP_DEVICE_COMPILE__)
  asm("" : "+v"(term));
#else
  asm("" : "+m"(term));
#endif
  if (parterre::abs(term) < 0x1p960 && !(loose_math && is_nan(term))) {
    grow(sum, term, total);
  } else {
    spill(total, term);
  }
}

/// Adds `count` doubles that lie `stride` bytes apart.
void add_all_exactly(ExactTotal& total, const double* terms, Index count, std::size_t stride);
/// Adds the terms `first[i * strides[0] + j * strides[1] + k * strides[2]]` for the three ranges of `tile`.
void add_tile_exactly(ExactTotal& total, const double* first, const Index* strides, const Range* tile);
void add_tile_exactly(ExactTotal& total, const float* first, const Index* strides, const Range* tile);
void merge_exact(ExactTotal& total, const ExactTotal& other);
/// To the nearest double, or float; ties go to the even one.
double round_exact(ExactTotal total, const Expansion& rest, bool to_float);

}  // namespace parterre::detail
