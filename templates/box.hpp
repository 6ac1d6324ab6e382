// Set operations on strided ranges and boxes.
#pragma once

#include <parterre/dims.hpp>
#include <parterre/function_ref.hpp>
#include <string>
#include <vector>

namespace parterre::detail {

/// Limits that leave room for index arithmetic in 64 bits.
inline constexpr Index max_cells = Index{1} << 60;
inline constexpr Index max_width = Index{1} << 40;

/// Never negative, for b > 0.
constexpr Index floor_mod(Index a, Index b) { return a - floor_div(a, b) * b; }

/// The box from index 0 with these extents.
Box box_from_zero(const Dims<Index>& extents);

/// Calls `visit` with every way to choose one entry from each list, in row-major order.
template <class Entry, class Visit>
void for_each_choice(const std::vector<std::vector<Entry>>& lists, const Visit& visit) {
  Dims<Index> sizes;
  for (const auto& list : lists) sizes.push_back(std::ssize(list));
  auto chosen = Dims<const Entry*>::filled(sizes.size(), nullptr);
  for_each_position(sizes, [&](const Dims<Index>& at) {
    for (int d = 0; d < sizes.size(); ++d) chosen[d] = &lists[d][at[d]];
    visit(chosen);
  });
}

/// The indices in [low, high) on the endless lattice through `range`, in the range's direction.
Range lattice_within(const Range& range, Index low, Index high);

/// The smallest unit-step range that holds a non-empty `range`.
Range hull(const Range& range);

/// The part of `range` or `box` inside `bounds`, whose steps are 1.
Range clip(const Range& range, const Range& bounds);
Box clip(const Box& box, const Box& bounds);

/// Disjoint, non-empty boxes that cover `box` outside `hole`. Both have steps of 1. Slabs of earlier dimensions are
/// cut first, so they keep whole rows.
std::vector<Box> subtract(Box box, const Box& hole);

/// Visits `box` in row-major order, in pieces of at most `max_piece_cells` cells.
void for_each_chunk(const Box& box, Index max_piece_cells, FunctionRef<void(const Box&)> visit);

/// "{0, 10}" or "{0, 10, 2}", as a user writes it.
std::string to_string(const Range& range);

}  // namespace parterre::detail
