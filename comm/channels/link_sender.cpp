#include "comm/channels/link_sender.hpp"

#include <algorithm>
#include <parterre/error.hpp>

#include "comm/failure_detector.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {

std::vector<LinkSender::Outgoing>::iterator LinkSender::find(std::uint64_t number) {
  return std::ranges::lower_bound(open_, number, {}, &Outgoing::number);
}

void LinkSender::take_offered_inbox() {
  std::uint64_t offer = mailbox_->offer.load(std::memory_order_acquire);
  do {
    if (offer == 0 || offer % 2 == 1) return;
  } while (!mailbox_->offer.compare_exchange_weak(offer, offer + 1));
  inbox_number_ = offer / 2;
  inbox_ = {};
  try {
    inbox_ = end_.open_inbox(mailbox_->inboxes.at(inbox_number_ % 2));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): without an inbox, messages take the detour
  }
}

// Messages take turns at the two ends of the inbox, so any two in a row fit an inbox of twice the larger one's size.
std::optional<std::size_t> LinkSender::find_room(std::size_t bytes) {
  take_offered_inbox();
  std::array<Range, Mailbox::slot_count> busy{};
  std::size_t count = 0;
  for (std::size_t slot = 0; slot < placed_.size(); ++slot) {
    const Outgoing& each = placed_[slot];
    if (each.number <= mailbox_->released[slot].load(std::memory_order_acquire)) continue;
    if (slot == next_ % placed_.size()) return std::nullopt;
    if (each.inbox == inbox_number_)
      busy[count++] = {static_cast<Index>(each.offset),
                       static_cast<Index>(each.offset + round_up(each.bytes, allocation_alignment))};
  }
  const std::span taken(busy.data(), count);
  const auto length = static_cast<Index>(round_up(bytes, allocation_alignment));
  const auto size = static_cast<Index>(inbox_.size());
  const auto fits = [&](Index first) {
    return first >= 0 && first + length <= size && std::ranges::none_of(taken, [&](const Range& each) {
             return first < each.end && each.begin < first + length;
           });
  };
  const bool goes_up = next_ % 2 == 0;
  if (const Index first = goes_up ? 0 : size - length; fits(first)) return first;
  for (const Range& each : taken) {
    if (const Index first = goes_up ? each.end : each.begin - length; fits(first)) return first;
  }
  return std::nullopt;
}

bool LinkSender::is_ready_for(std::size_t bytes) {
  return find_room(bytes) || mailbox_->started.load(std::memory_order_acquire) >= next_;
}

std::uint64_t LinkSender::open(std::size_t bytes, std::uint64_t group) {
  Outgoing message{next_, bytes, group};
  if (const auto offset = find_room(bytes)) {
    message.inbox = inbox_number_;
    message.offset = *offset;
    message.place = inbox_.address() + *offset;
    placed_[next_ % placed_.size()] = message;
  } else {
    message.detour = detours_.take(end_, bytes);
    message.place = message.detour->on_device.handle();
  }
  open_.push_back(std::move(message));
  return next_++;
}

void LinkSender::follow_pack(std::uint64_t number, DeviceQueue& queue) {
  const Outgoing& message = *find(number);
  if (message.detour && end_.is_staged)
    queue.download(message.detour->on_host.address(), message.detour->on_device.at(), message.bytes);
}

void LinkSender::send(std::uint64_t number) {
  const Outgoing& message = *find(number);
  if (message.detour) {
    mailbox_->detoured.store(number, std::memory_order_release);
    message.detour->post(end_, message.bytes, true);
    return;
  }
  Mailbox::Slot& slot = mailbox_->slots[number % Mailbox::slot_count];
  slot.inbox = message.inbox;
  slot.offset = message.offset;
  slot.bytes = message.bytes;
  slot.group = message.group;
  slot.number.store(number, std::memory_order_release);
}

bool LinkSender::may_close(std::uint64_t number) {
  const Outgoing& message = *find(number);
  return !message.detour || all_complete(message.detour->requests) ||
         (mailbox_->started.load() >= number && mailbox_->awaited.load() < number);
}

void LinkSender::leave() {
  inbox_ = {};
  mailbox_->has_closed.store(1);
}

}  // namespace parterre::detail
