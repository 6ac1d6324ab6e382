// Halo exchange, and its adjoint.
#pragma once

#include <array>
#include <parterre/core/array.hpp>
#include <parterre/core/exchange.hpp>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace parterre {

/// Which shadow cells reflect and reduce_shadow act on.
struct ReflectOptions {
  /// For the profile. The default is the names of the arrays.
  std::string name{};
  /// How much of the shadow to use. The default is all of each array's.
  Widths width{};
  /// False fills the faces only, which is all that a star stencil reads.
  bool corners = true;
  /// For this call only. The default is each array's own.
  Boundaries boundary{};
  /// In each dimension whose `width` is 0, the faces also span the shadow, and bring what their sender stores there.
  /// One call per dimension then fills the corners.
  bool carry_shadows = false;
};

namespace detail {

using ArrayStates = std::span<const ArrayState* const>;

enum class HaloDirection : std::uint8_t { to_shadows, to_owners };

/// If it `blocks`, the caller waits for the result at once.
Exchange start_halo(ArrayStates arrays, const ReflectOptions& options, HaloDirection direction, bool blocks = false);

template <class T, int N>
std::array<const ArrayState*, 1> states_of(Array<T, N>& array) {
  return {{state_of(array).get()}};
}

template <class T, int N>
std::array<const ArrayState*, 1> states_of(ComponentArray<T, N>& array) {
  return {{state_of(array).get()}};
}

template <class... Arrays>
std::array<const ArrayState*, sizeof...(Arrays)> states_of(std::tuple<Arrays&...> arrays) {
  using States = std::array<const ArrayState*, sizeof...(Arrays)>;
  return std::apply([](auto&... each) { return States{detail::states_of(each).front()...}; }, arrays);
}

template <class Container>
  requires requires(Container& arrays) { detail::states_of(*std::begin(arrays)); }
ArrayStates states_of(Container&& arrays) {
  static thread_local std::vector<const ArrayState*> states;  // kept, so that a repeated call allocates nothing
  states.clear();
  for (const auto& array : arrays) states.push_back(state_of(array).get());
  return states;
}

}  // namespace detail

/// Collective. Starts to fill the shadow cells from their owners and boundaries, after earlier work on the queue.
/// `arrays` is an Array or a ComponentArray, a container of them, or std::tie(...) of any types and templates on the
/// same nodes. They share their messages. The options do not count components as a dimension.
template <class Arrays>
Exchange reflect_async(Arrays&& arrays, const ReflectOptions& options = {}) {
  return detail::start_halo(detail::states_of(std::forward<Arrays>(arrays)), options,
                            detail::HaloDirection::to_shadows);
}

/// Collective. Fills the shadow cells as reflect_async does, and waits for the messages. Later work on the queue sees
/// the new shadows.
template <class Arrays>
void reflect(Arrays&& arrays, const ReflectOptions& options = {}) {
  detail::start_halo(detail::states_of(std::forward<Arrays>(arrays)), options, detail::HaloDirection::to_shadows, true)
      .wait();
}

/// Collective. Starts to add each shadow cell that reflect would fill to the cell that it would be filled from, in a
/// fixed order. An odd mirror subtracts. Shadows keep their values. The arrays hold numbers. Ordered after earlier work
/// on the queue.
template <class Arrays>
Exchange reduce_shadow_async(Arrays&& arrays, const ReflectOptions& options = {}) {
  return detail::start_halo(detail::states_of(std::forward<Arrays>(arrays)), options, detail::HaloDirection::to_owners);
}

/// Collective. The same, and waits for the messages. Later work on the queue sees the sums.
template <class Arrays>
void reduce_shadow(Arrays&& arrays, const ReflectOptions& options = {}) {
  detail::start_halo(detail::states_of(std::forward<Arrays>(arrays)), options, detail::HaloDirection::to_owners, true)
      .wait();
}

}  // namespace parterre
