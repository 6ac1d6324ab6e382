#pragma once

#include <mpi.h>

#include <cstddef>
#include <memory>
#include <parterre/comm/channel.hpp>
#include <parterre/comm/transport.hpp>
#include <parterre/gpu/accelerator.hpp>
#include <parterre/gpu/backend.hpp>
#include <parterre/gpu/launch.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace parterre {
namespace detail {
struct Context;
}  // namespace detail

/// The release of the library, as "major.minor.patch".
std::string_view version();

/// How a Runtime starts. An option that is set here wins over its environment variable. All ranks must pass the same.
struct RuntimeOptions {
  /// Where arrays lie and loops run.
  Backend backend = Backend::automatic;
  /// How device memory reaches MPI.
  Transport transport = Transport::automatic;
  /// Longer messages are split. 0 means PARTERRE_MAX_MESSAGE_BYTES, or else 1 GiB.
  std::size_t max_message_bytes = 0;
  /// For accelerator(), and may differ between ranks. Its `backend` must stay unset. Its `device` takes that GPU,
  /// instead of the one that the runtime would choose.
  AcceleratorOptions accelerator{};
  /// How halos and moves travel between the ranks of one host. A pair that cannot use it falls back to MPI.
  Channel channel = Channel::automatic;
};

/// Where one rank runs, and why.
struct Placement {
  /// In the runtime.
  int rank = 0;
  /// The host's name.
  std::string host;
  /// The CPUs to which the rank is bound, such as "0-3,8".
  std::string cpus;
  /// The back end in use.
  Backend backend = Backend::host;
  /// Why that back end was chosen, as a phrase.
  std::string backend_reason;
  /// As the driver gives it.
  std::string device_name;
  /// Among the GPUs that the rank sees; 0 on the host.
  int device_number = 0;
  /// Empty on the host, and where an OpenCL driver does not tell it.
  std::string pci_bus_id;
  /// All of the device's memory, used or not.
  std::size_t device_memory_bytes = 0;
  /// The CPU threads of a loop; 0 on the other back ends.
  int host_threads = 0;
  /// Why that device was chosen.
  std::string device_reason;
  /// The transport in use.
  Transport transport = Transport::direct;
  /// Why that transport was chosen.
  std::string transport_reason;
  /// The channels to the other ranks of this host. Each of those is in one entry. All other ranks are reached by MPI.
  std::vector<PeerChannel> channels{};
};

/// A rank's device and queue, and a private duplicate of a communicator. Whatever is made from a Runtime keeps these
/// alive, so objects may be destroyed in any order. Use it, and what is made from it, from one thread at a time. Only
/// the members that say so are collective.
class Runtime {
 public:
  /// Collective over MPI_COMM_WORLD. Starts MPI if the program has not, and then finalises it when the process exits.
  Runtime(int& argc, char**& argv, const RuntimeOptions& options = {});

  /// Collective over `communicator`, which stays the caller's and may be freed at once. MPI must be running.
  explicit Runtime(MPI_Comm communicator, const RuntimeOptions& options = {});

  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// Never waits for other ranks.
  ~Runtime();

  /// This rank's number, from 0.
  [[nodiscard]] int rank() const;
  /// The number of ranks.
  [[nodiscard]] int size() const;
  /// The back end in use: never `automatic`, and the same on all ranks.
  [[nodiscard]] Backend backend() const { return placement().backend; }
  /// The transport in use: never `automatic`, and the same on all ranks.
  [[nodiscard]] Transport transport() const { return placement().transport; }
  /// Where this rank runs, and why.
  [[nodiscard]] const Placement& placement() const;
  /// Collective. The placement of every rank, in rank order.
  [[nodiscard]] std::vector<Placement> all_placements() const;
  /// The memory that Parterre holds on this rank.
  [[nodiscard]] MemoryUse memory_use() const;
  /// Frees the work arrays that earlier calls have left for reuse, to make room for memory that Parterre does not
  /// allocate. May wait for the device. Not collective.
  void release_work_memory() const;

  /// What the device accepts, for FlatThreads and MappedThreads.
  [[nodiscard]] const LaunchLimits& launch_limits() const;
  /// The cudaStream_t, hipStream_t or cl_command_queue on which this rank's work runs, to queue your own kernels in
  /// order with it. Null on the host.
  [[nodiscard]] void* native_queue() const;

  /// Waits for the queue, and from then on queues all work on your stream, which may be the null stream, or on your
  /// in-order command queue. It is of the runtime's device, and on OpenCL of the context of native_queue(). Keep it
  /// until the last call on the runtime and its arrays. Does nothing on the host. Not collective.
  void use_native_queue(void* queue) const;

  /// The communicator of Nodes(runtime), for your own MPI calls. Collective the first time.
  [[nodiscard]] MPI_Comm communicator() const;
  /// This rank's device and queue, for buffers, block-level launches and source kernels.
  [[nodiscard]] Accelerator accelerator() const;

  /// Waits for the work that this rank has queued. Not collective.
  void wait() const;

  /// Prints "parterre: rank R: message" and ends the whole job with status 1. Not collective.
  [[noreturn]] void abort(std::string_view message) const;

  /// Internal.
  friend const std::shared_ptr<detail::Context>& context_of(const Runtime& runtime) { return runtime.context_; }

 private:
  std::shared_ptr<detail::Context> context_;
};

}  // namespace parterre
