#pragma once

#include <parterre/index.hpp>

namespace parterre::detail {

/// Numbers the places in which a rank stores one dimension. Contiguous indices are their own slots. A cyclic format
/// puts the rank's blocks end to end.
struct SlotMap {
  /// Of a block; 0 for contiguous indices.
  Index width = 0;
  Index period = 0;
  Index slots_per_block = 0;
  // Index i lies at position stride * i + offset, and lives with the nearest position from `lowest` to `highest`.
  Index stride = 1;
  Index offset = 0;
  Index lowest = 0;
  Index highest = 0;

  [[nodiscard]] PT_KERNEL PT_INLINE Index slot(Index index) const {
    if (width == 0) return index;
    const Index position = stride * index + offset;
    const Index not_below = position < lowest ? lowest : position;
    const Index nearest = not_below > highest ? highest : not_below;
    const Index round = nearest / period;
    const Index within = position - nearest + (width == 1 ? 0 : (nearest - round * period) % width);
    return round * slots_per_block + (stride == 1 ? within : floor_div(within, stride));
  }
};

}  // namespace parterre::detail
