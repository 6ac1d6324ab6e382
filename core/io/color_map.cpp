#include "core/io/color_map.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace parterre::detail {
namespace {

struct Oklab {
  double lightness, a, b;
};

Oklab from_polar(double lightness, double chroma, double degrees) {
  const double hue = degrees * std::numbers::pi / 180;
  return {lightness, chroma * std::cos(hue), chroma * std::sin(hue)};
}

/// For t from 0 to 1, at constant speed: two straight lines, or a helix. The chroma stays within what sRGB can show.
Oklab along(ColorMap map, double t) {
  if (map == ColorMap::sequential) return from_polar(0.26 + 0.69 * t, 0.1, 305 - 200 * t);
  const double out = std::abs(2 * t - 1);
  return from_polar(0.98 - 0.56 * out, 0.15 * out, t < 0.5 ? 260 : 27);
}

std::uint8_t encoded(double linear) {
  const double value = linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
  return static_cast<std::uint8_t>(std::lround(255 * std::clamp(value, 0.0, 1.0)));
}

// The matrices are those of Björn Ottosson's definition of Oklab.
Color to_srgb(const Oklab& color) {
  const double l = std::pow(color.lightness + 0.3963377774 * color.a + 0.2158037573 * color.b, 3);
  const double m = std::pow(color.lightness - 0.1055613458 * color.a - 0.0638541728 * color.b, 3);
  const double s = std::pow(color.lightness - 0.0894841775 * color.a - 1.2914855480 * color.b, 3);
  return {encoded(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          encoded(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          encoded(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

}  // namespace

std::vector<Color> palette_of(ColorMap map, int count) {
  std::vector<Color> palette(count);
  for (int k = 0; k < count; ++k) palette[k] = to_srgb(along(map, k / (count - 1.0)));
  return palette;
}

}  // namespace parterre::detail
