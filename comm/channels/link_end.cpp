#include "comm/channels/link_end.hpp"

#include <algorithm>

#include "comm/channels/persistent_requests.hpp"
#include "comm/communicator.hpp"

namespace parterre::detail {

Buffer LinkEnd::allocate_inbox(std::size_t bytes, ExportedMemory& exported) const {
  if (device->is_host()) return file->add_block(*device, bytes, exported);
  Buffer memory(*device, bytes, MemoryKind::exportable);
  exported = device->export_memory(memory.handle());
  return memory;
}

Buffer LinkEnd::open_inbox(const Mailbox::Inbox& inbox) const {
  if (device->is_host()) return file->open_block(*device, inbox.bytes, inbox.exported);
  return {*device, device->import_memory(inbox.exported, peer_gpu), inbox.bytes};
}

void Detour::post(const LinkEnd& end, std::size_t bytes, bool is_send) {
  const std::span all((end.is_staged ? on_host : on_device).address(), bytes);
  for (std::size_t at = 0; at < bytes; at += end.max_message_bytes) {
    const MpiMessage message{all.subspan(at, std::min(end.max_message_bytes, bytes - at)), end.peer, is_send};
    requests.push_back(post_message(message, detour_tag, end.communicator));
  }
}

std::shared_ptr<Detour> Detours::take(const LinkEnd& end, std::size_t bytes) {
  const auto is_idle = [](const std::shared_ptr<Detour>& each) {
    return each.use_count() == 1 && all_complete(each->requests);
  };
  const auto idle = std::ranges::find_if(all_, is_idle);
  std::shared_ptr<Detour> detour = idle != all_.end() ? *idle : all_.emplace_back(std::make_shared<Detour>());
  // The surplus of a burst is freed.
  if (all_.size() > Mailbox::slot_count && is_idle(all_[all_.size() - 1])) all_.pop_back();
  detour->requests.clear();
  detour->on_device.reserve(*end.device, bytes);
  if (end.is_staged) detour->on_host.reserve(*end.device, bytes, MemoryKind::pinned);
  return detour;
}

bool Detours::are_over() const {
  return std::ranges::all_of(all_, [](const auto& detour) { return all_complete(detour->requests); });
}

}  // namespace parterre::detail
