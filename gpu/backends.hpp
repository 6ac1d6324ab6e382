// Which back ends this build and this machine offer.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gpu/vendor/vendor.hpp"

namespace parterre::detail {

struct BackendChoice {
  Backend backend = Backend::host;
  /// The GPUs that this process sees; none for the host.
  std::vector<DeviceInfo> gpus{};
  std::string reason{};
};

/// Resolves Backend::automatic. Throws if the requested back end is not built in or has no device.
BackendChoice choose_backend(Backend requested);

std::shared_ptr<Device> open_gpu(const DeviceInfo& gpu);

/// The vendor table in use; null in a build without one. Tests put a simulated GPU here.
std::shared_ptr<Vendor>& installed_vendor();

}  // namespace parterre::detail
