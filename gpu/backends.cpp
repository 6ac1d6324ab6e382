#include "gpu/backends.hpp"

#include <parterre/choices.hpp>

#if defined(PARTERRE_WITH_CUDA)
#include "gpu/cuda/cuda_vendor.hpp"
#endif

namespace parterre {
namespace {

constexpr std::array<std::string_view, 5> backend_names{"auto", "cuda", "hip", "opencl", "host"};

}  // namespace

std::string_view to_string(Backend backend) { return backend_names.at(static_cast<std::size_t>(backend)); }

Backend parse_backend(std::string_view text) {
  return detail::parse_choice<Backend>(text, backend_names, "the back end");
}

namespace detail {
namespace {

BackendChoice first_with_a_device() {
  const auto& vendor = installed_vendor();
  if (!vendor) return {.reason = "this build has no GPU back end"};
  DeviceList list = vendor->list_devices();
  if (list.devices.empty()) return {.reason = concat(to_string(vendor->backend()), " has no device: ", list.why_none)};
  return {vendor->backend(), std::move(list.devices), "the first back end that has a device"};
}

}  // namespace

std::shared_ptr<Vendor>& installed_vendor() {
#if defined(PARTERRE_WITH_CUDA)
  static std::shared_ptr<Vendor> vendor = make_cuda_vendor();
#else
  static std::shared_ptr<Vendor> vendor;
#endif
  return vendor;
}

BackendChoice choose_backend(Backend requested) {
  std::string reason = "requested by the program";
  if (const auto text = environment("PARTERRE_BACKEND")) {
    const auto named = parse_choice<Backend>(*text, backend_names, "PARTERRE_BACKEND");
    if (requested == Backend::automatic) {
      requested = named;
      reason = "set by PARTERRE_BACKEND";
    }
  }
  if (requested == Backend::automatic) return first_with_a_device();
  if (requested == Backend::host) return {.reason = reason};

  const auto& vendor = installed_vendor();
  if (!vendor || vendor->backend() != requested) {
    fail(Error::Kind::unsupported, "the ", to_string(requested), " back end (", reason, ") is not in this build; use ",
         vendor ? concat(to_string(vendor->backend()), " or host") : "host",
         requested == Backend::cuda ? ", or rebuild Parterre where CMake finds nvcc" : "");
  }
  DeviceList list = vendor->list_devices();
  if (list.devices.empty()) {
    fail(Error::Kind::unsupported, "the ", to_string(requested), " back end (", reason,
         ") has no device: ", list.why_none, "; check the driver and CUDA_VISIBLE_DEVICES, or use the host back end");
  }
  return {requested, std::move(list.devices), reason};
}

std::shared_ptr<Device> open_gpu(const DeviceInfo& gpu) { return open_vendor_device(installed_vendor(), gpu); }

}  // namespace detail
}  // namespace parterre
