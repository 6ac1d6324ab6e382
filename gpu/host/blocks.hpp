#pragma once

#include <parterre/gpu/blocks.hpp>

#include "gpu/device.hpp"

namespace parterre::detail {

/// The place of number `k` among `sizes`, x fastest.
inline Dim3 unflatten(Index k, const Dim3& sizes) {
  return {static_cast<unsigned>(k % sizes.x), static_cast<unsigned>(k / sizes.x % sizes.y),
          static_cast<unsigned>(k / sizes.x / sizes.y)};
}

/// Shares the blocks out among the CPU threads.
void run_blocks_on_host(const DeviceInfo& host, const LaunchShape& shape, const ErasedBlocks& body);

}  // namespace parterre::detail
