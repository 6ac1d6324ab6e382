// OpenCL 1.2, with errors as exceptions and owning handles.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "gpu/device.hpp"

namespace parterre::detail {

void check_opencl(cl_int status, std::string_view action);

template <class Handle, cl_int (*Release)(Handle)>
struct OpenclRelease {
  void operator()(Handle handle) const { Release(handle); }
};

template <class Handle, cl_int (*Release)(Handle)>
using OpenclOwner = std::unique_ptr<std::remove_pointer_t<Handle>, OpenclRelease<Handle, Release>>;

/// Nothing if the driver does not know the property.
template <class Value>
std::optional<Value> device_property(cl_device_id device, cl_device_info name) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some properties are handles
  if (clGetDeviceInfo(device, name, sizeof(Value), static_cast<void*>(&value), nullptr) != CL_SUCCESS)
    return std::nullopt;
  return value;
}

/// `query(size, text, size_needed)` is the tail of one of OpenCL's clGet...Info calls.
template <class Query>
std::string query_text(const Query& query) {
  std::size_t size = 0;
  if (query(0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (size > 0 && query(size, text.data(), nullptr) != CL_SUCCESS) return {};
  return text.substr(0, text.find('\0'));
}

inline std::string device_text(cl_device_id device, cl_device_info name) {
  return query_text([&](auto... tail) { return clGetDeviceInfo(device, name, tail...); });
}

/// The device with this number in list_opencl_devices().
cl_device_id opencl_device(int number);

std::unique_ptr<Compiler> make_opencl_compiler(cl_context context, cl_device_id device,
                                               const std::vector<std::string>& options);

// By Boost.Compute, on numbers of 32 or 64 bits.
void scan_by_boost(cl_command_queue queue, DeviceBytes numbers, Index count, Number type);
void sort_pairs_by_boost(cl_command_queue queue, MemoryHandle keys, MemoryHandle values, Index count);
void sort_by_boost(cl_command_queue queue, DeviceBytes keys, Index count, Number type);

}  // namespace parterre::detail
