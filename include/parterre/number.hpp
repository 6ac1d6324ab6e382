// The number types that compiled code and generated kernels know by name.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace parterre::detail {

enum class Number : std::uint8_t { i8, i16, i32, i64, u8, u16, u32, u64, boolean, f32, f64, complex32, complex64 };

template <class T>
inline constexpr bool is_real_number =
    (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> || std::is_same_v<T, double>;

/// std::complex and its like, without the cost of their headers.
template <class T>
concept ComplexNumber = requires(const T& number) {
  requires std::is_floating_point_v<typename T::value_type> && is_real_number<typename T::value_type>;
  requires sizeof(T) == 2 * sizeof(typename T::value_type);
  number.real();
  number.imag();
};

template <class T>
inline constexpr bool is_number = is_real_number<T> || ComplexNumber<T>;

template <class T>
constexpr Number number_of() {
  static_assert(is_number<T>, "this takes integers, bool, float, double, and std::complex of the last two");
  if constexpr (ComplexNumber<T>) {
    return sizeof(T) == 8 ? Number::complex32 : Number::complex64;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? Number::f32 : Number::f64;
  } else if constexpr (std::is_same_v<T, bool>) {
    return Number::boolean;
  } else {
    return static_cast<Number>(std::countr_zero(sizeof(T)) + (std::is_signed_v<T> ? 0 : 4));
  }
}

template <class T>
constexpr std::optional<Number> number_if_any() {
  if constexpr (is_number<T>) {
    return number_of<T>();
  } else {
    return std::nullopt;
  }
}

/// What atomics, scan and sort take.
template <class T>
inline constexpr bool is_word = is_real_number<T> && sizeof(T) >= 4;

}  // namespace parterre::detail
