// What the objects of one Runtime share.
#pragma once

#include <map>
#include <memory>
#include <parterre/core/runtime.hpp>
#include <vector>

#include "comm/communicator.hpp"
#include "comm/exchanger.hpp"
#include "comm/host_mover.hpp"
#include "gpu/accelerator/state.hpp"
#include "gpu/pool.hpp"

namespace parterre::detail {

/// The ranks of a communicator.
class RankTeam final : public Team {
 public:
  explicit RankTeam(Communicator& communicator) : communicator_(&communicator) {}

  [[nodiscard]] bool leads() const override { return communicator_->rank() == 0; }
  void agree(std::string_view subject, FunctionRef<std::uint64_t()> work) override;
  void all_reduce(std::span<std::byte> value, FunctionRef<void(void*, const void*)> combine) override;

 private:
  Communicator* communicator_;
};

struct Context {
  /// Collective.
  Context(MPI_Comm parent, const RuntimeOptions& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  Communicator communicator;
  RankTeam team{communicator};
  Placement placement;
  /// The ranks that share this rank's host memory, itself included.
  std::vector<int> host_ranks;
  std::unique_ptr<AcceleratorState> accelerator;
  // The accelerator's.
  Device* device = nullptr;
  DeviceQueue* queue = nullptr;
  std::unique_ptr<Exchanger> exchanger;
  std::unique_ptr<HostMover> host_mover;
  Pool<LocalReduction> reductions;
  /// Those that every rank has.
  std::map<std::string, CellKernels> cell_kernels;
};

}  // namespace parterre::detail
