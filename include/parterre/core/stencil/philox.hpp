// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3"), and numbers from its
// bits. All is written in a kernel's values, with operations that give the same bits on every back end.
#pragma once

#include <array>
#include <parterre/core/stencil/functions.hpp>

namespace parterre::detail {

template <class Mode>
using RandomBits = Value<std::uint64_t, Mode>;

/// The four words of a block, in pairs. The first of a pair is the lower half.
template <class Mode>
struct PhiloxBlock {
  RandomBits<Mode> first;
  RandomBits<Mode> second;
};

/// The key and the counter are pairs of words too. In between, each word is the lower half of a value whose upper half
/// does not count: vectors multiply such words at once, and a device's compiler drops those halves.
template <class Mode>
PT_INLINE PhiloxBlock<Mode> philox(const RandomBits<Mode>& key, const PhiloxBlock<Mode>& counter) {
  using Bits = RandomBits<Mode>;
  const auto word = [](std::uint64_t bits) __attribute__((always_inline)) {
    return Bits(Mode::template number<Operation::constant>(bits));
  };
  const Bits half = word(32);
  Bits k0 = key;
  Bits k1 = key >> half;
  Bits c0 = counter.first;
  Bits c1 = counter.first >> half;
  Bits c2 = counter.second;
  Bits c3 = counter.second >> half;
  PT_UNROLL_ALL
  for (int round = 0; round < 10; ++round) {
    const Bits p0 = apply_as<Operation::multiply_halves, std::uint64_t>(c0, word(0xD2511F53));
    const Bits p1 = apply_as<Operation::multiply_halves, std::uint64_t>(c2, word(0xCD9E8D57));
    c0 = (p1 >> half) ^ (c1 ^ k0);
    c2 = (p0 >> half) ^ (c3 ^ k1);
    c1 = p1;
    c3 = p0;
    k0 = k0 + word(0x9E3779B9);
    k1 = k1 + word(0xBB67AE85);
  }
  const Bits lower = word(0xFFFFFFFF);
  return {(c0 & lower) | (c1 << half), (c2 & lower) | (c3 << half)};
}

/// One number for a cell's indices. Knuth's multiplier keeps the cells of any array of a likely shape apart.
template <class First, class... Rest>
PT_INLINE auto cell_counter(const First& first, const Rest&... rest) {
  auto counter = parterre::cast<std::uint64_t>(first);
  ((counter = counter * parterre::constant(std::uint64_t{6364136223846793005}) + rest), ...);
  return counter;
}

/// Makes numbers of the type T from a block.
template <class T, class Mode>
struct RandomNumbers {
  static_assert(is_float_or_double<T>, "random numbers are float or double");
  using Real = Value<T, Mode>;
  /// As wide as a T.
  using Integer = typename FloatBits<T>::Bits;
  static constexpr int digits = std::numeric_limits<T>::digits;
  static constexpr int integer_digits = std::numeric_limits<Integer>::digits;

  static PT_INLINE Real uniform(const PhiloxBlock<Mode>& block) { return leading(block.first, digits) * unit(digits); }

  /// Box and Muller's method.
  static PT_INLINE Real normal(const PhiloxBlock<Mode>& block) {
    const Real above_zero = (leading(block.first, integer_digits) + fixed(T{0.5})) * unit(integer_digits);
    const Real centred = (leading(block.second, digits - 1) + fixed(T{0.5})) * unit(digits - 1) - fixed(T{0.5});
    return parterre::sqrt(fixed(T{-2}) * logarithm(above_zero)) * sine(centred * fixed(static_cast<T>(pi)));
  }

 private:
  static constexpr double pi = 3.141592653589793;
  static constexpr double log_of_two = 0.6931471805599453;
  static constexpr double root_of_half = 0.7071067811865476;

  template <class Number>
  static PT_INLINE Value<Number, Mode> fixed(Number number) {
    return Value<Number, Mode>(Mode::template number<Operation::constant>(number));
  }

  /// 2^-bits.
  static PT_INLINE Real unit(int bits) { return fixed(1 / static_cast<T>(std::uint64_t{1} << bits)); }

  static PT_INLINE Real leading(const RandomBits<Mode>& bits, int count) {
    return parterre::cast<T>(parterre::cast<Integer>(bits >> fixed<std::uint64_t>(64 - count)));
  }

  /// The series whose k-th coefficient is `coefficient(k)`, by Horner's rule.
  template <int Terms, class Coefficient>
  static PT_INLINE Real series(const Real& x, Coefficient /*coefficient*/) {
    constexpr std::array<T, Terms> table = [] {
      std::array<T, Terms> each{};
      for (int k = 0; k < Terms; ++k) each[k] = static_cast<T>(Coefficient{}(k));
      return each;
    }();
    Real sum = fixed(table[Terms - 1]);
    PT_UNROLL_ALL
    for (int k = Terms - 2; k >= 0; --k) sum = sum * x + fixed(table[k]);
    return sum;
  }

  /// Of a positive, normal number. Its mantissa is taken near 1, where the series of artanh is short.
  static PT_INLINE Real logarithm(const Real& x) {
    const auto shift = fixed<Integer>(digits - 1);
    const auto bits = parterre::bit_cast<Integer>(x);
    const auto exponent = (bits - fixed(__builtin_bit_cast(Integer, static_cast<T>(root_of_half)))) >> shift;
    const Real mantissa = parterre::bit_cast<T>(bits - (exponent << shift));
    const Real s = (mantissa - fixed(T{1})) / (mantissa + fixed(T{1}));
    const Real sum = series < sizeof(T) == 4 ? 5 : 10 > (s * s, [](int k) { return 2.0 / (2 * k + 1); });
    return parterre::cast<T>(exponent) * fixed(static_cast<T>(log_of_two)) + s * sum;
  }

  /// Within a quarter turn of 0.
  static PT_INLINE Real sine(const Real& x) {
    return x * series < sizeof(T) == 4 ? 7 : 11 > (x * x, [](int k) {
                                               double factorial = 1;
                                               for (int n = 2; n <= 2 * k + 1; ++n) factorial *= n;
                                               return (k % 2 == 0 ? 1 : -1) / factorial;
                                             });
  }
};

}  // namespace parterre::detail
