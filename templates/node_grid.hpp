// The shape of a node grid, given or chosen.
#pragma once

#include <parterre/dims.hpp>
#include <parterre/templates/format.hpp>
#include <span>

namespace parterre::detail {

/// Fills in an open extent. Throws unless the grid has exactly `ranks` nodes.
Dims<Index> resolve_node_grid(std::span<const Index> extents, int ranks);

/// What a cell of a face across the last dimension costs, where others cost 1. It lies alone in its cache line, and the
/// cut shortens every row. In a very small share, the cost of a message hides that.
inline constexpr int strided_face_weight = 4;
inline constexpr Index least_weighted_share = Index{1} << 13;
/// The factor on a face between two hosts.
inline constexpr int remote_face_weight = 4;

/// The grid with the fewest empty ranks, then the least weighted cut area; ties split earlier dimensions. It has one
/// extent for each format that is not whole(). Throws on bad extents or formats. Each host has `ranks_per_host`
/// consecutive ranks; 0 if that is not so.
Dims<Index> choose_node_grid(const Dims<Index>& extents, std::span<const Format> formats, int ranks,
                             int last_weight = strided_face_weight, int ranks_per_host = 0);

/// Row-major numbering of a grid.
Dims<Index> coordinates_of(const Dims<Index>& grid, int rank);
int rank_at(const Dims<Index>& grid, const Dims<Index>& coordinates);

}  // namespace parterre::detail
