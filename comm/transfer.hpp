// Transfer plans, compiled for one device and one set of layouts.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "gpu/device.hpp"
#include "templates/layout.hpp"
#include "templates/transfer_plan.hpp"

namespace parterre::detail {

/// An array's storage: its layout, and its place among the operands that a run of the transfer is given.
struct Operand {
  const Layout* layout;
  int position;
};

struct TransferPart {
  TransferPlan plan;
  Operand from;
  Operand to;
};

/// A run of bytes in the exchange buffer.
struct Message {
  int peer;
  std::size_t offset;
  std::size_t bytes;
};

/// All parts share one message per peer. The exchange buffer holds what is sent, then what is received. In the copy
/// tables it is buffer 0, and operand k is buffer k + 1. Nothing here is tied to particular arrays.
struct Transfer {
  std::vector<Message> sends;
  std::vector<Message> receives;
  std::size_t send_bytes = 0;
  std::size_t buffer_bytes = 0;
  /// Also holds the rank's copies to itself.
  std::unique_ptr<CopyTable> pack;
  std::unique_ptr<CopyTable> unpack;

  [[nodiscard]] bool has_messages() const { return buffer_bytes > 0; }
};

Transfer compile_transfer(std::span<const TransferPart> parts, Device& device, DeviceQueue& queue);

RegionCopy make_copy(const Box& box, Index element_bytes, const Placed& from, const Placed& to, int from_buffer = 0,
                     int to_buffer = 0);

}  // namespace parterre::detail
