#pragma once

#include <parterre/comm/transport.hpp>

#include "comm/channels/carrier.hpp"

namespace parterre::detail {

/// Carries messages by MPI: straight from device memory, or staged through pinned memory. A large staged message goes
/// in chunks, so that one travels while the next is copied.
class MpiCarrier final : public Carrier {
 public:
  /// The device must outlive this.
  MpiCarrier(Device& device, Transport transport, std::size_t max_message_bytes)
      : device_(&device), is_staged_(transport == Transport::staged), max_message_bytes_(max_message_bytes) {}

  [[nodiscard]] bool reaches_arrays() const { return !is_staged_; }
  [[nodiscard]] std::size_t pinned_bytes(const Transfer& transfer) const {
    return is_staged_ ? transfer.message_bytes : 0;
  }

  /// Cuts pieces to the lengths that travel best.
  void cut(std::vector<Piece>& pieces, FunctionRef<bool(int peer)> is_on_host) const;

  bool follow_pack(PendingExchange& run, DeviceQueue& queue) override;
  void send(PendingExchange& run) override;
  void receive(PendingExchange& run, DeviceQueue& queue) override;
  void close(PendingExchange& run) override;

 private:
  void post(PendingExchange& run, const Piece& piece, bool is_send) const;

  Device* device_;
  bool is_staged_;
  std::size_t max_message_bytes_;
};

}  // namespace parterre::detail
