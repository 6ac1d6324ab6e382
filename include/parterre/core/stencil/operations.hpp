// What a stencil can compute, and what each operation gives. None traps, whatever its operands, because both arms of a
// choice are computed, and so are cells whose results are dropped.
#pragma once

#include <cmath>
#include <cstdint>
#include <parterre/math.hpp>
#include <type_traits>

// The functions of <cmath> that have the same name in CUDA, HIP and OpenCL C.
// clang-format off
#define PT_UNARY_FUNCTIONS(X)                                                                                     \
  X(sqrt) X(cbrt) X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos)   \
  X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc) X(floor) X(ceil) X(trunc) X(round)
#define PT_BINARY_FUNCTIONS(X) X(pow) X(atan2) X(hypot) X(fmod) X(copysign)

// Every operation: its name, the number of its operands, their Domain, and its time in additions.
#define PT_OPERATIONS                           \
  PT_OPERATION(parameter, 0, special, 0)        \
  PT_OPERATION(constant, 0, special, 0)         \
  PT_OPERATION(read, 0, special, 0)             \
  PT_OPERATION(index, 0, special, 0)            \
  PT_OPERATION(step, 0, special, 0)             \
  PT_OPERATION(lookup, 1, special, 0)           \
  PT_OPERATION(source, 1, special, 4)           \
  PT_OPERATION(convert, 1, special, 1)          \
  PT_OPERATION(reinterpret, 1, special, 1)      \
  PT_OPERATION(where, 3, special, 1)            \
  PT_OPERATION(negate, 1, numbers, 1)           \
  PT_OPERATION(abs, 1, numbers, 1)              \
  PT_OPERATION(add, 2, numbers, 1)              \
  PT_OPERATION(subtract, 2, numbers, 1)         \
  PT_OPERATION(multiply, 2, numbers, 1)         \
  PT_OPERATION(divide, 2, numbers, 10)          \
  PT_OPERATION(min, 2, numbers, 1)              \
  PT_OPERATION(max, 2, numbers, 1)              \
  PT_OPERATION(less, 2, numbers, 1)             \
  PT_OPERATION(less_equal, 2, numbers, 1)       \
  PT_OPERATION(equal, 2, numbers, 1)            \
  PT_OPERATION(not_equal, 2, numbers, 1)        \
  PT_OPERATION(remainder, 2, integers, 10)      \
  PT_OPERATION(bit_and, 2, integers, 1)         \
  PT_OPERATION(bit_or, 2, integers, 1)          \
  PT_OPERATION(bit_xor, 2, integers, 1)         \
  PT_OPERATION(shift_left, 2, integers, 1)      \
  PT_OPERATION(shift_right, 2, integers, 1)     \
  PT_OPERATION(multiply_halves, 2, integers, 1) \
  PT_OPERATION(fma, 3, floats, 1)               \
  PT_UNARY_FUNCTIONS(PT_UNARY_OPERATION)        \
  PT_BINARY_FUNCTIONS(PT_BINARY_OPERATION)
#define PT_UNARY_OPERATION(name) PT_OPERATION(name, 1, floats, 20)
#define PT_BINARY_OPERATION(name) PT_OPERATION(name, 2, floats, 30)
// clang-format on

