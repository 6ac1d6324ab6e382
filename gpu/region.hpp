// Strided copies in bytes: the one form in which devices pack, unpack and fill.
#pragma once

#include <cstddef>
#include <parterre/dims.hpp>

namespace parterre::detail {

/// One side of a copy: a place in one of the buffers passed with it.
struct StridedBytes {
  int buffer = 0;
  Index offset = 0;
  Dims<Index> strides{};
};

/// Copies a non-empty grid of items, each `item_bytes` long.
struct RegionCopy {
  Dims<Index> counts;
  Index item_bytes = 0;
  StridedBytes from;
  StridedBytes to;
};

inline constexpr Index max_word_bytes = 16;

/// The same copy in as few dimensions as possible (perhaps none), with items as long as possible.
RegionCopy merge_runs(const RegionCopy& copy);

/// The widest word, up to max_word_bytes, to which every item of both sides is aligned.
Index widest_word(const RegionCopy& copy);

}  // namespace parterre::detail
