#pragma once

#include "gpu/device.hpp"

namespace parterre::detail {

/// The CPU as a device. Its queues do their work at once.
std::shared_ptr<Device> open_host_device(int threads);

}  // namespace parterre::detail
