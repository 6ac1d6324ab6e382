#pragma once

#include <map>
#include <parterre/dims.hpp>
#include <vector>

namespace parterre::detail {

/// Cell k of `from` goes to cell k of `to`. Both are in global indices and have the same counts.
struct Region {
  Box from;
  Box to;

  bool operator==(const Region&) const = default;
};

/// One rank's part in moving boxes from their owners to those who want them. The regions that a rank sends to a peer
/// are those that the peer receives from it, in the same order.
struct TransferPlan {
  std::map<int, std::vector<Region>> sends;
  std::map<int, std::vector<Region>> receives;
  /// Regions that the rank both owns and wants.
  std::vector<Region> local;
};

}  // namespace parterre::detail
