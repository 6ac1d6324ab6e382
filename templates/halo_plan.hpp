#pragma once

#include <parterre/templates/sides.hpp>

#include "templates/distribution.hpp"
#include "templates/transfer_plan.hpp"

namespace parterre::detail {

/// The shadow cells to fill.
struct Halo {
  SideWidths width;
  SideBoundaries boundary;
  bool corners = true;

  bool operator==(const Halo&) const = default;
};

std::uint64_t fingerprint(const Halo& halo);

/// The plan that gives each of those cells its owner's value. The cost grows with the peers, not with the ranks.
TransferPlan plan_halo(const Distribution& distribution, const Halo& halo, int rank);

}  // namespace parterre::detail
