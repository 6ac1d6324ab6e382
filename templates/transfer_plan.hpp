#pragma once

#include <map>
#include <parterre/dims.hpp>
#include <vector>

namespace parterre::detail {

/// Cell k of `from` goes to cell k of `to`. Both are in global indices, and paired dimensions have the same counts.
struct Region {
  Patch from;
  Patch to;
  bool negated = false;

  bool operator==(const Region&) const = default;
};

/// For each dimension of a destination, the source's dimension that runs with it, or `unpaired`: the same values then
/// go to all its indices. Source dimensions that it does not name have one index. Empty pairs each with its namesake.
using Pairing = Dims<int>;
inline constexpr int unpaired = -1;

/// One rank's part in moving cells from their owners to those who want them. The regions that a rank sends to a peer
/// are those that the peer receives from it, in the same order.
struct TransferPlan {
  std::map<int, std::vector<Region>> sends;
  std::map<int, std::vector<Region>> receives;
  /// Regions that the rank both owns and wants.
  std::vector<Region> local;
  Pairing pairing;
  /// Copies within the rank that come before all others, and after them. Each list follows the one before.
  std::vector<std::vector<Region>> first_steps{};
  std::vector<std::vector<Region>> last_steps{};
};

/// Moves the regions that `rank` would send to itself to `local`.
void separate_local(TransferPlan& plan, int rank);

/// Every region in the opposite direction. The plan has no pairing.
TransferPlan reversed(TransferPlan plan);

/// One of `slices` plans that together do the same, each with about that share of every large message.
TransferPlan slice_of(const TransferPlan& plan, int slice, int slices);

}  // namespace parterre::detail
