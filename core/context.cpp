#include "core/context.hpp"

#include "comm/agreement.hpp"
#include "comm/transport.hpp"
#include "core/placement.hpp"

namespace parterre::detail {

Context::Context(MPI_Comm parent, const RuntimeOptions& options) : communicator(parent) {
  choose_message_cap(communicator, options.max_message_bytes);
  Seat seat = find_seat(communicator, options.backend);
  const TransportChoice transport = choose_transport(communicator, seat.placement.backend, options.transport);
  placement = std::move(seat.placement);
  placement.transport = transport.transport;
  placement.transport_reason = transport.reason;
  host_ranks = std::move(seat.host_ranks);
  device = std::move(seat.device);
  agree(communicator, "queues", [&] {
    queue = device->make_queue();
    exchanger = std::make_unique<Exchanger>(communicator, *device, *queue, placement.transport);
    host_mover = std::make_unique<HostMover>(communicator, *device, *queue);
    return 0;
  });
}

}  // namespace parterre::detail
