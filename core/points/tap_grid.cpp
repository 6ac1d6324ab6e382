#include "core/points/tap_grid.hpp"

#include "templates/box.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

static_assert(pt_wraps == static_cast<int>(BoundaryKind::periodic) &&
              pt_odd_face == static_cast<int>(BoundaryKind::odd_face));

void check_on_grid(const char* call, const PointsState& points, const ArrayState& array) {
  const Distribution& grid = points.grid->distribution;
  for (int d = 0; d < grid.dimensions(); ++d) {
    const Axis& own = first_component(array).distribution().axis(d);
    const Range& bounds = grid.bounds()[d];
    if (&array.group() != &points.group() ||
        own.fingerprint() != grid.axis(d).aligned(own.bounds(), 1, 0).fingerprint()) {
      misuse(call, " got ", array.label, ", which does not lie on the template of ", points.label, " in dimension ", d,
             "; create it on that template, without .align");
    }
    if (own.bounds().begin > bounds.begin + 1 || own.bounds().end < bounds.end - 1) {
      misuse(call, " got ", array.label, ", whose indices ", to_string(own.bounds()), " in dimension ", d,
             " do not cover those of ", points.label, ", ", to_string(bounds), "; use an array of the whole grid");
    }
  }
}

}  // namespace

int taps_of(const InterpolationOptions& options) {
  if (options.method > Interpolation::cubic) misuse("the .method is none of the values of pt::Interpolation; use one");
  return options.method == Interpolation::linear ? 2 : 4;
}

pt_tap_grid make_tap_grid(const char* call, const ArrayState& array, const InterpolationOptions& options,
                          const std::vector<bool>& wraps) {
  const ArrayState& own = first_component(array);
  const int dimensions = own.shadow.size();
  const int taps = taps_of(options);
  if (dimensions > pt_point_dimensions)
    misuse(call, " got ", array.label, ", which has ", dimensions, " dimensions; use one of up to 3");
  if ((!options.offset.empty() && std::ssize(options.offset) != dimensions) ||
      !std::ranges::all_of(options.offset, [](double offset) { return std::abs(offset) <= 1; })) {
    misuse(call, " got the .offset ", describe_position(options.offset), " for ", array.label,
           "; give a number from -1 to 1 for each of its ", counted(dimensions, "dimension"));
  }
  const Box owned = own.distribution().owned_box(own.group().node());
  pt_tap_grid grid{.axes = {},
                   .origin = own.layout.lead,
                   .component_stride = array.components.empty() ? 0 : array.layout.acc.back(),
                   .no_cell = own.layout.bytes / own.element.bytes};
  for (int d = 0; d < dimensions; ++d) {
    const Range& bounds = own.distribution().bounds()[d];
    const auto kind = [&](const Boundary& side) {
      return kind_of(side) == BoundaryKind::none && !wraps.empty() && wraps[d] ? int{pt_wraps}
                                                                               : static_cast<int>(kind_of(side));
    };
    pt_tap_axis& axis = grid.axes[d];
    axis = {options.offset.empty() ? 0 : options.offset[d],
            bounds.begin,
            bounds.end,
            -max_cells,
            max_cells,
            owned[d].begin,
            owned[d].end,
            own.layout.acc[d],
            kind(own.boundary[d].low),
            kind(own.boundary[d].high)};
    if (axis.low == pt_no_boundary) axis.least = bounds.begin;
    if (axis.high == pt_no_boundary) axis.most = bounds.end - taps;
    if (axis.least > axis.most) {
      misuse(call, " takes ", taps, " cells in each dimension, but ", array.label, " has ", bounds.count(),
             " in dimension ", d, "; give it a .boundary there");
    }
    grid.origin -= own.layout.gtol[d] * own.layout.acc[d];
  }
  return grid;
}

pt_tap_grid agree_on_tap_grid(const char* call, const PointsState& points, int value, const ArrayState& array,
                              const InterpolationOptions& options, FunctionRef<void(const pt_tap_grid&)> check) {
  pt_tap_grid grid{};
  points.group().agree(concat("arguments to ", call), [&] {
    if (!points.is_settled)
      misuse(call, " got ", points.label, " after a move that failed; put them back within the grid with update()");
    check_values(points, call, value, std::max<Index>(std::ssize(array.components), 1), "those of " + array.label);
    check_on_grid(call, points, array);
    // An array that has both end faces of a periodic dimension needs no wrapping.
    std::vector<bool> wraps = points.options.periodic;
    for (int d = 0; d < points.dimensions(); ++d)
      wraps[d] = wraps[d] && array.distribution().bounds()[d].count() == points.grid->distribution.bounds()[d].count();
    grid = make_tap_grid(call, array, options, wraps);
    check(grid);
    std::uint64_t all = fingerprint_of(array.fingerprint, value, static_cast<std::uint64_t>(options.method));
    for (const double offset : options.offset) all = mix(all, std::bit_cast<std::uint64_t>(offset));
    return all;
  });
  return grid;
}

}  // namespace parterre::detail
