// A loop body and its operators with their types erased, so that compiled code can plan and launch them.
#pragma once

#include <cstddef>
#include <cstring>
#include <optional>
#include <parterre/gpu/builtin_reduction.hpp>
#include <parterre/gpu/device_loops.hpp>
#include <parterre/gpu/host_loops.hpp>

namespace parterre::detail {

/// Null in files that no device compiler built.
struct LoopKernels {
  const void* dense = nullptr;
  const void* mapped = nullptr;
  const void* flat = nullptr;
};

/// For the profile, which looks for views in a body's bytes, and for the checking mode.
struct BodyTraits {
  std::size_t bytes = 0;
  bool checks_views = false;
};

struct ErasedForall {
  const void* body = nullptr;
  void (*run_tile)(const void* body, const Range* tile) = nullptr;
  LoopKernels kernels{};
  BodyTraits traits{};
};

struct ErasedReduce {
  const void* body = nullptr;
  void (*reduce_tile)(const void* body, const Range* tile, const void* reducer, const Numbering& numbering,
                      void* total) = nullptr;
  LoopKernels kernels{};
  const void* fold_kernel = nullptr;
  BodyTraits traits{};
};

struct ErasedReducer {
  const void* reducer = nullptr;
  /// A Record, which starts with its value.
  const void* identity = nullptr;
  std::size_t value_bytes = 0;
  std::size_t record_bytes = 0;
  std::size_t exact_offset = 0;
  int exact_sums = 0;
  bool locates = false;
  /// Combines each of `count` records with the next one's; none need be aligned.
  void (*combine)(const void* reducer, void* totals, const void* next, std::size_t count) = nullptr;
  /// Has the operator's type in it, after "Op = ".
  const char* signature = "";
};

template <class Reducer>
void combine_records(const void* reducer, void* totals, const void* next, std::size_t count) {
  for (std::size_t at = 0; at < count * sizeof(Record<Reducer>); at += sizeof(Record<Reducer>)) {
    Record<Reducer> a;
    Record<Reducer> b;
    std::memcpy(&a, static_cast<std::byte*>(totals) + at, sizeof a);
    std::memcpy(&b, static_cast<const std::byte*>(next) + at, sizeof b);
    a.value = static_cast<const Reducer*>(reducer)->combine(a.value, b.value, a.exact());
    for (int k = 0; k < Reducer::exact_sums; ++k) merge_exact(a.exact()[k], b.exact()[k]);
    std::memcpy(static_cast<std::byte*>(totals) + at, &a, sizeof a);
  }
}

/// An operator's reducer and identity, which must outlive what erased() gives.
template <class Op>
struct Reducing {
  using Total = Record<Reducer<Op>>;
  static_assert(std::is_trivially_copyable_v<Total> && std::is_trivially_copyable_v<Reducer<Op>>,
                "a reduction's operators and their values must be trivially copyable");

  explicit Reducing(const Op& op) : reducer(op), identity{reducer.identity()} {}

  [[nodiscard]] ErasedReducer erased() const {
    return {&reducer,
            &identity,
            sizeof identity.value,
            sizeof identity,
            round_up(sizeof identity.value, alignof(ExactTotal)),
            Reducer<Op>::exact_sums,
            Reducer<Op>::locates,
            &combine_records<Reducer<Op>>,
            __PRETTY_FUNCTION__};
  }

  /// Positions count through `order` in row-major order.
  template <int N>
  [[nodiscard]] auto deliver(Total total, const Box& order) const {
    return reducer.template deliver<N>(total.value, total.exact(), order);
  }

  Reducer<Op> reducer;
  Total identity;
};

/// Three dimensions of stored elements, whatever the array's own number is.
struct StoredBlock {
  const void* first;
  Index strides[3];
};

template <class T>
struct StoredCells {
  StoredBlock block;

  PT_KERNEL PT_INLINE T operator()(Index i, Index j, Index k) const {
    return static_cast<const T*>(block.first)[i * block.strides[0] + j * block.strides[1] + k * block.strides[2]];
  }
};

/// Lets the CPU load whole vectors.
template <class T>
struct StoredRows {
  StoredBlock block;

