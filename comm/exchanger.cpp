#include "comm/exchanger.hpp"

#include <utility>

namespace parterre::detail {

Exchanger::Exchanger(Communicator& communicator, Device& device, DeviceQueue& queue, Transport transport)
    : communicator_(&communicator),
      device_(&device),
      queue_(&queue),
      unpack_queue_(device.make_queue()),
      staged_(transport == Transport::staged) {}

std::unique_ptr<Flight> Exchanger::take_flight(const Transfer& transfer) {
  const std::size_t needed = transfer.buffer_bytes;
  // The smallest buffer that is large enough, else the one that has to grow least.
  auto flight = flights_.take([&](const Flight& idle) {
    const std::size_t held = idle.on_device.size();
    return held >= needed ? std::pair(false, held - needed) : std::pair(true, needed - held);
  });
  flight->on_device.reserve(*device_, needed);
  if (staged_) flight->on_host.reserve(*device_, needed, MemoryKind::pinned);
  return flight;
}

void Exchanger::reserve(const Transfer& transfer) { flights_.give_back(take_flight(transfer)); }

std::unique_ptr<Flight> Exchanger::start(std::shared_ptr<const Transfer> transfer, std::size_t operand_count,
                                         FunctionRef<std::shared_ptr<const Buffer>(std::size_t)> operand) {
  communicator_->begin_exchange();
  auto flight = take_flight(*transfer);
  flight->transfer = std::move(transfer);
  const Transfer& plan = *flight->transfer;
  flight->requests.clear();
  flight->handles.assign(1, flight->on_device.handle());
  for (std::size_t k = 0; k < operand_count; ++k) {
    flight->operands.push_back(operand(k));
    flight->handles.push_back(flight->operands.back()->handle());
  }

  queue_->copy(*plan.pack, flight->handles);
  if (!plan.has_messages()) return flight;
  if (staged_ && plan.send_bytes > 0) {
    queue_->download(flight->on_host.address(), flight->on_device.at(), plan.send_bytes);
  }
  // MPI knows nothing of queues. After this wait the bytes to send are there, and the buffer's last unpack is over.
  queue_->finish();

  std::byte* const buffer = (staged_ ? flight->on_host : flight->on_device).address();
  for (const Message& message : plan.receives) {
    communicator_->post_receive({buffer + message.offset, message.bytes}, message.peer, flight->requests);
  }
  for (const Message& message : plan.sends) {
    communicator_->post_send({buffer + message.offset, message.bytes}, message.peer, flight->requests);
  }
  return flight;
}

void Exchanger::finish(std::unique_ptr<Flight> flight) {
  const Transfer& plan = *flight->transfer;
  if (plan.has_messages()) communicator_->wait(flight->requests);
  if (!plan.receives.empty()) {
    if (staged_) {
      unpack_queue_->upload(flight->on_device.at(plan.send_bytes), flight->on_host.address() + plan.send_bytes,
                            plan.buffer_bytes - plan.send_bytes);
    }
    unpack_queue_->copy(*plan.unpack, flight->handles);
    queue_->order_after(*unpack_queue_);
  }
  flight->operands.clear();
  flight->transfer.reset();
  flights_.give_back(std::move(flight));
}

void Exchanger::abandon(std::unique_ptr<Flight> flight) {
  flight->operands.clear();
  auto requests = std::move(flight->requests);
  communicator_->abandon(std::move(requests), std::move(flight));
}

}  // namespace parterre::detail
