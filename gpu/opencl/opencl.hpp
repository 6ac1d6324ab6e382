// The OpenCL back end.
#pragma once

#include <optional>

#include "gpu/device.hpp"

namespace parterre::detail {

/// The GPUs of the first platform that has any; failing that its like for accelerators, then for any device.
/// PARTERRE_OPENCL_PLATFORM keeps only the platforms whose name holds its text.
DeviceList list_opencl_devices();

std::optional<Index> opencl_attribute(int device, DeviceAttribute attribute);

std::shared_ptr<Device> open_opencl_device(const DeviceInfo& info, std::shared_ptr<CompileCache> cache);

}  // namespace parterre::detail
