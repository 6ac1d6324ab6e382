#include "core/array/footprint.hpp"

#include "templates/box.hpp"

namespace parterre::detail {
namespace {

Footprint footprint_of(const ArrayState& array, Index offset, const Dims<Index>& extents) {
  Footprint cells{array.storage->handle(), offset, extents, array.layout.acc};
  if (array.context().device->has_addresses())
    cells.first += reinterpret_cast<std::intptr_t>(std::exchange(cells.buffer, nullptr));
  for (Index& stride : cells.strides) stride *= array.element.bytes;
  cells.counts.back() *= array.element.bytes;
  cells.strides.back() = 1;
  return cells;
}

/// From the first byte to the end of the last.
Index span_of(const Footprint& cells) {
  Index bytes = 1;
  for (int d = 0; d < cells.counts.size(); ++d) bytes += (cells.counts[d] - 1) * cells.strides[d];
  return bytes;
}

bool has_gaps(const Footprint& cells) { return span_of(cells) > product(cells.counts); }

}  // namespace

Footprint stored_footprint(const ArrayState& array) {
  if (array.layout.bytes == 0) return {};
  if (!array.components.empty()) {
    auto all = Dims<Index>::filled(array.shadow.size(), 1);
    all.back() = array.layout.bytes / array.element.bytes;
    return footprint_of(array, 0, all);
  }
  const Layout packed = make_layout(array.distribution(), array.group().node(), array.shadow, 1, 1);
  Dims<Index> extents;
  for (int d = 0; d < packed.acc.size(); ++d)
    extents.push_back((d == 0 ? packed.bytes : packed.acc[d - 1]) / packed.acc[d]);
  return footprint_of(array, array.layout.lead * array.element.bytes, extents);
}

Footprint owned_footprint(const ArrayState& array) {
  if (!array.components.empty()) return stored_footprint(array);
  const Box owned = array.distribution().owned_box(array.group().node());
  if (is_empty(owned)) return {};
  return footprint_of(array, place(array.layout, to_patch(owned)).offset, counts(owned));
}

/// Halves the one that spans more, until the spans are apart or have no gaps.
bool overlap(const Footprint& one, const Footprint& other) {
  if (one.counts.empty() || other.counts.empty() || one.buffer != other.buffer) return false;
  if (one.first >= other.first + span_of(other) || other.first >= one.first + span_of(one)) return false;
  if (!has_gaps(one) && !has_gaps(other)) return true;
  if (!has_gaps(one) || (has_gaps(other) && span_of(other) > span_of(one))) return overlap(other, one);
  int d = 0;
  while (one.counts[d] == 1) ++d;
  Footprint low = one;
  Footprint high = one;
  low.counts[d] /= 2;
  high.counts[d] -= low.counts[d];
  high.first += low.counts[d] * one.strides[d];
  return overlap(low, other) || overlap(high, other);
}

}  // namespace parterre::detail
