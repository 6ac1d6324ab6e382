// Runs transfers: pack, one message per peer, unpack.
#pragma once

#include <functional>
#include <memory>
#include <parterre/comm/transport.hpp>
#include <vector>

#include "comm/communicator.hpp"
#include "comm/transfer.hpp"
#include "gpu/pool.hpp"

namespace parterre::detail {

/// Everything that one run of a transfer or of a collective uses, and keeps alive. Reused by later runs.
struct Flight {
  Communicator* communicator = nullptr;
  /// Null for a collective.
  std::shared_ptr<const Transfer> transfer;
  std::vector<std::shared_ptr<const Buffer>> operands;
  Buffer on_device;
  Buffer on_host;
  std::vector<MemoryHandle> handles;
  std::vector<MPI_Request> requests;
  /// If set, the last step.
  std::function<void(Flight&)> deliver;
  /// The row of the profile to which the wait belongs.
  int profile_row = -1;
};

class Exchanger {
 public:
  /// The references must outlive this.
  Exchanger(Device& device, DeviceQueue& queue, Transport transport);

  /// Allocates what a run of `transfer` needs, so that a shortage shows before anything is posted.
  void reserve(const Transfer& transfer);

  /// Collective. Packs after the work on the queue, waits for that, and posts every message.
  /// `operand(k)` gives the storage of each of the `operand_count` operands.
  std::unique_ptr<Flight> start(Communicator& communicator, std::shared_ptr<const Transfer> transfer,
                                std::size_t operand_count,
                                FunctionRef<std::shared_ptr<const Buffer>(std::size_t)> operand);

  /// Waits for the queue, and gives a flight with `bytes` in `on_host`, for the caller to post a collective on.
  std::unique_ptr<Flight> start_on_host(Communicator& communicator, std::size_t bytes);

  /// Waits for the messages and queues the unpack. Later work on the queue sees its result.
  void finish(std::unique_ptr<Flight> flight);

  /// Instead of finish(), without waiting. What was received is not delivered.
  static void abandon(std::unique_ptr<Flight> flight);

 private:
  std::unique_ptr<Flight> take_flight(std::size_t device_bytes, std::size_t host_bytes);
  std::unique_ptr<Flight> take_flight(const Transfer& transfer);
  void unpack(Flight& flight);

  Device* device_;
  DeviceQueue* queue_;
  // Halos are uploaded and unpacked here, beside the loops that were queued since start().
  std::unique_ptr<DeviceQueue> unpack_queue_;
  bool staged_;
  Pool<Flight> flights_;
};

}  // namespace parterre::detail
