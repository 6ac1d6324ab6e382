// Runs transfers: pack, one message per peer, unpack.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "comm/channels/link_carrier.hpp"
#include "comm/channels/mpi_carrier.hpp"
#include "util/pool.hpp"

namespace parterre::detail {

class Exchanger {
 public:
  using Operands = FunctionRef<std::shared_ptr<const Buffer>(std::size_t)>;

  /// What a transfer that runs beside the queue is packed after.
  enum class After : std::uint8_t {
    queue,
    /// For sources that only the exchange queue has written, since it last waited for the queue.
    exchange_queue,
  };

  /// The references must outlive this. The communicator is the runtime's.
  Exchanger(Communicator& communicator, Device& device, DeviceQueue& queue, Transport transport, HostLinks host);
  Exchanger(const Exchanger&) = delete;
  Exchanger& operator=(const Exchanger&) = delete;
  ~Exchanger() = default;

  /// Gives each peer its channel. The peers of the plans are nodes among the `members`. Not collective.
  std::shared_ptr<const Transfer> compile(std::span<const TransferPart> parts, Delivery delivery,
                                          const Members& members);

  /// Allocates what a run of `transfer` needs, so that a shortage shows before anything is posted.
  void reserve(const Transfer& transfer);

  /// Collective. Packs after the work on the queue, waits for the pack, and posts every message.
  /// `operand(k)` gives the storage of each of the `operand_count` operands.
  std::unique_ptr<PendingExchange> start(Communicator& communicator, std::shared_ptr<const Transfer> transfer,
                                         std::size_t operand_count, Operands operand, Completion completion);

  /// The same without a wait for the pack, so that the caller can give the device more work first. On a device, the
  /// messages are posted by the next start() or finish().
  std::unique_ptr<PendingExchange> start_packing(Communicator& communicator, std::shared_ptr<const Transfer> transfer,
                                                 std::size_t operand_count, Operands operand,
                                                 After after = After::queue,
                                                 Completion completion = Completion::within_call);

  /// Waits for the queue, and gives an exchange with `bytes` in `on_host`, for the caller to post a collective on.
  std::unique_ptr<PendingExchange> start_on_host(Communicator& communicator, std::size_t bytes);

  /// Waits for the messages and queues the unpack. Later work on the queue sees its result.
  void finish(std::unique_ptr<PendingExchange> pending);

  /// Instead of finish(), without waiting. What was received is not delivered.
  void abandon(std::unique_ptr<PendingExchange> pending);

  /// Where halos are packed and unpacked. It has a high priority, so its kernels overtake those on the queue.
  [[nodiscard]] DeviceQueue& exchange_queue() const { return *exchange_queue_; }

 private:
  std::unique_ptr<PendingExchange> take_pending(std::size_t device_bytes, std::size_t host_bytes);
  std::unique_ptr<PendingExchange> take_pending(const Transfer& transfer);
  [[nodiscard]] DeviceQueue& queue_of(const Transfer& transfer) const;
  void pack(PendingExchange& pending, DeviceQueue& queue);
  void post_packed();
  void unpack(PendingExchange& pending);

  Device* device_;
  DeviceQueue* queue_;
  std::unique_ptr<DeviceQueue> exchange_queue_;
  LinkCarrier links_;
  MpiCarrier mpi_;
  // The links come first: their downloads precede `packed`, and they send before MPI waits for later ones.
  std::array<Carrier*, 2> carriers_{&links_, &mpi_};
  /// Whether the queue has an unpack that the exchange queue is not ordered after.
  bool queue_has_unpack_ = false;
  Pool<PendingExchange> idle_;
  /// In the order of their starts, in which peers expect the messages.
  std::vector<PendingExchange*> unposted_;
};

}  // namespace parterre::detail
