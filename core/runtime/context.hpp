// What the objects of one Runtime share.
#pragma once

#include <map>
#include <memory>
#include <parterre/core/runtime.hpp>
#include <vector>

#include "comm/communicator.hpp"
#include "comm/dense_exchanger.hpp"
#include "comm/exchanger.hpp"
#include "core/check/checker.hpp"
#include "core/move/one_sided.hpp"
#include "core/profile/profile.hpp"
#include "core/runtime/group.hpp"
#include "gpu/accelerator/state.hpp"
#include "gpu/work_pool.hpp"
#include "util/pool.hpp"

namespace parterre::detail {

struct Context {
  /// Collective.
  Context(MPI_Comm parent, const RuntimeOptions& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  /// The one group of these ranks in this order. It lasts as long as the context, so that members never disagree on
  /// whether it has a communicator.
  Group& group_of(Members members);
  /// The members of either.
  Group& union_of(Group& one, Group& other);

  Communicator communicator;
  /// By their members' fingerprints.
  std::map<std::uint64_t, std::unique_ptr<Group>> groups;
  Group* everyone = &group_of(Members(communicator.size()));
  Placement placement;
  /// The ranks that share this rank's host memory, itself included.
  std::vector<int> host_ranks;
  /// If every host has that many consecutive ranks; else 0.
  int ranks_per_host = 0;
  std::unique_ptr<AcceleratorState> accelerator;
  // The accelerator's.
  Device* device = nullptr;
  DeviceQueue* queue = nullptr;
  std::shared_ptr<WorkPool> work_pool;
  std::unique_ptr<Exchanger> exchanger;
  std::unique_ptr<DenseExchanger> dense_exchanger;
  // For what is assigned from the host.
  Buffer chunk_on_host;
  Buffer chunk_on_device;
  Pool<LocalReduction> reductions;
  OneSided one_sided;
  // Null unless the environment asks for them.
  std::shared_ptr<Profile> profile;
  std::unique_ptr<Checker> checker;
};

}  // namespace parterre::detail
