#include "comm/exchanger.hpp"

#include <algorithm>
#include <utility>

namespace parterre::detail {

Exchanger::Exchanger(Communicator& communicator, Device& device, DeviceQueue& queue, Transport transport,
                     HostLinks host)
    : device_(&device),
      queue_(&queue),
      exchange_queue_(device.make_queue(QueuePriority::high)),
      links_(communicator, device, std::move(host)),
      mpi_(device, transport, communicator.max_message_bytes()) {}

std::shared_ptr<const Transfer> Exchanger::compile(std::span<const TransferPart> parts, Delivery delivery,
                                                   const Members& members) {
  const auto link_of = [&](int peer) { return links_.link_to(members.rank_of(peer)); };
  const Routes routes{link_of, mpi_.reaches_arrays(),
                      delivery == Delivery::beside_queue && links_.leaves_large_faces_to_mpi()};
  auto transfer = std::make_shared<Transfer>(compile_transfer(parts, delivery, routes, *device_, *queue_));
  transfer->group = members.fingerprint();
  for (auto* pieces : {&transfer->send_pieces, &transfer->receive_pieces})
    mpi_.cut(*pieces, [&](int peer) { return links_.is_on_host(members.rank_of(peer)); });
  return transfer;
}

std::unique_ptr<PendingExchange> Exchanger::take_pending(std::size_t device_bytes, std::size_t host_bytes) {
  // The one that has to grow least, and of those the smallest.
  auto pending = idle_.take([&](const PendingExchange& idle) {
    const std::size_t held = idle.on_device.size() + idle.on_host.size();
    return std::pair(std::max(idle.on_device.size(), device_bytes) + std::max(idle.on_host.size(), host_bytes) - held,
                     held);
  });
  pending->on_device.reserve(*device_, device_bytes);
  pending->on_host.reserve(*device_, host_bytes, MemoryKind::pinned);
  if (!pending->packed) pending->packed = device_->make_event();
  pending->requests.clear();
  return pending;
}

std::unique_ptr<PendingExchange> Exchanger::take_pending(const Transfer& transfer) {
  return take_pending(transfer.buffer_bytes, mpi_.pinned_bytes(transfer));
}

void Exchanger::reserve(const Transfer& transfer) {
  idle_.give_back(take_pending(transfer));
  links_.reserve(transfer);
}

DeviceQueue& Exchanger::queue_of(const Transfer& transfer) const {
  return transfer.runs_beside_queue() ? *exchange_queue_ : *queue_;
}

std::unique_ptr<PendingExchange> Exchanger::start(Communicator& communicator, std::shared_ptr<const Transfer> transfer,
                                                  std::size_t operand_count, Operands operand, Completion completion) {
  auto pending = start_packing(communicator, std::move(transfer), operand_count, operand, After::queue, completion);
  post_packed();
  return pending;
}

std::unique_ptr<PendingExchange> Exchanger::start_packing(Communicator& communicator,
                                                          std::shared_ptr<const Transfer> transfer,
                                                          std::size_t operand_count, Operands operand, After after,
                                                          Completion completion) {
  communicator.begin_exchange();
  auto pending = take_pending(*transfer);
  pending->communicator = &communicator;
  pending->transfer = std::move(transfer);
  const Transfer& plan = *pending->transfer;
  communicator.monitor().delivered_bytes += plan.delivered_bytes;
  pending->completion = completion;
  pending->handles.assign(plan.first_operand, pending->on_device.handle());
  for (std::size_t k = 0; k < operand_count; ++k) {
    pending->operands.push_back(operand(k));
    pending->handles.push_back(pending->operands.back()->handle());
  }

  DeviceQueue& queue = queue_of(plan);
  if (&queue != queue_ && (std::exchange(queue_has_unpack_, false) || after == After::queue))
    queue.order_after(*queue_);
  pack(*pending, queue);
  if (!plan.has_messages()) return pending;
  bool is_recorded = false;
  for (Carrier* carrier : carriers_) is_recorded = carrier->follow_pack(*pending, queue) || is_recorded;
  if (!is_recorded) queue.record(*pending->packed);
  unposted_.push_back(pending.get());
  if (device_->is_host()) post_packed();
  return pending;
}

void Exchanger::pack(PendingExchange& pending, DeviceQueue& queue) {
  const Transfer& plan = *pending.transfer;
  for (const auto& table : plan.first_steps) queue.copy(*table, pending.handles);
  for (Carrier* carrier : carriers_) carrier->open(pending, [&] { post_packed(); });
  queue.copy(*plan.pack, pending.handles);
  if (plan.pack_blocks && pending.completion != Completion::at_once) queue.copy(*plan.pack_blocks, pending.handles);
  if (plan.local) queue_->copy(*plan.local, pending.handles);
}

void Exchanger::post_packed() {
  for (PendingExchange* pending : unposted_) {
    pending->packed->wait();  // neither MPI nor a peer knows this rank's queues
    for (Carrier* carrier : carriers_) carrier->send(*pending);
  }
  unposted_.clear();
}

std::unique_ptr<PendingExchange> Exchanger::start_on_host(Communicator& communicator, std::size_t bytes) {
  auto pending = take_pending(0, bytes);
  pending->communicator = &communicator;
  queue_->finish();  // the buffer's last upload is over
  return pending;
}

void Exchanger::unpack(PendingExchange& pending) {
  const Transfer& plan = *pending.transfer;
  DeviceQueue& queue = queue_of(plan);
  for (Carrier* carrier : carriers_) carrier->receive(pending, queue);
  // Only when all have arrived, so that additions keep their order.
  for (const auto& table : plan.unpack) queue.copy(*table, pending.handles);
  if (plan.unpack_blocks && pending.completion != Completion::at_once) queue.copy(*plan.unpack_blocks, pending.handles);
  for (Carrier* carrier : carriers_) carrier->close(pending);
  for (const auto& table : plan.last_steps) queue.copy(*table, pending.handles);
  if (plan.receives.empty()) return;
  if (&queue == queue_) {
    queue_has_unpack_ = true;
  } else {
    queue_->order_after(queue);
  }
}

void Exchanger::finish(std::unique_ptr<PendingExchange> pending) {
  post_packed();
  if (pending->earlier) finish(std::move(pending->earlier));
  if (pending->transfer) {
    unpack(*pending);
  } else {
    pending->communicator->wait(pending->requests);
  }
  if (pending->deliver) std::exchange(pending->deliver, nullptr)(*pending);
  pending->operands.clear();
  pending->transfer.reset();
  idle_.give_back(std::move(pending));
}

void Exchanger::abandon(std::unique_ptr<PendingExchange> pending) {
  post_packed();
  if (pending->earlier) abandon(std::move(pending->earlier));
  if (pending->transfer) {
    for (Carrier* carrier : carriers_) carrier->abandon(*pending);
  }
  pending->operands.clear();
  FailureDetector& detector = pending->communicator->detector();
  detector.detach(
      [kept = std::shared_ptr<PendingExchange>(std::move(pending))] { return all_complete(kept->requests); });
}

}  // namespace parterre::detail
