#pragma once

#include "gpu/device.hpp"

namespace parterre::detail {

DeviceInfo describe_host(int threads);

/// The limits are those of block-level launches, and a thread counts as a multiprocessor.
std::optional<Index> host_attribute(const DeviceInfo& host, DeviceAttribute attribute);

/// The CPU as a device. Its queues do their work at once.
std::shared_ptr<Device> open_host_device(const DeviceInfo& host, std::shared_ptr<CompileCache> cache);

}  // namespace parterre::detail
