// The operations of a stencil on packs, with the bits that compute() gives.
#pragma once

#include <parterre/core/stencil/instructions.hpp>
#include <parterre/core/stencil/operations.hpp>
#include <parterre/core/stencil/pack.hpp>

namespace parterre::detail {

/// Not inlined, so that a kernel holds one call, and puts its registers aside once.
template <Operation Op, class T>
__attribute__((noinline)) void compute_each(T* a, const T* b, int count) {
  for (int k = 0; k < count; ++k) a[k] = compute<Op>(a[k], b[k]);
}

template <>
void compute_each<Operation::pow>(double* a, const double* b, int count);

template <class Shape>
struct PackMath {
  template <class T>
  using Of = Pack<T, Shape>;

  /// static_cast on each lane.
  template <class To, class From>
  static PT_INLINE Of<To> convert(const Of<From>& a) {
    // Before AVX-512, x86 converts only signed integers of 32 bits.
    constexpr bool is_missing = Shape::register_bytes < 64 && std::is_integral_v<From> && std::is_floating_point_v<To>;
    if constexpr (is_missing && sizeof(From) == 8 && sizeof(To) == 8) {
      return to_double(a);
    } else if constexpr (is_missing && sizeof(From) == 8) {
      return Of<To>::cast(to_double(with_53_bits(a)));
    } else if constexpr (is_missing && std::is_unsigned_v<From> && sizeof(To) == 8) {
      return small_to_double(Bits<To>::cast(a));
    } else {
      return Of<To>::cast(a);
    }
  }

  template <Operation Op, class T>
  static PT_INLINE auto compute(const Of<T>& a) {
    using enum Operation;
    if constexpr (std::is_integral_v<T> && (Op == negate || Op == abs)) {
      const auto negated = Of<T>::bits_of(Bits<T>::all(0) - Bits<T>::bits_of(a));
      return Op == negate ? negated : Of<T>::select(a < Of<T>::all(0), negated, a);
    } else if constexpr (Op == negate) {
      return Of<T>::bits_of(Bits<T>::bits_of(a) ^ sign_bit<T>());
    } else if constexpr (Op == abs) {
      return Of<T>::bits_of(Bits<T>::bits_of(a) & (sign_bit<T>() - Bits<T>::all(1)));
    } else if constexpr (Op == floor || Op == ceil || Op == trunc) {
      return whole<Op>(a);
    } else if constexpr (Op == round) {
      // The number below a half: adding a half itself would carry that number up to 1.
      constexpr T almost_half = T{0.5} - std::numeric_limits<T>::epsilon() / 4;
      return whole<trunc>(a + compute<copysign>(Of<T>::all(almost_half), a));
    } else if constexpr (Op == sqrt && Cpu::has_sqrt) {
      Of<T> out = a;
      Of<T>::for_each_part([&](int p, int, int) PT_INLINE_LAMBDA { Cpu::sqrt(out.parts[p]); });
      return out;
    } else {
      return lane_by_lane<Op>(a, a);
    }
  }

  /// A comparison gives a mask.
  template <Operation Op, class T>
  static PT_INLINE auto compute(const Of<T>& a, const Of<T>& b) {
    using enum Operation;
    constexpr bool wraps = Op == add || Op == subtract || Op == multiply || Op == shift_left;
    if constexpr (wraps && !std::is_same_v<T, Wrapping<T>>) {
      return Of<T>::bits_of(compute<Op>(Bits<T>::bits_of(a), Bits<T>::bits_of(b)));
    } else if constexpr (Op == add) {
      return a + b;
    } else if constexpr (Op == subtract) {
      return a - b;
    } else if constexpr (Op == less) {
      return a < b;
    } else if constexpr (Op == less_equal) {
      return a <= b;
    } else if constexpr (Op == equal) {
      return a == b;
    } else if constexpr (Op == not_equal) {
      return a != b;
    } else if constexpr (std::is_integral_v<T>) {
      return on_integers<Op>(a, b);
    } else {
      return on_floats<Op>(a, b);
    }
  }

  template <Operation Op, class T>
  static PT_INLINE Of<T> compute(const Of<T>& a, const Of<T>& b, const Of<T>& c) {
    if constexpr (Op == Operation::fma && Cpu::has_fma) {
      Of<T> out = c;
      Of<T>::for_each_part([&](int p, int, int) PT_INLINE_LAMBDA { Cpu::fma(out.parts[p], a.parts[p], b.parts[p]); });
      return out;
    } else {
      return Of<T>::from_lanes([&](int row, int k) PT_INLINE_LAMBDA {
        return detail::compute<Op>(a.lane(row, k), b.lane(row, k), c.lane(row, k));
      });
    }
  }

