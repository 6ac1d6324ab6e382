// What two ranks of a host tell each other about the messages in one direction. It lies in shared memory, and starts as
// zeros. Messages count from 1. What one side writes often has cache lines of its own.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "gpu/device.hpp"

namespace parterre::detail {

struct Mailbox {
  using Counter = std::atomic<std::uint64_t>;
  static_assert(Counter::is_always_lock_free);

  /// How many messages can lie in inboxes at once. Message n uses slot n % slot_count.
  static constexpr std::size_t slot_count = 8;

  /// Where a message lies.
  struct alignas(64) Slot {
    /// Written last.
    Counter number;
    std::uint64_t inbox;
    std::uint64_t offset;
    // For the receiver to compare with what it expects.
    std::uint64_t bytes;
    std::uint64_t group;
  };

  struct Inbox {
    std::uint64_t bytes;
    ExportedMemory exported;
  };

  // The sender's.
  std::array<Slot, slot_count> slots;
  /// The latest message that has gone by MPI.
  alignas(64) Counter detoured;
  /// Not 0 once the sender has closed its last inbox.
  Counter has_closed;

  // The receiver's.
  /// For each slot, the latest message whose place is free again.
  alignas(64) std::array<Counter, slot_count> released;
  /// The latest message whose exchange the receiver has started, and the latest that it has begun to wait for.
  alignas(64) Counter started;
  Counter awaited;
  /// Twice the number of the newest inbox. The sender adds 1 as it takes it; until then the receiver may withdraw it.
  alignas(64) Counter offer;
  /// By the parity of their numbers, so that an offer never overwrites one that the sender is reading.
  std::array<Inbox, 2> inboxes;
};

}  // namespace parterre::detail
