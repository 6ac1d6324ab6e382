// Which bytes of memory an array's cells take, to tell whether arrays in the user's memory overlap.
#pragma once

#include "core/array/array_state.hpp"

namespace parterre::detail {

/// Runs of bytes at nested strides, on this rank.
struct Footprint {
  /// On OpenCL the cl_mem in which `first` counts. Elsewhere it is null, and `first` is an address.
  MemoryHandle buffer = nullptr;
  Index first = 0;
  /// The last dimension counts single bytes. Without any, the footprint is empty.
  Dims<Index> counts{};
  Dims<Index> strides{};

  bool operator==(const Footprint&) const = default;
};

/// Of the cells and their shadows.
Footprint stored_footprint(const ArrayState& array);
/// Of the cells alone. The array has no cyclic dimension.
Footprint owned_footprint(const ArrayState& array);

/// Whether a byte belongs to both. The time grows with the rows only where the two interleave.
bool overlap(const Footprint& one, const Footprint& other);

}  // namespace parterre::detail
