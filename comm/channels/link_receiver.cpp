#include "comm/channels/link_receiver.hpp"

#include <algorithm>
#include <bit>
#include <parterre/message.hpp>

#include "comm/failure_detector.hpp"
#include "comm/job.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

constexpr std::size_t least_inbox_bytes = 4096;

}  // namespace

LinkReceiver::Incoming& LinkReceiver::find(std::uint64_t number) {
  return *std::ranges::lower_bound(messages_, number, {}, &Incoming::number);
}

bool LinkReceiver::grow_for(std::size_t bytes) {
  const std::size_t needed = std::max(2 * round_up(bytes, allocation_alignment), least_inbox_bytes);
  if (!inboxes_.empty() && inboxes_.back().memory.size() >= needed) return true;
  const std::size_t wanted = round_up(needed, std::bit_floor(needed) / 16);
  if (wanted >= refused_bytes_) return false;
  Mailbox::Inbox offered{};
  Buffer memory;
  try {
    memory = end_.allocate_inbox(wanted, offered.exported);
  } catch (const Error&) {
    refused_bytes_ = wanted;
    return false;
  }
  offered.bytes = memory.size();

  std::uint64_t number = 1;
  if (!inboxes_.empty()) {
    std::uint64_t untaken = 2 * inboxes_.back().number;
    const bool is_withdrawn = mailbox_->offer.compare_exchange_strong(untaken, 0);
    number = inboxes_.back().number + (is_withdrawn ? 2 : 1);
    if (is_withdrawn) inboxes_.pop_back();
  }
  mailbox_->inboxes.at(number % 2) = offered;
  mailbox_->offer.store(2 * number);
  inboxes_.push_back({number, std::move(memory)});
  return true;
}

void LinkReceiver::reserve(std::size_t bytes) {
  // On a GPU, one message waits for its release while the next is expected.
  messages_.reserve(2);
  if (!grow_for(bytes)) detours_.take(end_, bytes);
}

std::uint64_t LinkReceiver::expect(std::size_t bytes, std::uint64_t group) {
  messages_.push_back({++expected_, bytes, group});
  std::size_t in_flight = 0;
  for (const Incoming& each : std::span(messages_).last(std::min(messages_.size(), Mailbox::slot_count))) {
    if (each.unpack == not_unpacked && !each.is_dropped) in_flight += round_up(each.bytes, allocation_alignment);
  }
  if (!grow_for(in_flight)) grow_for(bytes);
  mailbox_->started.store(expected_, std::memory_order_release);
  return expected_;
}

void LinkReceiver::await(std::uint64_t number) {
  awaited_ = std::max(awaited_, number);
  mailbox_->awaited.store(awaited_, std::memory_order_release);
}

// Messages are sent in order, and a slot keeps one until it is released. So one that is not in its slot, though it or a
// later one has gone by MPI, has gone by MPI.
bool LinkReceiver::locate(Incoming& message) {
  const std::uint64_t detoured = mailbox_->detoured.load(std::memory_order_acquire);
  const Mailbox::Slot& slot = mailbox_->slots[message.number % Mailbox::slot_count];
  if (slot.number.load(std::memory_order_acquire) == message.number) {
    if (slot.bytes != message.bytes || slot.group != message.group) {
      abort_job(
          concat("this rank and rank ", end_.peer, " of its runtime have started different exchanges; ",
                 "start the same calls in the same order on each, or run with PARTERRE_CHECK=1 to find the call"));
    }
    message.inbox = slot.inbox;
    message.place = std::ranges::find(inboxes_, slot.inbox, &Inbox::number)->memory.address() + slot.offset;
    return true;
  }
  if (detoured < message.number) return false;
  message.detour = detours_.take(end_, message.bytes);
  message.place = message.detour->on_device.handle();
  message.detour->post(end_, message.bytes, false);
  return true;
}

// Messages are located in order, so that the receives of detours match their sends.
bool LinkReceiver::has_arrived(std::uint64_t number) {
  while (located_ < number && locate(find(located_ + 1))) ++located_;
  if (located_ < number) return false;
  const Incoming& message = find(number);
  return !message.detour || all_complete(message.detour->requests);
}

MemoryHandle LinkReceiver::place(std::uint64_t number, DeviceQueue& queue) {
  const Incoming& message = find(number);
  if (message.detour && end_.is_staged)
    queue.upload(message.detour->on_device.at(), message.detour->on_host.address(), message.bytes);
  return message.place;
}

void LinkReceiver::close(std::uint64_t number, std::uint64_t unpack) {
  Incoming& message = find(number);
  message.unpack = unpack;
  // The peer closed the older inboxes before it wrote to this one. Freeing one waits for the queued unpacks.
  if (inboxes_.size() < 2) return;
  std::erase_if(inboxes_, [&](const Inbox& inbox) {
    return inbox.number < message.inbox &&
           std::ranges::none_of(
               messages_,
               [&](const Incoming& each) { return each.inbox == inbox.number && each.unpack == not_unpacked; });
  });
}

void LinkReceiver::release_where(FunctionRef<bool(const Incoming&)> is_over) {
  std::erase_if(messages_, [&](const Incoming& message) {
    if (!is_over(message)) return false;
    if (!message.detour)
      mailbox_->released[message.number % Mailbox::slot_count].store(message.number, std::memory_order_release);
    dropped_ -= message.is_dropped ? 1 : 0;
    return true;
  });
}

void LinkReceiver::release(std::uint64_t unpacks) {
  release_where([&](const Incoming& message) { return message.unpack <= unpacks; });
}

void LinkReceiver::drop(std::uint64_t number) {
  find(number).is_dropped = true;
  ++dropped_;
}

bool LinkReceiver::is_idle() {
  if (dropped_ == 0) return true;
  while (located_ < expected_ && locate(find(located_ + 1))) ++located_;
  release_where([&](const Incoming& message) {
    return message.is_dropped && message.number <= located_ &&
           (!message.detour || all_complete(message.detour->requests));
  });
  return dropped_ == 0;
}

}  // namespace parterre::detail
