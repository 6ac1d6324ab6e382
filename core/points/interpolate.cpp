#include "comm/job.hpp"
#include "core/points/tap_grid.hpp"
#include "templates/box.hpp"
#include "templates/sides.hpp"

namespace parterre::detail {
namespace {

/// How far beyond its own cells any rank's points have taps. Those beyond an end without a boundary do not exist.
Sides<Index> tap_reach(const Axis& points, const Axis& cells, const pt_tap_axis& axis, int taps, bool wraps) {
  Sides<Index> reach;
  for (Index part = 0; part < points.parts(); ++part) {
    const Range own = points.owned(part);
    if (own.empty()) continue;
    std::array<double, 4> ignored{};
    const auto [low, high] = positions_of(own);
    const bool has_wall = own.end == points.bounds().end && !wraps;
    const double last = has_wall ? high : std::nextafter(high, -INFINITY);
    widen(reach, {cells.owned(part).begin - pt_find_taps(axis, low, taps, ignored.data()),
                  pt_find_taps(axis, last, taps, ignored.data()) + taps - cells.owned(part).end});
  }
  return reach;
}

/// Throws if the array's shadow is too narrow.
ReflectOptions halo_for_taps(const PointsState& points, const ArrayState& array, const pt_tap_grid& grid, int taps) {
  const ArrayState& own = first_component(array);
  std::vector<Sides<Index>> widths;
  std::vector<Sides<Boundary>> boundaries;
  for (int d = 0; d < points.dimensions(); ++d) {
    const pt_tap_axis& axis = grid.axes[d];
    const Sides<Index> reach = tap_reach(points.grid->distribution.axis(d), own.distribution().axis(d), axis, taps,
                                         points.options.periodic[d]);
    const bool has_boundary = axis.low != pt_no_boundary || axis.high != pt_no_boundary;
    const Sides<Index> shadow = is_full(own.shadow[d]) && has_boundary ? 0 : own.shadow[d];
    // As for stencils, a program that runs on one rank is to run on several too.
    const Index needed = std::max({reach.low, reach.high, Index{taps / 2}});
    if (std::min(shadow.low, shadow.high) < needed) {
      misuse("interpolate reads ", counted(needed, "cell"), " beyond a rank's own in dimension ", d, " of ",
             array.label, ", and its shadow does not hold them; create it with .shadow = ", needed, " or more");
    }
    widths.push_back(is_full(own.shadow[d]) ? own.shadow[d] : reach);
    boundaries.push_back(axis.low == pt_wraps ? Sides<Boundary>(Boundary::periodic()) : own.boundary[d]);
  }
  return {.name = "interpolate", .width = widths, .boundary = boundaries};
}

}  // namespace

void interpolate(PointsState& points, int value, const ArrayState& from, const InterpolationOptions& options) {
  if (!points.own) return;
  const PointsCall call("interpolate", points);
  ReflectOptions halo;
  const pt_tap_grid grid = agree_on_tap_grid("interpolate", points, value, from, options, [&](const pt_tap_grid& made) {
    halo = halo_for_taps(points, from, made, taps_of(options));
  });
  start_halo(std::array{&from}, halo, HaloDirection::to_shadows, true).wait();
  const Number type = from.element.number.value_or(Number::f64);
  const ItemRunner runner = point_runner(points.group(), points.dimensions(), taps_of(options), type);
  const PointList& list = points.list();
  or_abort([&] {
    with_point_kernels(points.dimensions(), taps_of(options), type, [&]<class Kernels>(Kernels) {
      runner.run(PT_POINT_KERNEL(Kernels, pt_interpolate), list.count(), list.data(), list.capacity(), grid,
                 elements_of<typename Kernels::pt_cell>(*from.storage), points.dimensions() + value,
                 std::max<Index>(std::ssize(from.components), 1));
    });
  });
}

}  // namespace parterre::detail
