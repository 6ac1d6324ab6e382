#pragma once

#include <memory>
#include <parterre/core/array.hpp>
#include <parterre/gpu/builtin_reduction.hpp>
#include <parterre/gpu/erased_loop.hpp>
#include <parterre/gpu/launch.hpp>
#include <parterre/gpu/operators.hpp>

namespace parterre {
namespace detail {

class LocalReduction;

/// Borrows work space from the runtime for as long as it lives.
class ReductionState {
 public:
  ReductionState(const Nodes& nodes, const ErasedReducer& reducer);
  ReductionState(const ReductionState&) = delete;
  ReductionState& operator=(const ReductionState&) = delete;
  ~ReductionState();

  void add(const LoopDomain& domain, const ErasedReduce& body, const LoopOptions& options);
  /// Collective, and the only addition to a result. Beyond the host back end it runs the library's own kernel.
  void add_cells(const ArrayState& array, const Box& section, const BuiltinReduction& builtin,
                 const ErasedReduce& on_host, const LoopOptions& options);
  void take_result(void* value);

 private:
  std::shared_ptr<Context> context_;
  ErasedReducer reducer_;
  std::unique_ptr<LocalReduction> local_;
};

}  // namespace detail

inline namespace PT_COMPILER_NAMESPACE {

/// One reduction over several loops, with one wait and one collective at the end. This is how a loop that reduces
/// overlaps with an exchange: add the interior, wait for the halo, add the margin.
/// `Op` is an operator such as Sum<double>, or a std::tuple of them.
template <class Op>
class Reduction {
  using Reducer = detail::Reducer<Op>;

 public:
  /// Not collective.
  Reduction(const Nodes& nodes, const Op& op)
      : reducer_(op), identity_(reducer_.identity()), state_(nodes, detail::erase_reducer(reducer_, identity_)) {}

  /// As forall, and what `body` returns joins the result, in the same kernel. With a tuple of operators it returns
  /// pt::values(...), or one value for all.
  template <int N, class Body>
  void add(const Iterations<N>& iterations, const Body& body, const LoopOptions& options = {}) {
    state_.add(domain_of(iterations), detail::erase_reduce<N, Reducer>(body), options);
  }

  template <int N, class Body>
  void add(const Template<N>& grid, const Body& body, const LoopOptions& options = {}) {
    add(grid.section(), body, options);
  }

  /// Collective. Waits for the queue, and gives every rank the same value (or tuple) for what was added since the last
  /// call; the identity if that is nothing.
  [[nodiscard]] auto result() {
    typename Reducer::Value value = identity_;
    state_.take_result(&value);
    return reducer_.deliver(value);
  }

 private:
  Reducer reducer_;
  typename Reducer::Value identity_;
  detail::ReductionState state_;
};

/// Collective. A Reduction over one loop.
template <int N, class Op, class Body>
auto reduce(const Iterations<N>& iterations, const Op& op, const Body& body, const LoopOptions& options = {}) {
  Reduction<Op> reduction(detail::nodes_of(*domain_of(iterations).owner), op);
  reduction.add(iterations, body, options);
  return reduction.result();
}

template <int N, class Op, class Body>
auto reduce(const Template<N>& grid, const Op& op, const Body& body, const LoopOptions& options = {}) {
  return parterre::reduce(grid.section(), op, body, options);
}

/// Collective. Reduces the cells themselves, without their shadows. Parterre's own operators on numbers work on every
/// back end, and need no device compiler.
template <class T, int N, class Op>
auto reduce(const ArraySection<T, N>& section, const Op& op, const LoopOptions& options = {}) {
  using Element = std::remove_const_t<T>;
  // A view is a body that returns its cell.
  const ReadOnlyView<Element, N> cells(detail::typed_view<const T, N>(*state_of(section)));
  if constexpr (detail::is_builtin<Element, Op>) {
    const detail::Reducer<Op> reducer(op);
    const auto identity = reducer.identity();
    const detail::ArrayState& array = *state_of(section);
    detail::ReductionState state(detail::nodes_of(*detail::template_of(array)),
                                 detail::erase_reducer(reducer, identity));
    state.add_cells(array, box_of(section), detail::describe_reduction<Element, Op>(),
                    detail::erase_host_reduce<N, detail::Reducer<Op>>(cells), options);
    auto value = identity;
    state.take_result(&value);
    return reducer.deliver(value);
  } else {
    return parterre::reduce(section.indices(), op, cells, options);
  }
}

template <class T, int N, class Op>
auto reduce(const Array<T, N>& array, const Op& op, const LoopOptions& options = {}) {
  return parterre::reduce(array.section(), op, options);
}

}  // namespace PT_COMPILER_NAMESPACE
}  // namespace parterre
