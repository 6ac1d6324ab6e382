// Gives each rank its back end and its device.
#pragma once

#include <parterre/core/runtime.hpp>
#include <vector>

#include "comm/communicator.hpp"
#include "gpu/device.hpp"

namespace parterre::detail {

struct DevicePlacement {
  DeviceInfo device;
  int local_rank = 0;
  /// Without the transport.
  Placement placement;
  std::vector<int> host_ranks;
  /// Those ranks outnumber their CPUs.
  bool is_crowded = false;
};

/// Selects the rank's GPU if that is certain already, for MPI libraries that bind to one as they start. Errors are left
/// for place_rank, which can tell all ranks.
void preselect_gpu(Backend requested, std::optional<int> chosen) noexcept;

/// Collective. Warns on standard error if ranks share a GPU.
DevicePlacement place_rank(Communicator& communicator, Backend requested, std::optional<int> chosen);

/// Collective.
std::vector<Placement> gather_placements(Communicator& communicator, const Placement& placement);

}  // namespace parterre::detail
