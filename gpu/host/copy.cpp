#include "gpu/host/copy.hpp"

#include <cstring>

#include "gpu/host/threads.hpp"

namespace parterre::detail {
namespace {

constexpr Index min_bytes_per_thread = Index{64} * 1024;

/// `FixedBytes` is the item size where that is known at compile time, which turns memcpy into one move; else 0.
template <std::size_t FixedBytes>
void copy_items(const RegionCopy& region, int d, Index count, const std::byte* from, std::byte* to) {
  const Index from_stride = region.from.strides[d];
  const Index to_stride = region.to.strides[d];
  if (d + 1 < region.counts.size()) {
    for (Index k = 0; k < count; ++k) {
      copy_items<FixedBytes>(region, d + 1, region.counts[d + 1], from + k * from_stride, to + k * to_stride);
    }
    return;
  }
  const std::size_t bytes = FixedBytes > 0 ? FixedBytes : region.item_bytes;
  for (Index k = 0; k < count; ++k) std::memcpy(to + k * to_stride, from + k * from_stride, bytes);
}

auto copier_for(Index item_bytes) {
  switch (item_bytes) {
    case 1: return &copy_items<1>;
    case 2: return &copy_items<2>;
    case 4: return &copy_items<4>;
    case 8: return &copy_items<8>;
    case 16: return &copy_items<16>;
    case 32: return &copy_items<32>;
    default: return &copy_items<0>;
  }
}

}  // namespace

void copy_on_host(const RegionCopy& region, const std::byte* from, std::byte* to, int threads) {
  from += region.from.offset;
  to += region.to.offset;
  if (region.counts.empty()) {
    share_out(region.item_bytes, min_bytes_per_thread, threads,
              [&](int /*share*/, Index first, Index last) { std::memcpy(to + first, from + first, last - first); });
    return;
  }
  const auto copier = copier_for(region.item_bytes);
  const Index slice_bytes = product(region.counts) / region.counts[0] * region.item_bytes;
  share_out(region.counts[0], ceil_div(min_bytes_per_thread, slice_bytes), threads,
            [&](int /*share*/, Index first, Index last) {
              copier(region, 0, last - first, from + first * region.from.strides[0], to + first * region.to.strides[0]);
            });
}

}  // namespace parterre::detail
