#pragma once

#include <parterre/templates/sides.hpp>

#include "templates/distribution.hpp"
#include "templates/transfer_plan.hpp"

namespace parterre::detail {

/// The shadow cells to fill. A width may be full.
struct Halo {
  SideWidths width;
  Dims<Sides<BoundaryKind>> boundary;
  bool corners = true;
  /// Empty, or for each dimension without a width, the shadow that is copied as if it were the rank's own cells.
  SideWidths carried{};

  bool operator==(const Halo&) const = default;
};

std::uint64_t fingerprint(const Halo& halo);

inline bool is_odd(BoundaryKind kind) { return kind == BoundaryKind::odd_cell || kind == BoundaryKind::odd_face; }

/// The plan that gives each of those cells its source's value. The cost grows with the peers, not with the nodes.
TransferPlan plan_halo(const Distribution& distribution, const Halo& halo, int node);

/// The same result from fewer and longer regions. The rank extends the dimensions that are not split by itself, one by
/// one from the last, and each later copy carries those shadows along. So a face may be one block of memory. If it
/// `may_defer`, the dimensions before the first split one are extended after the messages, which are then shorter.
TransferPlan plan_halo_in_steps(const Distribution& distribution, const Halo& halo, int node, bool may_defer);

/// The plan that takes each of those cells to its source. No region has a destination cell twice.
TransferPlan plan_halo_adjoint(const Distribution& distribution, const Halo& halo, int node);

/// Cells that plan_halo leaves out, because they take the fixed value of one side.
struct FixedCells {
  Patch cells;
  int dimension;
  bool high_side;
  bool negated;
};

std::vector<FixedCells> plan_fixed_cells(const Distribution& distribution, const Halo& halo, int node);

}  // namespace parterre::detail
