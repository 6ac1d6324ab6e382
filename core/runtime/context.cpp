#include "core/runtime/context.hpp"

#include <algorithm>
#include <parterre/message.hpp>

#include "comm/agreement.hpp"
#include "comm/channels/choice.hpp"
#include "comm/transport.hpp"
#include "core/runtime/placement.hpp"
#include "gpu/kernel_device.hpp"

namespace parterre::detail {
namespace {

/// Collective. How much idle work memory a rank may keep. A rank cannot empty the pools of those that share its GPU.
/// A CPU's memory gets a small limit, as the system tells of no shortage there before it ends a process.
std::size_t work_pool_limit(Communicator& communicator, const DeviceInfo& device) {
  constexpr std::size_t on_cpu = std::size_t{256} << 20;
  if (device.backend == Backend::host) return on_cpu;
  const std::string gpu = device.pci_bus_id.empty() ? concat(device.number) : device.pci_bus_id;
  const auto sharing = static_cast<std::size_t>(std::ranges::count(communicator.all_gather_on_host(gpu), gpu));
  return device.is_gpu ? device.memory_bytes / 4 / sharing : on_cpu;
}

/// Collective. 0 unless every host has the same number of consecutive ranks.
int consecutive_ranks_per_host(Communicator& communicator, const std::vector<int>& host_ranks) {
  auto count = static_cast<int>(host_ranks.size());
  if (host_ranks.back() - host_ranks.front() + 1 != count) count = 0;
  communicator.all_reduce(bytes_of(count), [](void* earlier, const void* later) {
    if (*static_cast<int*>(earlier) != *static_cast<const int*>(later)) *static_cast<int*>(earlier) = 0;
  });
  return count;
}

}  // namespace

Group& Context::group_of(Members members) {
  auto& group = groups[members.fingerprint()];
  if (!group) group = std::make_unique<Group>(*this, std::move(members));
  return *group;
}

Group& Context::union_of(Group& one, Group& other) {
  if (&one == &other) return one;
  return &one == everyone || &other == everyone ? *everyone : group_of(united(one.members(), other.members()));
}

Context::Context(MPI_Comm parent, const RuntimeOptions& options) : communicator(parent) {
  choose_message_cap(communicator, options.max_message_bytes);
  DevicePlacement placed = place_rank(communicator, options.backend, options.accelerator.device);
  const TransportChoice transport = choose_transport(communicator, placed.placement.backend, options.transport);
  placement = std::move(placed.placement);
  placement.transport = transport.transport;
  placement.transport_reason = transport.reason;
  host_ranks = std::move(placed.host_ranks);
  ranks_per_host = consecutive_ranks_per_host(communicator, host_ranks);
  const std::size_t pool_limit = work_pool_limit(communicator, placed.device);
  agree(communicator, "devices", [&] {
    const AcceleratorOptions& chosen = options.accelerator;
    if (chosen.backend != Backend::automatic)
      misuse("a Runtime chooses its accelerator's back end; set the runtime's own .backend, not .accelerator.backend");
    accelerator =
        std::make_unique<AcceleratorState>(resolve_settings(chosen), placed.device, *everyone, placed.local_rank);
    device = accelerator->device.get();
    queue = accelerator->queue->queue.get();
    work_pool = WorkPool::attach(*device, *queue, pool_limit);
    dense_exchanger = std::make_unique<DenseExchanger>(*device, *queue, placement.transport);
    return 0;
  });
  if (placement.backend == Backend::opencl) everyone->build(Framework::opencl, "", opencl_copy_source());
  HostLinks host{host_ranks, placed.is_crowded};
  placement.channels = choose_channels(communicator, *device, *queue, options.channel, transport, host);
  agree(communicator, "devices", [&] {
    exchanger = std::make_unique<Exchanger>(communicator, *device, *queue, placement.transport, std::move(host));
    device->prepare();
    return 0;
  });
  checker = Checker::from_environment(*this);
  profile = Profile::from_environment(communicator);
}

}  // namespace parterre::detail
