#include "gpu/host/copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "gpu/host/threads.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

constexpr Index min_bytes_per_thread = Index{64} * 1024;

/// `FixedBytes` is the item size where that is known at compile time, which turns memcpy into one move; else 0.
template <std::size_t FixedBytes>
struct MoveItem {
  static void apply(std::byte* to, const std::byte* from, Index bytes, Arithmetic /*update*/) {
    std::memcpy(to, from, FixedBytes > 0 ? FixedBytes : bytes);
  }
};

template <class T>
struct UpdateItem {
  static void apply(std::byte* to, const std::byte* from, Index bytes, Arithmetic update) {
    auto* const results = reinterpret_cast<T*>(to);
    const auto* const sources = reinterpret_cast<const T*>(from);
    for (std::size_t k = 0; k < bytes / sizeof(T); ++k) {
      const T term = update == Arithmetic::plus_source ? sources[k] : static_cast<T>(-sources[k]);
      results[k] = update == Arithmetic::negated_source ? term : static_cast<T>(results[k] + term);
    }
  }
};

/// The last two dimensions are loops here, as their counts may be too small to pay for a call.
template <class Item>
void copy_items(const RegionCopy& region, int d, Index count, const std::byte* from, std::byte* to) {
  const int last = region.counts.size() - 1;
  const Index from_stride = region.from.strides[d];
  const Index to_stride = region.to.strides[d];
  if (d + 1 < last) {
    for (Index k = 0; k < count; ++k) {
      copy_items<Item>(region, d + 1, region.counts[d + 1], from + k * from_stride, to + k * to_stride);
    }
    return;
  }
  const Index rows = d < last ? count : 1;
  const Index length = d < last ? region.counts[last] : count;
  const Index from_step = region.from.strides[last];
  const Index to_step = region.to.strides[last];
  const Index bytes = region.item_bytes;
  const Arithmetic update = region.update;
  for (Index row = 0; row < rows; ++row) {
    for (Index k = 0; k < length; ++k) {
      Item::apply(to + row * to_stride + k * to_step, from + row * from_stride + k * from_step, bytes, update);
    }
  }
}

auto copier_for(const RegionCopy& region) {
  if (region.update != Arithmetic::source) {
    return with_arithmetic_type(region.number, []<class T>(T /*zero*/) { return &copy_items<UpdateItem<T>>; });
  }
  switch (region.item_bytes) {
    case 1: return &copy_items<MoveItem<1>>;
    case 2: return &copy_items<MoveItem<2>>;
    case 4: return &copy_items<MoveItem<4>>;
    case 8: return &copy_items<MoveItem<8>>;
    case 16: return &copy_items<MoveItem<16>>;
    case 32: return &copy_items<MoveItem<32>>;
    default: return &copy_items<MoveItem<0>>;
  }
}

/// One side of two copies that have the same one or two dimensions, and the same strides.
struct PairedSide {
  std::byte* one;
  std::byte* other;
  Index step;
  Index row_step;
};

// Items that lie a row apart each miss the cache, and the processor does not fetch ahead across pages.
constexpr Index items_fetched_ahead = 32;
constexpr Index longest_paired_item = 128;

template <std::size_t FixedBytes>
void copy_rows_together(PairedSide from, PairedSide to, Index rows, Index length, Index bytes) {
  const Index ahead = std::min(items_fetched_ahead, length);
  for (Index row = 0; row < rows; ++row) {
    Index from_at = row * from.row_step;
    Index to_at = row * to.row_step;
    const auto copy_stretch = [&](Index count, Index from_lead, Index to_lead) {
      for (Index k = 0; k < count; ++k, from_at += from.step, to_at += to.step) {
        __builtin_prefetch(from.one + from_at + from_lead);
        __builtin_prefetch(from.other + from_at + from_lead);
        __builtin_prefetch(to.one + to_at + to_lead, 1);
        __builtin_prefetch(to.other + to_at + to_lead, 1);
        MoveItem<FixedBytes>::apply(to.one + to_at, from.one + from_at, bytes, Arithmetic::source);
        MoveItem<FixedBytes>::apply(to.other + to_at, from.other + from_at, bytes, Arithmetic::source);
      }
    };
    const Index next = row + 1 < rows ? 1 : 0;
    copy_stretch(length - ahead, ahead * from.step, ahead * to.step);
    copy_stretch(ahead, next * from.row_step + (ahead - length) * from.step,
                 next * to.row_step + (ahead - length) * to.step);
  }
}

