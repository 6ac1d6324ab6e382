#include "comm/host_mover.hpp"

#include <algorithm>

#include "comm/transfer.hpp"
#include "gpu/host/copy.hpp"
#include "templates/box.hpp"

namespace parterre::detail {
namespace {

constexpr Index chunk_bytes = Index{4} << 20;

}  // namespace

void HostMover::for_each_owned_chunk(const Share& share, const Box& section, int rank,
                                     FunctionRef<void(const Box&, std::size_t)> visit) {
  const Index element_bytes = share.layout->element_bytes;
  const Box owned = clip(section, share.distribution->owned_box(rank));
  for_each_chunk(owned, std::max<Index>(chunk_bytes / element_bytes, 1), [&](const Box& chunk) {
    const auto bytes = static_cast<std::size_t>(cell_count(chunk) * element_bytes);
    on_device_.reserve(*device_, bytes);
    on_host_.reserve(*device_, bytes, MemoryKind::pinned);
    visit(chunk, bytes);
  });
}

void HostMover::gather(const Share& share, const Box& section, std::byte* values) {
  const Index element_bytes = share.layout->element_bytes;
  queue_->finish();
  for (const int owner : share.distribution->owners(section)) {
    for_each_owned_chunk(share, section, owner, [&](const Box& chunk, std::size_t bytes) {
      const Placed packed = place_packed(chunk, element_bytes, 0);
      if (owner == communicator_->rank()) {
        queue_->copy(make_copy(chunk, element_bytes, place(*share.layout, chunk), packed), share.storage,
                     on_device_.handle());
        queue_->download(on_host_.address(), on_device_.at(), bytes);
        queue_->finish();
      }
      communicator_->broadcast({on_host_.address(), bytes}, owner);
      copy_on_host(merge_runs(make_copy(chunk, element_bytes, packed, place_within(chunk, section, element_bytes))),
                   on_host_.address(), values, 1);
    });
  }
}

void HostMover::scatter(const Share& share, const Box& section, const std::byte* values) {
  const Index element_bytes = share.layout->element_bytes;
  for_each_owned_chunk(share, section, communicator_->rank(), [&](const Box& chunk, std::size_t bytes) {
    const Placed packed = place_packed(chunk, element_bytes, 0);
    queue_->finish();  // the previous chunk has left the host buffer
    copy_on_host(merge_runs(make_copy(chunk, element_bytes, place_within(chunk, section, element_bytes), packed)),
                 values, on_host_.address(), 1);
    queue_->upload(on_device_.at(), on_host_.address(), bytes);
    queue_->copy(make_copy(chunk, element_bytes, packed, place(*share.layout, chunk)), on_device_.handle(),
                 share.storage);
  });
}

}  // namespace parterre::detail
