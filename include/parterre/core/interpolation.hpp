// Places between the cells of an array.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace parterre {

/// A place in global indices that need not be whole: cell i lies at i, and reaches half a cell to either side.
template <int N>
using Position = std::array<double, static_cast<std::size_t>(N)>;

/// Which polynomial runs through the cells around a position, in each dimension.
enum class Interpolation : std::uint8_t {
  linear,  ///< Through 2 cells, which is of second order.
  cubic,   ///< Through 4 cells, which is of fourth order.
};

/// How a position relates to the cells of an array.
struct InterpolationOptions {
  /// The polynomial.
  Interpolation method = Interpolation::linear;
  /// For a staggered array: how far its cell i lies from position i, in each dimension, from -1 to 1. Faces below their
  /// cells have -0.5. The default is 0.
  std::vector<double> offset{};
};

}  // namespace parterre
