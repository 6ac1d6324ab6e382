#include "templates/layout.hpp"

#include <numeric>
#include <parterre/message.hpp>

#include "templates/box.hpp"

namespace parterre::detail {
namespace {

constexpr Index cells_per_padding_cell = 32;

Index checked_product(Index a, Index b) {
  if (b > max_cells / a) {
    fail(Error::Kind::out_of_memory, "one rank's share would take more than 1 EiB");
  }
  return a * b;
}

}  // namespace

Layout make_layout(const Box& owned, const SideWidths& shadow, Index element_bytes, Index alignment) {
  const int last = owned.size() - 1;
  const auto zeros = Dims<Index>::filled(owned.size(), 0);
  Layout layout{.gtol = zeros, .acc = zeros, .element_bytes = element_bytes};
  layout.acc[last] = 1;
  if (cell_count(owned) == 0) return layout;

  Dims<Index> stored;
  for (int d = 0; d <= last; ++d) {
    stored.push_back(shadow[d].low + owned[d].count() + shadow[d].high);
    layout.gtol[d] = owned[d].begin - shadow[d].low;
  }

  const Index row = stored[last];
  Index multiple = alignment / std::gcd(alignment, element_bytes);
  if (last > 0) {
    while ((round_up(row, multiple) - row) * cells_per_padding_cell > row) multiple /= 2;
    stored[last] = round_up(row, multiple);
  }
  layout.lead = round_up(shadow[last].low, multiple) - shadow[last].low;

  for (int d = last - 1; d >= 0; --d) layout.acc[d] = checked_product(layout.acc[d + 1], stored[d + 1]);
  layout.bytes = checked_product(layout.lead + checked_product(layout.acc[0], stored[0]), element_bytes);
  return layout;
}

Placed place(const Layout& layout, const Box& box) {
  Placed placed{.offset = layout.lead * layout.element_bytes, .strides = {}};
  for (int d = 0; d < box.size(); ++d) {
    const Index stride = layout.acc[d] * layout.element_bytes;
    placed.offset += (box[d].begin - layout.gtol[d]) * stride;
    placed.strides.push_back(box[d].count() > 1 ? box[d].step * stride : stride);
  }
  return placed;
}

Placed place_packed(const Box& box, Index element_bytes, Index offset) {
  Placed placed{.offset = offset, .strides = Dims<Index>::filled(box.size(), element_bytes)};
  for (int d = box.size() - 2; d >= 0; --d) placed.strides[d] = placed.strides[d + 1] * box[d + 1].count();
  return placed;
}

Placed place_within(const Box& part, const Box& section, Index element_bytes) {
  Placed placed = place_packed(section, element_bytes, 0);
  for (int d = 0; d < part.size(); ++d) {
    placed.offset += (part[d].begin - section[d].begin) / section[d].step * placed.strides[d];
  }
  return placed;
}

}  // namespace parterre::detail
