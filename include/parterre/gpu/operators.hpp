// Reduction operators. Each has a value_type, an identity, and a call that combines two values.
#pragma once

#include <cstddef>
#include <limits>
#include <parterre/index.hpp>
#include <parterre/math.hpp>
#include <tuple>
#include <utility>

namespace parterre {

template <class T>
struct Sum {
  using value_type = T;
  [[nodiscard]] T identity() const { return T{}; }
  PT_KERNEL PT_INLINE T operator()(const T& a, const T& b) const { return static_cast<T>(a + b); }
};

/// A NaN anywhere makes the result NaN, and -0 is below +0.
template <class T>
struct Min {
  using value_type = T;
  [[nodiscard]] T identity() const {
    using Limits = std::numeric_limits<T>;
    static_assert(Limits::is_specialized, "pt::Min needs a number type");
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  }
  PT_KERNEL PT_INLINE T operator()(T a, T b) const { return parterre::min(a, b); }
};

/// A NaN anywhere makes the result NaN, and +0 is above -0.
template <class T>
struct Max {
  using value_type = T;
  [[nodiscard]] T identity() const {
    using Limits = std::numeric_limits<T>;
    static_assert(Limits::is_specialized, "pt::Max needs a number type");
    if constexpr (Limits::has_infinity) {
      return -Limits::infinity();
    } else {
      return Limits::lowest();
    }
  }
  PT_KERNEL PT_INLINE T operator()(T a, T b) const { return parterre::max(a, b); }
};

/// The least value and where it first occurs. A NaN is the extreme, and -0 is below +0.
template <class T>
struct FirstMin {};

/// The greatest value and where it first occurs. A NaN is the extreme, and +0 is above -0.
template <class T>
struct FirstMax {};

/// The result of FirstMin or FirstMax.
template <class T, int N>
struct Located {
  T value;
  Point<N> index;
  /// False if there were no values; `value` is then the identity of Min or Max.
  bool found;
};

namespace detail {

/// A value and its place in the sequential order; -1 for none.
template <class T>
struct Numbered {
  T value;
  Index position;
};

template <class T>
inline constexpr bool is_numbered = false;
template <class T>
inline constexpr bool is_numbered<Numbered<T>> = true;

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

/// One operator, as loops use it: `accept` takes what the body returns, and `deliver` gives what the caller gets.
template <class Op>
struct Reducer {
  using Value = typename Op::value_type;

  explicit Reducer(const Op& given) : op(given) {}

  [[nodiscard]] Value identity() const { return op.identity(); }
  template <class Returned>
  [[nodiscard]] PT_KERNEL PT_INLINE Value accept(const Returned& returned) const {
    static_assert(!misread_by_device<Value>, "a GPU has no long double");
    static_assert(std::is_constructible_v<Value, Returned>,
                  "the body of pt::reduce must return one value that converts to the operator's type");
    return static_cast<Value>(returned);
  }
  template <class T>
  [[nodiscard]] PT_KERNEL PT_INLINE Value accept(const Numbered<T>& returned) const {
    return accept(returned.value);
  }
  [[nodiscard]] PT_KERNEL PT_INLINE Value combine(const Value& a, const Value& b) const { return op(a, b); }
  [[nodiscard]] Value deliver(const Value& value) const { return value; }

  Op op;
};

/// The first place at which `Extreme`, which is Min or Max, has its value. The order of combining does not matter.
template <class Extreme>
struct FirstReducer {
  using T = typename Extreme::value_type;
  using Value = Numbered<T>;

  [[nodiscard]] Value identity() const { return {Extreme{}.identity(), -1}; }
  template <class Returned>
  [[nodiscard]] PT_KERNEL PT_INLINE Value accept(const Returned& returned) const {
    static_assert(is_numbered<Returned>, "FirstMin and FirstMax reduce a device buffer: use Queue::reduce");
    return {static_cast<T>(returned.value), returned.position};
  }
  [[nodiscard]] PT_KERNEL PT_INLINE Value combine(const Value& a, const Value& b) const {
    if (a.position < 0 || b.position < 0) return a.position < 0 ? b : a;
    if (alike(a.value, b.value)) return a.position < b.position ? a : b;
    return alike(a.value, Extreme{}(a.value, b.value)) ? a : b;
  }
  [[nodiscard]] Located<T, 1> deliver(const Value& value) const {
    return {value.value, {value.position}, value.position >= 0};
  }
};

template <class T>
struct Reducer<FirstMin<T>> : FirstReducer<Min<T>> {
  explicit Reducer(FirstMin<T> /*op*/) {}
};

template <class T>
struct Reducer<FirstMax<T>> : FirstReducer<Max<T>> {
  explicit Reducer(FirstMax<T> /*op*/) {}
};

template <class Positions, class... Ops>
struct SeveralReducers;

template <std::size_t... I, class... Ops>
struct SeveralReducers<std::index_sequence<I...>, Ops...> {
  using Value = Values<typename Reducer<Ops>::Value...>;

  explicit SeveralReducers(const std::tuple<Ops...>& ops) : each{{Reducer<Ops>(std::get<I>(ops))}...} {}

  [[nodiscard]] Value identity() const { return {{slot<I>(each).identity()}...}; }
  template <class Positions, class... Returned>
  [[nodiscard]] PT_KERNEL PT_INLINE Value accept(const Slots<Positions, Returned...>& returned) const {
    static_assert(sizeof...(Returned) == sizeof...(Ops), "return pt::values(...) with one value for each operator");
    return {{slot<I>(each).accept(slot<I>(returned))}...};
  }
  /// A single value goes to every operator.
  template <class Returned>
  [[nodiscard]] PT_KERNEL PT_INLINE Value accept(const Returned& returned) const {
    return {{slot<I>(each).accept(returned)}...};
  }
  [[nodiscard]] PT_KERNEL PT_INLINE Value combine(const Value& a, const Value& b) const {
    return {{slot<I>(each).combine(slot<I>(a), slot<I>(b))}...};
  }
  [[nodiscard]] auto deliver(const Value& value) const { return std::tuple(slot<I>(each).deliver(slot<I>(value))...); }

  Values<Reducer<Ops>...> each;
};

template <class... Ops>
struct Reducer<std::tuple<Ops...>> : SeveralReducers<std::index_sequence_for<Ops...>, Ops...> {
  using SeveralReducers<std::index_sequence_for<Ops...>, Ops...>::SeveralReducers;
};

}  // namespace detail

/// What the body of a reduction with a tuple of operators returns: one value for each.
template <class... T>
PT_KERNEL PT_INLINE detail::Values<T...> values(T... each) {
  return {{each}...};
}

}  // namespace parterre
