#include "tests/support/drawn_halo.hpp"

#include <algorithm>
#include <array>

namespace support {
namespace {

using parterre::Boundary;

Index fixed_number(int d, bool high_side) { return Index{1000} * (2 * d + (high_side ? 2 : 1)); }

/// Folds an index back into [0, extent), one mirror at a time. Returns how many that took.
int fold(Index& index, Index extent, bool about_cell) {
  int mirrors = 0;
  for (; index < 0 || index >= extent; ++mirrors) {
    const Index gap = about_cell ? 0 : 1;
    index = index < 0 ? -index - gap : 2 * (extent - 1) + gap - index;
    if (about_cell && extent == 1) index = 0;
  }
  return mirrors;
}

}  // namespace

DrawnHalo::DrawnHalo(Draw& draw, const DrawnArray& owner, Index max_width, bool of_numbers)
    : array(&owner), corners(draw.chance(70)) {
  const bool narrowed = draw.chance(35);
  for (int d = 0; d < owner.dimensions(); ++d) {
    parterre::Sides<Index> sides{draw.between(0, max_width), draw.between(0, max_width)};
    parterre::Sides<Index> narrower{draw.between(0, sides.low), draw.between(0, sides.high)};
    if (owner.is_cyclic(d)) sides = narrower = 0;
    if (draw.chance(owner.is_cyclic(d) ? 50 : 10)) sides = parterre::full_shadow;
    shadow.push_back(sides);
    width.push_back(narrowed ? narrower : sides);

    const auto side = [&](Index kind, bool high_side) {
      return std::array{
          Boundary::none(),           Boundary::periodic(),        Boundary::periodic(),
          Boundary::nearest(),        Boundary::even_about_cell(), Boundary::even_about_face(),
          Boundary::odd_about_cell(), Boundary::odd_about_face(),  Boundary::fixed(fixed_number(d, high_side))}
          .at(std::min<Index>(kind, 8));
    };
    const Index last_kind = of_numbers ? 9 : 5;
    const Index low = draw.between(0, last_kind);
    boundary.emplace_back(side(low, false), side(draw.chance(50) ? low : draw.between(0, last_kind), true));
  }
}

std::vector<Index> DrawnHalo::reach(int rank, int d, const parterre::Sides<Index>& widths) const {
  std::vector<Index> indices = indices_of(array->bounds[d]);
  if (widths.low == parterre::full_shadow) return indices;
  const Index first =
      indices.front() + std::ranges::count_if(indices, [&](Index i) { return array->parts_ahead(rank, d, i) < 0; });
  std::erase_if(indices, [&](Index i) { return array->parts_ahead(rank, d, i) != 0; });
  return array->is_cyclic(d) ? indices : indices_of({first - widths.low, first + std::ssize(indices) + widths.high});
}

std::vector<Cell> DrawnHalo::stored_cells(int rank) const {
  if (array->parts_of(rank).empty()) return {};
  std::vector<std::vector<Index>> lists(shadow.size());
  for (int d = 0; d < array->dimensions(); ++d) lists[d] = reach(rank, d, shadow[d]);
  return product_of(lists);
}

HaloSource DrawnHalo::source(int rank, const Cell& cell) const {
  HaloSource found{cell};
  int outside = 0;
  for (int d = 0; d < array->dimensions(); ++d) {
    const Index extent = array->bounds[d].count();
    Index index = cell[d] - array->bounds[d].begin;
    const bool is_beyond = index < 0 || index >= extent;
    if (is_beyond || array->parts_ahead(rank, d, cell[d]) != 0) {
      ++outside;
      if (std::ranges::count(reach(rank, d, width[d]), cell[d]) == 0) return {};
    }
    if (!is_beyond) continue;
    const Boundary& side = index < 0 ? boundary[d].low : boundary[d].high;
    const bool is_odd = side == Boundary::odd_about_cell() || side == Boundary::odd_about_face();
    if (side == Boundary::none()) return {};
    if (side == Boundary::periodic()) {
      index = (index % extent + extent) % extent;
    } else if (side == Boundary::nearest()) {
      index = std::clamp<Index>(index, 0, extent - 1);
    } else if (side == Boundary::fixed(fixed_number(d, index >= 0))) {
      found.fixed = fixed_number(d, index >= 0);
      found.sign = 1;
    } else if (fold(index, extent, side == Boundary::even_about_cell() || side == Boundary::odd_about_cell()) % 2 ==
                   1 &&
               is_odd) {
      found.sign = -found.sign;
    }
    found.cell[d] = index + array->bounds[d].begin;
  }
  if (outside == 0 || (outside > 1 && !corners)) return {};
  if (found.fixed != 0) found.cell.clear();
  return found;
}

}  // namespace support
