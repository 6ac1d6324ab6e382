// Where a rank's cells lie in its storage.
#pragma once

#include <cstddef>
#include <parterre/dims.hpp>
#include <parterre/templates/sides.hpp>

namespace parterre::detail {

/// The cell at global index i is element `lead + sum((i[d] - gtol[d]) * acc[d])` of the storage.
struct Layout {
  Dims<Index> gtol;
  Dims<Index> acc;
  Index lead = 0;
  Index element_bytes = 0;
  Index bytes = 0;
};

/// Row-major storage for `owned` and its shadows; none for an empty box. The owned cells of each row start on a
/// multiple of `alignment` bytes, or of the largest power of two below it that pads the row by at most 1/32.
/// Throws if the size cannot be counted in 64 bits.
Layout make_layout(const Box& owned, const SideWidths& shadow, Index element_bytes, Index alignment);

/// The bytes of a box within some storage.
struct Placed {
  Index offset = 0;
  Dims<Index> strides;
};

Placed place(const Layout& layout, const Box& box);

/// A box packed in row-major order at `offset`.
Placed place_packed(const Box& box, Index element_bytes, Index offset);

/// `part` of a `section` that is packed in row-major order.
Placed place_within(const Box& part, const Box& section, Index element_bytes);

}  // namespace parterre::detail
