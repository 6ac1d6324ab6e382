#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace parterre {

/// How halos and moves travel between two ranks. Ranks on different hosts always use MPI.
enum class Channel : std::uint8_t {
  automatic,      ///< PARTERRE_CHANNEL if it is set; else MPI if a transport is named; else the fastest that works.
  mpi,            ///< As MPI messages, by the runtime's transport.
  shared_memory,  ///< Through memory that two ranks of the host back end share.
  ipc,            ///< Straight into the other rank's GPU memory, on CUDA and HIP.
};

/// "auto", "mpi", "shared_memory" or "ipc".
std::string_view to_string(Channel channel);

/// The channel between a rank and some other ranks of its host.
struct PeerChannel {
  /// Their ranks in the runtime, in ascending order.
  std::vector<int> peers;
  /// Never `automatic`.
  Channel channel = Channel::mpi;
  /// Why that channel was chosen, as a phrase.
  std::string reason;
};

}  // namespace parterre
