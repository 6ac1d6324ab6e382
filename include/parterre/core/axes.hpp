// Reductions over some of an array's dimensions, and the values at chosen places. An operand is an Array, a
// ComponentArray or an ArraySection of any distribution. Each call is collective over the nodes of all operands.
#pragma once

#include <parterre/core/axis_blocks.hpp>
#include <parterre/core/component_array.hpp>
#include <parterre/core/intrinsics.hpp>
#include <tuple>

namespace parterre {

/// Which dimensions reduce_into and pick_into remove.
struct AxisOptions {
  /// Dimensions of the source. By default, those that the destination lacks by its alignment and its shape.
  std::vector<int> over{};
};

namespace detail {

/// `to` has the values, and then the indices of a location.
void reduce_into(std::span<const ErasedSection> to, const ErasedSection& from, const ErasedAxisFold& fold,
                 const AxisOptions& options);
void pick_into(const ErasedSection& to, const ErasedSection& from, std::span<const ErasedSection> indices,
               const AxisOptions& options);
void values_at(std::span<const ErasedSection> cells, std::span<void* const> values);

template <class Op, class To>
constexpr void check_result_type() {
  static_assert(Builtin<Op>::describe().type == number_of<CellType<To>>(),
                "the destination of reduce_into must hold the operator's type");
}

template <class... Indices>
constexpr void check_index_types() {
  static_assert((std::is_same_v<CellType<Indices>, Index> && ...), "these indices are arrays of pt::Index");
}

}  // namespace detail

/// Collective. Reduces `from` over some of its dimensions, and sets each cell of `to` to the result at its indices in
/// the others. `op` is one operator on numbers; ExactSum gives the same bits on any rank count. Ordered after earlier
/// work on the queue, and may wait for it. Shadows are not changed.
template <detail::Distributed To, detail::Distributed From, class Op>
PT_INLINE void reduce_into(To&& to, const From& from, const Op& op, const AxisOptions& options = {}) {
  static_assert(!detail::Reducer<Op>::locates, "a location goes into std::tie(values, indices...)");
  const detail::Reducing<Op> reducing(op);
  const detail::ErasedAxisFold fold = detail::erase_axis_fold<detail::CellType<From>>(reducing);
  detail::check_result_type<Op, To>();
  detail::reduce_into(std::array{detail::writable(to)}, detail::readable(from), fold, options);
}

/// Collective. The same with FirstMin, FirstMax, LastMin or LastMax. `to` is std::tie of an array for the extremes, and
/// one for their global index in each dimension that is removed. Without any cells, the indices are -1.
template <detail::Distributed To, detail::Distributed... Indices, detail::Distributed From, class Op>
PT_INLINE void reduce_into(const std::tuple<To&, Indices&...>& to, const From& from, const Op& op,
                           const AxisOptions& options = {}) {
  static_assert(detail::Reducer<Op>::locates, "only FirstMin, FirstMax, LastMin and LastMax give indices");
  const detail::Reducing<Op> reducing(op);
  const detail::ErasedAxisFold fold = detail::erase_axis_fold<detail::CellType<From>>(reducing);
  detail::check_result_type<Op, To>();
  detail::check_index_types<Indices...>();
  const auto erase = [](auto&... each) { return std::array{detail::writable(each)...}; };
  detail::reduce_into(std::apply(erase, to), detail::readable(from), fold, options);
}

/// Collective. Takes one cell from each column of `from`, as in to(i, j) = from(i, j, k(i, j)). `indices` is std::tie
/// of an array of global indices for each dimension that is removed, in the shape of `to`. Waits for the queue. Throws
/// on every rank if an index lies outside `from`, and then leaves `to` as it is.
template <detail::Distributed To, detail::Distributed From, detail::Distributed... Indices>
void pick_into(To&& to, const From& from, const std::tuple<Indices&...>& indices, const AxisOptions& options = {}) {
  detail::check_same_elements<To, From>();
  detail::check_index_types<Indices...>();
  const auto erase = [](const auto&... each) { return std::array{detail::readable(each)...}; };
  detail::pick_into(detail::writable(to), detail::readable(from), std::apply(erase, indices), options);
}

/// Collective over the arrays' nodes, which are the same. Gives every rank their values at one index, such as that of a
/// Located, with one wait for the queue and one collective.
template <int N, class... T>
[[nodiscard]] std::tuple<T...> values_at(const Point<N>& index, const Array<T, N>&... arrays) {
  std::tuple<T...> found{detail::blank<T>()...};
  const auto places = [](T&... each) { return std::array{static_cast<void*>(&each)...}; };
  detail::values_at(std::array{detail::select(state_of(arrays), detail::to_dims(index))...}, std::apply(places, found));
  return found;
}

}  // namespace parterre