  template <class T>
  static PT_INLINE Of<T> hidden(const Of<T>& a) {
    Of<T> out = a;
    Of<T>::for_each_part([&](int p, int, int) PT_INLINE_LAMBDA { Cpu::hide(out.parts[p]); });
    return out;
  }

  /// By the bits, so with any flags.
  template <class T>
  static PT_INLINE auto is_nan(const Of<T>& a) {
    using Mask = typename Of<T>::Mask;
    return Mask::all(FloatBits<T>::infinity) < hidden(Mask::bits_of(compute<Operation::abs>(a)));
  }

 private:
  using Cpu = Instructions<Shape::register_bytes>;
  template <class T>
  using Bits = Of<std::make_unsigned_t<SignedLane<sizeof(T)>>>;
  using Words = Of<std::uint64_t>;
  using Doubles = Of<double>;

  /// The last bits of its sum with an integer below 2^51 in size are that integer.
  static constexpr double anchor = 0x1.8p52;

  template <Operation Op, class T>
  static PT_INLINE Of<T> on_floats(const Of<T>& a, const Of<T>& b) {
    using enum Operation;
    if constexpr (Op == multiply && Cpu::may_contract) {
      return hidden(a * b);
    } else if constexpr (Op == multiply) {
      return a * b;
    } else if constexpr (Op == divide && loose_math && sizeof(T) == 4) {
      // Loose flags let a compiler estimate a quotient of floats. That of doubles rounds to the right float.
      return Of<T>::cast(hidden(hidden(Doubles::cast(a)) / hidden(Doubles::cast(b))));
    } else if constexpr (Op == divide) {
      return a / b;
    } else if constexpr (Op == min && (!loose_math || Cpu::has_avx2)) {
      return Of<T>::bits_of(Bits<T>::bits_of(Of<T>::lesser(a, b)) | Bits<T>::bits_of(Of<T>::lesser(b, a)));
    } else if constexpr (Op == max) {
      return compute<negate>(on_floats<min>(compute<negate>(a), compute<negate>(b)));
    } else if constexpr (Op == copysign) {
      return Of<T>::bits_of(Bits<T>::bits_of(compute<abs>(a)) | (Bits<T>::bits_of(b) & sign_bit<T>()));
    } else {
      return lane_by_lane<Op>(a, b);
    }
  }

  template <Operation Op, class T>
  static PT_INLINE Of<T> on_integers(const Of<T>& a, const Of<T>& b) {
    using enum Operation;
    if constexpr (Op == multiply) {
      return a * b;
    } else if constexpr (Op == min) {
      return Of<T>::lesser(a, b);
    } else if constexpr (Op == max) {
      return Of<T>::select(a < b, b, a);
    } else if constexpr (Op == bit_and) {
      return a & b;
    } else if constexpr (Op == bit_or) {
      return a | b;
    } else if constexpr (Op == bit_xor) {
      return a ^ b;
    } else if constexpr (Op == shift_left) {
      return a << (b & Of<T>::all(8 * sizeof(T) - 1));
    } else if constexpr (Op == shift_right) {
      return a >> (b & Of<T>::all(8 * sizeof(T) - 1));
    } else if constexpr (Op == multiply_halves && sizeof(T) == 8 && Cpu::has_avx2) {
      Of<T> out = a;
      Of<T>::for_each_part([&](int p, int, int) PT_INLINE_LAMBDA { Cpu::multiply_halves(out.parts[p], b.parts[p]); });
      return out;
    } else if constexpr (Op == multiply_halves) {
      const auto half = Bits<T>::all(~Wrapping<T>{0} >> (4 * sizeof(T)));
      return Of<T>::bits_of((Bits<T>::bits_of(a) & half) * (Bits<T>::bits_of(b) & half));
    } else if constexpr (Op == divide || Op == remainder) {
      return division<Op>(a, b);
    } else {
      return lane_by_lane<Op>(a, b);
    }
  }

  template <Operation Op, class T>
  static PT_INLINE Of<T> lane_by_lane(const Of<T>& a, const Of<T>& b) {
    using Memory = typename VectorOf<T, Of<T>::length>::Unaligned;
    constexpr int count = Shape::rows * Shape::width;
    T first[count];
    T second[count];
    Of<T>::for_each_part([&](int p, int, int) PT_INLINE_LAMBDA {
      reinterpret_cast<Memory*>(first)[p] = a.parts[p];
      if constexpr (traits_of(Op).operands == 2) reinterpret_cast<Memory*>(second)[p] = b.parts[p];
    });
    compute_each<Op>(first, traits_of(Op).operands == 2 ? second : first, count);
    Of<T> out;
    Of<T>::for_each_part([&](int p, int, int) PT_INLINE_LAMBDA { out.parts[p] = reinterpret_cast<Memory*>(first)[p]; });
    return out;
  }

  template <class T>
  static PT_INLINE Bits<T> sign_bit() {
    return Bits<T>::bits_of(Of<T>::Mask::all(FloatBits<T>::sign));
  }

