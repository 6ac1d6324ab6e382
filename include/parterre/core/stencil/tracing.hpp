// Calls a kernel once, to record what it does.
#pragma once

#include <parterre/core/stencil/arguments.hpp>

namespace parterre::detail {

// These add to the graph that this thread is tracing. Mistakes are reported once it is whole.
int trace_read(int array, Number type, const Index* offsets);
int trace_index(int dimension);
void trace_write(int array, const Index* offsets, int value);
void trace_feed(int reduction, int value);
void trace_returned(int array);

template <class T>
struct TracingAccess {
  using Mode = Tracing;

  template <int N>
  [[nodiscard]] int load(const Point<N>& offsets) const {
    return trace_read(position, number_of<T>(), offsets.begin());
  }
  template <int N>
  void store(const Point<N>& offsets, int value) const {
    trace_write(position, offsets.begin(), value);
  }
  [[nodiscard]] static int index(int dimension) { return trace_index(dimension); }
  void feed(int value) const { trace_feed(position, value); }

  int position;
};

struct TracingMaker {
  template <class T>
  [[nodiscard]] TracingAccess<T> array(int position) const {
    return {position};
  }
  template <class T>
  [[nodiscard]] TracingAccess<T> reduction(int number) const {
    return {number};
  }
};

template <class T>
inline constexpr bool is_array_argument = false;
template <class T, int N, class Access>
inline constexpr bool is_array_argument<ArrayArgument<T, N, Access>> = true;

template <class Returned>
inline constexpr bool is_permutation = false;
template <template <class...> class Tuple, class... Arguments>
// NOLINTNEXTLINE(misc-redundant-expression): arguments may have one type
inline constexpr bool is_permutation<Tuple<Arguments...>> = (is_array_argument<Arguments> && ...);

template <class Signature, class Kernel>
PT_STENCIL_DRIVER void trace_kernel(const void* erased) {
  const auto& kernel = *static_cast<const Kernel*>(erased);
  using Returned = decltype(Signature::call(kernel, TracingMaker{}));
  static_assert(std::is_void_v<Returned> || is_permutation<Returned>,
                "a stencil's kernel returns nothing, or a std::tuple (not std::tie) of its array arguments");
  if constexpr (is_permutation<Returned>) {
    std::apply([](const auto&... arrays) { (trace_returned(arrays.access.position), ...); },
               Signature::call(kernel, TracingMaker{}));
  } else {
    Signature::call(kernel, TracingMaker{});
  }
}

}  // namespace parterre::detail
