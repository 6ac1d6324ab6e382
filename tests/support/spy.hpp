// Watches the library from outside: its MPI calls, through the profiling interface, and its use of the heap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace support {

struct Spy {
  /// Halos and moves within a host show here only with Channel::mpi.
  long sends = 0;
  /// Persistent requests that have been made.
  long prepared_messages = 0;
  /// A bit for each of the first 64 ranks of a communicator that this one has sent to or received from. An all-to-all
  /// sets those of all ranks.
  std::uint64_t partners = 0;
  int longest_send = 0;
  int highest_tag = 0;
  long live_communicators = 0;
  long heap_allocations = 0;
  long live_heap_blocks = 0;
  /// `new` fails for a larger block.
  std::size_t max_heap_block = SIZE_MAX;
  /// Called with the buffer of each point-to-point message.
  std::function<void(const void*)> on_buffer;
  /// If not negative, MPI reports the ranks with the same number here as sharing a host.
  int pretended_host = -1;
};

Spy& spy();

/// Sets max_heap_block for as long as it lives.
class HeapLimit {
 public:
  explicit HeapLimit(std::size_t bytes) { spy().max_heap_block = bytes; }
  HeapLimit(const HeapLimit&) = delete;
  HeapLimit& operator=(const HeapLimit&) = delete;
  ~HeapLimit() { spy().max_heap_block = SIZE_MAX; }
};

/// How many ranks this one talks to during `work`.
int count_partners(const std::function<void()>& work);

}  // namespace support
