// The shape of a node grid, given or chosen.
#pragma once

#include <parterre/dims.hpp>
#include <parterre/templates/format.hpp>
#include <span>

namespace parterre::detail {

/// Fills in an open extent. Throws unless the grid has exactly `ranks` nodes.
Dims<Index> resolve_node_grid(std::span<const Index> extents, int ranks);

/// The grid with the fewest empty ranks, then the least cut area; ties split earlier dimensions. It has one extent
/// for each format that is not whole(). Throws on bad extents or formats.
Dims<Index> choose_node_grid(const Dims<Index>& extents, std::span<const Format> formats, int ranks);

/// Row-major numbering of a grid.
Dims<Index> coordinates_of(const Dims<Index>& grid, int rank);
int rank_at(const Dims<Index>& grid, const Dims<Index>& coordinates);

}  // namespace parterre::detail
