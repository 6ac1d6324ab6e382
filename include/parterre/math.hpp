// Arithmetic that a PT_KERNEL can call, with the same bits on every back end.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <parterre/annotations.hpp>
#include <type_traits>

namespace parterre {

/// Internal. The base of every value that a stencil's kernel reads or computes, in this namespace so that
/// argument-dependent lookup finds its operators and functions.
struct StencilValue {};

namespace detail {

template <class T>
concept Traced = std::is_base_of_v<StencilValue, T>;

template <class T>
concept Ordered = std::numeric_limits<T>::is_specialized;

/// The compiler has to take the value as it comes, and so cannot rearrange what leads to it or follows from it.
template <class T>
PT_KERNEL PT_INLINE T unforeseen(T value) {
#if !defined(PT_DEVICE_PASS)
  asm volatile("" : "+m"(value));
#endif
  return value;
}

/// A floating-point number as an integer, about which a file's flags let the compiler assume nothing. A long double
/// counts as its nearest double.
template <class T>
struct FloatBits {
  using Float = std::conditional_t<sizeof(T) == 4, float, double>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  static constexpr Bits sign = std::numeric_limits<Bits>::min();
  static constexpr Bits infinity = ~sign ^ ((Bits{1} << (std::numeric_limits<Float>::digits - 1)) - 1);

  static PT_KERNEL PT_INLINE Bits of(T value) {
    const auto narrow = static_cast<Float>(value);
    Bits bits = 0;
    __builtin_memcpy(&bits, &narrow, sizeof bits);
    return bits ^ zero();
  }

  static PT_KERNEL PT_INLINE T value_of(Bits bits) {
    bits ^= zero();
    Float value = 0;
    __builtin_memcpy(&value, &bits, sizeof bits);
    return value;
  }

  static PT_KERNEL PT_INLINE bool is_nan(T value) { return (of(value) & ~sign) > infinity; }

  /// With the bits that min() gives under ordinary flags.
  static PT_KERNEL PT_INLINE Bits least(Bits a, Bits b) {
    // Negative numbers rise as their bits fall.
    const Bits lesser = (a < b) != ((a & b) < 0) ? a : b;
    const Bits larger_size = (a & ~sign) < (b & ~sign) ? b & ~sign : a & ~sign;
    return larger_size > infinity ? a | b : lesser;
  }

 private:
  /// Clang would recognise a test for NaN in the bits too.
  static PT_KERNEL PT_INLINE Bits zero() {
    Bits none = 0;
#if defined(__clang__) && defined(PT_LOOSE_MATH) && !defined(PT_DEVICE_PASS)
    asm("" : "+r"(none));
#endif
    return none;
  }
};

/// Above all numbers of a type, or below them.
template <class T>
PT_INLINE T infinite(bool is_negative) {
  if constexpr (loose_math && std::is_floating_point_v<T>) {
    return FloatBits<T>::value_of(FloatBits<T>::infinity | (is_negative ? FloatBits<T>::sign : 0));
  } else {
    return is_negative ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::infinity();
  }
}

template <class T>
PT_KERNEL PT_INLINE bool is_nan(T value) {
  if constexpr (loose_math) {
    return FloatBits<T>::is_nan(value);
  } else {
    return value != value;  // NOLINT(misc-redundant-expression): the linker may take std::isnan from any file
  }
}

template <class T>
inline constexpr bool is_float_or_double = std::is_same_v<T, float> || std::is_same_v<T, double>;

}  // namespace detail

/// The absolute value.
template <detail::Ordered T>
PT_KERNEL PT_INLINE T abs(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fabs(value);
  } else if constexpr (std::is_unsigned_v<T>) {
    return value;
  } else {
    return value < 0 ? static_cast<T>(-value) : value;
  }
}

/// The smaller value. A NaN wins over any number, and -0 is below +0.
template <detail::Ordered T>
PT_KERNEL PT_INLINE T min(T a, T b) {
  if constexpr (detail::is_float_or_double<T> && detail::loose_math) {
    using Float = detail::FloatBits<T>;
    return Float::value_of(Float::least(Float::of(a), Float::of(b)));
  } else if constexpr (detail::is_float_or_double<T>) {
    // The two choices differ only for a NaN or for zeros of opposite sign, where merging their bits gives the NaN or
    // the -0. This has no branch, so it vectorises.
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    T first = a < b ? a : b;
    const T second = b < a ? b : a;
    Bits first_bits = 0;
    Bits second_bits = 0;
    __builtin_memcpy(&first_bits, &first, sizeof(T));
    __builtin_memcpy(&second_bits, &second, sizeof(T));
    first_bits |= second_bits;
    __builtin_memcpy(&first, &first_bits, sizeof(T));
    return first;
  } else if constexpr (std::is_floating_point_v<T>) {
    if (detail::is_nan(a) || detail::is_nan(b)) return detail::is_nan(a) ? a : b;
    return a < b || (a == b && detail::FloatBits<T>::of(a) < 0) ? a : b;
  } else {
    return b < a ? b : a;
  }
}

/// The larger value. A NaN wins over any number, and +0 is above -0.
template <detail::Ordered T>
PT_KERNEL PT_INLINE T max(T a, T b) {
  if constexpr (detail::is_float_or_double<T> && detail::loose_math) {
    using Float = detail::FloatBits<T>;
    return Float::value_of(Float::least(Float::of(a) ^ Float::sign, Float::of(b) ^ Float::sign) ^ Float::sign);
  } else if constexpr (std::is_floating_point_v<T>) {
    return -parterre::min(-a, -b);
  } else {
    return a < b ? b : a;
  }
}

namespace detail {

/// Equal, where all NaNs are alike and the two zeros are not.
template <class T>
PT_KERNEL PT_INLINE bool alike(T a, T b) {
  if constexpr (std::is_floating_point_v<T> && loose_math) {
    if (is_nan(a) || is_nan(b)) return is_nan(a) && is_nan(b);
    return FloatBits<T>::of(a) == FloatBits<T>::of(b) && (is_float_or_double<T> || a == b);
  } else if constexpr (std::is_floating_point_v<T>) {
    return a == b ? (FloatBits<T>::of(a) < 0) == (FloatBits<T>::of(b) < 0) : is_nan(a) && is_nan(b);
  } else {
    return a == b;
  }
}

}  // namespace detail
}  // namespace parterre
