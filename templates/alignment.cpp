#include "templates/alignment.hpp"

#include <algorithm>
#include <parterre/message.hpp>

#include "templates/box.hpp"

namespace parterre::detail {
namespace {

Dims<Align> ties_of(const Distribution& grid, const Alignment& alignment, std::string_view array) {
  const std::span<const Align> given = alignment.align;
  if ((given.size() > 1 && std::ssize(given) != alignment.dimensions) ||
      (given.empty() && alignment.dimensions != grid.dimensions())) {
    misuse(array, " has ", counted(alignment.dimensions, "dimension"), " and its template ", grid.dimensions(),
           ", but .align has ", given.size(), " entries; give one for each of the array's dimensions");
  }
  Dims<Align> ties;
  for (int d = 0; d < alignment.dimensions; ++d) {
    Align tie = given.empty() ? Align{} : given[given.size() == 1 ? 0 : d];
    if (tie.dimension == Align::same) tie.dimension = d;
    if (tie.dimension != Align::none) {
      if (tie.dimension < 0 || tie.dimension >= grid.dimensions()) {
        misuse("dimension ", d, " of ", array, " is aligned with dimension ", tie.dimension, " of a template that has ",
               counted(grid.dimensions(), "dimension"), "; use 0 to ", grid.dimensions() - 1, ", or pt::collapsed");
      }
      if (std::ranges::count(ties, tie.dimension, &Align::dimension) > 0) {
        misuse("two dimensions of ", array, " are aligned with dimension ", tie.dimension,
               " of the template; give each its own, or use pt::collapsed");
      }
      if (tie.stride < 1 || tie.offset < -max_cells || tie.offset > max_cells) {
        misuse("dimension ", d, " of ", array, " is aligned with the stride ", tie.stride, " and the offset ",
               tie.offset, "; use a stride of at least 1, and an offset within 2^60 of 0");
      }
    }
    ties.push_back(tie);
  }
  return ties;
}

Dims<Index> extents_for(const Distribution& grid, const Dims<Align>& ties, const Dims<Index>& lower_bounds,
                        std::span<const Index> given, std::string_view array) {
  if (std::ssize(given) == ties.size()) return {given.data(), given.data() + given.size()};
  if (!given.empty() || std::ranges::count(ties, Align::none, &Align::dimension) > 0) {
    misuse(array, " has ", counted(ties.size(), "dimension"), ", but .extents has ", given.size(),
           " entries; give one for each dimension");
  }
  Dims<Index> extents;
  for (int d = 0; d < ties.size(); ++d) {
    const Index last = grid.bounds()[ties[d].dimension].end - 1;
    extents.push_back(floor_div(last - ties[d].offset, ties[d].stride) + 1 - lower_bounds[d]);
  }
  return extents;
}

}  // namespace

Distribution align_with(const Distribution& grid, const Alignment& alignment, std::string_view array) {
  const Dims<Align> ties = ties_of(grid, alignment, array);
  Dims<Index> inherited;
  for (const Align& tie : ties)
    inherited.push_back(tie.dimension == Align::none ? 0 : grid.bounds()[tie.dimension].begin);
  const Dims<Index> lower_bounds = lower_bounds_per_dimension(alignment.lower_bounds, inherited);
  const Dims<Index> extents = extents_for(grid, ties, lower_bounds, alignment.extents, array);
  check_extents(extents, "array");

  std::vector<Axis> axes;
  for (int d = 0; d < ties.size(); ++d) {
    const Range bounds{lower_bounds[d], lower_bounds[d] + extents[d]};
    const auto [dimension, stride, offset] = ties[d];
    axes.push_back(dimension == Align::none ? Axis(bounds) : grid.axis(dimension).aligned(bounds, stride, offset));
  }
  std::vector<Axis> replicas = grid.replicas();
  for (int d = 0; d < grid.dimensions(); ++d) {
    if (std::ranges::count(ties, d, &Align::dimension) == 0) replicas.push_back(grid.axis(d));
  }
  return {std::move(axes), std::move(replicas)};
}

}  // namespace parterre::detail
