#pragma once

#include <parterre/templates/align.hpp>
#include <span>
#include <string_view>

#include "templates/distribution.hpp"

namespace parterre::detail {

/// An array's own index space, as its options give it. Each list may be empty.
struct Alignment {
  int dimensions = 0;
  std::span<const Index> extents{};
  std::span<const Align> align{};
  std::span<const Index> lower_bounds{};
};

/// Where the array's indices live. Throws on bad input, naming `array`.
Distribution align_with(const Distribution& grid, const Alignment& alignment, std::string_view array);

}  // namespace parterre::detail