namespace parterre::detail {

template <class>
inline constexpr bool never = false;

#define PT_OPERATION(name, operands, domain, cost) name,
enum class Operation : std::uint8_t { PT_OPERATIONS };
#undef PT_OPERATION

/// What an operation takes. Unless it is special, all its operands have one type, and compute() defines it.
enum class Domain : std::uint8_t { special, numbers, integers, floats };

struct OperationTraits {
  const char* name;
  int operands;
  Domain domain;
  int cost;
};

#define PT_OPERATION(name, operands, domain, cost) OperationTraits{#name, operands, Domain::domain, cost},
inline constexpr OperationTraits operation_traits[] = {PT_OPERATIONS};
#undef PT_OPERATION

constexpr OperationTraits traits_of(Operation operation) { return operation_traits[static_cast<int>(operation)]; }

/// Integers wrap around.
template <class T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<decltype(T{} + 0)>,
                                             std::type_identity<T>>::type;

/// Keeps a product from being fused with a sum, also in a helper function that is not inlined.
template <class T>
PT_INLINE T rounded(T product) {
#if defined(__GNUC__) && __GNUC__ >= 12 && !defined(__clang__) && !defined(__CUDACC__)
  if constexpr (std::is_floating_point_v<T>) return __builtin_assoc_barrier(product);
#endif
  return product;
}

template <Operation Op, class T>
PT_INLINE T compute_on_floats(T a, T b, T c) {
#define PT_CALL_UNARY(name) \
  if constexpr (Op == Operation::name) return std::name(a);
#define PT_CALL_BINARY(name) \
  if constexpr (Op == Operation::name) return std::name(a, b);
  PT_UNARY_FUNCTIONS(PT_CALL_UNARY)
  PT_BINARY_FUNCTIONS(PT_CALL_BINARY)
#undef PT_CALL_UNARY
#undef PT_CALL_BINARY
  if constexpr (Op == Operation::fma) return std::fma(a, b, c);
}

template <Operation Op, class T>
PT_INLINE T compute_on_integers(T a, T b) {
  using enum Operation;
  if constexpr (Op == bit_and) {
    return a & b;
  } else if constexpr (Op == bit_or) {
    return a | b;
  } else if constexpr (Op == bit_xor) {
    return a ^ b;
  } else if constexpr (Op == shift_left) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) << (b & T{8 * sizeof(T) - 1}));
  } else if constexpr (Op == shift_right) {
    return a >> (b & T{8 * sizeof(T) - 1});
  } else if constexpr (Op == multiply_halves) {
    // The whole product of the operands' lower halves.
    constexpr auto half = ~Wrapping<T>{0} >> (4 * sizeof(T));
    return static_cast<T>((static_cast<Wrapping<T>>(a) & half) * (static_cast<Wrapping<T>>(b) & half));
  } else if constexpr (Op == divide || Op == remainder) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == static_cast<T>(-1))
      return Op == divide ? static_cast<T>(0 - static_cast<Wrapping<T>>(a)) : 0;
    return Op == divide ? a / b : a % b;
  } else {
    static_assert(never<T>, "define this operation here");
  }
}

/// For operands that C++ has promoted. Those that the operation does not take are ignored.
template <Operation Op, class T>
PT_INLINE auto compute(T a, T b = {}, T c = {}) {
#if defined(__clang__)
#pragma clang fp contract(off)
#endif
  constexpr Domain domain = traits_of(Op).domain;
  if constexpr (domain == Domain::floats) {
    return compute_on_floats<Op>(a, b, c);
  } else if constexpr (domain == Domain::integers || (Op == Operation::divide && std::is_integral_v<T>)) {
    return compute_on_integers<Op>(a, b);
  } else if constexpr (Op == Operation::less || Op == Operation::less_equal) {
    return Op == Operation::less ? a < b : a <= b;
  } else if constexpr (Op == Operation::equal || Op == Operation::not_equal) {
    return Op == Operation::equal ? a == b : a != b;
  } else if constexpr (Op == Operation::min || Op == Operation::max) {
    return Op == Operation::min ? parterre::min(a, b) : parterre::max(a, b);
  } else if constexpr (Op == Operation::divide) {
    return a / b;
  } else if constexpr (Op == Operation::multiply) {
    return rounded(static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b)));
  } else if constexpr (Op == Operation::subtract) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
  } else if constexpr (Op == Operation::add) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  } else if constexpr (Op != Operation::negate && Op != Operation::abs) {
    static_assert(never<T>, "define this operation here");
  } else if constexpr (std::is_floating_point_v<T>) {
    return Op == Operation::negate ? -a : std::fabs(a);
  } else {
    return Op == Operation::negate || compute<Operation::less>(a, T{0}) ? compute<Operation::subtract>(T{0}, a) : a;
  }
}

}  // namespace parterre::detail
