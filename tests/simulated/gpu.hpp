// A GPU for tests: a vendor table whose streams do nothing until something waits on them, so that a missing wait
// gives a wrong answer. Linking it in makes it the program's cuda back end. Its memory is ordinary, poisoned memory.
// SIMULATED_WARP_SIZE (32 or 64) and SIMULATED_GPU_AWARE_MPI (0 or 1) give the first settings.
#pragma once

#include <cstddef>
#include <functional>
#include <parterre/gpu/backend.hpp>
#include <parterre/gpu/launch.hpp>
#include <string>
#include <vector>

namespace simulated {

struct Settings {
  /// Which vendor it stands in for.
  parterre::Backend backend = parterre::Backend::cuda;
  /// By default one GPU that no other process has.
  std::vector<std::string> pci_bus_ids;
  std::size_t memory_bytes = std::size_t{1} << 30;
  /// Few resident threads, so that small loops take the paths of large ones.
  parterre::LaunchLimits limits{.resident_threads = 256};
  /// What the registers of every kernel allow.
  unsigned max_kernel_block_size = 640;
  /// What MPIX_Query_cuda_support answers.
  bool gpu_aware_mpi = true;
  /// What MPIX_Query_rocm_support answers.
  bool rocm_aware_mpi = false;
  /// Plants a bug: waiting for a stream returns at once.
  bool ignore_stream_waits = false;
  /// Plants a fault, which the next wait reports.
  bool faulted = false;
};

struct Counters {
  long launches = 0;
  long allocations = 0;
  long streams_and_events = 0;
  std::size_t device_bytes = 0;
  /// Such as "outer{inner{}}".
  std::string ranges;
};

Settings& settings();
const Counters& counters();
bool is_device_memory(const void* address);
void enqueue(void* stream, std::function<void()> work);

}  // namespace simulated
