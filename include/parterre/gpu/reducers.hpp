// Operators as loops use them. A GPU thread add()s what the body returns to a Value. The CPU feed()s it to a Lane, has
// a row of lanes drain()ed now and then, and settle()s them into Values at the end. Values combine(), and deliver()
// gives what the caller gets.
#pragma once

#include <array>
#include <parterre/dims.hpp>
#include <parterre/gpu/exact_sum.hpp>
#include <parterre/gpu/operators.hpp>
#include <tuple>

namespace parterre::detail {

/// Gives each iteration a number that rises in the loop's sequential order. The sums may wrap on the way.
struct Numbering {
  std::uint64_t origin = 0;
  std::uint64_t weights[max_dimensions] = {};

  template <class... Indices>
  [[nodiscard]] PT_KERNEL PT_INLINE Index position(Indices... index) const {
    std::uint64_t sum = origin;
    int d = 0;
    ((sum += weights[d++] * static_cast<std::uint64_t>(index)), ...);
    return static_cast<Index>(sum);
  }
};

/// A value and its position; -1 for none.
template <class T>
struct Numbered {
  T value;
  Index position;
};

template <class Op>
struct PlainRule {
  using Value = typename Op::value_type;
  static constexpr bool locates = false;

  [[nodiscard]] Value identity() const { return op.identity(); }
  template <class Returned>
  [[nodiscard]] PT_KERNEL PT_INLINE Value accept(const Returned& returned, Index /*position*/) const {
    static_assert(!misread_by_device<Value>, "a GPU has no long double");
    static_assert(std::is_constructible_v<Value, Returned>,
                  "the body of pt::reduce must return one value that converts to the operator's type");
    return static_cast<Value>(returned);
  }
  [[nodiscard]] PT_KERNEL PT_INLINE Value combine(const Value& a, const Value& b) const { return op(a, b); }
  template <int N>
  [[nodiscard]] Value deliver(const Value& value, const Box& /*order*/) const {
    return value;
  }

  Op op;
};

/// The first or last place at which `Extreme`, which is Min or Max, has its value.
template <class Extreme, bool First>
struct LocatingRule {
  using T = typename Extreme::value_type;
  using Value = Numbered<T>;
  static constexpr bool locates = true;

  [[nodiscard]] Value identity() const { return {Extreme{}.identity(), -1}; }
  template <class Returned>
  [[nodiscard]] PT_KERNEL PT_INLINE Value accept(const Returned& returned, Index position) const {
    return {static_cast<T>(returned), position};
  }
  [[nodiscard]] PT_KERNEL PT_INLINE Value combine(const Value& a, const Value& b) const {
    if (a.position < 0 || b.position < 0) return a.position < 0 ? b : a;
    if (alike(a.value, b.value)) return (a.position < b.position) == First ? a : b;
    return alike(a.value, Extreme{}(a.value, b.value)) ? a : b;
  }
  template <int N>
  [[nodiscard]] Located<T, N> deliver(const Value& value, const Box& order) const {
    Located<T, N> result{value.value, Point<N>::filled(-1), value.position >= 0};
    Index rest = value.position;
    for (int d = N - 1; d >= 0 && result.found; rest /= order[d--].count()) {
      result.index[d] = order[d][rest % order[d].count()];
    }
    return result;
  }
};

/// A reducer whose lanes are values.
template <class Rule>
struct Folding {
  using Value = typename Rule::Value;
  using Lane = Value;
  static constexpr int exact_sums = 0;
  static constexpr bool locates = Rule::locates;

  [[nodiscard]] Value identity() const { return rule.identity(); }
  template <class Returned>
  PT_KERNEL PT_INLINE void add(Value& value, const Returned& returned, Index position, ExactTotal* /*exact*/) const {
    value = rule.combine(value, rule.accept(returned, position));
  }
  [[nodiscard]] PT_KERNEL PT_INLINE Value combine(const Value& a, const Value& b, ExactTotal* /*exact*/) const {
    return rule.combine(a, b);
  }
  template <int N>
  [[nodiscard]] auto deliver(const Value& value, const ExactTotal* /*exact*/, const Box& order) const {
    return rule.template deliver<N>(value, order);
  }

  [[nodiscard]] Lane first_lane() const { return identity(); }
  template <class Returned>
  PT_INLINE void feed(Lane& lane, const Returned& returned, Index position) const {
    add(lane, returned, position, nullptr);
  }
  void drain(Lane* /*lanes*/, Index /*count*/, std::size_t /*stride*/, ExactTotal* /*exact*/) const {}
  [[nodiscard]] Value settle(const Lane& lane) const { return lane; }

  Rule rule{};
};

template <class Op>
struct Reducer : Folding<PlainRule<Op>> {
  explicit Reducer(const Op& op) : Folding<PlainRule<Op>>{{op}} {}
};

template <class T>
struct Reducer<FirstMin<T>> : Folding<LocatingRule<Min<T>, true>> {
  explicit Reducer(FirstMin<T> /*op*/) {}
};

template <class T>
struct Reducer<FirstMax<T>> : Folding<LocatingRule<Max<T>, true>> {
  explicit Reducer(FirstMax<T> /*op*/) {}
};

template <class T>
struct Reducer<LastMin<T>> : Folding<LocatingRule<Min<T>, false>> {
  explicit Reducer(LastMin<T> /*op*/) {}
};

template <class T>
struct Reducer<LastMax<T>> : Folding<LocatingRule<Max<T>, false>> {
  explicit Reducer(LastMax<T> /*op*/) {}
};

template <class T>
struct Reducer<ExactSum<T>> {
  using Value = Expansion;
  using Lane = double;
  static constexpr int exact_sums = 1;
  static constexpr bool locates = false;

