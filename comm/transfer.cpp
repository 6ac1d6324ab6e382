#include "comm/transfer.hpp"

#include <map>

namespace parterre::detail {
namespace {

constexpr int exchange_buffer = 0;

using RegionsByPeer = std::map<int, std::vector<Region>> TransferPlan::*;

Index packed_bytes(const Region& region, const TransferPart& part) {
  return round_up(cell_count(region.from) * part.from.layout->element_bytes, max_word_bytes);
}

/// Lays one message per peer into the exchange buffer from `end` on, and calls `visit(part, region, offset)` part by
/// part. Sender and receiver list the same regions in the same order, so they agree on every offset within a message.
template <class Visit>
std::vector<Message> lay_out(std::span<const TransferPart> parts, RegionsByPeer direction, std::size_t& end,
                             const Visit& visit) {
  std::map<int, Index> sizes;
  for (const TransferPart& part : parts) {
    for (const auto& [peer, regions] : part.plan.*direction) {
      for (const Region& region : regions) sizes[peer] += packed_bytes(region, part);
    }
  }
  std::vector<Message> messages;
  std::map<int, Index> next;
  for (const auto& [peer, bytes] : sizes) {
    messages.push_back({peer, end, static_cast<std::size_t>(bytes)});
    next[peer] = static_cast<Index>(end);
    end += round_up<std::size_t>(bytes, allocation_alignment);
  }
  for (const TransferPart& part : parts) {
    for (const auto& [peer, regions] : part.plan.*direction) {
      for (const Region& region : regions) {
        visit(part, region, next[peer]);
        next[peer] += packed_bytes(region, part);
      }
    }
  }
  return messages;
}

}  // namespace

RegionCopy make_copy(const Box& box, Index element_bytes, const Placed& from, const Placed& to, int from_buffer,
                     int to_buffer) {
  return {counts(box), element_bytes, {from_buffer, from.offset, from.strides}, {to_buffer, to.offset, to.strides}};
}

Transfer compile_transfer(std::span<const TransferPart> parts, Device& device, DeviceQueue& queue) {
  Transfer transfer;
  std::vector<RegionCopy> pack;
  std::vector<RegionCopy> unpack;

  transfer.sends = lay_out(
      parts, &TransferPlan::sends, transfer.buffer_bytes,
      [&](const TransferPart& part, const Region& region, Index offset) {
        const Index bytes = part.from.layout->element_bytes;
        pack.push_back(make_copy(region.from, bytes, place(*part.from.layout, region.from),
                                 place_packed(region.from, bytes, offset), part.from.position + 1, exchange_buffer));
      });
  transfer.send_bytes = transfer.buffer_bytes;
  transfer.receives =
      lay_out(parts, &TransferPlan::receives, transfer.buffer_bytes,
              [&](const TransferPart& part, const Region& region, Index offset) {
                const Index bytes = part.to.layout->element_bytes;
                unpack.push_back(make_copy(region.to, bytes, place_packed(region.to, bytes, offset),
                                           place(*part.to.layout, region.to), exchange_buffer, part.to.position + 1));
              });
  for (const TransferPart& part : parts) {
    for (const Region& region : part.plan.local) {
      pack.push_back(make_copy(region.from, part.from.layout->element_bytes, place(*part.from.layout, region.from),
                               place(*part.to.layout, region.to), part.from.position + 1, part.to.position + 1));
    }
  }
  transfer.pack = device.make_copy_table(pack, queue);
  transfer.unpack = device.make_copy_table(unpack, queue);
  return transfer;
}

}  // namespace parterre::detail