  PT_INLINE T operator()(Index i, Index j, Index k) const {
    return static_cast<const T*>(block.first)[i * block.strides[0] + j * block.strides[1] + k];
  }
};

/// How stored elements are reduced: by a generated kernel if that is possible beyond the host, else by a loop whose
/// body is a StoredBlock.
struct ErasedCells {
  std::optional<BuiltinReduction> builtin;
  ErasedReduce strided;
  ErasedReduce rows_on_host;
};

template <class Body, int... D>
constexpr bool takes_indices(std::integer_sequence<int, D...> /*dimensions*/) {
  return std::is_invocable_v<const Body&, Repeat<Index, D>...>;
}

template <int N, class Body>
constexpr BodyTraits check_body() {
  static_assert(takes_indices<Body>(std::make_integer_sequence<int, N>{}),
                "a loop's body must take one pt::Index per dimension, and must not be mutable");
#if defined(PARTERRE_CHECKED)
  return {sizeof(Body), true};
#else
  return {sizeof(Body), false};
#endif
}

/// Whether `Op` is an exact sum that takes each T as it is.
template <class T, class Op>
inline constexpr bool sums_exactly = false;
template <class Total>
inline constexpr bool sums_exactly<float, ExactSum<Total>> = true;
template <>
inline constexpr bool sums_exactly<double, ExactSum<double>> = true;

/// In place of reduce_tile, for a StoredBlock that needs no lanes.
template <class T, class Op>
void sum_stored_exactly(const void* body, const Range* tile, const void* /*reducer*/, const Numbering& /*numbering*/,
                        void* total) {
  const auto& block = *static_cast<const StoredBlock*>(body);
  add_tile_exactly(*static_cast<Record<Reducer<Op>>*>(total)->exact(), static_cast<const T*>(block.first),
                   block.strides, tile);
}

template <class T, class Op>
PT_INLINE ErasedCells erase_host_cells() {
  ErasedCells cells;
  if constexpr (sums_exactly<T, Op>) {
    cells.strided = cells.rows_on_host = {nullptr, &sum_stored_exactly<T, Op>};
  } else {
    cells.strided = {nullptr, &reduce_tile<3, Reducer<Op>, StoredCells<T>>};
    cells.rows_on_host = {nullptr, &reduce_tile<3, Reducer<Op>, StoredRows<T>>};
  }
  if constexpr (is_builtin<T, Op>) cells.builtin = describe_reduction<T, Op>();
  return cells;
}

inline namespace PT_COMPILER_NAMESPACE {

template <int N, class Body>
ErasedForall erase_forall(const Body& body) {
  constexpr BodyTraits traits = check_body<N, Body>();
  ErasedForall erased{.body = &body, .run_tile = &run_tile<N, Body>, .traits = traits};
#if defined(PT_DEVICE_COMPILER)
  erased.kernels = {PT_KERNEL_ENTRY(forall_kernel<N, true, MappedPlan, Body>),
                    PT_KERNEL_ENTRY(forall_kernel<N, false, MappedPlan, Body>),
                    PT_KERNEL_ENTRY(forall_kernel<N, false, FlatPlan, Body>)};
#endif
  return erased;
}

template <int N, class Reducer, class Body>
PT_INLINE ErasedReduce erase_reduce(const Body& body) {
  constexpr BodyTraits traits = check_body<N, Body>();
  ErasedReduce erased{.body = &body, .reduce_tile = &reduce_tile<N, Reducer, Body>, .traits = traits};
#if defined(PT_DEVICE_COMPILER)
  erased.kernels = {PT_KERNEL_ENTRY(reduce_kernel<N, true, MappedPlan, Reducer, Body>),
                    PT_KERNEL_ENTRY(reduce_kernel<N, false, MappedPlan, Reducer, Body>),
                    PT_KERNEL_ENTRY(reduce_kernel<N, false, FlatPlan, Reducer, Body>)};
  erased.fold_kernel = PT_KERNEL_ENTRY(fold_kernel<Reducer>);
#endif
  return erased;
}

template <class T, class Op>
PT_INLINE ErasedCells erase_cells() {
  ErasedCells cells = erase_host_cells<T, Op>();
  if constexpr (!is_builtin<T, Op>) {
    static constexpr StoredCells<T> replaced_at_launch{};
    cells.strided = erase_reduce<3, Reducer<Op>>(replaced_at_launch);
  }
  return cells;
}

}  // namespace PT_COMPILER_NAMESPACE
}  // namespace parterre::detail
