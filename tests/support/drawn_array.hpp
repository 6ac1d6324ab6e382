// Arrays with random nodes, formats and alignment, whose owners are worked out index by index.
#pragma once

#include <parterre/templates/align.hpp>

#include "templates/distribution.hpp"
#include "tests/support/draw.hpp"

namespace support {

std::vector<parterre::Range> draw_bounds(Draw& draw, int dimensions, Index max_extent);
std::vector<Index> draw_shape(Draw& draw, Index max_dimensions, Index max_extent);

struct DrawnArray {
  /// On some of `world` ranks, or on all of them.
  DrawnArray(Draw& draw, int world, std::vector<parterre::Range> indices);

  [[nodiscard]] int dimensions() const { return static_cast<int>(bounds.size()); }
  [[nodiscard]] std::vector<Cell> cells() const { return cells_of(bounds); }
  [[nodiscard]] Index position(const Cell& cell) const;
  [[nodiscard]] bool is_cyclic(int d) const;

  /// The rank's part in each dimension of the template; empty unless it owns some of the template.
  [[nodiscard]] std::vector<Index> parts_of(int rank) const;
  /// The part that an index lives with, less that of a rank that has parts.
  [[nodiscard]] Index parts_ahead(int rank, int d, Index index) const;
  [[nodiscard]] bool owns(int rank, const Cell& cell) const;
  [[nodiscard]] std::vector<Cell> owned_cells(int rank) const;
  /// The owner of a cell in the copy that `rank` belongs to.
  [[nodiscard]] int owner_for(int rank, const Cell& cell) const;

  /// What the library makes of it.
  [[nodiscard]] parterre::detail::Distribution distribution() const;

  std::vector<parterre::Range> bounds;
  /// The nodes, in their order.
  parterre::Range ranks;
  DrawnTemplate grid;
  std::vector<Index> grid_lower_bounds;
  std::vector<parterre::Align> align;

 private:
  [[nodiscard]] Index part_at(int d, Index index) const;
};

/// A section of a given shape, with any steps and some dropped dimensions, and the bounds of an array around it.
struct DrawnSection {
  DrawnSection(Draw& draw, const std::vector<Index>& shape);

  std::vector<parterre::Range> bounds;
  std::vector<parterre::Range> ranges;
  unsigned dropped = 0;
};

}  // namespace support
