// Transfer plans, compiled for one device and one set of layouts.
#pragma once

#include <cstddef>
#include <memory>
#include <parterre/function_ref.hpp>
#include <span>
#include <vector>

#include "comm/channels/persistent_requests.hpp"
#include "gpu/device.hpp"
#include "templates/layout.hpp"
#include "templates/transfer_plan.hpp"

namespace parterre::detail {

/// An array's storage: its layout, and its place among the operands that a run of the transfer is given.
struct Operand {
  const Layout* layout;
  int position;
  /// False for the user's memory, which MPI never gets.
  bool is_own = false;
};

struct TransferPart {
  TransferPlan plan;
  Operand from;
  Operand to;
  /// Of the elements, where they are negated or added.
  Number number = Number::u8;
  /// A halo of an array of Parterre's own that is split in its first dimension only. Its strides are the same on all
  /// ranks.
  bool is_slab = false;
};

enum class Delivery : std::uint8_t {
  /// Messages are packed and unpacked on the exchange queue, beside the work that is queued after the start.
  beside_queue,
  /// The same where the host does not wait for the pack, so a rank's copies to itself need a launch on the main queue.
  beside_interior,
  in_order,
  /// In order, and only at the end, so that destinations may overlap sources.
  deferred,
  /// In order, by adding to destinations, which may overlap each other: the rank's own regions first, then peer by
  /// peer.
  added,
};

inline constexpr int exchange_buffer = 0;
inline constexpr int no_link = -1;

/// Where the peers of a transfer are.
struct Routes {
  /// The link to a peer on this host, or no_link for one that MPI reaches.
  FunctionRef<int(int peer)> link_of;
  /// Whether MPI can use an array's cells where they lie.
  bool mpi_reaches_arrays;
  /// Whether MPI gets a message of large contiguous faces even if there is a link. It copies them once, and a link
  /// twice.
  bool mpi_takes_large_faces = false;
};

/// All that goes to one peer, or comes from it.
struct Message {
  int peer;
  std::size_t bytes;
  int link = no_link;
  /// A message on a link has a buffer of its own. The others lie in the exchange buffer.
  int buffer = exchange_buffer;
  std::size_t offset = 0;
};

/// A part of a message that MPI sends as one. Both ends cut a message alike.
struct Piece {
  int peer;
  /// In the exchange buffer.
  std::size_t offset;
  std::size_t bytes;
  /// If the cells are one block of an array: its buffer and their offset there. MPI can then use them in place.
  int array_buffer = exchange_buffer;
  std::size_t array_offset = 0;
};

/// All parts share one message per peer. The exchange buffer holds what MPI sends, then what it receives, then the
/// rank's deferred copies to itself. In the copy tables it is buffer 0. The messages on links follow, and then the
/// operands. Nothing here is tied to particular arrays.
struct Transfer {
  Delivery delivery = Delivery::in_order;
  /// The fingerprint of the ranks that run it.
  std::uint64_t group = 0;
  std::vector<Message> sends;
  std::vector<Message> receives;
  std::vector<Piece> send_pieces;
  std::vector<Piece> receive_pieces;
  int first_operand = 1;
  // The ends of the three parts of the exchange buffer.
  std::size_t send_bytes = 0;
  std::size_t message_bytes = 0;
  std::size_t buffer_bytes = 0;
  /// Of the cells that this rank gets, from itself too.
  Index delivered_bytes = 0;
  /// These come before the pack and after the unpack, one after another.
  std::vector<std::unique_ptr<CopyTable>> first_steps;
  std::vector<std::unique_ptr<CopyTable>> last_steps;
  /// Also holds the rank's direct copies to itself, unless those are in `local`.
  std::unique_ptr<CopyTable> pack;
  /// Null unless the delivery is beside_interior.
  std::unique_ptr<CopyTable> local;
  /// One, unless destinations overlap.
  std::vector<std::unique_ptr<CopyTable>> unpack;
  /// For the pieces that MPI can use in place, in a run in which it must not. Null if there are none.
  std::unique_ptr<CopyTable> pack_blocks;
  std::unique_ptr<CopyTable> unpack_blocks;
  mutable PersistentRequests requests;

  [[nodiscard]] bool has_messages() const { return !sends.empty() || !receives.empty(); }
  [[nodiscard]] bool runs_beside_queue() const {
    return (delivery == Delivery::beside_queue || delivery == Delivery::beside_interior) && has_messages();
  }
};

Transfer compile_transfer(std::span<const TransferPart> parts, Delivery delivery, const Routes& routes, Device& device,
                          DeviceQueue& queue);
/// For plans without peers.
Transfer compile_transfer(std::span<const TransferPart> parts, Delivery delivery, Device& device, DeviceQueue& queue);

/// The copies between two placements of a patch: one, unless that would have too many dimensions.
std::vector<RegionCopy> make_copies(const Patch& patch, Index element_bytes, const Placed& from, const Placed& to);

}  // namespace parterre::detail
