// Describes operators on numbers, so that a kernel for them can be generated at run time.
#pragma once

#include <array>
#include <parterre/gpu/reducers.hpp>
#include <parterre/number.hpp>
#include <span>

namespace parterre::detail {

struct BuiltinOperator {
  enum class Kind : std::uint8_t {
    sum,
    product,
    min,
    max,
    bit_and,
    bit_or,
    bit_xor,
    exact_sum,
    first_min,
    first_max,
    last_min,
    last_max,
    own
  };

  Kind kind;
  Number type;
  /// Of an operator of the user's own: C, in terms of a and b.
  const char* expression = nullptr;
};

/// Its value is a struct with one member per operator, as Reducer lays it out.
struct BuiltinReduction {
  Number element;
  std::span<const BuiltinOperator> operators;
};

template <class Op>
struct Builtin {
  template <class Element>
  static constexpr bool accepts = false;
};

template <BuiltinOperator::Kind kind, class T>
struct BuiltinOf {
  template <class Element>
  static constexpr bool accepts =
      (is_real_number<T> && is_real_number<Element>) ||
      (kind <= BuiltinOperator::Kind::product && ComplexNumber<T> && ComplexNumber<Element>);

  static constexpr BuiltinOperator describe() { return {kind, number_of<T>()}; }
};

template <class T>
struct Builtin<Sum<T>> : BuiltinOf<BuiltinOperator::Kind::sum, T> {};
template <class T>
struct Builtin<Product<T>> : BuiltinOf<BuiltinOperator::Kind::product, T> {};
template <class T>
struct Builtin<Min<T>> : BuiltinOf<BuiltinOperator::Kind::min, T> {};
template <class T>
struct Builtin<Max<T>> : BuiltinOf<BuiltinOperator::Kind::max, T> {};
template <class T>
struct Builtin<BitAnd<T>> : BuiltinOf<BuiltinOperator::Kind::bit_and, T> {};
template <class T>
struct Builtin<BitOr<T>> : BuiltinOf<BuiltinOperator::Kind::bit_or, T> {};
template <class T>
struct Builtin<BitXor<T>> : BuiltinOf<BuiltinOperator::Kind::bit_xor, T> {};
template <class T>
struct Builtin<ExactSum<T>> : BuiltinOf<BuiltinOperator::Kind::exact_sum, T> {};
template <class T>
struct Builtin<FirstMin<T>> : BuiltinOf<BuiltinOperator::Kind::first_min, T> {};
template <class T>
struct Builtin<FirstMax<T>> : BuiltinOf<BuiltinOperator::Kind::first_max, T> {};
template <class T>
struct Builtin<LastMin<T>> : BuiltinOf<BuiltinOperator::Kind::last_min, T> {};
template <class T>
struct Builtin<LastMax<T>> : BuiltinOf<BuiltinOperator::Kind::last_max, T> {};

template <class Op>
  requires requires { Op::expression; }
struct Builtin<Op> : BuiltinOf<BuiltinOperator::Kind::own, typename Op::value_type> {
  static constexpr BuiltinOperator describe() {
    return {BuiltinOperator::Kind::own, number_of<typename Op::value_type>(), Op::expression};
  }
};

template <class Element, class Op>
inline constexpr bool is_builtin = Builtin<Op>::template accepts<Element>;
template <class Element, class... Ops>
inline constexpr bool is_builtin<Element, std::tuple<Ops...>> = (Builtin<Ops>::template accepts<Element> && ...);

template <class Op>
inline constexpr std::array builtin_operators{Builtin<Op>::describe()};
template <class... Ops>
inline constexpr std::array builtin_operators<std::tuple<Ops...>>{Builtin<Ops>::describe()...};

template <class Element, class Op>
BuiltinReduction describe_reduction() {
  return {number_of<Element>(), builtin_operators<Op>};
}

}  // namespace parterre::detail
