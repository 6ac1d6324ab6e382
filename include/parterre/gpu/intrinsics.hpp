// Printing and timing inside a PT_KERNEL, and demanding a GPU for it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <parterre/annotations.hpp>

/// printf, from any back end that runs a PT_KERNEL. A GPU's lines appear when the host next waits for it.
/// A macro, because GPUs and format checks need the format as a literal.
#define PT_PRINT(...) static_cast<void>(::printf(__VA_ARGS__))

namespace parterre {
namespace detail {

std::uint64_t host_nanoseconds() noexcept;

}  // namespace detail

inline namespace PT_COMPILER_NAMESPACE {

/// Whether the caller runs on a GPU.
PT_KERNEL PT_INLINE bool on_gpu() { return PT_GPU_OR_HOST(true, false); }

/// A counter that rises at Accelerator::cycles_per_second(). Only differences within one thread have a meaning.
PT_KERNEL PT_INLINE std::uint64_t clock_cycles() {
  return PT_GPU_OR_HOST(static_cast<std::uint64_t>(clock64()), detail::host_nanoseconds());
}

/// Returns the body, and fails to compile unless a loop over it can run on a GPU.
template <class Body>
const Body& gpu_eligible(const Body& body) {
#if !defined(PT_DEVICE_COMPILER)
  static_assert(sizeof(Body) == 0,
                "this loop demands a GPU, but no device compiler builds its file: list the file in "
                "parterre_device_sources(), with a Parterre that has CUDA or HIP");
#endif
  return body;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used within the same expression
}

}  // namespace PT_COMPILER_NAMESPACE
}  // namespace parterre
