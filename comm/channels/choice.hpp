// Gives each pair of ranks on a host its channel.
#pragma once

#include <parterre/comm/channel.hpp>

#include "comm/channels/link_carrier.hpp"
#include "comm/transport.hpp"

namespace parterre::detail {

/// Collective. Tries the channel with each other rank of the `host`, and adds a link where it works in both directions.
/// Throws if the back end has no such channel as is requested.
std::vector<PeerChannel> choose_channels(Communicator& communicator, Device& device, DeviceQueue& queue,
                                         Channel requested, const TransportChoice& transport, HostLinks& host);

}  // namespace parterre::detail
