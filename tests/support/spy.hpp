// Watches the library from outside: its MPI calls, through the profiling interface, and its use of the heap.
#pragma once

#include <cstddef>
#include <functional>

namespace support {

struct Spy {
  long sends = 0;
  int longest_send = 0;
  int highest_tag = 0;
  long live_communicators = 0;
  long heap_allocations = 0;
  long live_heap_blocks = 0;
  /// Called with the buffer of each point-to-point message.
  std::function<void(const void*)> on_buffer;
  /// If not negative, MPI reports the ranks with the same number here as sharing a host.
  int pretended_host = -1;
};

Spy& spy();

}  // namespace support
