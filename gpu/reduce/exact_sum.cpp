#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <parterre/gpu/exact_sum.hpp>

#include "util/vectors.hpp"

namespace parterre::detail {
namespace {

using Doubles = double __attribute__((vector_size(32)));
using DoubleBits = std::int64_t __attribute__((vector_size(32)));

constexpr int terms_per_vector = 4;
// Independent sums, so that no addition waits for the one before.
constexpr int vectors_per_step = 4;
constexpr int terms_per_step = terms_per_vector * vectors_per_step;
constexpr int batch_bits = 8;
constexpr Index max_batch = Index{1} << batch_bits;
constexpr int max_slices = 6;
constexpr std::int64_t magnitude_bits = std::numeric_limits<std::int64_t>::max();

/// A bound on the magnitudes: their sum, which is NaN or infinite if one is.
PT_WIDEST_VECTORS double sum_of_magnitudes(const double* terms, Index count) {
  Doubles sums[vectors_per_step] = {};
  for (const double* next = terms; next < terms + count;) {
#pragma GCC unroll 4
    for (Doubles& sum : sums) {
      DoubleBits bits;
      std::memcpy(&bits, next, sizeof bits);
      sum += reinterpret_cast<Doubles>(bits & magnitude_bits);
      next += terms_per_vector;
    }
  }
  const Doubles all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  return (all[0] + all[1]) + (all[2] + all[3]);
}

/// Rounds each term to the precision of `pivot`, a power of two of at least twice their magnitudes' sum, and leaves the
/// rest in its place. Those parts add up without error (Rump, Ogita and Oishi, "Accurate floating-point summation").
PT_WIDEST_VECTORS double take_slice(double* terms, Index count, double pivot, bool& any_left) {
  Doubles sums[vectors_per_step] = {};
  DoubleBits left{};
  for (double* next = terms; next < terms + count;) {
#pragma GCC unroll 4
    for (Doubles& sum : sums) {
      Doubles values;
      std::memcpy(&values, next, sizeof values);
      const Doubles parts = (pivot + values) - pivot;
      values -= parts;
      sum += parts;
      left |= reinterpret_cast<DoubleBits>(values);
      std::memcpy(next, &values, sizeof values);
      next += terms_per_vector;
    }
  }
  any_left = ((left[0] | left[1] | left[2] | left[3]) & magnitude_bits) != 0;
  const Doubles all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  return (all[0] + all[1]) + (all[2] + all[3]);
}

/// Of at most max_batch terms, in whole steps.
void add_batch(ExactTotal& total, double* terms, Index count) {
  const double bound = sum_of_magnitudes(terms, count);
  bool any_left = bound != 0;
  if (bound < 0x1p1000) {
    constexpr std::uint64_t exponent_bits = std::uint64_t{0x7FF} << 52;
    double pivot = 8 * std::bit_cast<double>(std::bit_cast<std::uint64_t>(bound) & exponent_bits);
    for (int slice = 0; slice < max_slices && any_left && pivot > 0x1p-900; ++slice) {
      spill(total, take_slice(terms, count, pivot, any_left));
      pivot *= 0x1p-52 * max_batch;  // each rest is at most 2^-53 of the pivot
    }
  }
  for (Index k = 0; any_left && k < count; ++k) {
    if (terms[k] != 0) spill(total, terms[k]);
  }
}

using LongInteger = unsigned[ExactTotal::word_count];

bool bit_of(const LongInteger& number, int bit) { return ((number[bit / 32] >> (bit % 32)) & 1U) != 0; }

}  // namespace

void add_all_exactly(ExactTotal& total, double* terms, Index count, std::size_t stride) {
  const auto term = [&](Index k) {
    return *reinterpret_cast<double*>(reinterpret_cast<std::byte*>(terms) + k * stride);
  };
  for (Index first = 0; first < count; first += max_batch) {
    const Index size = std::min(count - first, max_batch);
    if (stride == sizeof(double) && size % terms_per_step == 0) {
      add_batch(total, terms + first, size);
      continue;
    }
    std::array<double, max_batch> batch;
    const auto padded = round_up<Index>(size, terms_per_step);
    for (Index k = 0; k < size; ++k) batch[k] = term(first + k);
    std::fill(batch.begin() + size, batch.begin() + padded, 0.0);
    add_batch(total, batch.data(), padded);
  }
}

void merge_exact(ExactTotal& total, const ExactTotal& other) {
  total.specials |= other.specials;
  for (const int sign : {0, 1}) {
    std::uint64_t carry = 0;
    for (int k = 0; k < ExactTotal::word_count; ++k, carry >>= 32) {
      carry += std::uint64_t{total.words[sign][k]} + other.words[sign][k];
      total.words[sign][k] = static_cast<unsigned>(carry);
    }
  }
}

double round_exact(ExactTotal total, const Expansion& rest, bool to_float) {
  for (const double term : rest.terms) spill(total, term);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (total.specials == ExactTotal::plus_infinity) return infinity;
  if (total.specials == ExactTotal::minus_infinity) return -infinity;
  if (total.specials != 0) return std::numeric_limits<double>::quiet_NaN();

  int top = ExactTotal::word_count - 1;
  while (top >= 0 && total.words[0][top] == total.words[1][top]) --top;
  if (top < 0) return 0;
  const int sign = total.words[1][top] > total.words[0][top] ? 1 : 0;
  LongInteger& magnitude = total.words[sign];
  std::int64_t wrap_memory = 0;
  for (int k = 0; k < ExactTotal::word_count; ++k, wrap_memory >>= 32) {
    wrap_memory += std::int64_t{magnitude[k]} - total.words[1 - sign][k];
    magnitude[k] = static_cast<unsigned>(wrap_memory);
  }

  int highest = 32 * top + 31;
  while (!bit_of(magnitude, highest)) --highest;
  const int lowest = std::max(highest - (to_float ? 23 : 52), 0);
  std::uint64_t kept = 0;
  for (int bit = highest; bit >= lowest; --bit) kept = 2 * kept + (bit_of(magnitude, bit) ? 1 : 0);
  if (lowest > 0 && bit_of(magnitude, lowest - 1)) {
    bool rounds_up = kept % 2 == 1;
    for (int bit = lowest - 2; bit >= 0 && !rounds_up; --bit) rounds_up = bit_of(magnitude, bit);
    if (rounds_up) ++kept;
  }
  double result = std::ldexp(static_cast<double>(kept), lowest - 1074);
  if (to_float && result > std::numeric_limits<float>::max()) result = infinity;
  return sign == 1 ? -result : result;
}

}  // namespace parterre::detail
