#pragma once

#include <array>
#include <optional>
#include <vector>

#include "comm/channels/link_end.hpp"

namespace parterre::detail {

/// The sending side of a link. A message is opened, packed, sent and closed.
class LinkSender {
 public:
  LinkSender(LinkEnd end, Mailbox& mailbox) : end_(std::move(end)), mailbox_(&mailbox) {}

  /// Whether the next message has room in the inbox, or waiting for that is in vain, as the peer has started its
  /// exchange.
  bool is_ready_for(std::size_t bytes);
  /// Gives the next message's number.
  std::uint64_t open(std::size_t bytes, std::uint64_t group);
  /// Where to pack it.
  [[nodiscard]] MemoryHandle place(std::uint64_t number) { return find(number)->place; }
  /// The pack is on `queue`.
  void follow_pack(std::uint64_t number, DeviceQueue& queue);
  /// The work that was queued has ended. Messages are sent in the order of their numbers.
  void send(std::uint64_t number);
  /// False while a detour needs this rank: the peer is in a wait that receives it, or has not even started its
  /// exchange, so that this rank must not run further ahead.
  bool may_close(std::uint64_t number);
  void close(std::uint64_t number) { open_.erase(find(number)); }

  /// No message follows. The peer may free its inbox.
  void leave();
  [[nodiscard]] bool is_idle() const { return detours_.are_over(); }

 private:
  struct Outgoing {
    std::uint64_t number = 0;
    std::size_t bytes = 0;
    std::uint64_t group = 0;
    std::uint64_t inbox = 0;
    std::size_t offset = 0;
    MemoryHandle place = nullptr;
    std::shared_ptr<Detour> detour{};
  };

  std::vector<Outgoing>::iterator find(std::uint64_t number);
  void take_offered_inbox();
  /// For the next message.
  std::optional<std::size_t> find_room(std::size_t bytes);

  LinkEnd end_;
  Mailbox* mailbox_;
  Buffer inbox_;
  std::uint64_t inbox_number_ = 0;
  std::uint64_t next_ = 1;
  /// The latest message in each slot.
  std::array<Outgoing, Mailbox::slot_count> placed_;
  std::vector<Outgoing> open_;
  Detours detours_;
};

}  // namespace parterre::detail
