// Describes Parterre's own operators on numbers, so that a kernel for them can be generated at run time.
#pragma once

#include <array>
#include <parterre/gpu/number.hpp>
#include <parterre/gpu/operators.hpp>
#include <span>

namespace parterre::detail {

struct BuiltinOperator {
  enum class Kind : std::uint8_t { sum, min, max, first_min, first_max };

  Kind kind;
  Number type;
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
  static constexpr bool accepts = (is_real_number<T> && is_real_number<Element>) ||
                                  (kind == BuiltinOperator::Kind::sum && ComplexNumber<T> && ComplexNumber<Element>);

  static constexpr BuiltinOperator describe() { return {kind, number_of<T>()}; }
};

template <class T>
struct Builtin<Sum<T>> : BuiltinOf<BuiltinOperator::Kind::sum, T> {};
template <class T>
struct Builtin<Min<T>> : BuiltinOf<BuiltinOperator::Kind::min, T> {};
template <class T>
struct Builtin<Max<T>> : BuiltinOf<BuiltinOperator::Kind::max, T> {};
template <class T>
struct Builtin<FirstMin<T>> : BuiltinOf<BuiltinOperator::Kind::first_min, T> {};
template <class T>
struct Builtin<FirstMax<T>> : BuiltinOf<BuiltinOperator::Kind::first_max, T> {};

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
