#pragma once

#include <parterre/index.hpp>

namespace parterre::detail {

/// The sum of (slope * j + start) / divisor over j from 0 to count - 1, modulo 2^64. Counting the lattice points under
/// that line by rows instead of columns swaps the slope and the divisor, as in Euclid's algorithm.
PT_KERNEL inline std::uint64_t sum_of_quotients(std::uint64_t count, std::uint64_t slope, std::uint64_t start,
                                                std::uint64_t divisor) {
  std::uint64_t sum = 0;
  PT_NO_UNROLL
  while (count > 0) {
    sum += slope / divisor * (count / 2) * (count - 1 + count % 2) + start / divisor * count;
    const std::uint64_t rest = slope % divisor;
    const std::uint64_t top = rest * count + start % divisor;
    count = top / divisor;
    start = top % divisor;
    slope = divisor;
    divisor = rest;
  }
  return sum;
}

/// Numbers the places in which a rank stores one dimension. Contiguous indices are their own slots. A cyclic format
/// puts the rank's indices end to end.
struct SlotMap {
  /// Of a block; 0 for contiguous indices.
  Index width = 0;
  Index period = 0;
  /// 0 if that differs between blocks, because the stride does not divide the width.
  Index slots_per_block = 0;
  // Index i lies at position stride * i + offset, and lives with the nearest position from `lowest` to `highest`.
  Index stride = 1;
  Index offset = 0;
  Index lowest = 0;
  Index highest = 0;

  /// The first index whose position is at least `lowest`, and the first beyond `highest`.
  [[nodiscard]] PT_KERNEL Index first_inside() const { return -floor_div(offset - lowest, stride); }
  [[nodiscard]] PT_KERNEL Index first_beyond() const { return floor_div(highest - offset, stride) + 1; }

  [[nodiscard]] PT_KERNEL PT_INLINE Index slot(Index index) const {
    if (width == 0) return index;
    const Index position = stride * index + offset;
    const Index nearest = clamped(position, lowest, highest);
    const Index round = nearest / period;
    const Index in_block = width == 1 ? 0 : (nearest - round * period) % width;
    if (slots_per_block == 0) return counted_slot(index, nearest - in_block - round * period);
    const Index within = position - nearest + in_block;
    return round * slots_per_block + (stride == 1 ? within : floor_div(within, stride));
  }

  /// Which of the nodes that take turns owns an index; 0 for contiguous indices.
  [[nodiscard]] PT_KERNEL Index part(Index index) const {
    return width == 0 ? 0 : clamped(stride * index + offset, lowest, highest) % period / width;
  }

 private:
  PT_KERNEL PT_INLINE static Index clamped(Index value, Index least, Index most) {
    if (value < least) return least;
    return value > most ? most : value;
  }

  /// Counts the earlier indices whose positions, modulo the period, lie in the block from `block_start` on.
  [[nodiscard]] PT_KERNEL Index counted_slot(Index index, Index block_start) const {
    const Index first = first_inside();
    const Index inside = clamped(index, first, first_beyond());
    const Index start = stride * first + offset - block_start + 2 * period;
    const std::uint64_t count = sum_of_quotients(inside - first, stride, start, period) -
                                sum_of_quotients(inside - first, stride, start - width, period);
    return static_cast<Index>(count) + index - inside;
  }
};

}  // namespace parterre::detail
