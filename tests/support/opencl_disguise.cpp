#include "tests/support/opencl_disguise.hpp"

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

/// Stands between the program and the OpenCL loader. It needs no header, so that it builds without OpenCL.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int clGetDeviceInfo(void* device, unsigned name, std::size_t size, void* value, std::size_t* size_needed) {
  using As = support::OpenclDisguise::As;
  constexpr unsigned device_type = 0x1000;
  constexpr unsigned double_fp_config = 0x1032;
  constexpr std::uint64_t gpu_type = 4;
  static auto* const real = reinterpret_cast<decltype(clGetDeviceInfo)*>(dlsym(RTLD_NEXT, "clGetDeviceInfo"));

  const int status = real(device, name, size, value, size_needed);
  const As disguise = support::OpenclDisguise::current;
  if (status != 0 || value == nullptr) return status;
  if (disguise == As::gpu && name == device_type) *static_cast<std::uint64_t*>(value) = gpu_type;
  if (disguise == As::without_doubles && name == double_fp_config) *static_cast<std::uint64_t*>(value) = 0;
  return status;
}
