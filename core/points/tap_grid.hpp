// An array as a position sees it.
#pragma once

#include "core/points/points_state.hpp"

namespace parterre::detail {

/// Throws on a bad value.
int taps_of(const InterpolationOptions& options);

/// The array, or its first component.
inline const ArrayState& first_component(const ArrayState& array) {
  return array.components.empty() ? array : *array.components.front();
}

/// `wraps` is empty, or tells the dimensions that wrap where the array has no boundary. Throws, in the name of `call`,
/// on bad options and on an array that is too short. The same on all ranks.
pt_tap_grid make_tap_grid(const char* call, const ArrayState& array, const InterpolationOptions& options,
                          const std::vector<bool>& wraps = {});

/// Collective. The same for an array on the template of the points, whose values from `value` on go with its
/// components. `check` may throw too.
pt_tap_grid agree_on_tap_grid(const char* call, const PointsState& points, int value, const ArrayState& array,
                              const InterpolationOptions& options, FunctionRef<void(const pt_tap_grid&)> check);

}  // namespace parterre::detail