  /// Keeps loose flags from taking one reciprocal for several divisions.
  static PT_INLINE Doubles apart(const Doubles& divisor) { return loose_math ? hidden(divisor) : divisor; }

  /// floor, ceil or trunc.
  template <Operation Op, class T>
  static PT_INLINE Of<T> whole(const Of<T>& a) {
    using enum Operation;
    if constexpr (Cpu::has_avx2) {
      constexpr int direction = 9 + int{Op == ceil} + 2 * int{Op == trunc};
      Of<T> out = a;
      Of<T>::for_each_part([&](int p, int, int) PT_INLINE_LAMBDA { Cpu::template round<direction>(out.parts[p]); });
      return out;
    } else if constexpr (Op == ceil) {
      return compute<negate>(whole<floor>(compute<negate>(a)));
    } else if constexpr (Op == trunc) {
      return compute<copysign>(whole<floor>(compute<abs>(a)), a);
    } else {
      // From `large` on, every number is whole.
      const auto large = Of<T>::all(1 / std::numeric_limits<T>::epsilon());
      const auto size = compute<abs>(a);
      const auto nearest = compute<copysign>(Of<T>::select(size < large, hidden(size + large) - large, size), a);
      return Of<T>::select(a < nearest, nearest - Of<T>::all(1), nearest);
    }
  }

  /// For integers below 2^51 in size.
  static PT_INLINE Doubles small_to_double(const Words& a) {
    return Doubles::bits_of(a + Words::bits_of(Doubles::all(anchor))) - Doubles::all(anchor);
  }

  /// Each half of the integer becomes the last bits of a double, and only the final sum rounds.
  template <class T>
  static PT_INLINE Doubles to_double(const Of<T>& a) {
    constexpr double bias = std::is_signed_v<T> ? 0x1p63 : 0;
    const auto bits = Words::bits_of(a);
    const auto high = Doubles::bits_of((bits >> Words::all(32)) ^ Words::bits_of(Doubles::all(0x1p84 + bias)));
    const auto low = Doubles::bits_of((bits & Words::all(0xffffffff)) | Words::bits_of(Doubles::all(0x1p52)));
    return hidden(high - Doubles::all(0x1p84 + bias + 0x1p52)) + low;
  }

  /// An integer that fits a double and rounds to the same float: a large one has its last 11 bits merged into the next.
  template <class T>
  static PT_INLINE Of<T> with_53_bits(const Of<T>& a) {
    const auto bits = Words::bits_of(a);
    const auto last = Words::all(0x7ff);
    const auto merged = (bits | ((bits & last) + last)) & Words::all(~std::uint64_t{0x7ff});
    return Of<T>::select(excess(a) == Words::all(0), a, Of<T>::bits_of(merged));
  }

  /// Zero where an integer is below 2^50 in size.
  template <class T>
  static PT_INLINE Words excess(const Of<T>& a) {
    return (Words::bits_of(a) + Words::all(std::is_signed_v<T> ? std::uint64_t{1} << 50 : 0)) >> Words::all(51);
  }

  template <Operation Op, class T>
  static PT_INLINE Of<T> division(const Of<T>& a, const Of<T>& b) {
    using enum Operation;
    const auto zero = Of<T>::all(0);
    const T first = b.parts[0][0];
    if (__builtin_constant_p(first) && first > 0 && !(b ^ Of<T>::all(first)).any()) {
      if constexpr (sizeof(T) == 4) {
        // Compilers turn this into a product, which lanes of 8 bytes lack.
        return Op == divide ? a / Of<T>::all(first) : a % Of<T>::all(first);
      } else if ((first & (first - 1)) == 0) {
        const auto last_bits = Of<T>::all(first - 1);
        const auto bias = Of<T>::bits_of(a < zero) & last_bits;
        return Op == divide ? (a + bias) >> Of<T>::all(__builtin_ctzll(first)) : ((a + bias) & last_bits) - bias;
      }
    }
    if constexpr (sizeof(T) == 8) {
      if ((excess(a) | excess(b)).any()) return lane_by_lane<Op>(a, b);
    }
    // The quotient of two such doubles never rounds up to a whole number.
    const auto divisor = Of<T>::select(b == zero, Of<T>::all(1), b);
    const auto exact = whole<trunc>(small_to_double(Words::cast(a)) / apart(small_to_double(Words::cast(divisor))));
    const auto quotient =
        Of<T>::cast(Words::bits_of(exact + Doubles::all(anchor)) - Words::bits_of(Doubles::all(anchor)));
    if constexpr (Op == divide) {
      return Of<T>::select(b == zero, zero, quotient);
    } else {
      return compute<subtract>(a, compute<multiply>(quotient, divisor));
    }
  }
};

}  // namespace parterre::detail
