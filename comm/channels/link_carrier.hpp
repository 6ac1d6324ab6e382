#pragma once

#include "comm/channels/carrier.hpp"
#include "comm/channels/link_receiver.hpp"
#include "comm/channels/link_sender.hpp"

namespace parterre::detail {

struct Link {
  /// In the runtime.
  int peer;
  LinkSender sender;
  LinkReceiver receiver;
};

/// A rank's view of the others on its host.
struct HostLinks {
  /// All of them and itself, in ascending order.
  std::vector<int> ranks{};
  /// There are more of them than cores.
  bool is_crowded = false;
  /// In ascending order of their peers. MPI reaches the others.
  std::vector<std::shared_ptr<Link>> links{};
  /// On the CPU, unless the channel is named.
  bool leaves_large_faces_to_mpi = false;
};

/// Carries messages over the links to other ranks of this host.
class LinkCarrier final : public Carrier {
 public:
  /// The communicator is the runtime's, and must outlive this.
  LinkCarrier(Communicator& communicator, const Device& device, HostLinks host)
      : communicator_(&communicator), is_on_cpu_(device.is_host()), host_(std::move(host)) {}
  LinkCarrier(const LinkCarrier&) = delete;
  LinkCarrier& operator=(const LinkCarrier&) = delete;
  /// Waits for no peer. What one may still use lives on.
  ~LinkCarrier() override;

  [[nodiscard]] bool leaves_large_faces_to_mpi() const { return host_.leaves_large_faces_to_mpi; }
  // For a rank of the runtime.
  [[nodiscard]] bool is_on_host(int rank) const { return std::ranges::binary_search(host_.ranks, rank); }
  [[nodiscard]] int link_to(int rank) const;

  void reserve(const Transfer& transfer);

  void open(PendingExchange& run, FunctionRef<void()> before_waiting) override;
  bool follow_pack(PendingExchange& run, DeviceQueue& queue) override;
  void send(PendingExchange& run) override;
  void receive(PendingExchange& run, DeviceQueue& queue) override;
  void close(PendingExchange& run) override;
  void abandon(PendingExchange& run) override;

 private:
  /// Calls `visit(link, message)` for those of the `messages` that are on links.
  template <class Visit>
  void for_each_on_link(const std::vector<Message>& messages, const Visit& visit) const;

  Communicator* communicator_;
  bool is_on_cpu_;
  HostLinks host_;
  std::uint64_t unpacks_ = 0;
};

}  // namespace parterre::detail
