// A loop body and its operators with their types erased, so that compiled code can plan and launch them.
#pragma once

#include <cstddef>
#include <cstring>
#include <parterre/gpu/device_loops.hpp>
#include <parterre/gpu/host_loops.hpp>
#include <parterre/gpu/operators.hpp>

namespace parterre::detail {

/// Null in files that no device compiler built.
struct LoopKernels {
  const void* dense = nullptr;
  const void* mapped = nullptr;
  const void* flat = nullptr;
};

struct ErasedForall {
  const void* body = nullptr;
  void (*run_tile)(const void* body, const Range* tile) = nullptr;
  LoopKernels kernels{};
};

struct ErasedReduce {
  const void* body = nullptr;
  void (*reduce_tile)(const void* body, const Range* tile, const void* reducer, void* total) = nullptr;
  LoopKernels kernels{};
  const void* fold_kernel = nullptr;
};

struct ErasedReducer {
  const void* reducer = nullptr;
  const void* identity = nullptr;
  std::size_t value_bytes = 0;
  /// total = total combined with next; neither need be aligned.
  void (*combine)(const void* reducer, void* total, const void* next) = nullptr;
};

template <class Reducer>
ErasedReducer erase_reducer(const Reducer& reducer, const typename Reducer::Value& identity) {
  using Value = typename Reducer::Value;
  static_assert(std::is_trivially_copyable_v<Value>, "a reduction's values must be trivially copyable");
  return {&reducer, &identity, sizeof(Value), [](const void* erased, void* total, const void* next) {
            Value a;
            Value b;
            std::memcpy(&a, total, sizeof(Value));
            std::memcpy(&b, next, sizeof(Value));
            a = static_cast<const Reducer*>(erased)->combine(a, b);
            std::memcpy(total, &a, sizeof(Value));
          }};
}

template <class Body, int... D>
constexpr bool takes_indices(std::integer_sequence<int, D...> /*dimensions*/) {
  return std::is_invocable_v<const Body&, Repeat<Index, D>...>;
}

template <int N, class Body>
constexpr void check_body() {
  static_assert(takes_indices<Body>(std::make_integer_sequence<int, N>{}),
                "a loop's body must take one pt::Index per dimension, and must not be mutable");
}

/// For the host back end only.
template <int N, class Reducer, class Body>
ErasedReduce erase_host_reduce(const Body& body) {
  check_body<N, Body>();
  return {&body, &reduce_tile<N, Reducer, Body>};
}

inline namespace PT_COMPILER_NAMESPACE {

template <int N, class Body>
ErasedForall erase_forall(const Body& body) {
  check_body<N, Body>();
  ErasedForall erased{&body, &run_tile<N, Body>};
#if defined(PT_DEVICE_COMPILER)
  erased.kernels = {PT_KERNEL_ENTRY(forall_kernel<N, true, MappedPlan, Body>),
                    PT_KERNEL_ENTRY(forall_kernel<N, false, MappedPlan, Body>),
                    PT_KERNEL_ENTRY(forall_kernel<N, false, FlatPlan, Body>)};
#endif
  return erased;
}

template <int N, class Reducer, class Body>
ErasedReduce erase_reduce(const Body& body) {
  ErasedReduce erased = erase_host_reduce<N, Reducer>(body);
#if defined(PT_DEVICE_COMPILER)
  erased.kernels = {PT_KERNEL_ENTRY(reduce_kernel<N, true, MappedPlan, Reducer, Body>),
                    PT_KERNEL_ENTRY(reduce_kernel<N, false, MappedPlan, Reducer, Body>),
                    PT_KERNEL_ENTRY(reduce_kernel<N, false, FlatPlan, Reducer, Body>)};
  erased.fold_kernel = PT_KERNEL_ENTRY(fold_kernel<Reducer>);
#endif
  return erased;
}

}  // namespace PT_COMPILER_NAMESPACE
}  // namespace parterre::detail
