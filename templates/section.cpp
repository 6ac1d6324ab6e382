#include "templates/section.hpp"

#include <algorithm>
#include <parterre/message.hpp>

#include "templates/box.hpp"

namespace parterre::detail {
namespace {

/// The same indices for an in-bounds range, with numbers that cannot overflow. An out-of-bounds one stays so.
Range tamed(const Range& range) {
  constexpr Index far = 2 * max_cells;
  return {range.begin, std::clamp(range.end, -2 * far, 2 * far), std::clamp(range.step, -far, far)};
}

Box local_span(const Box& section, const Box& owned) {
  Box span;
  for (int d = 0; d < section.size(); ++d) span.push_back(clip(hull(section[d]), owned[d]));
  return span;
}

Box widened(Box span, const Box& section, const SideWidths& widths, bool clip_to_section) {
  for (int d = 0; d < span.size(); ++d) {
    span[d] = {span[d].begin - widths[d].low, span[d].end + widths[d].high};
    if (clip_to_section) span[d] = clip(span[d], hull(section[d]));
  }
  return span;
}

void add_lattice(Pieces& pieces, const Box& section, const Box& span) {
  Box piece;
  for (int d = 0; d < span.size(); ++d) piece.push_back(lattice_within(section[d], span[d].begin, span[d].end));
  if (std::ranges::none_of(piece, &Range::empty)) pieces.push_back(piece);
}

bool has_iterations(const Box& section, const Box& owned) { return cell_count(clip(section, owned)) > 0; }

}  // namespace

Box resolve_section(const Dims<Slice>& slices, const Dims<Index>& extents, std::string_view owner) {
  Box box;
  for (int d = 0; d < extents.size(); ++d) {
    const Range given = slices[d].range(extents[d]);
    if (given.step == 0) {
      misuse("the section ", to_string(given), " in dimension ", d, " of ", owner,
             " has the step 0; use a positive or a negative step");
    }
    if (given.empty()) {
      box.push_back({});
      continue;
    }
    const Range range = tamed(given);
    const auto inside = [&](Index index) { return index >= 0 && index < extents[d]; };
    if (!inside(range.begin) || !inside(range[range.count() - 1])) {
      const bool single = given.step == 1 && given.end - 1 == given.begin;
      misuse(single ? concat("the index ", given.begin) : "the section " + to_string(given),
             " is out of range in dimension ", d, " of ", owner, ", whose extent is ", extents[d],
             "; use indices from 0 to ", extents[d] - 1, single ? "" : " (a range excludes its end)");
    }
    box.push_back(subrange(range, 0, range.count()));
  }
  return box;
}

Box resolve_index(const Dims<Index>& index, const Dims<Index>& extents, std::string_view owner) {
  Dims<Slice> slices;
  for (const Index entry : index) slices.push_back(entry);
  return resolve_section(slices, extents, owner);
}

Pieces local_pieces(const Box& section, const Box& owned) {
  return has_iterations(section, owned) ? Pieces{clip(section, owned)} : Pieces{};
}

Pieces expanded_pieces(const Box& section, const Box& owned, const SideWidths& widths, bool clip_to_section) {
  Pieces pieces;
  if (!has_iterations(section, owned)) return pieces;
  add_lattice(pieces, section, widened(local_span(section, owned), section, widths, clip_to_section));
  return pieces;
}

Pieces margin_pieces(const Box& section, const Box& owned, const SideWidths& widths, bool clip_to_section) {
  Pieces pieces;
  if (!has_iterations(section, owned)) return pieces;
  const Box local = local_span(section, owned);
  const Box expanded = widened(local, section, widths, clip_to_section);
  for (const Box& slab : subtract(local, expanded)) add_lattice(pieces, section, slab);
  for (const Box& slab : subtract(expanded, local)) add_lattice(pieces, section, slab);
  return pieces;
}

}  // namespace parterre::detail
