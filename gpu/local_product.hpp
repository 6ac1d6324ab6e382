// Matrix products on one device.
#pragma once

#include <string>

#include "gpu/device.hpp"

namespace parterre::detail {

/// By a BLAS if there is one for the device and the type, else by Parterre's own kernel. Queued.
void multiply_locally(Device& device, DeviceQueue& queue, const MatrixProduct& product);

/// The text of that kernel.
std::string product_source(Number type, Framework framework);

}  // namespace parterre::detail
