// The standard problem of the TeaLeaf mini-app. Cell (j, i) lies at y = j h and x = i h.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

namespace conduction {

inline constexpr double side = 10;
inline constexpr double time_step = 0.004;
inline constexpr int steps = 10;
inline constexpr double tolerance = 1e-10;

struct Region {
  /// For plain or traced indices. A cell is inside if it overlaps the rectangle, shrunk by a hundredth of a cell.
  [[nodiscard]] auto holds(auto j, auto i, double h) const {
    return (j + 1) * h > bottom + h / 100 && j * h < top - h / 100 && (i + 1) * h > left + h / 100 &&
           i * h < right - h / 100;
  }

  double density, energy, left, right, bottom, top;
};

/// Each lies over those before it.
inline constexpr std::array<Region, 5> regions{{{100, 1e-4, 0, side, 0, side},
                                                {0.1, 25, 0, 1, 1, 2},
                                                {0.1, 0.1, 1, 6, 1, 2},
                                                {0.1, 0.1, 5, 6, 1, 8},
                                                {0.1, 0.1, 5, 10, 7, 8}}};

/// Nothing for a size without a published value.
inline std::optional<bool> is_published(std::int64_t size, double temperature) {
  constexpr std::array<std::pair<int, double>, 4> published{
      {{10, 157.55084183279294}, {250, 106.27221178646569}, {500, 99.955877498324}, {1000, 97.277332050749976}}};
  for (const auto& [cells, value] : published) {
    if (cells == size) return std::abs(temperature - value) <= 1e-7 * value;
  }
  return std::nullopt;
}

}  // namespace conduction
