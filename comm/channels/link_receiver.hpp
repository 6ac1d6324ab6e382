#pragma once

#include <limits>
#include <vector>

#include "comm/channels/link_end.hpp"

namespace parterre::detail {

/// The receiving side of a link. A message is expected, arrives, is unpacked and released; the last three in any order
/// of the messages.
class LinkReceiver {
 public:
  LinkReceiver(LinkEnd end, Mailbox& mailbox) : end_(std::move(end)), mailbox_(&mailbox) {}

  /// Makes room for `bytes` that wait to be unpacked, and as many that follow. If that fails, throws unless a detour
  /// has room.
  void reserve(std::size_t bytes);

  /// Gives the next message's number.
  std::uint64_t expect(std::size_t bytes, std::uint64_t group);
  /// The caller will now ask has_arrived() until that is so.
  void await(std::uint64_t number);
  bool has_arrived(std::uint64_t number);
  /// Where to unpack it from. Later work on `queue` sees it there.
  MemoryHandle place(std::uint64_t number, DeviceQueue& queue);
  /// Its unpack is queued, as the rank's `unpack`-th.
  void close(std::uint64_t number, std::uint64_t unpack);
  /// The rank's first `unpacks` unpacks have ended.
  void release(std::uint64_t unpacks);
  /// Instead of await(). It is released once it has arrived.
  void drop(std::uint64_t number);

  /// Whether all dropped messages have been released. Moves them on.
  bool is_idle();
  /// Whether the peer may still have an inbox open.
  [[nodiscard]] bool is_open_at_peer() const { return !inboxes_.empty() && mailbox_->has_closed.load() == 0; }

 private:
  static constexpr std::uint64_t not_unpacked = std::numeric_limits<std::uint64_t>::max();

  struct Incoming {
    std::uint64_t number;
    std::size_t bytes;
    std::uint64_t group;
    // Known once it is located.
    std::uint64_t inbox = 0;
    MemoryHandle place = nullptr;
    std::shared_ptr<Detour> detour{};
    std::uint64_t unpack = not_unpacked;
    bool is_dropped = false;
  };

  struct Inbox {
    std::uint64_t number;
    Buffer memory;
  };

  Incoming& find(std::uint64_t number);
  /// False if the inbox is still too small.
  bool grow_for(std::size_t bytes);
  /// False if the peer has not sent it yet.
  bool locate(Incoming& message);
  void release_where(FunctionRef<bool(const Incoming&)> is_over);

  LinkEnd end_;
  Mailbox* mailbox_;
  /// The newest is last. An older one stays until the peer has moved on, and its messages are unpacked.
  std::vector<Inbox> inboxes_;
  /// An inbox of this size could not be had, and is not tried again.
  std::size_t refused_bytes_ = std::numeric_limits<std::size_t>::max();
  std::uint64_t expected_ = 0;
  std::uint64_t located_ = 0;
  std::uint64_t awaited_ = 0;
  /// Those that are not released, in the order of their numbers.
  std::vector<Incoming> messages_;
  int dropped_ = 0;
  Detours detours_;
};

}  // namespace parterre::detail
