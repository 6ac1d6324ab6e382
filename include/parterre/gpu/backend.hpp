#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace parterre {

enum class Backend : std::uint8_t {
  automatic,  ///< PARTERRE_BACKEND if it is set, else the first of the following that has a GPU, else the host.
  cuda,
  hip,
  opencl,
  host,
};

/// "auto", "cuda", "hip", "opencl" or "host".
std::string_view to_string(Backend backend);

/// The inverse of to_string. Throws on any other text.
Backend parse_backend(std::string_view text);

/// Bytes that Parterre holds on one rank: arrays, exchange buffers and scratch space, pinned host memory included.
struct MemoryUse {
  std::size_t bytes = 0;
  std::size_t peak_bytes = 0;
};

}  // namespace parterre
