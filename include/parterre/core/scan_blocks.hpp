// The innermost part of a scan on the CPU, and its operator with the type erased.
#pragma once

#include <parterre/gpu/builtin_reduction.hpp>
#include <parterre/gpu/host_loops.hpp>

namespace parterre::detail {

/// Columns that lie side by side. Distances count elements. `to` may be `from`.
struct ScanBlock {
  void* to;
  const void* from;
  /// For each column, what the elements before it have given. The scan updates them.
  void* carries;
  Index columns;
  Index length;
  Index to_across;
  Index from_across;
  Index to_along;
  Index from_along;
  bool is_inclusive;
};

struct ErasedScan {
  BuiltinReduction builtin;
  const void* op;
  const void* identity;
  void (*scan_block)(const void* op, const ScanBlock& block);
};

/// Static, as reduce_tile is.
template <class Op>
static void scan_block(const void* erased, const ScanBlock& given) {
  using T = typename Op::value_type;
  const Op& op = *static_cast<const Op*>(erased);
  const ScanBlock block = given;
  T* const carries = static_cast<T*>(block.carries);
  const auto advance = [&](T& carry, Index to, Index from) {
    const T before = carry;
    carry = op(before, static_cast<const T*>(block.from)[from]);
    static_cast<T*>(block.to)[to] = block.is_inclusive ? carry : before;
  };
  if (block.to_across == 1 && block.from_across == 1) {
    for (Index k = 0; k < block.length; ++k) {
      PT_SIMD
      for (Index c = 0; c < block.columns; ++c) advance(carries[c], k * block.to_along + c, k * block.from_along + c);
    }
    return;
  }
  for (Index c = 0; c < block.columns; ++c) {
    T carry = carries[c];
    for (Index k = 0; k < block.length; ++k)
      advance(carry, k * block.to_along + c * block.to_across, k * block.from_along + c * block.from_across);
    carries[c] = carry;
  }
}

/// The arguments must outlive the result.
template <class Op>
PT_INLINE ErasedScan erase_scan(const Op& op, const typename Op::value_type& identity) {
  return {describe_reduction<typename Op::value_type, Op>(), &op, &identity, &scan_block<Op>};
}

}  // namespace parterre::detail
