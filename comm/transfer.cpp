#include "comm/transfer.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "templates/runs.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

// A region of this size pays for a message of its own, which then may need no packing.
constexpr Index least_lone_piece_bytes = Index{16} << 10;
// Smaller faces pass through a link's inbox within the cache.
constexpr Index least_large_face_bytes = Index{1} << 20;

using RegionsByPeer = std::map<int, std::vector<Region>> TransferPlan::*;

Index element_bytes_of(const TransferPart& part) { return part.from.layout->element_bytes; }

/// What travels: the destination's cells in its order, but only one along each dimension that is unpaired.
Patch packed_cells(const Region& region, const Pairing& pairing) {
  Patch cells = region.to;
  for (int d = 0; d < pairing.size(); ++d) {
    if (pairing[d] == unpaired) cells[d] = {{0, 1}};
  }
  return cells;
}

Index packed_bytes(const Region& region, const TransferPart& part) {
  return round_up(cell_count(region.from) * element_bytes_of(part), max_word_bytes);
}

/// Along the destination's dimensions.
Placed place_source(const Region& region, const TransferPart& part) {
  const Placed own = place(*part.from.layout, region.from);
  if (part.plan.pairing.empty()) return own;
  Placed paired{own.offset};
  for (const int d : part.plan.pairing) {
    paired.strides.push_back(d == unpaired ? 0 : own.strides[d]);
    paired.periods.push_back(d == unpaired ? 0 : own.periods[d]);
  }
  return paired;
}

Placed place_in_buffer(const Region& region, const TransferPart& part, Index offset) {
  const Pairing& pairing = part.plan.pairing;
  Placed placed = place_packed(packed_cells(region, pairing), element_bytes_of(part), offset);
  for (int d = 0; d < pairing.size(); ++d) {
    if (pairing[d] == unpaired) placed.strides[d] = placed.periods[d] = 0;
  }
  return placed;
}

bool may_overlap(const Patch& a, const Patch& b) {
  for (int d = 0; d < a.size(); ++d) {
    const Range one = hull(std::span(&a[d], 1));
    const Range other = hull(std::span(&b[d], 1));
    if (one.end <= other.begin || other.end <= one.begin) return false;
  }
  return true;
}

/// Collects the copies of a transfer.
class CopyLists {
 public:
  CopyLists(Delivery delivery, int first_operand) : adds_(delivery == Delivery::added), first_operand_(first_operand) {}

  // These take the region's place in a message. If it is a `piece` of its own, they note there whether it is one block.
  void add_pack(const TransferPart& part, const Region& region, int buffer, Index offset, Piece* piece = nullptr) {
    std::vector<RegionCopy> copies = make_copies(packed_cells(region, part.plan.pairing), element_bytes_of(part),
                                                 place_source(region, part), place_in_buffer(region, part, offset));
    for (RegionCopy& copy : copies) {
      copy.from.buffer = first_operand_ + part.from.position;
      copy.to.buffer = buffer;
    }
    append(part.from.is_own && note_block(piece, copies, &RegionCopy::from) ? pack_blocks : pack, copies);
  }

  void add_unpack(const TransferPart& part, const Region& region, int buffer, Index offset, Piece* piece = nullptr) {
    const std::vector<RegionCopy> copies = deliver(part, region, place_in_buffer(region, part, offset), buffer);
    append(part.to.is_own && note_block(piece, copies, &RegionCopy::to) ? unpack_blocks : wave_for(part, region),
           copies);
  }

  void add_direct(const TransferPart& part, const Region& region) {
    append(adds_ ? wave_for(part, region) : local, direct_copies(part, region));
  }

  std::vector<RegionCopy> step(const TransferPart& part, std::span<const Region> regions) {
    std::vector<RegionCopy> list;
    for (const Region& region : regions) append(list, direct_copies(part, region));
    return list;
  }

  std::vector<RegionCopy> pack;
  std::vector<RegionCopy> pack_blocks;
  std::vector<RegionCopy> local;
  std::vector<std::vector<RegionCopy>> waves;
  std::vector<RegionCopy> unpack_blocks;
  Index delivered_bytes = 0;

