// Reduction operators. A plain one, such as your own, has a value_type, an identity(), and a PT_KERNEL call that
// combines two values, in any order.
#pragma once

#include <cstddef>
#include <limits>
#include <parterre/index.hpp>
#include <parterre/math.hpp>
#include <type_traits>
#include <utility>

namespace parterre {

/// Adds the values. The rounding of a floating-point sum depends on their order; see ExactSum.
template <class T>
struct Sum {
  /// What it combines.
  using value_type = T;
  /// The result for no values.
  [[nodiscard]] T identity() const { return T{}; }
  /// Combines two values.
  PT_KERNEL PT_INLINE T operator()(const T& a, const T& b) const { return static_cast<T>(a + b); }
};

/// Multiplies the values. Integers wrap around.
template <class T>
struct Product {
  /// What it combines.
  using value_type = T;
  /// The result for no values.
  [[nodiscard]] T identity() const { return T{1}; }
  /// Combines two values.
  PT_KERNEL PT_INLINE T operator()(const T& a, const T& b) const {
    if constexpr (std::is_integral_v<T>) {
      using Wrapping = std::make_unsigned_t<decltype(+a)>;
      return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
    } else {
      return a * b;
    }
  }
};

/// The bitwise AND of the values.
template <std::integral T>
struct BitAnd {
  /// What it combines.
  using value_type = T;
  /// The result for no values.
  [[nodiscard]] T identity() const { return static_cast<T>(-1); }
  /// Combines two values.
  PT_KERNEL PT_INLINE T operator()(T a, T b) const { return static_cast<T>(a & b); }
};

/// The bitwise OR of the values.
template <std::integral T>
struct BitOr {
  /// What it combines.
  using value_type = T;
  /// The result for no values.
  [[nodiscard]] T identity() const { return 0; }
  /// Combines two values.
  PT_KERNEL PT_INLINE T operator()(T a, T b) const { return static_cast<T>(a | b); }
};

/// The bitwise exclusive OR of the values.
template <std::integral T>
struct BitXor {
  /// What it combines.
  using value_type = T;
  /// The result for no values.
  [[nodiscard]] T identity() const { return 0; }
  /// Combines two values.
  PT_KERNEL PT_INLINE T operator()(T a, T b) const { return static_cast<T>(a ^ b); }
};

/// Whether all values are true. Any value other than 0 counts as true.
using LogicalAnd = BitAnd<bool>;
/// Whether any value is true.
using LogicalOr = BitOr<bool>;
/// Whether an odd number of values are true.
using LogicalXor = BitXor<bool>;

/// The sum of the values, each first converted to T, rounded once to the nearest T. So it depends neither on the order
/// nor on the ranks. A NaN, or infinities of both signs, make it NaN.
template <class T>
struct ExactSum {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "ExactSum takes float or double");
};

/// The least value. A NaN anywhere makes the result NaN, and -0 is below +0.
template <class T>
struct Min {
  /// What it combines.
  using value_type = T;
  /// The result for no values.
  [[nodiscard]] T identity() const {
    using Limits = std::numeric_limits<T>;
    static_assert(Limits::is_specialized, "pt::Min needs a number type");
    if constexpr (Limits::has_infinity) {
      return detail::infinite<T>(false);
    } else {
      return Limits::max();
    }
  }
  /// Combines two values.
  PT_KERNEL PT_INLINE T operator()(T a, T b) const { return parterre::min(a, b); }
};

/// The greatest value. A NaN anywhere makes the result NaN, and +0 is above -0.
template <class T>
struct Max {
  /// What it combines.
  using value_type = T;
  /// The result for no values.
  [[nodiscard]] T identity() const {
    using Limits = std::numeric_limits<T>;
    static_assert(Limits::is_specialized, "pt::Max needs a number type");
    if constexpr (Limits::has_infinity) {
      return detail::infinite<T>(true);
    } else {
      return Limits::lowest();
    }
  }
  /// Combines two values.
  PT_KERNEL PT_INLINE T operator()(T a, T b) const { return parterre::max(a, b); }
};

/// The least value, as Min, and where it first occurs in the loop's sequential order. Gives a Located.
template <class T>
struct FirstMin {};
/// The greatest value, as Max, and where it first occurs.
template <class T>
struct FirstMax {};
/// The least value, and where it last occurs.
template <class T>
struct LastMin {};
/// The greatest value, and where it last occurs.
template <class T>
struct LastMax {};

/// The result of FirstMin, FirstMax, LastMin and LastMax.
template <class T, int N>
struct Located {
  /// The extreme value.
  T value{};
  /// Its global index.
  Point<N> index = Point<N>::filled(0);
  /// False if there were no values; `value` is then the identity of Min or Max.
  bool found = false;
};

namespace detail {

template <std::size_t I, class T>
struct Slot {
  T value;
};

template <class Positions, class... T>
struct Slots;

/// A tuple that is trivially copyable and works in device code.
template <std::size_t... I, class... T>
struct Slots<std::index_sequence<I...>, T...> : Slot<I, T>... {};

template <class... T>
using Values = Slots<std::index_sequence_for<T...>, T...>;

template <std::size_t I, class T>
PT_KERNEL PT_INLINE const T& slot(const Slot<I, T>& values) {
  return values.value;
}

template <std::size_t I, class T>
PT_KERNEL PT_INLINE T& slot(Slot<I, T>& values) {
  return values.value;
}

}  // namespace detail

/// What the body of a reduction with a tuple of operators returns: one value for each.
template <class... T>
PT_KERNEL PT_INLINE detail::Values<T...> values(T... each) {
  return {{each}...};
}

}  // namespace parterre
