// The device finds the points that are not on their rank any more. Only their positions come to the host, which finds
// their owners.
#include "comm/job.hpp"
#include "core/points/points_state.hpp"

namespace parterre::detail {
namespace {

constexpr Index no_id = std::numeric_limits<Index>::max();
// Points that follow each other in the list are to lie near each other, so that they share cache lines.
constexpr double moves_between_sorts = 32;
constexpr Index least_sorted_points = 256;

/// What the ranks tell each other before any point travels.
struct Census {
  /// Of those that stay in the set.
  Index points = 0;
  // The point with the least id whose position is not allowed.
  Index stray_id = no_id;
  std::array<double, pt_point_dimensions> stray_position{};
};

/// no_node for a position outside.
int node_at(const Distribution& grid, const pt_domain& domain, std::span<const double> position) {
  int node = 0;
  for (int d = 0; d < grid.dimensions(); ++d) {
    const double x = position[d];
    if (std::isnan(x) || x < domain.axes[d].low || x >= domain.axes[d].high) return no_node;
    const double below = std::floor(x);
    const Index cell = static_cast<Index>(below) + (x >= below + 0.5 ? 1 : 0);
    node += grid.axis(d).node_offset(grid.axis(d).owner(std::min(cell, grid.bounds()[d].end - 1)));
  }
  return node;
}

bool is_finite_position(std::span<const double> position) {
  return std::ranges::all_of(position, [](double x) { return std::isfinite(x); });
}

[[noreturn]] void refuse_stray(const PointsState& points, const char* call, const Census& census) {
  const auto position = std::span(census.stray_position).first(points.dimensions());
  const std::string where = concat(call, " puts the point with the id ", census.stray_id, " of ", points.label, " at ",
                                   describe_position(position));
  if (!is_finite_position(position))
    misuse(where, ", which is not finite; check the values that its position comes from");
  std::vector<double> low;
  std::vector<double> high;
  for (const Range& cells : points.grid->distribution.bounds()) {
    low.push_back(positions_of(cells).low);
    high.push_back(positions_of(cells).high);
  }
  misuse(where, ", outside the grid from ", describe_position(low), " to ", describe_position(high),
         "; keep it inside, or create the points with .periodic or .remove_outside");
}

/// Gives the places of the points that leave this rank, and adds those that have a new owner to the `routes`.
std::vector<Index> find_leavers(PointsState& points, Index velocity, double time, PointRoutes& routes, Census& census) {
  const PointList& list = points.list();
  const int dimensions = points.dimensions();
  const pt_domain domain = domain_of(points);
  std::vector<Index> leavers = list.find([&](unsigned* found) {
    with_point_kernels(dimensions, [&]<class Kernels>(Kernels) {
      list.runner().run(PT_POINT_KERNEL(Kernels, pt_move_points), list.count(), list.data(), list.capacity(), domain,
                        velocity, time, found);
    });
  });
  const std::vector<double> positions = list.read<double>(leavers, 0, dimensions);
  std::vector<Index> strays;
  for (std::size_t k = 0; k < leavers.size(); ++k) {
    const auto position = std::span(positions).subspan(k * dimensions, dimensions);
    const int node = node_at(points.grid->distribution, domain, position);
    if (node != no_node) routes.add(node, leavers[k]);
    if (node == no_node && (!points.options.remove_outside || !is_finite_position(position)))
      strays.push_back(leavers[k]);
  }
  census.points = list.count() - std::ssize(leavers) + std::ssize(routes.entries);
  if (strays.empty()) return leavers;
  const std::vector<Index> ids = list.read<Index>(strays, list.id_row(), 1);
  const auto first = std::ranges::min_element(ids);
  census.stray_id = *first;
  std::ranges::copy(list.read<double>({&strays[first - ids.begin()], 1}, 0, dimensions), census.stray_position.begin());
  return leavers;
}

/// Arrivals lie anywhere in the list, so a quarter of them calls for a sort too.
void keep_in_order(PointsState& points, Index arrivals) {
  PointList& list = points.list();
  if (list.count() < least_sorted_points) return;
  points.disorder += 1 / moves_between_sorts + 4 * static_cast<double>(arrivals) / static_cast<double>(list.count());
  if (points.disorder < 1) return;
  list.sort_by_cell(domain_of(points), points.cells());
  points.disorder = 0;
}

}  // namespace

pt_domain domain_of(const PointsState& points) {
  const Distribution& grid = points.grid->distribution;
  const Box owned = grid.owned_box(points.group().node());
  pt_domain domain{};
  for (int d = 0; d < grid.dimensions(); ++d) {
    const auto [low, high] = positions_of(grid.bounds()[d]);
    const auto [own_low, own_high] = positions_of(owned[d]);
    const bool wraps = points.options.periodic[d];
    // A wall itself is within the grid.
    const auto end = [&, wall = high](double position) {
      return position == wall && !wraps ? std::nextafter(wall, INFINITY) : position;
    };
    domain.axes[d] = {low, end(high), own_low, owned[d].empty() ? own_low : end(own_high), wraps ? 1 : 0};
  }
  return domain;
}

void migrate(PointsState& points, const char* call, Index velocity, double time) {
  Group& group = points.group();
  PointList& list = points.list();
  PointRoutes routes(group.members().size());
  Census census;
  points.is_settled = false;
  const std::vector<Index> leavers = or_abort([&] { return find_leavers(points, velocity, time, routes, census); });
  group.all_reduce(bytes_of(census), [](void* earlier, const void* later) {
    auto& one = *static_cast<Census*>(earlier);
    const auto& other = *static_cast<const Census*>(later);
    const Index both = one.points + other.points;
    if (other.stray_id < one.stray_id) one = other;
    one.points = both;
  });
  if (census.stray_id != no_id) refuse_stray(points, call, census);
  const PointRecords arrivals =
      list.send(routes, [&](Index count) { list.reserve(list.count() - std::ssize(leavers) + count); });
  or_abort([&] {
    list.replace(leavers, arrivals);
    keep_in_order(points, arrivals.count);
  });
  points.total = census.points;
  points.is_settled = true;
}

}  // namespace parterre::detail
