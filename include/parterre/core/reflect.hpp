// Halo exchange.
#pragma once

#include <array>
#include <memory>
#include <parterre/core/array.hpp>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace parterre {

struct ReflectOptions {
  /// How much of the shadow to fill. The default is all of each array's.
  Widths width{};
  /// False fills the faces only, which is all that a star stencil reads.
  bool corners = true;
  /// For this call only. The default is each array's own.
  Boundaries boundary{};
};

namespace detail {

struct Flight;

using ArrayStates = std::span<const ArrayState* const>;

}  // namespace detail

/// An exchange in flight, with buffers of its own. Until wait(), do not write the cells that it sends, nor touch the
/// shadow cells that it fills.
class [[nodiscard]] Exchange {
 public:
  Exchange() noexcept;
  Exchange(detail::ArrayStates arrays, const ReflectOptions& options);
  Exchange(Exchange&& other) noexcept;
  /// Waits for the exchange that it replaces.
  Exchange& operator=(Exchange&& other) noexcept;
  /// Waits, unless an exception is unwinding the stack: then the shadows are left unspecified.
  ~Exchange();

  /// Waits for the messages. Work that is queued afterwards sees the new shadows. Does nothing the second time.
  void wait();

 private:
  std::shared_ptr<detail::Context> context_;
  std::unique_ptr<detail::Flight> flight_;
  int exceptions_at_start_ = 0;
};

/// Collective. Starts to fill the shadow cells from their owners, after earlier work on the queue, with one message per
/// peer for all the arrays. They may differ in type and template. Every message is posted when this returns.
template <class... T, int... N>
Exchange reflect_async(std::tuple<Array<T, N>&...> arrays, const ReflectOptions& options = {}) {
  const auto states = [](const auto&... each) {
    return std::array<const detail::ArrayState*, sizeof...(T)>{state_of(each).get()...};
  };
  return {std::apply(states, arrays), options};
}

template <class T, int N>
Exchange reflect_async(Array<T, N>& array, const ReflectOptions& options = {}) {
  return reflect_async(std::tie(array), options);
}

/// For a number of arrays that is known only at run time.
template <class T, int N>
Exchange reflect_async(std::vector<Array<T, N>>& arrays, const ReflectOptions& options = {}) {
  static thread_local std::vector<const detail::ArrayState*> states;  // kept, so that a repeated call allocates nothing
  states.clear();
  for (const auto& array : arrays) states.push_back(state_of(array).get());
  return {states, options};
}

/// Collective. reflect_async, then wait().
template <class Arrays>
void reflect(Arrays&& arrays, const ReflectOptions& options = {}) {
  reflect_async(std::forward<Arrays>(arrays), options).wait();
}

}  // namespace parterre
