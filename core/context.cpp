#include "core/context.hpp"

#include <parterre/message.hpp>

#include "comm/agreement.hpp"
#include "comm/transport.hpp"
#include "core/placement.hpp"

namespace parterre::detail {

void RankTeam::agree(std::string_view subject, FunctionRef<std::uint64_t()> work) {
  detail::agree(*communicator_, subject, work);
}

void RankTeam::all_reduce(std::span<std::byte> value, FunctionRef<void(void*, const void*)> combine) {
  communicator_->all_reduce(value, combine);
}

Context::Context(MPI_Comm parent, const RuntimeOptions& options) : communicator(parent) {
  choose_message_cap(communicator, options.max_message_bytes);
  Seat seat = find_seat(communicator, options.backend);
  const TransportChoice transport = choose_transport(communicator, seat.placement.backend, options.transport);
  placement = std::move(seat.placement);
  placement.transport = transport.transport;
  placement.transport_reason = transport.reason;
  host_ranks = std::move(seat.host_ranks);
  agree(communicator, "devices", [&] {
    const AcceleratorOptions& chosen = options.accelerator;
    if (chosen.backend != Backend::automatic || chosen.device) {
      misuse(
          "a Runtime chooses its accelerator's device; leave out .accelerator.backend and .accelerator.device, and "
          "set the runtime's own .backend");
    }
    accelerator = std::make_unique<AcceleratorState>(resolve_settings(chosen), seat.device, team, seat.local_rank);
    device = accelerator->device.get();
    queue = accelerator->queue->queue.get();
    device->prepare();
    exchanger = std::make_unique<Exchanger>(communicator, *device, *queue, placement.transport);
    host_mover = std::make_unique<HostMover>(communicator, *device, *queue);
    return 0;
  });
}

}  // namespace parterre::detail
