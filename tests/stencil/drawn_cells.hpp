// What the property tests of columns and points share.
#pragma once

#include <parterre/choices.hpp>
#include <parterre/core/runtime.hpp>

#include "tests/support/arrays.hpp"

namespace support {

/// A device compiles at run time, so it gets few, unless STENCIL_SEEDS asks for more.
inline int seeds_for_kernels(int on_host, int on_device = 5) {
  if (const auto asked = parterre::detail::environment("STENCIL_SEEDS")) return std::stoi(std::string(*asked));
  return parterre::default_backend() == parterre::Backend::host ? on_host : on_device;
}

inline double draw_real(Draw& draw, double low, double high) {
  return low + (high - low) * static_cast<double>(draw.between(0, 999'999'937)) / 999'999'937;
}

/// One for each cell: from -1 to 1, or a small integer.
template <class T>
std::vector<T> draw_values(Draw& draw, const DrawnTemplate& drawn) {
  std::vector<T> values(drawn.cells().size());
  for (T& each : values) each = static_cast<T>(draw_real(draw, -1, 1) * (std::is_integral_v<T> ? 99 : 1));
  return values;
}

/// A runtime of this rank alone, whose bits every other must give.
inline parterre::Runtime alone_on_host() {
  return parterre::Runtime(MPI_COMM_SELF, {.backend = parterre::Backend::host});
}

}  // namespace support
