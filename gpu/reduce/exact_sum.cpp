#include <algorithm>
#include <cmath>
#include <limits>
#include <parterre/gpu/exact_sum.hpp>

namespace parterre::detail {
namespace {

using LongInteger = unsigned[ExactTotal::word_count];

bool bit_of(const LongInteger& number, int bit) { return ((number[bit / 32] >> (bit % 32)) & 1U) != 0; }

}  // namespace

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
