// Sections, and the iterations that one rank runs of them.
#pragma once

#include <parterre/dims.hpp>
#include <parterre/templates/sides.hpp>
#include <parterre/templates/slice.hpp>
#include <string_view>
#include <vector>

namespace parterre::detail {

/// The box that `slices` select. Throws if a step is 0 or an index lies outside `bounds`, naming `owner`.
Box resolve_section(const Dims<Slice>& slices, const Box& bounds, std::string_view owner);

/// The box of one cell, checked likewise.
Box resolve_index(const Dims<Index>& index, const Box& bounds, std::string_view owner);

/// A rank's iterations, as disjoint and non-empty boxes.
using Pieces = std::vector<Box>;

/// The section's lattice within the local range widened by `widths` (narrowed, where they are negative). The local
/// range is the owned part of the span from the section's first index to its last.
Pieces expanded_pieces(const Box& section, const Box& owned, const SideWidths& widths, bool clip_to_section);

/// The iterations that are in exactly one of the local range and expanded_pieces.
Pieces margin_pieces(const Box& section, const Box& owned, const SideWidths& widths, bool clip_to_section);

}  // namespace parterre::detail
