#include "tests/support/draw.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace support {

namespace pt = parterre;

namespace {

/// Draws a format, and deals the indices out one by one as its definition says.
pt::Format draw_format(Draw& draw, Index extent, Index parts, std::vector<Index>& part_of) {
  std::vector<Index> sizes(parts);
  pt::Format format = pt::balanced();
  const Index kind = draw.between(0, 3);
  if (kind == 0) {
    for (Index k = 0; k < extent; ++k) ++sizes[k % parts];
  } else if (kind == 1) {
    for (Index k = 0; k < extent; ++k) ++sizes[draw.between(0, parts - 1)];
    format = pt::gblock(sizes);
  } else {
    const Index width = (extent + parts - 1) / parts + (kind == 2 ? 0 : draw.between(0, 3));
    for (Index k = 0; k < extent; ++k) ++sizes[k / width];
    format = kind == 2 ? pt::block() : pt::block(width);
  }
  for (Index part = 0; part < parts; ++part) part_of.insert(part_of.end(), sizes[part], part);
  return format;
}

}  // namespace

pt::Range Draw::range(Index extent) {
  if (chance(30)) return {0, extent};
  Index low = between(0, extent - 1);
  Index high = between(0, extent - 1);
  if (low > high && chance(90)) std::swap(low, high);
  const Index step = chance(50) ? 1 : between(2, 4);
  return chance(75) ? pt::Range{low, high + 1, step} : pt::Range{high, low - 1, -step};
}

void for_each_seed(int count, const std::function<void(Draw&)>& trial) {
  for (int seed = 1; seed <= count; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Draw draw(seed);
    trial(draw);
  }
}

DrawnTemplate::DrawnTemplate(Draw& draw, int dimensions, int ranks, Index max_extent)
    : parts(dimensions, 1), part_of(dimensions) {
  for (int factor = 2; ranks > 1; ++factor) {
    for (; ranks % factor == 0; ranks /= factor) parts[draw.between(0, dimensions - 1)] *= factor;
  }
  const Index surely_distributed = draw.between(0, dimensions - 1);
  for (int d = 0; d < dimensions; ++d) {
    extents.push_back(draw.between(1, max_extent));
    formats.push_back(draw_format(draw, extents[d], parts[d], part_of[d]));
    if (parts[d] == 1 && d != surely_distributed && draw.chance(50)) {
      formats.back() = pt::whole();
    } else {
      node_grid.push_back(parts[d]);
    }
  }
}

int DrawnTemplate::owner(const Cell& cell) const {
  Index rank = 0;
  for (std::size_t d = 0; d < cell.size(); ++d) rank = rank * parts[d] + part_of[d][cell[d]];
  return static_cast<int>(rank);
}

std::vector<pt::Range> DrawnTemplate::owned(int rank) const {
  std::vector<pt::Range> ranges(extents.size());
  Index rest = rank;
  for (std::size_t d = extents.size(); d-- > 0; rest /= parts[d]) {
    const auto [first, last] = std::equal_range(part_of[d].begin(), part_of[d].end(), rest % parts[d]);
    if (first == last) return {};
    ranges[d] = {first - part_of[d].begin(), last - part_of[d].begin()};
  }
  return ranges;
}

Index DrawnTemplate::position(const Cell& cell) const {
  Index at = 0;
  for (std::size_t d = 0; d < cell.size(); ++d) at = at * extents[d] + cell[d];
  return at;
}

std::vector<Cell> DrawnTemplate::cells() const {
  std::vector<pt::Range> ranges;
  ranges.reserve(extents.size());
  for (const Index extent : extents) ranges.push_back({0, extent});
  return cells_of(ranges);
}

DrawnHalo::DrawnHalo(Draw& draw, int dimensions, Index max_width) : corners(draw.chance(65)) {
  const bool narrowed = draw.chance(35);
  const auto side = [&] { return draw.chance(60) ? pt::Boundary::periodic() : pt::Boundary::none(); };
  for (int d = 0; d < dimensions; ++d) {
    const pt::Sides<Index> sides{draw.between(0, max_width), draw.between(0, max_width)};
    shadow.push_back(sides);
    width.push_back(narrowed ? pt::Sides<Index>{draw.between(0, sides.low), draw.between(0, sides.high)} : sides);
    const pt::Boundary low = side();
    boundary.emplace_back(low, draw.chance(80) ? low : side());
  }
}

std::vector<Cell> DrawnHalo::stored_cells(const std::vector<pt::Range>& owned) const {
  std::vector<pt::Range> ranges;
  ranges.reserve(owned.size());
  for (std::size_t d = 0; d < owned.size(); ++d) {
    ranges.push_back({owned[d].begin - shadow[d].low, owned[d].end + shadow[d].high});
  }
  return cells_of(ranges);
}

Cell DrawnHalo::source(const Cell& cell, const std::vector<pt::Range>& owned, const std::vector<Index>& extents) const {
  Cell from = cell;
  int outside = 0;
  for (std::size_t d = 0; d < cell.size(); ++d) {
    if (cell[d] < owned[d].begin - width[d].low || cell[d] >= owned[d].end + width[d].high) return {};
    if (cell[d] < 0 && boundary[d].low != pt::Boundary::periodic()) return {};
    if (cell[d] >= extents[d] && boundary[d].high != pt::Boundary::periodic()) return {};
    if (cell[d] < owned[d].begin || cell[d] >= owned[d].end) ++outside;
    from[d] = (cell[d] % extents[d] + extents[d]) % extents[d];
  }
  return outside == 0 || (outside > 1 && !corners) ? Cell{} : from;
}

std::vector<Index> indices_of(const pt::Range& range) {
  std::vector<Index> indices;
  for (Index i = range.begin; range.step > 0 ? i < range.end : i > range.end; i += range.step) indices.push_back(i);
  return indices;
}

std::vector<Cell> cells_of(const std::vector<pt::Range>& ranges) {
  std::vector<Cell> cells(ranges.empty() ? 0 : 1);
  for (const pt::Range& range : ranges) {
    const std::vector<Index> indices = indices_of(range);
    std::vector<Cell> longer;
    for (const Cell& cell : cells) {
      for (const Index index : indices) longer.emplace_back(cell).push_back(index);
    }
    cells = std::move(longer);
  }
  return cells;
}

std::vector<Cell> cells_of(const pt::detail::Box& box) { return cells_of(std::vector(box.begin(), box.end())); }

}  // namespace support