  explicit Reducer(ExactSum<T> /*op*/) {
#if defined(__FAST_MATH__) && defined(__HIP__)
    static_assert(sizeof(T) == 0,
                  "ExactSum needs each addition rounded as written: build this file without -ffast-math");
#endif
  }

  [[nodiscard]] Value identity() const { return {}; }
  template <class Returned>
  PT_KERNEL PT_INLINE void add(Value& value, const Returned& returned, Index /*position*/, ExactTotal* exact) const {
    add_exactly(value, static_cast<T>(returned), *exact);
  }
  [[nodiscard]] PT_KERNEL PT_INLINE Value combine(Value a, const Value& b, ExactTotal* exact) const {
    PT_UNROLL
    for (const double term : b.terms) {
      if (term != 0) grow(a, term, *exact);
    }
    return a;
  }
  template <int N>
  [[nodiscard]] T deliver(const Value& value, const ExactTotal* exact, const Box& /*order*/) const {
    return static_cast<T>(round_exact(*exact, value, std::is_same_v<T, float>));
  }

  [[nodiscard]] Lane first_lane() const { return 0; }
  template <class Returned>
  PT_INLINE void feed(Lane& lane, const Returned& returned, Index /*position*/) const {
    lane = static_cast<T>(returned);
  }
  void drain(Lane* lanes, Index count, std::size_t stride, ExactTotal* exact) const {
    add_all_exactly(*exact, lanes, count, stride);
  }
  [[nodiscard]] Value settle(Lane /*lane*/) const { return {}; }
};

/// What operator I of `Count` takes from what a body returns. A single value goes to every operator.
template <std::size_t I, std::size_t Count, class Returned>
PT_KERNEL PT_INLINE const Returned& share_of(const Returned& returned) {
  return returned;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the same expression
}

template <std::size_t I, std::size_t Count, class Positions, class... Returned>
PT_KERNEL PT_INLINE const auto& share_of(const Slots<Positions, Returned...>& returned) {
  static_assert(sizeof...(Returned) == Count, "return pt::values(...) with one value for each operator");
  return slot<I>(returned);
}

template <class Positions, class... Ops>
struct SeveralReducers;

template <std::size_t... I, class... Ops>
struct SeveralReducers<std::index_sequence<I...>, Ops...> {
  using Value = Values<typename Reducer<Ops>::Value...>;
  using Lane = Values<typename Reducer<Ops>::Lane...>;
  static constexpr int exact_sums = (Reducer<Ops>::exact_sums + ...);
  static constexpr bool locates = (Reducer<Ops>::locates || ...);
  template <std::size_t K>
  static constexpr int exact_before = ((I < K ? Reducer<Ops>::exact_sums : 0) + ...);

  explicit SeveralReducers(const std::tuple<Ops...>& ops) : each{{Reducer<Ops>(std::get<I>(ops))}...} {}

  [[nodiscard]] Value identity() const { return {{slot<I>(each).identity()}...}; }
  template <class Returned>
  PT_KERNEL PT_INLINE void add(Value& value, const Returned& returned, Index position, ExactTotal* exact) const {
    (slot<I>(each).add(slot<I>(value), share_of<I, sizeof...(I)>(returned), position, exact + exact_before<I>), ...);
  }
  [[nodiscard]] PT_KERNEL PT_INLINE Value combine(const Value& a, const Value& b, ExactTotal* exact) const {
    return {{slot<I>(each).combine(slot<I>(a), slot<I>(b), exact + exact_before<I>)}...};
  }
  template <int N>
  [[nodiscard]] auto deliver(const Value& value, const ExactTotal* exact, const Box& order) const {
    return std::make_tuple(slot<I>(each).template deliver<N>(slot<I>(value), exact + exact_before<I>, order)...);
  }

  [[nodiscard]] Lane first_lane() const { return {{slot<I>(each).first_lane()}...}; }
  template <class Returned>
  PT_INLINE void feed(Lane& lane, const Returned& returned, Index position) const {
    (slot<I>(each).feed(slot<I>(lane), share_of<I, sizeof...(I)>(returned), position), ...);
  }
  void drain(Lane* lanes, Index count, std::size_t stride, ExactTotal* exact) const {
    (slot<I>(each).drain(&slot<I>(*lanes), count, stride, exact + exact_before<I>), ...);
  }
  [[nodiscard]] Value settle(const Lane& lane) const { return {{slot<I>(each).settle(slot<I>(lane))}...}; }

  Values<Reducer<Ops>...> each;
};

template <class... Ops>
struct Reducer<std::tuple<Ops...>> : SeveralReducers<std::index_sequence_for<Ops...>, Ops...> {
  using SeveralReducers<std::index_sequence_for<Ops...>, Ops...>::SeveralReducers;
};

/// All that a thread or a rank has gathered.
template <class Reducer, int Sums = Reducer::exact_sums>
struct Record {
  typename Reducer::Value value;
  std::array<ExactTotal, Sums> totals{};

  ExactTotal* exact() { return totals.data(); }
};

template <class Reducer>
struct Record<Reducer, 0> {
  typename Reducer::Value value;

  ExactTotal* exact() { return nullptr; }
};

}  // namespace parterre::detail
