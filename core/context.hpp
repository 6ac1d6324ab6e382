// What the objects of one Runtime share.
#pragma once

#include <memory>
#include <parterre/core/runtime.hpp>
#include <vector>

#include "comm/communicator.hpp"
#include "comm/exchanger.hpp"
#include "comm/host_mover.hpp"
#include "gpu/device.hpp"
#include "gpu/loops.hpp"
#include "gpu/pool.hpp"

namespace parterre::detail {

struct Context {
  /// Collective.
  Context(MPI_Comm parent, const RuntimeOptions& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  Communicator communicator;
  Placement placement;
  /// The ranks that share this rank's host memory, itself included.
  std::vector<int> host_ranks;
  std::shared_ptr<Device> device;
  std::unique_ptr<Queue> queue;
  std::unique_ptr<Exchanger> exchanger;
  std::unique_ptr<HostMover> host_mover;
  Pool<LocalReduction> reductions;
};

}  // namespace parterre::detail
