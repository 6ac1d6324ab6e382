// Plans a copy between sections of any two distributions.
#pragma once

#include "templates/distribution.hpp"
#include "templates/members.hpp"
#include "templates/transfer_plan.hpp"

namespace parterre::detail {

struct MoveSide {
  const Distribution* distribution;
  const Members* members;
  Box section;
};

/// Every copy of a replicated destination is written. A replicated source is read from the receiver's own copy if it
/// has one. `rank` is a rank of the runtime, and peers are nodes of `group`, which has the members of both sides.
/// The cost grows with the peers and the regions, not with the cells or the ranks.
TransferPlan plan_move(const MoveSide& to, const MoveSide& from, const Pairing& pairing, const Members& group,
                       int rank);

}  // namespace parterre::detail