 private:
  struct Addition {
    int operand;
    const Patch* cells;
    std::size_t wave;
  };

  /// The first that comes after every earlier addition to the same cells.
  std::vector<RegionCopy>& wave_for(const TransferPart& part, const Region& region) {
    std::size_t wave = 0;
    for (const Addition& earlier : additions_) {
      if (earlier.wave >= wave && earlier.operand == part.to.position && may_overlap(*earlier.cells, region.to))
        wave = earlier.wave + 1;
    }
    if (adds_) additions_.push_back({part.to.position, &region.to, wave});
    if (wave == waves.size()) waves.emplace_back();
    return waves[wave];
  }

  std::vector<RegionCopy> deliver(const TransferPart& part, const Region& region, const Placed& from, int buffer) {
    delivered_bytes += cell_count(region.to) * element_bytes_of(part);
    std::vector<RegionCopy> copies =
        make_copies(region.to, element_bytes_of(part), from, place(*part.to.layout, region.to));
    for (RegionCopy& copy : copies) {
      copy.from.buffer = buffer;
      copy.to.buffer = first_operand_ + part.to.position;
      copy.number = part_of(part.number);
      if (adds_) copy.update = Arithmetic::plus_source;
      if (region.negated) copy.update = adds_ ? Arithmetic::minus_source : Arithmetic::negated_source;
    }
    return copies;
  }

  std::vector<RegionCopy> direct_copies(const TransferPart& part, const Region& region) {
    return deliver(part, region, place_source(region, part), first_operand_ + part.from.position);
  }

  /// False unless the copies are one plain block.
  static bool note_block(Piece* piece, std::span<const RegionCopy> copies, StridedBytes RegionCopy::* array) {
    if (piece == nullptr || copies.size() != 1) return false;
    const RegionCopy copy = merge_runs(copies.front());
    if (!copy.counts.empty() || copy.update != Arithmetic::source) return false;
    piece->array_buffer = (copy.*array).buffer;
    piece->array_offset = (copy.*array).offset;
    return true;
  }

  static void append(std::vector<RegionCopy>& list, std::span<const RegionCopy> copies) {
    list.insert(list.end(), copies.begin(), copies.end());
  }

  bool adds_;
  int first_operand_;
  std::vector<Addition> additions_;
};

/// The same for the sender and the receiver.
bool is_large_face(const TransferPart& part, const Region& region) {
  const auto is_plain = [](const Runs& runs) {
    return runs.repeats == 1 && (runs.first.step == 1 || runs.count() == 1);
  };
  const Index cells = cell_count(region.to);
  return part.is_slab && !region.negated && std::ranges::all_of(region.from, is_plain) &&
         cells == region.to[0].count() * part.to.layout->acc[0] &&
         cells * element_bytes_of(part) >= least_large_face_bytes;
}

/// One for each peer, in ascending order. Those on links take the next `buffers`.
std::vector<Message> list_messages(std::span<const TransferPart> parts, RegionsByPeer direction, const Routes& routes,
                                   int& buffers) {
  std::map<int, std::size_t> sizes;
  std::set<int> with_other_regions;
  for (const TransferPart& part : parts) {
    for (const auto& [peer, regions] : part.plan.*direction) {
      for (const Region& region : regions) {
        sizes[peer] += packed_bytes(region, part);
        if (!is_large_face(part, region)) with_other_regions.insert(peer);
      }
    }
  }
  std::vector<Message> messages;
  for (const auto& [peer, bytes] : sizes) {
    if (bytes == 0) continue;
    const int link =
        routes.mpi_takes_large_faces && !with_other_regions.contains(peer) ? no_link : routes.link_of(peer);
    messages.push_back({peer, bytes, link, link == no_link ? exchange_buffer : buffers++});
  }
  return messages;
}

