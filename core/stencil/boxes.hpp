// Boxes whose steps are 1, for the arithmetic of reaches and tiles. These never allocate.
#pragma once

#include <algorithm>
#include <parterre/templates/sides.hpp>

#include "templates/box.hpp"

namespace parterre::detail {

inline constexpr Range unbounded{-2 * max_cells, 2 * max_cells};

inline bool is_empty(const Box& box) { return std::ranges::any_of(box, &Range::empty); }

inline Range meet(const Range& a, const Range& b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

inline Box meet(Box box, const Box& other) {
  for (int d = 0; d < box.size(); ++d) box[d] = meet(box[d], other[d]);
  return box;
}

/// The smallest range that holds both.
inline Range around(const Range& a, const Range& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

inline bool covers(const Range& outer, const Range& inner) {
  return outer.step == 1 && outer.begin <= inner.begin && inner.end <= outer.end;
}

inline Range grown(const Range& range, const Sides<Index>& by) { return {range.begin - by.low, range.end + by.high}; }
inline Range shrunk(const Range& range, const Sides<Index>& by) { return {range.begin + by.low, range.end - by.high}; }
inline Range shifted(const Range& range, Index by) { return {range.begin + by, range.end + by, range.step}; }

inline Box shrunk(Box box, const SideWidths& by) {
  for (int d = 0; d < box.size(); ++d) box[d] = shrunk(box[d], by[d]);
  return box;
}

inline Sides<Index> operator+(const Sides<Index>& a, const Sides<Index>& b) { return {a.low + b.low, a.high + b.high}; }

inline void widen(Sides<Index>& widths, const Sides<Index>& least) {
  widths = {std::max(widths.low, least.low), std::max(widths.high, least.high)};
}

inline bool is_zero(const SideWidths& widths) {
  return std::ranges::all_of(widths, [](const Sides<Index>& sides) { return sides == 0; });
}

/// Calls `visit` with disjoint, non-empty slabs that cover `box` outside `hole`. Earlier dimensions are cut first.
template <class Visit>
void for_each_slab(Box box, const Box& hole, const Visit& visit) {
  if (is_empty(box)) return;
  if (is_empty(meet(box, hole))) return visit(box);
  for (int d = 0; d < box.size(); ++d) {
    const Range whole = box[d];
    for (const Range side : {Range{whole.begin, hole[d].begin}, Range{hole[d].end, whole.end}}) {
      box[d] = side;
      if (!side.empty()) visit(box);
    }
    box[d] = meet(whole, hole[d]);
  }
}

}  // namespace parterre::detail
