#include "comm/channels/link_carrier.hpp"

namespace parterre::detail {
namespace {

/// A GPU's memory must not be freed while another process has it open. Once all ranks have left, that is so only if the
/// peer's runtime outlives MPI. The end of the process then frees it.
struct OpenLink {
  explicit OpenLink(std::shared_ptr<Link> link) : kept(new std::shared_ptr<Link>(std::move(link))) {}
  OpenLink(const OpenLink&) = delete;
  OpenLink& operator=(const OpenLink&) = delete;
  ~OpenLink() {
    if (!(*kept)->receiver.is_open_at_peer()) delete kept;
  }

  std::shared_ptr<Link>* kept;
};

}  // namespace

template <class Visit>
void LinkCarrier::for_each_on_link(const std::vector<Message>& messages, const Visit& visit) const {
  for (const Message& message : messages) {
    if (message.link != no_link) visit(*host_.links[message.link], message);
  }
}

LinkCarrier::~LinkCarrier() {
  FailureDetector& detector = communicator_->detector();
  for (const auto& link : host_.links) link->sender.leave();
  for (const auto& link : host_.links) {
    if (!is_on_cpu_ && link->receiver.is_open_at_peer()) detector.keep_until_closed(std::make_shared<OpenLink>(link));
    if (!detector.has_left() && !link->sender.is_idle()) detector.detach([link] { return link->sender.is_idle(); });
  }
}

int LinkCarrier::link_to(int rank) const {
  const auto found = std::ranges::find_if(host_.links, [&](const auto& link) { return link->peer == rank; });
  return found == host_.links.end() ? no_link : static_cast<int>(found - host_.links.begin());
}

void LinkCarrier::reserve(const Transfer& transfer) {
  for_each_on_link(transfer.receives, [](Link& link, const Message& message) { link.receiver.reserve(message.bytes); });
}

void LinkCarrier::open(PendingExchange& run, FunctionRef<void()> before_waiting) {
  const Transfer& transfer = *run.transfer;
  run.link_numbers.resize(transfer.first_operand);
  run.earlier_unpacks = unpacks_;
  // First, as a peer may be waiting for this.
  for_each_on_link(transfer.receives, [&](Link& link, const Message& message) {
    run.link_numbers[message.buffer] = link.receiver.expect(message.bytes, transfer.group);
  });
  for_each_on_link(transfer.sends, [&](Link& link, const Message& message) {
    const auto is_ready = [&] { return link.sender.is_ready_for(message.bytes); };
    if (run.completion != Completion::later && !is_ready()) {
      before_waiting();
      run.communicator->wait_on_memory(is_ready, host_.is_crowded);
    }
    run.link_numbers[message.buffer] = link.sender.open(message.bytes, transfer.group);
    run.handles[message.buffer] = link.sender.place(run.link_numbers[message.buffer]);
  });
}

bool LinkCarrier::follow_pack(PendingExchange& run, DeviceQueue& queue) {
  for_each_on_link(run.transfer->sends, [&](Link& link, const Message& message) {
    link.sender.follow_pack(run.link_numbers[message.buffer], queue);
  });
  return false;
}

void LinkCarrier::send(PendingExchange& run) {
  // A peer that gets this message then finds room for its next one.
  if (!is_on_cpu_) {
    for (const auto& link : host_.links) link->receiver.release(run.earlier_unpacks);
  }
  for_each_on_link(run.transfer->sends,
                   [&](Link& link, const Message& message) { link.sender.send(run.link_numbers[message.buffer]); });
}

void LinkCarrier::receive(PendingExchange& run, DeviceQueue& queue) {
  const Transfer& transfer = *run.transfer;
  if (transfer.first_operand == 1) return;
  for_each_on_link(transfer.receives,
                   [&](Link& link, const Message& message) { link.receiver.await(run.link_numbers[message.buffer]); });
  // Each poll asks every link, as any of them may have to post the receive of a detour.
  const auto is_over = [&] {
    bool all = true;
    for_each_on_link(transfer.receives, [&](Link& link, const Message& message) {
      all = link.receiver.has_arrived(run.link_numbers[message.buffer]) && all;
    });
    for_each_on_link(transfer.sends, [&](Link& link, const Message& message) {
      all = all && link.sender.may_close(run.link_numbers[message.buffer]);
    });
    return all;
  };
  run.communicator->wait_on_memory(is_over, host_.is_crowded);
  for_each_on_link(transfer.receives, [&](Link& link, const Message& message) {
    run.handles[message.buffer] = link.receiver.place(run.link_numbers[message.buffer], queue);
  });
}

void LinkCarrier::close(PendingExchange& run) {
  ++unpacks_;
  for_each_on_link(run.transfer->receives, [&](Link& link, const Message& message) {
    link.receiver.close(run.link_numbers[message.buffer], unpacks_);
    if (is_on_cpu_) link.receiver.release(unpacks_);
  });
  for_each_on_link(run.transfer->sends,
                   [&](Link& link, const Message& message) { link.sender.close(run.link_numbers[message.buffer]); });
}

void LinkCarrier::abandon(PendingExchange& run) {
  for_each_on_link(run.transfer->receives, [&](Link& link, const Message& message) {
    link.receiver.drop(run.link_numbers[message.buffer]);
    communicator_->detector().detach([kept = host_.links[message.link]] { return kept->receiver.is_idle(); });
  });
  for_each_on_link(run.transfer->sends,
                   [&](Link& link, const Message& message) { link.sender.close(run.link_numbers[message.buffer]); });
}

}  // namespace parterre::detail
