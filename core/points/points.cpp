#include <fmt/format.h>

#include <set>

#include "core/points/points_state.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

// Beyond this, doubles cannot tell half a cell.
constexpr Index max_point_index = Index{1} << 50;
constexpr std::size_t max_point_values = 1024;

void check_point_options(const PointsState& points) {
  const PointOptions& options = points.options;
  const Distribution& grid = points.grid->distribution;
  if (options.periodic.size() > 1 && std::ssize(options.periodic) != grid.dimensions()) {
    misuse(points.label, " have ", options.periodic.size(), " entries in .periodic for ",
           counted(grid.dimensions(), "dimension"), "; give one for all or one for each");
  }
  for (int d = 0; d < grid.dimensions(); ++d) {
    if (grid.axis(d).is_cyclic())
      misuse(points.label, " lie on a template whose dimension ", d, " is cyclic; use one of blocks");
    if (std::max(-grid.bounds()[d].begin, grid.bounds()[d].end) > max_point_index)
      misuse(points.label, " lie on a template with indices beyond 2^50; use smaller lower bounds");
  }
  if (options.values.size() > max_point_values)
    misuse(points.label, " have ", options.values.size(), " values; give them at most ", max_point_values);
  std::set<std::string> names{"", "id", "position"};
  for (const std::string& name : options.values) {
    if (!names.insert(name).second)
      misuse(points.label, " have a value named \"", name,
             R"("; give each a name of its own, other than "id" and "position")");
  }
  points.grid->context().device->check_supports(Number::f64, "Points");
}

}  // namespace

std::shared_ptr<PointsState> make_points(std::shared_ptr<TemplateState> grid, const PointOptions& options) {
  auto points = std::make_shared<PointsState>(PointsState{
      std::move(grid), options, options.name.empty() ? "the points" : concat("the points \"", options.name, '"')});
  Group& group = points->group();
  std::vector<bool>& periodic = points->options.periodic;
  group.agree("arguments to Points", [&] {
    check_point_options(*points);
    periodic.resize(points->dimensions(), !periodic.empty() && periodic[0]);
    return fingerprint_of(points->grid->distribution.fingerprint(), hash_of(join(options.values, "\n")),
                          hash_of(join(periodic, "")), options.remove_outside ? 1 : 0);
  });
  if (group.has_this_rank())
    points->own.emplace(group, points->dimensions(), points->dimensions() + points->values() + 1);
  return points;
}

PointsState& checked(const std::shared_ptr<PointsState>& state) {
  if (!state) misuse("points were used after they were moved from; use the Points that they were moved to");
  return *state;
}

Index size_of(const PointsState& points) {
  points.group().check_member("Points::size");
  return points.total;
}

Index local_size_of(const PointsState& points) { return points.own ? points.own->count() : 0; }

void check_values(const PointsState& points, const char* call, int first, Index count, std::string_view role) {
  if (first >= 0 && first + count <= points.values()) return;
  misuse(call, " needs ", counted(count, "value"), " from number ", first, " on as ", role, ", but ", points.label,
         " have ", points.values(), "; list more in their .values, and count from 0");
}

std::string describe_position(std::span<const double> position) {
  return fmt::format("({})", fmt::join(position, ", "));
}

void move_points(PointsState& points, int velocity, double time) {
  if (!points.own) return;
  const PointsCall call("Points::move", points);
  points.group().agree("arguments to Points::move", [&] {
    check_values(points, "Points::move", velocity, points.dimensions(), "the velocity");
    return fingerprint_of(velocity, std::bit_cast<std::uint64_t>(time));
  });
  migrate(points, "Points::move", points.dimensions() + velocity, time);
}

}  // namespace parterre::detail
