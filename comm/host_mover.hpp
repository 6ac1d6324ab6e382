// Moves sections between distributed storage and host memory that every rank holds whole.
#pragma once

#include <cstddef>

#include "comm/communicator.hpp"
#include "gpu/device.hpp"
#include "templates/distribution.hpp"
#include "templates/layout.hpp"

namespace parterre::detail {

/// A rank's share of a distributed array.
struct Share {
  const Distribution* distribution;
  const Layout* layout;
  MemoryHandle storage;
};

/// Works in chunks, so that the extra memory is small whatever the section. Host memory is row-major in the section.
class HostMover {
 public:
  /// The references must outlive this.
  HostMover(Communicator& communicator, Device& device, DeviceQueue& queue)
      : communicator_(&communicator), device_(&device), queue_(&queue) {}

  /// Collective. Waits for the queue, and gives every rank the whole section.
  void gather(const Share& share, const Box& section, std::byte* values);

  /// Stores this rank's cells of the section. `values` is read before the call returns.
  void scatter(const Share& share, const Box& section, const std::byte* values);

 private:
  /// Calls `visit(chunk, bytes)` over what `rank` owns of the section, with room for the chunk in both buffers.
  void for_each_owned_chunk(const Share& share, const Box& section, int rank,
                            FunctionRef<void(const Box&, std::size_t)> visit);

  Communicator* communicator_;
  Device* device_;
  DeviceQueue* queue_;
  Buffer on_device_;
  Buffer on_host_;
};

}  // namespace parterre::detail