auto row_copier_for(Index item_bytes) {
  switch (item_bytes) {
    case 4: return &copy_rows_together<4>;
    case 8: return &copy_rows_together<8>;
    case 16: return &copy_rows_together<16>;
    case 32: return &copy_rows_together<32>;
    case 64: return &copy_rows_together<64>;
    default: return &copy_rows_together<0>;
  }
}

/// Whether the items of both lie in the same rows of one buffer.
bool share_rows(const StridedBytes& one, const StridedBytes& other, Index item_bytes) {
  const Index row = std::abs(one.strides.back());
  return one.buffer == other.buffer && row > item_bytes && std::abs(one.offset - other.offset) < row;
}

}  // namespace

bool are_copied_together(const RegionCopy& one, const RegionCopy& other) {
  return one.update == Arithmetic::source && other.update == Arithmetic::source && one.counts == other.counts &&
         one.from.strides == other.from.strides && one.to.strides == other.to.strides && !one.counts.empty() &&
         one.counts.size() <= 2 && one.item_bytes == other.item_bytes && one.item_bytes <= longest_paired_item &&
         (share_rows(one.from, other.from, one.item_bytes) || share_rows(one.to, other.to, one.item_bytes));
}

void copy_together_on_host(const RegionCopy& one, const RegionCopy& other, std::span<void* const> buffers,
                           int threads) {
  const auto copier = row_copier_for(one.item_bytes);
  const bool is_one_row = one.counts.size() == 1;
  const Index slice_bytes = 2 * one.item_bytes * (is_one_row ? 1 : one.counts[1]);
  share_out(one.counts[0], ceil_div(min_bytes_per_thread, slice_bytes), threads,
            [&](int /*share*/, Index first, Index last) {
              const auto start = [&](const StridedBytes& side) {
                return static_cast<std::byte*>(buffers[side.buffer]) + side.offset + first * side.strides[0];
              };
              copier({start(one.from), start(other.from), one.from.strides.back(), one.from.strides[0]},
                     {start(one.to), start(other.to), one.to.strides.back(), one.to.strides[0]},
                     is_one_row ? 1 : last - first, is_one_row ? last - first : one.counts[1], one.item_bytes);
            });
}

void copy_on_host(const RegionCopy& region, const std::byte* from, std::byte* to, int threads) {
  if (region.counts.empty() && region.update != Arithmetic::source) {
    RegionCopy one_item = region;
    one_item.counts = one_item.from.strides = one_item.to.strides = {1};
    copy_on_host(one_item, from, to, threads);
    return;
  }
  from += region.from.offset;
  to += region.to.offset;
  if (region.counts.empty()) {
    share_out(region.item_bytes, min_bytes_per_thread, threads,
              [&](int /*share*/, Index first, Index last) { std::memcpy(to + first, from + first, last - first); });
    return;
  }
  const auto copier = copier_for(region);
  const Index slice_bytes = product(region.counts) / region.counts[0] * region.item_bytes;
  share_out(region.counts[0], ceil_div(min_bytes_per_thread, slice_bytes), threads,
            [&](int /*share*/, Index first, Index last) {
              copier(region, 0, last - first, from + first * region.from.strides[0], to + first * region.to.strides[0]);
            });
}

}  // namespace parterre::detail
