// The innermost part of a loop on the CPU: one thread's pass over one tile. Threads and tiles are compiled code.
#pragma once

#include <algorithm>
#include <cstring>
#include <parterre/gpu/reducers.hpp>
#include <type_traits>

// Iterations are independent by contract, so the compiler need not prove that arrays do not overlap. Clang gets
// no such promise: it would apply it to a body's local arrays too, which all lanes share, and give wrong results.
#if defined(__clang__)
#define PT_SIMD
#elif defined(PT_OPENMP_SIMD) && !defined(__CUDACC__)
#define PT_SIMD _Pragma("omp simd")
#elif defined(__GNUC__)
#define PT_SIMD _Pragma("GCC ivdep")
#else
#define PT_SIMD
#endif

namespace parterre::detail {

/// A local copy cannot be the target of the loop's stores, so its members stay in registers.
template <class Body>
using LocalCopy = std::conditional_t<std::is_trivially_copyable_v<Body>, const Body, const Body&>;

/// Calls `row(i, j, ...)` with the first N - 1 indices of each row of a tile.
template <int N, class Row, class... Outer>
PT_INLINE void for_each_row(const Range* tile, const Row& row, Outer... outer) {
  if constexpr (sizeof...(Outer) == N - 1) {
    row(outer...);
  } else {
    const Range range = tile[sizeof...(Outer)];
    const Index count = range.count();
    for (Index k = 0; k < count; ++k) for_each_row<N>(tile, row, outer..., range[k]);
  }
}

template <int N, class Body>
__attribute__((flatten)) void run_tile(const void* erased_body, const Range* tile) {
  LocalCopy<Body> body = *static_cast<const Body*>(erased_body);
  const Range inner = tile[N - 1];
  const Index count = inner.count();
  if (inner.step == 1) {
    for_each_row<N>(tile, [&](auto... outer) {
      const Index end = inner.end;
      PT_SIMD
      for (Index i = inner.begin; i < end; ++i) body(outer..., i);
    });
  } else {
    for_each_row<N>(tile, [&](auto... outer) {
      for (Index k = 0; k < count; ++k) body(outer..., inner[k]);
    });
  }
}

/// Folds a tile into a Record. Neighbouring iterations feed separate lanes, which lets the loop vectorise while the
/// order of operations stays fixed. Each file has its own copy, so that its flags change no other file's rounding; the
/// templates that lead here are inlined for the same reason.
template <int N, class Reducer, class Body>
__attribute__((flatten)) static void reduce_tile(const void* erased_body, const Range* tile, const void* erased_reducer,
                                                 const Numbering& given_numbering, void* total) {
  using Lane = typename Reducer::Lane;
  // An exact sum has a fixed cost for each batch of lanes.
  constexpr Index lane_count = Reducer::exact_sums > 0 ? std::clamp<Index>(512 / sizeof(Lane), 1, 16) * 16
                                                       : std::clamp<Index>(1024 / sizeof(Lane), 1, 128);
  LocalCopy<Body> body = *static_cast<const Body*>(erased_body);
  const Reducer reducer = *static_cast<const Reducer*>(erased_reducer);
  const Numbering numbering = given_numbering;
  const Range inner = tile[N - 1];
  const Index count = inner.count();
  const Index used = std::min(count, lane_count);
  Record<Reducer> record;
  std::memcpy(&record, total, sizeof record);

  Lane lanes[lane_count];
  std::fill_n(lanes, used, reducer.first_lane());
  if (inner.step == 1) {
    for_each_row<N>(tile, [&](auto... outer) {
      for (Index first = inner.begin; first < inner.end; first += lane_count) {
        const Index width = std::min(inner.end - first, lane_count);
        PT_SIMD
        for (Index k = 0; k < width; ++k) {
          reducer.feed(lanes[k], body(outer..., first + k), numbering.position(outer..., first + k));
        }
        reducer.drain(lanes, width, sizeof(Lane), record.exact());
      }
    });
  } else {
    for_each_row<N>(tile, [&](auto... outer) {
      for (Index done = 0; done < count; done += lane_count) {
        const Index width = std::min(count - done, lane_count);
        for (Index k = 0; k < width; ++k) {
          reducer.feed(lanes[k], body(outer..., inner[done + k]), numbering.position(outer..., inner[done + k]));
        }
        reducer.drain(lanes, width, sizeof(Lane), record.exact());
      }
    });
  }

  for (Index k = 0; k < used; ++k)
    record.value = reducer.combine(record.value, reducer.settle(lanes[k]), record.exact());
  std::memcpy(total, &record, sizeof record);
}

}  // namespace parterre::detail
