// Stencils: one generic lambda for every back end, with halos, overlap and fused time steps derived from it.
#pragma once

#include <parterre/core/stencil/erased.hpp>
#include <parterre/core/stencil/sources.hpp>
#include <parterre/core/stencil/table.hpp>

namespace parterre {

/// Collective. Runs `kernel` on every cell of `arrays`, which is std::tie(...), for `options.steps` steps, in order
/// with the queue. The kernel is pure, takes an `auto` for each array, reads at constant offsets and writes at offset
/// 0. If it returns a std::tuple of all its arrays, then after each step the k-th array takes the storage of the k-th
/// returned one. Afterwards shadows are unspecified, and views must be taken again. In the kernel, an array `a` has
/// `a(i, j, ...)` or `a(point)` for the cell at these offsets, `a[q]` for a component, `a.components()` for their
/// number, `a.index(d)` for the cell's global index, and `a.local(x)` for a variable that can hold traced values. The
/// arrays may be Arrays, ComponentArrays and Temporaries; those of fewer dimensions than the others are only read.
template <class Kernel, class... Arrays>
void run_stencil(const Kernel& kernel, const std::tuple<Arrays&...>& arrays, const StencilOptions& options = {}) {
  detail::run_stencil(detail::StencilCall<Kernel, std::tuple<Arrays&...>>(kernel, arrays).erased(), options, nullptr);
}

/// Collective, with reductions. After its arrays the kernel takes an `auto` for each operator, and calls its feed().
/// Waits for the queue, and gives every rank the results of the last step, as reduce does.
template <class Kernel, class... Arrays, class... Ops>
auto run_stencil(const Kernel& kernel, const std::tuple<Arrays&...>& arrays, const std::tuple<Ops...>& ops,
                 const StencilOptions& options = {}) {
  using Call = detail::StencilCall<Kernel, std::tuple<Arrays&...>, typename detail::FedType<Ops>::type...>;
  const detail::Reducing<std::tuple<Ops...>> reducing(ops);
  auto total = reducing.identity;
  const detail::Box order = detail::run_stencil(Call(kernel, arrays).erased(erase_feeds(reducing)), options, &total);
  return reducing.template deliver<Call::dimensions>(total, order);
}

/// Collective. The same with one operator, whose result it gives.
template <class Kernel, class... Arrays, detail::StencilOperator Op>
auto run_stencil(const Kernel& kernel, const std::tuple<Arrays&...>& arrays, const Op& op,
                 const StencilOptions& options = {}) {
  return std::get<0>(parterre::run_stencil(kernel, arrays, std::tuple<Op>(op), options));
}

/// Collective. Tells how run_stencil would run with the same arguments, and changes no array.
template <class Kernel, class... Arrays>
[[nodiscard]] StencilPlan explain_stencil(const Kernel& kernel, const std::tuple<Arrays&...>& arrays,
                                          const StencilOptions& options = {}) {
  return detail::explain_stencil(detail::StencilCall<Kernel, std::tuple<Arrays&...>>(kernel, arrays).erased(), options);
}

/// Collective. The same for a kernel with several reductions.
template <class Kernel, class... Arrays, class... Ops>
[[nodiscard]] StencilPlan explain_stencil(const Kernel& kernel, const std::tuple<Arrays&...>& arrays,
                                          const std::tuple<Ops...>& ops, const StencilOptions& options = {}) {
  using Call = detail::StencilCall<Kernel, std::tuple<Arrays&...>, typename detail::FedType<Ops>::type...>;
  const detail::Reducing<std::tuple<Ops...>> reducing(ops);
  return detail::explain_stencil(Call(kernel, arrays).erased(erase_feeds(reducing)), options);
}

/// Collective. The same for a kernel with one reduction.
template <class Kernel, class... Arrays, detail::StencilOperator Op>
[[nodiscard]] StencilPlan explain_stencil(const Kernel& kernel, const std::tuple<Arrays&...>& arrays, const Op& op,
                                          const StencilOptions& options = {}) {
  return parterre::explain_stencil(kernel, arrays, std::tuple<Op>(op), options);
}

/// Collective. Sets each cell to `function(i, j, ...)` of its global indices, which are traced values, on any back end.
/// Ordered after earlier work on the queue.
template <class T, int N, class Function>
void tabulate(Array<T, N>& array, const Function& function) {
  using Signature = detail::Signature<detail::Types<detail::TypeOfArgument<Array<T, N>>>>;
  const auto kernel = detail::tabulation(function, std::make_integer_sequence<int, N>{});
  detail::tabulate(detail::erase_stage<Signature>(kernel), state_of(array), detail::number_of<T>());
}

}  // namespace parterre
