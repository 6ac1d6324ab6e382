#include "tests/support/draw.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <parterre/choices.hpp>

namespace support {

namespace pt = parterre;

namespace {

/// Draws a format, and deals the indices out one by one as its definition says.
pt::Format draw_format(Draw& draw, Index extent, Index parts, bool cyclic, std::vector<Index>& part_of) {
  if (cyclic) {
    const Index width = draw.chance(85) ? draw.between(1, 3) : draw.between(1, extent + 1);
    for (Index k = 0; k < extent; ++k) part_of.push_back(k / width % parts);
    return pt::cyclic(width);
  }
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
  if (const auto most = pt::detail::environment("MAX_SEEDS")) count = std::min(count, std::stoi(std::string(*most)));
  for (int seed = 1; seed <= count; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Draw draw(seed);
    trial(draw);
  }
}

DrawnTemplate::DrawnTemplate(Draw& draw, int dimensions, int ranks, Index max_extent, bool with_cyclic)
    : parts(dimensions, 1), part_of(dimensions) {
  for (int factor = 2; ranks > 1; ++factor) {
    for (; ranks % factor == 0; ranks /= factor) parts[draw.between(0, dimensions - 1)] *= factor;
  }
  const Index surely_distributed = draw.between(0, dimensions - 1);
  for (int d = 0; d < dimensions; ++d) {
    extents.push_back(draw.between(1, max_extent));
    formats.push_back(draw_format(draw, extents[d], parts[d], with_cyclic && draw.chance(40), part_of[d]));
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

std::vector<Index> indices_of(const pt::Range& range) {
  std::vector<Index> indices;
  for (Index i = range.begin; range.step > 0 ? i < range.end : i > range.end; i += range.step) indices.push_back(i);
  return indices;
}

std::vector<Cell> product_of(const std::vector<std::vector<Index>>& lists) {
  std::vector<Cell> cells(lists.empty() ? 0 : 1);
  for (const std::vector<Index>& indices : lists) {
    std::vector<Cell> longer;
    for (const Cell& cell : cells) {
      for (const Index index : indices) longer.emplace_back(cell).push_back(index);
    }
    cells = std::move(longer);
  }
  return cells;
}

std::vector<Cell> cells_of(const std::vector<pt::Range>& ranges) {
  std::vector<std::vector<Index>> lists(ranges.size());
  std::ranges::transform(ranges, lists.begin(), indices_of);
  return product_of(lists);
}

std::vector<Cell> cells_of(const pt::detail::Patch& patch) {
  std::vector<std::vector<Index>> lists(patch.size());
  for (int d = 0; d < patch.size(); ++d) {
    for (Index repeat = 0; repeat < patch[d].repeats; ++repeat) {
      for (const Index index : indices_of(patch[d].first)) lists[d].push_back(index + repeat * patch[d].period);
    }
  }
  return product_of(lists);
}

std::vector<Cell> cells_of(const pt::detail::Box& box) { return cells_of(std::vector(box.begin(), box.end())); }

}  // namespace support
