// Small discrete Fourier transforms. The CPU runs them on vectors, and a device's code is their trace, so both round
// alike.
#pragma once

#include <array>
#include <parterre/annotations.hpp>
#include <type_traits>
#include <utility>

namespace parterre::detail {

inline constexpr std::array odd_radices{3, 5, 7, 11, 13};

/// `V` has +, - and a product with a plain number.
template <class V>
struct Split {
  V re;
  V im;

  friend PT_INLINE Split operator+(const Split& a, const Split& b) { return {a.re + b.re, a.im + b.im}; }
  friend PT_INLINE Split operator-(const Split& a, const Split& b) { return {a.re - b.re, a.im - b.im}; }
};

template <class V, class Real>
PT_INLINE Split<V> rotated(const Split<V>& a, const Real& re, const Real& im) {
  return {a.re * re - a.im * im, a.re * im + a.im * re};
}

/// Sets `low` to a - i b, and `high` to a + i b.
template <class V>
PT_INLINE void cross(const Split<V>& a, const Split<V>& b, Split<V>& low, Split<V>& high) {
  low = {a.re + b.im, a.im - b.re};
  high = {a.re - b.im, a.im + b.re};
}

template <class V>
PT_INLINE std::array<Split<V>, 4> four_point(const Split<V>& a, const Split<V>& b, const Split<V>& c,
                                             const Split<V>& d) {
  const Split<V> even = a + c;
  const Split<V> odd = b + d;
  std::array<Split<V>, 4> y{even + odd, even, even - odd, even};
  cross(a - c, b - d, y[1], y[3]);
  return y;
}

template <class V, class Real>
PT_INLINE void eight_point(std::array<Split<V>, 8>& x, Real root_half) {
  const auto even = four_point(x[0], x[2], x[4], x[6]);
  const auto odd = four_point(x[1], x[3], x[5], x[7]);
  const auto turned = [&](const Split<V>& a)
                          PT_INLINE_LAMBDA { return Split<V>{(a.re + a.im) * root_half, (a.im - a.re) * root_half}; };
  const Split<V> first = turned(odd[1]);
  x[0] = even[0] + odd[0];
  x[4] = even[0] - odd[0];
  x[1] = even[1] + first;
  x[5] = even[1] - first;
  cross(even[2], odd[2], x[2], x[6]);
  cross(even[3], turned(odd[3]), x[3], x[7]);
}

/// Cells k and R - k share their cosines, and have opposite sines.
template <class V, std::size_t R, class Real>
PT_INLINE void odd_point(std::array<Split<V>, R>& x, const Real* roots) {
  const auto times = [](const Split<V>& a, Real factor)
                         PT_INLINE_LAMBDA { return Split<V>{a.re * factor, a.im * factor}; };
  std::array<Split<V>, R> pairs = x;
  for (std::size_t k = 1; k <= R / 2; ++k) {
    pairs[k] = x[k] + x[R - k];
    pairs[R - k] = x[k] - x[R - k];
    x[0] = x[0] + pairs[k];
  }
  for (std::size_t p = 1; p <= R / 2; ++p) {
    Split<V> even = pairs[0] + times(pairs[1], roots[2 * p]);
    Split<V> odd = times(pairs[R - 1], roots[2 * p + 1]);
    for (std::size_t k = 2; k <= R / 2; ++k) {
      even = even + times(pairs[k], roots[2 * (k * p % R)]);
      odd = odd + times(pairs[R - k], roots[2 * (k * p % R) + 1]);
    }
    cross(even, odd, x[p], x[R - p]);
  }
}

/// `roots` has the cosine and the sine of 2 pi k / R, for each k.
template <class V, std::size_t R, class Real>
PT_INLINE void butterfly(std::array<Split<V>, R>& x, const Real* roots) {
  if constexpr (R == 2) {
    x = {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (R == 4) {
    x = four_point(x[0], x[1], x[2], x[3]);
  } else if constexpr (R == 8) {
    eight_point(x, roots[2]);
  } else if constexpr (R > 1) {
    odd_point(x, roots);
  }
}

/// Calls `visit` with the radix as a std::integral_constant.
template <class Visit>
PT_INLINE void with_radix(int radix, const Visit& visit) {
  const auto among = [&]<std::size_t... R>(std::index_sequence<R...> /*all*/) PT_INLINE_LAMBDA {
    (void)((radix == R && (visit(std::integral_constant<std::size_t, R>{}), true)) || ...);
  };
  among(std::index_sequence<8, 4, 2, 3, 5, 7, 11, 13, 1>{});
}

}  // namespace parterre::detail