/// A repeated source sends the same bytes to many peers. This gives, for each of those that MPI reaches but the first,
/// that first one.
std::map<int, int> find_twins(std::span<const TransferPart> parts, std::span<const Message> messages) {
  std::map<int, int> twins;
  if (parts.size() != 1 || std::ranges::count(parts.front().plan.pairing, unpaired) == 0) return twins;
  const auto& sends = parts.front().plan.sends;
  std::vector<int> firsts;
  for (const Message& message : messages) {
    if (message.link != no_link) continue;
    const auto first = std::ranges::find_if(firsts, [&](int peer) {
      return std::ranges::equal(sends.at(peer), sends.at(message.peer), {}, &Region::from, &Region::from);
    });
    if (first == firsts.end()) {
      firsts.push_back(message.peer);
    } else {
      twins[message.peer] = *first;
    }
  }
  return twins;
}

/// Follows a message as its regions are laid into it.
struct MessageCursor {
  Message* message = nullptr;
  std::size_t filled = 0;
  std::vector<Piece> pieces{};
  bool ends_with_lone_piece = false;

  /// Gives the region's piece if it has one of its own.
  Piece* advance(const TransferPart& part, const Region& region, bool may_be_lone) {
    const Index bytes = cell_count(region.from) * element_bytes_of(part);
    const bool is_lone = may_be_lone && message->link == no_link && bytes >= least_lone_piece_bytes;
    if (pieces.empty() || is_lone || ends_with_lone_piece)
      pieces.push_back({message->peer, message->offset + filled, 0});
    ends_with_lone_piece = is_lone;
    filled += packed_bytes(region, part);
    pieces.back().bytes += is_lone ? bytes : packed_bytes(region, part);
    return is_lone ? &pieces.back() : nullptr;
  }
};

/// Lays MPI's messages into the exchange buffer from `end` on, and gives their pieces. Calls
/// `visit(part, region, buffer, offset, piece)` part by part, and within each peer by peer. Sender and receiver list
/// the same regions in the same order, so they agree on every offset within a message. The `twins` share the bytes of
/// an earlier peer.
template <class Visit>
std::vector<Piece> lay_out(std::span<const TransferPart> parts, RegionsByPeer direction, std::span<Message> messages,
                           std::size_t& end, const std::map<int, int>& twins, bool has_lone_pieces,
                           const Visit& visit) {
  std::map<int, MessageCursor> cursors;
  for (Message& message : messages) {
    if (twins.contains(message.peer)) continue;
    cursors[message.peer].message = &message;
    if (message.link == no_link)
      message.offset = std::exchange(end, end + round_up(message.bytes, allocation_alignment));
  }
  for (const TransferPart& part : parts) {
    for (const auto& [peer, regions] : part.plan.*direction) {
      if (!cursors.contains(peer)) continue;
      MessageCursor& cursor = cursors.at(peer);
      for (const Region& region : regions) {
        const auto offset = static_cast<Index>(cursor.message->offset + cursor.filled);
        visit(part, region, cursor.message->buffer, offset, cursor.advance(part, region, has_lone_pieces));
      }
    }
  }
  std::vector<Piece> pieces;
  for (const Message& message : messages) {
    if (message.link != no_link) continue;
    for (Piece piece : cursors.at(twins.contains(message.peer) ? twins.at(message.peer) : message.peer).pieces) {
      piece.peer = message.peer;
      pieces.push_back(piece);
    }
  }
  return pieces;
}

}  // namespace

std::vector<RegionCopy> make_copies(const Patch& patch, Index element_bytes, const Placed& from, const Placed& to) {
  struct Level {
    Index count;
    Index from;
    Index to;
  };
  std::vector<Level> levels;
  for (int d = 0; d < patch.size(); ++d) {
    if (patch[d].repeats > 1) levels.push_back({patch[d].repeats, from.periods[d], to.periods[d]});
    if (patch[d].first.count() > 1) levels.push_back({patch[d].first.count(), from.strides[d], to.strides[d]});
  }
  // Components are the last dimension, but lie farthest apart.
  std::ranges::stable_sort(levels, std::greater{}, [](const Level& level) { return std::abs(level.to); });
  std::vector<RegionCopy> copies{{{}, element_bytes, {0, from.offset}, {0, to.offset}}};
  while (levels.size() > max_dimensions) {
    const auto shortest = std::ranges::min_element(levels, {}, &Level::count);
    const std::size_t before = copies.size();
    for (std::size_t k = 0; k < (shortest->count - 1) * before; ++k) {
      copies.push_back(copies[k]);
      copies.back().from.offset += shortest->from;
      copies.back().to.offset += shortest->to;
    }
    levels.erase(shortest);
  }
  for (RegionCopy& copy : copies) {
    for (const Level& level : levels) {
      copy.counts.push_back(level.count);
      copy.from.strides.push_back(level.from);
      copy.to.strides.push_back(level.to);
    }
  }
  return copies;
}

