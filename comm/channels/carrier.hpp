// What an Exchanger asks of a channel.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "comm/communicator.hpp"
#include "comm/transfer.hpp"

namespace parterre::detail {

/// When the caller waits for an exchange. Ranks may differ in this.
enum class Completion : std::uint8_t {
  /// When the program chooses, or never. The start waits for no peer.
  later,
  /// Before the collective call returns. The start may wait for a peer's start.
  within_call,
  /// Before it does anything else. So MPI may also use the arrays' cells in place.
  at_once,
};

/// Everything that one run of a transfer or of a collective uses, and keeps alive. Reused by later runs.
struct PendingExchange {
  Communicator* communicator = nullptr;
  /// Null for a collective.
  std::shared_ptr<const Transfer> transfer;
  Completion completion = Completion::later;
  std::vector<std::shared_ptr<const Buffer>> operands;
  Buffer on_device;
  Buffer on_host;
  /// Reached when the pack and all earlier unpacks are over.
  std::unique_ptr<DeviceEvent> packed;
  /// The buffers of the copy tables.
  std::vector<MemoryHandle> handles;
  /// The receives come first.
  std::vector<MPI_Request> requests;
  bool has_persistent_requests = false;
  /// Of the staged transport: one after each download but the first, which `packed` follows.
  std::vector<std::unique_ptr<DeviceEvent>> downloaded;
  /// For each buffer that is a message on a link, its number there.
  std::vector<std::uint64_t> link_numbers;
  /// How many exchanges had queued their unpack when this one started.
  std::uint64_t earlier_unpacks = 0;
  /// If set, an exchange of the same call, which ends just before this one.
  std::unique_ptr<PendingExchange> earlier;
  /// If set, the last step.
  std::function<void(PendingExchange&)> deliver;
  /// The row of the profile to which the wait belongs.
  int profile_row = -1;
};

/// Carries those messages of a transfer that go by its channel. A run makes these calls in order. Runs reach send() in
/// the order of their starts, which is the same on all ranks, and receive() in any order.
class Carrier {
 public:
  virtual ~Carrier() = default;

  /// Sets the handles to pack into. `before_waiting` is called before any wait for a peer.
  virtual void open(PendingExchange& /*run*/, FunctionRef<void()> /*before_waiting*/) {}
  /// The pack is on `queue`. Records `run.packed` if it has work that need not end before that; else returns false.
  virtual bool follow_pack(PendingExchange& /*run*/, DeviceQueue& /*queue*/) { return false; }
  /// `run.packed` has been reached. Waits for no peer.
  virtual void send(PendingExchange& run) = 0;
  /// Waits for the messages, and sets the handles to unpack from. Later work on `queue` sees them.
  virtual void receive(PendingExchange& run, DeviceQueue& queue) = 0;
  /// The unpack is queued.
  virtual void close(PendingExchange& run) = 0;
  /// Instead of receive() and close(). The run stays alive until its requests complete.
  virtual void abandon(PendingExchange& /*run*/) {}
};

}  // namespace parterre::detail
