// A GPU for tests: a vendor table whose streams do nothing until something waits on them, so that a missing wait
// gives a wrong answer. Linking it in makes it the program's cuda back end. Its memory is ordinary, poisoned memory.
// SIMULATED_WARP_SIZE (32 or 64) and SIMULATED_GPU_AWARE_MPI (0 or 1) give the first settings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <parterre/gpu/backend.hpp>
#include <parterre/gpu/launch.hpp>
#include <set>
#include <string>
#include <vector>

namespace simulated {

/// Something that the host does.
struct Call {
  enum class Kind : std::uint8_t { library_kernel, generated_kernel, copy, wait_for_event, wait_for_queue };

  Kind kind;
  /// Of the stream that it uses, or in which the event was recorded.
  bool has_high_priority = false;
  /// How many generated kernels have been launched on streams of normal priority, and have not run when the call ends.
  long unfinished_kernels = 0;
};

struct Settings {
  enum class Ipc : std::uint8_t { works, forbidden, without_peer_access, loses_writes };

  /// Which vendor it stands in for.
  parterre::Backend backend = parterre::Backend::cuda;
  /// By default one GPU that no other process has.
  std::vector<std::string> pci_bus_ids;
  std::size_t memory_bytes = std::size_t{1} << 30;
  /// Few resident threads, so that small loops take the paths of large ones.
  parterre::LaunchLimits limits{.resident_threads = 256};
  /// As an H100 offers.
  parterre::Index shared_bytes = parterre::Index{227} << 10;
  /// What the registers of every kernel allow.
  unsigned max_kernel_block_size = 640;
  /// What MPIX_Query_cuda_support answers.
  bool gpu_aware_mpi = true;
  /// What MPIX_Query_rocm_support answers.
  bool rocm_aware_mpi = false;
  /// What UCX takes beside the host's: 2 for CUDA's memory, and 8 for ROCm's.
  std::uint64_t ucx_memory_types = 2 | 8;
  Ipc ipc = Ipc::works;
  /// Larger allocations for other processes fail.
  std::size_t most_exportable_bytes = SIZE_MAX;
  /// Plants a driver that fails to start.
  bool unusable = false;
  /// Plants a bug: waiting for a stream returns at once.
  bool ignore_stream_waits = false;
  /// If set, hears of each call.
  std::function<void(const Call&)> on_call;
  /// Plants a fault, which the next wait reports.
  bool faulted = false;
};

struct Counters {
  /// Of the host, for an event, a stream or the device.
  long waits = 0;
  long launches = 0;
  long allocations = 0;
  /// Of other processes' memory, in all.
  long opened_handles = 0;
  long streams_and_events = 0;
  std::size_t device_bytes = 0;
  /// Such as "outer{inner{}}".
  std::string ranges;
  /// The GPUs that have been selected, and would now hold a context.
  std::set<int> opened;
};

Settings& settings();
const Counters& counters();
void forget_opened_gpus();
bool is_device_memory(const void* address);
void enqueue(void* stream, std::function<void()> work);

}  // namespace simulated