Transfer compile_transfer(std::span<const TransferPart> parts, Delivery delivery, const Routes& routes, Device& device,
                          DeviceQueue& queue) {
  Transfer transfer;
  transfer.delivery = delivery;
  transfer.sends = list_messages(parts, &TransferPlan::sends, routes, transfer.first_operand);
  transfer.receives = list_messages(parts, &TransferPlan::receives, routes, transfer.first_operand);
  CopyLists copies(delivery, transfer.first_operand);
  const auto for_each_local = [&](const auto& visit) {
    for (const TransferPart& part : parts) {
      for (const Region& region : part.plan.local) visit(part, region);
    }
  };
  // With the other deliveries, cells change while the messages travel.
  const bool has_lone_pieces =
      routes.mpi_reaches_arrays && (delivery == Delivery::in_order || delivery == Delivery::beside_queue);

  const auto compile_steps = [&](std::vector<std::vector<Region>> TransferPlan::* steps) {
    std::vector<std::unique_ptr<CopyTable>> tables;
    for (const TransferPart& part : parts) {
      for (const auto& regions : part.plan.*steps) {
        if (!regions.empty()) tables.push_back(device.make_copy_table(copies.step(part, regions), queue));
      }
    }
    return tables;
  };
  transfer.first_steps = compile_steps(&TransferPlan::first_steps);
  transfer.last_steps = compile_steps(&TransferPlan::last_steps);
  transfer.send_pieces =
      lay_out(parts, &TransferPlan::sends, transfer.sends, transfer.buffer_bytes, find_twins(parts, transfer.sends),
              has_lone_pieces, [&](const auto&... what) { copies.add_pack(what...); });
  transfer.send_bytes = transfer.buffer_bytes;
  if (delivery != Delivery::deferred) for_each_local([&](const auto&... what) { copies.add_direct(what...); });
  transfer.receive_pieces = lay_out(parts, &TransferPlan::receives, transfer.receives, transfer.buffer_bytes, {},
                                    has_lone_pieces, [&](const auto&... what) { copies.add_unpack(what...); });
  transfer.message_bytes = transfer.buffer_bytes;
  if (delivery == Delivery::deferred) {
    for_each_local([&](const TransferPart& part, const Region& region) {
      copies.add_pack(part, region, exchange_buffer, static_cast<Index>(transfer.buffer_bytes));
      copies.add_unpack(part, region, exchange_buffer, static_cast<Index>(transfer.buffer_bytes));
      transfer.buffer_bytes += packed_bytes(region, part);
    });
  }
  transfer.delivered_bytes = copies.delivered_bytes;
  if (delivery == Delivery::beside_interior && transfer.has_messages() && !copies.local.empty()) {
    transfer.local = device.make_copy_table(copies.local, queue);
  } else {
    copies.pack.insert(copies.pack.end(), copies.local.begin(), copies.local.end());
  }
  transfer.pack = device.make_copy_table(copies.pack, queue);
  for (const auto& wave : copies.waves) transfer.unpack.push_back(device.make_copy_table(wave, queue));
  if (!copies.pack_blocks.empty()) transfer.pack_blocks = device.make_copy_table(copies.pack_blocks, queue);
  if (!copies.unpack_blocks.empty()) transfer.unpack_blocks = device.make_copy_table(copies.unpack_blocks, queue);
  return transfer;
}

Transfer compile_transfer(std::span<const TransferPart> parts, Delivery delivery, Device& device, DeviceQueue& queue) {
  return compile_transfer(parts, delivery, {[](int /*peer*/) { return no_link; }, false}, device, queue);
}

}  // namespace parterre::detail
