#include "tests/support/drawn_array.hpp"

#include <algorithm>
#include <numeric>

#include "templates/alignment.hpp"

namespace support {
namespace {

parterre::Range draw_ranks(Draw& draw, int world) {
  const parterre::Range some = draw.range(world);
  return some.empty() || draw.chance(65) ? parterre::Range{0, world} : some;
}

DrawnTemplate draw_grid(Draw& draw, const std::vector<parterre::Range>& bounds, Index nodes) {
  const Index dimensions = draw.chance(65) ? std::ssize(bounds) : draw.between(1, 3);
  const Index longest = std::ranges::max(bounds, {}, &parterre::Range::count).count();
  return {draw, static_cast<int>(dimensions), static_cast<int>(nodes), 2 * longest + 1, true};
}

}  // namespace

std::vector<parterre::Range> draw_bounds(Draw& draw, int dimensions, Index max_extent) {
  std::vector<parterre::Range> bounds(dimensions);
  for (parterre::Range& range : bounds) {
    range.begin = draw.chance(70) ? 0 : draw.between(-3, 3);
    range.end = range.begin + draw.between(1, max_extent);
  }
  return bounds;
}

std::vector<Index> draw_shape(Draw& draw, Index max_dimensions, Index max_extent) {
  std::vector<Index> shape(draw.between(1, max_dimensions));
  for (Index& extent : shape) extent = draw.between(1, max_extent / std::ssize(shape) / std::ssize(shape));
  return shape;
}

DrawnArray::DrawnArray(Draw& draw, int world, std::vector<parterre::Range> indices)
    : bounds(std::move(indices)), ranks(draw_ranks(draw, world)), grid(draw_grid(draw, bounds, ranks.count())) {
  std::vector<int> free(grid.extents.size());
  std::iota(free.begin(), free.end(), 0);
  for (std::size_t d = 0; d < free.size(); ++d) grid_lower_bounds.push_back(draw.chance(70) ? 0 : draw.between(-3, 3));
  for (int d = 0; d < dimensions(); ++d) {
    if (free.empty() || draw.chance(10)) {
      align.push_back(parterre::collapsed);
      continue;
    }
    const auto chosen = free.begin() + (draw.chance(70) ? 0 : draw.between(0, std::ssize(free) - 1));
    align.push_back({*chosen, draw.chance(70) ? 1 : draw.between(2, 5), draw.chance(60) ? 0 : draw.between(-4, 4)});
    free.erase(chosen);
  }
}

Index DrawnArray::position(const Cell& cell) const {
  Index at = 0;
  for (int d = 0; d < dimensions(); ++d) at = at * bounds[d].count() + cell[d] - bounds[d].begin;
  return at;
}

bool DrawnArray::is_cyclic(int d) const {
  return align[d].dimension >= 0 &&
         spec_of(grid.formats[align[d].dimension]).kind == parterre::detail::FormatSpec::Kind::cyclic;
}

std::vector<Index> DrawnArray::parts_of(int rank) const {
  const std::vector<Index> members = indices_of(ranks);
  Index rest = std::ranges::find(members, rank) - members.begin();
  if (rest == std::ssize(members)) return {};
  std::vector<Index> parts(grid.parts.size());
  for (std::size_t d = parts.size(); d-- > 0; rest /= grid.parts[d]) {
    parts[d] = rest % grid.parts[d];
    if (std::ranges::count(grid.part_of[d], parts[d]) == 0) return {};
  }
  return parts;
}

Index DrawnArray::part_at(int d, Index index) const {
  const auto [tied, stride, offset] = align[d];
  return grid
      .part_of[tied][std::clamp<Index>(stride * index + offset - grid_lower_bounds[tied], 0, grid.extents[tied] - 1)];
}

Index DrawnArray::parts_ahead(int rank, int d, Index index) const {
  return align[d].dimension < 0 ? 0 : part_at(d, index) - parts_of(rank).at(align[d].dimension);
}

bool DrawnArray::owns(int rank, const Cell& cell) const {
  return !parts_of(rank).empty() && owner_for(rank, cell) == rank;
}

std::vector<Cell> DrawnArray::owned_cells(int rank) const {
  if (parts_of(rank).empty()) return {};
  std::vector<std::vector<Index>> lists(bounds.size());
  for (int d = 0; d < dimensions(); ++d) {
    lists[d] = indices_of(bounds[d]);
    std::erase_if(lists[d], [&](Index index) { return parts_ahead(rank, d, index) != 0; });
  }
  return product_of(lists);
}

int DrawnArray::owner_for(int rank, const Cell& cell) const {
  std::vector<Index> parts = parts_of(rank);
  for (int d = 0; d < dimensions(); ++d) {
    if (align[d].dimension >= 0) parts.at(align[d].dimension) = part_at(d, cell[d]);
  }
  Index node = 0;
  for (std::size_t d = 0; d < parts.size(); ++d) node = node * grid.parts[d] + parts[d];
  return static_cast<int>(ranks[node]);
}

parterre::detail::Distribution DrawnArray::distribution() const {
  std::vector<Index> extents;
  std::vector<Index> lower_bounds;
  for (const parterre::Range& range : bounds) {
    extents.push_back(range.count());
    lower_bounds.push_back(range.begin);
  }
  return parterre::detail::align_with({grid.extent_dims(), grid.formats, dims(grid.node_grid), dims(grid_lower_bounds)},
                                      {dimensions(), extents, align, lower_bounds}, "a drawn array");
}

DrawnSection::DrawnSection(Draw& draw, const std::vector<Index>& shape) {
  const bool is_whole = draw.chance(30);
  const auto add = [&](Index count) {
    const Index step = is_whole || draw.chance(60) ? 1 : draw.between(2, 3);
    const Index first = draw.between(-2, 3);
    const Index last = first + (count - 1) * step;
    bounds.push_back({first - (is_whole ? 0 : draw.between(0, 2)), last + 1 + (is_whole ? 0 : draw.between(0, 2))});
    ranges.push_back(is_whole || draw.chance(75) ? parterre::Range{first, last + 1, step}
                                                 : parterre::Range{last, first - 1, -step});
  };
  for (std::size_t d = 0; d <= shape.size(); ++d) {
    if (shape.empty() || (dropped == 0 && draw.chance(12))) {
      dropped |= 1U << ranges.size();
      add(1);
    }
    if (d < shape.size()) add(shape[d]);
  }
}

}  // namespace support
