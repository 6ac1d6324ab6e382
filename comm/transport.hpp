#pragma once

#include <cstddef>
#include <parterre/comm/transport.hpp>
#include <parterre/gpu/backend.hpp>
#include <string>

#include "comm/communicator.hpp"

namespace parterre::detail {

struct TransportChoice {
  Transport transport = Transport::staged;
  std::string reason{};
  /// By the program or the environment.
  bool is_named = false;
};

/// Collective. Resolves Transport::automatic. Throws if direct is requested and some rank's MPI cannot do it.
TransportChoice choose_transport(Communicator& communicator, Backend backend, Transport requested);

/// Collective. Sets the size at which messages are split: `requested`, or if that is 0, the environment's or 1 GiB.
void choose_message_cap(Communicator& communicator, std::size_t requested);

}  // namespace parterre::detail
