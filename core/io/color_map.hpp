#pragma once

#include <array>
#include <cstdint>
#include <parterre/core/pictures.hpp>
#include <vector>

namespace parterre::detail {

/// Red, green and blue in sRGB.
using Color = std::array<std::uint8_t, 3>;

/// `count` colours that lie equally far apart in the perceptual colour space Oklab.
std::vector<Color> palette_of(ColorMap map, int count);

}  // namespace parterre::detail
