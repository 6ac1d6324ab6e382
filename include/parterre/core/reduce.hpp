#pragma once

#include <memory>
#include <parterre/core/array.hpp>
#include <parterre/core/collectives.hpp>
#include <parterre/gpu/erased_loop.hpp>
#include <parterre/gpu/launch.hpp>

namespace parterre {
namespace detail {

class LocalReduction;

/// This rank's part of a reduction. Borrows work space from the runtime for as long as it lives.
class ReductionState {
 public:
  /// Locations count through `order`.
  ReductionState(const Nodes& nodes, const ErasedReducer& reducer, const Box& order);
  ReductionState(const ReductionState&) = delete;
  ReductionState& operator=(const ReductionState&) = delete;
  ~ReductionState();

  [[nodiscard]] const Nodes& nodes() const { return nodes_; }
  [[nodiscard]] const Box& order() const { return order_; }

  void add(const LoopDomain& domain, const ErasedReduce& body, const LoopOptions& options);
  /// Collective. The section is the order.
  void add_cells(const ArrayState& array, const ErasedCells& how, const LoopOptions& options);
  /// Waits for the queue, writes the Record, and starts afresh.
  void take_local_result(void* record);
  /// Collective. The same, combined over the nodes.
  void take_result(void* record);

 private:
  Nodes nodes_;
  ErasedReducer reducer_;
  Box order_;
  std::unique_ptr<LocalReduction> local_;
  /// Of the last loop, to which the profile adds the collective.
  int profile_row_ = -1;
};

template <int N, class Op>
auto result_of(ReductionState& state, const Reducing<Op>& reducing) {
  auto total = reducing.identity;
  state.take_result(&total);
  return reducing.template deliver<N>(total, state.order());
}

template <int N, class Op>
auto pending_result_of(ReductionState& state, const Reducing<Op>& reducing) {
  auto total = reducing.identity;
  state.take_local_result(&total);
  return start_total<N>(state.nodes(), reducing, total, state.order());
}

inline namespace PT_COMPILER_NAMESPACE {

template <bool Async, class T, int N, class Op>
auto reduce_cells(const ArraySection<T, N>& section, const Op& op, const ErasedCells& how, const LoopOptions& options) {
  const Reducing<Op> reducing(op);
  const ErasedSection& cells = erased(section);
  ReductionState state(nodes_of(*template_of(*cells.array)), reducing.erased(), cells.box);
  state.add_cells(*cells.array, how, options);
  if constexpr (Async) {
    return pending_result_of<N>(state, reducing);
  } else {
    return result_of<N>(state, reducing);
  }
}

}  // namespace PT_COMPILER_NAMESPACE
}  // namespace detail

inline namespace PT_COMPILER_NAMESPACE {

/// One reduction over several loops, with one wait and one collective at the end. This is how a loop that reduces
/// overlaps with an exchange: add the interior, wait for the halo, add the margin.
/// `Op` is an operator such as Sum<double>, or a std::tuple of them. `N` is the number of indices of a location.
template <class Op, int N = 0>
class Reduction {
 public:
  /// A reduction on these nodes, for operators without a location. Not collective.
  Reduction(const Nodes& nodes, const Op& op) : reducing_(op), state_(nodes, reducing_.erased(), {}) {
    static_assert(!detail::Reducer<Op>::locates,
                  "a location needs an order: make the Reduction from a section or a template");
  }

  /// Not collective. On the nodes of `whole`, within which all loops lie, and whose order decides what is first.
  Reduction(const Iterations<N>& whole, const Op& op)
      : reducing_(op), state_(detail::nodes_of(*domain_of(whole).owner), reducing_.erased(), domain_of(whole).order) {}

  /// Not collective. The same for all indices of a template.
  template <int M>
    requires(M == N)
  Reduction(const Template<M>& whole, const Op& op) : Reduction(whole.section(), op) {}

  /// Not collective. As forall, and what `body` returns joins the result, in the same kernel. With a tuple of operators
  /// it returns pt::values(...), or one value for all. A replicated index runs on each of its owners, and counts once.
  template <int M, class Body>
  void add(const Iterations<M>& iterations, const Body& body, const LoopOptions& options = {}) {
    static_assert(M == N || !detail::Reducer<Op>::locates,
                  "the loop must have as many dimensions as the Reduction's section");
    state_.add(domain_of(iterations), detail::erase_reduce<M, detail::Reducer<Op>>(body), options);
  }

  /// Not collective. The same over all indices of a template.
  template <int M, class Body>
  void add(const Template<M>& grid, const Body& body, const LoopOptions& options = {}) {
    add(grid.section(), body, options);
  }

  /// Collective. Waits for the queue, and gives every rank the same value (or tuple) for what was added since the last
  /// call; the identity if that is nothing.
  [[nodiscard]] auto result() { return detail::result_of<N>(state_, reducing_); }
  /// Collective. The same as a Pending, which may outlive this.
  [[nodiscard]] auto result_async() { return detail::pending_result_of<N>(state_, reducing_); }

 private:
  detail::Reducing<Op> reducing_;
  detail::ReductionState state_;
};

/// Takes the number of a location's indices from the template.
template <int N, class Op>
Reduction(const Template<N>&, const Op&) -> Reduction<Op, N>;

/// Collective. Combines what `body(i, j, ...)` returns for all ranks' iterations, and gives every rank the result.
/// Ordered after earlier work on the queue, and waits for it.
template <int N, class Op, class Body>
auto reduce(const Iterations<N>& iterations, const Op& op, const Body& body, const LoopOptions& options = {}) {
  Reduction<Op, N> reduction(iterations, op);
  reduction.add(iterations, body, options);
  return reduction.result();
}

/// Collective. The same as a Pending.
template <int N, class Op, class Body>
auto reduce_async(const Iterations<N>& iterations, const Op& op, const Body& body, const LoopOptions& options = {}) {
  Reduction<Op, N> reduction(iterations, op);
  reduction.add(iterations, body, options);
  return reduction.result_async();
}

/// Collective. Over all indices of a template.
template <int N, class Op, class Body>
auto reduce(const Template<N>& grid, const Op& op, const Body& body, const LoopOptions& options = {}) {
  return parterre::reduce(grid.section(), op, body, options);
}

/// Collective. The same as a Pending.
template <int N, class Op, class Body>
auto reduce_async(const Template<N>& grid, const Op& op, const Body& body, const LoopOptions& options = {}) {
  return parterre::reduce_async(grid.section(), op, body, options);
}

/// Collective. Reduces the cells of an Array or an ArraySection, without their shadows. Parterre's own operators on
/// numbers work on every back end, and need no device compiler. Waits for the queue.
template <detail::Distributed Cells, class Op>
PT_INLINE auto reduce(const Cells& cells, const Op& op, const LoopOptions& options = {}) {
  return detail::reduce_cells<false>(detail::as_section(cells), op, detail::erase_cells<detail::CellType<Cells>, Op>(),
                                     options);
}

/// Collective. The same as a Pending.
template <detail::Distributed Cells, class Op>
PT_INLINE auto reduce_async(const Cells& cells, const Op& op, const LoopOptions& options = {}) {
  return detail::reduce_cells<true>(detail::as_section(cells), op, detail::erase_cells<detail::CellType<Cells>, Op>(),
                                    options);
}

}  // namespace PT_COMPILER_NAMESPACE
}  // namespace parterre
