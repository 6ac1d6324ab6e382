// The host's side of what a PT_KERNEL can call.
#include "gpu/host/blocks.hpp"

#include <chrono>
#include <parterre/gpu/intrinsics.hpp>

#include "gpu/host/fibers.hpp"
#include "gpu/host/threads.hpp"

namespace parterre::detail {

void host_sync_block(FiberBlock& block) { block.sync_block(); }
void host_sync_warp(FiberBlock& block, std::uint64_t lanes) { block.sync_warp(lanes); }

std::uint64_t host_nanoseconds() noexcept {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void run_blocks_on_host(const DeviceInfo& host, const LaunchShape& shape, const ErasedBlocks& body) {
  const unsigned warp_size = host.limits.warp_size;
  const Index blocks = Index{shape.grid.x} * shape.grid.y * shape.grid.z;
  share_out(blocks, 1, host.host_threads, [&](int /*share*/, Index first, Index last) {
    FiberBlock& fibers = FiberBlock::of_this_thread();
    std::vector<std::max_align_t> shared(ceil_div(body.shared_bytes, sizeof(std::max_align_t)));
    for (Index k = first; k < last; ++k) {
      const Dim3 block = unflatten(k, shape.grid);
      fibers.run(shape.block.x * shape.block.y * shape.block.z, warp_size, [&](unsigned thread) {
        body.run_thread(body.body, {shape, {block, unflatten(thread, shape.block)}, warp_size, &fibers}, shared.data());
      });
    }
  });
}

}  // namespace parterre::detail
