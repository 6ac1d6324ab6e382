// Each rank adds into its own cells only. It gets copies of the other ranks' points that reach them, and takes all in
// the order of their cells, and within one of their ids. So a cell's sum is that of one loop over all points.
#include <bit>

#include "comm/job.hpp"
#include "core/check/array_watch.hpp"
#include "core/points/tap_grid.hpp"
#include "templates/box.hpp"

namespace parterre::detail {
namespace {

// A device sorts so many terms at once.
constexpr Index terms_per_batch = Index{1} << 24;

/// Adds the nodes, other than this one, that own a cell which a point at `position` adds to.
void add_reached_nodes(PointRoutes& routes, Index place, const double* position, const ArrayState& array,
                       const pt_tap_grid& grid, int taps) {
  const Distribution& cells = array.distribution();
  std::array<Dims<int>, pt_point_dimensions> offsets;
  Dims<Index> choices;
  for (int d = 0; d < cells.dimensions(); ++d) {
    std::array<double, 4> weights{};
    const Index first = pt_find_taps(grid.axes[d], position[d], taps, weights.data());
    for (int k = 0; k < taps; ++k) {
      const Index index = pt_shown_index(grid.axes[d], first + k, weights.data());
      if (!covers(cells.bounds()[d], {index, index + 1})) continue;
      const int offset = cells.axis(d).node_offset(cells.axis(d).owner(index));
      if (std::ranges::count(offsets.at(d), offset) == 0) offsets.at(d).push_back(offset);
    }
    choices.push_back(offsets.at(d).size());
  }
  for_each_position(choices, [&](const Dims<Index>& chosen) {
    int node = 0;
    for (int d = 0; d < chosen.size(); ++d) node += offsets.at(d)[static_cast<int>(chosen[d])];
    if (node != array.group().node()) routes.add(node, place);
  });
}

PointRoutes find_copies(const PointList& list, const ItemRunner& runner, const ArrayState& array,
                        const pt_tap_grid& grid, int taps) {
  PointRoutes routes(array.group().members().size());
  if (routes.counts.size() == 1) return routes;
  const int dimensions = array.shadow.size();
  const std::vector<Index> places = list.find([&](unsigned* found) {
    const auto run = [&]<class Kernels>(Kernels) {
      runner.run(PT_POINT_KERNEL(Kernels, pt_list_near_ends), list.count(), list.data(), list.capacity(), grid, found);
    };
    taps == 2 ? with_point_kernels<2>(dimensions, run) : with_point_kernels<4>(dimensions, run);
  });
  const std::vector<double> positions = list.read<double>(places, 0, dimensions);
  for (std::size_t k = 0; k < places.size(); ++k)
    add_reached_nodes(routes, places[k], &positions[k * dimensions], array, grid, taps);
  return routes;
}

template <class Kernels>
constexpr Index terms_of_a_point = Index{1} << (Kernels::pt_dimensions * Kernels::pt_taps / 2);

template <class Kernels>
void add_on_host(const ArrayState& to, const PointList& list, const Buffer& order, const pt_tap_grid& grid, Index row) {
  using Cell = typename Kernels::pt_cell;
  Cell* const cells = elements_of<Cell>(*to.storage);
  std::array<pt_long, terms_of_a_point<Kernels>> offsets{};
  std::array<double, terms_of_a_point<Kernels>> terms{};
  for (Index point = 0; point < list.count(); ++point) {
    Kernels::pt_list_terms(0, offsets.data(), terms.data(), list.data(), list.capacity(), elements_of<pt_long>(order),
                           point, grid, row);
    for (std::size_t k = 0; k < terms.size(); ++k) {
      if (offsets[k] != grid.no_cell) cells[offsets[k]] += static_cast<Cell>(terms[k]);
    }
  }
}

/// A stable sort by cell keeps each cell's terms in the order of the points.
template <class Kernels>
void add_on_device(const ArrayState& to, const PointList& list, const ItemRunner& runner, const Buffer& order,
                   const pt_tap_grid& grid, Index row) {
  const Context& context = to.context();
  const Index most = std::min(list.count(), terms_per_batch / terms_of_a_point<Kernels>);
  const Buffer offsets = context.work_pool->take(most * terms_of_a_point<Kernels> * sizeof(pt_long));
  const Buffer terms = context.work_pool->take(offsets.size());
  for (Index first = 0; first < list.count(); first += most) {
    const Index points = std::min(most, list.count() - first);
    const Index count = points * terms_of_a_point<Kernels>;
    runner.run(PT_POINT_KERNEL(Kernels, pt_list_terms), points, elements_of<pt_long>(offsets),
               elements_of<double>(terms), list.data(), list.capacity(), elements_of<pt_long>(order), first, grid, row);
    context.queue->sort_pairs(offsets.handle(), terms.handle(), count,
                              static_cast<int>(std::bit_width(static_cast<std::uint64_t>(grid.no_cell))));
    runner.run(PT_POINT_KERNEL(Kernels, pt_add_terms), count, elements_of<typename Kernels::pt_cell>(*to.storage),
               elements_of<pt_long>(offsets), elements_of<double>(terms), count, grid.no_cell);
  }
}

}  // namespace

void deposit(const ArrayState& to, PointsState& points, int value, const InterpolationOptions& options) {
  if (!points.own) return;
  const PointsCall call("deposit", points);
  pt_tap_grid grid = agree_on_tap_grid("deposit", points, value, to, options, [](const pt_tap_grid& /*grid*/) {});
  const int taps = taps_of(options);
  const Number type = to.element.number.value_or(Number::f64);
  const ItemRunner runner = point_runner(points.group(), points.dimensions(), taps, type);
  PointList& list = points.list();
  const Index own_count = list.count();
  const PointRoutes routes = or_abort([&] { return find_copies(list, runner, first_component(to), grid, taps); });
  const PointRecords copies = list.send(routes, [&](Index count) { list.reserve(own_count + count); });
  or_abort([&] {
    list.replace({}, copies);
    const Buffer order = list.order_by_cell(domain_of(points), points.cells(), points.next_id);
    const bool has_cells = !is_empty(first_component(to).distribution().owned_box(to.group().node()));
    for (Index k = 0; has_cells && k < std::max<Index>(std::ssize(to.components), 1);
         ++k, grid.origin += grid.component_stride) {
      const Index row = points.dimensions() + value + k;
      with_point_kernels(points.dimensions(), taps, type, [&]<class Kernels>(Kernels) {
        to.context().device->is_host() ? add_on_host<Kernels>(to, list, order, grid, row)
                                       : add_on_device<Kernels>(to, list, runner, order, grid, row);
      });
    }
  });
  list.resize(own_count);
  if (to.watch) to.watch->after_stencil();
  for (const auto& component : to.components) {
    if (component->watch) component->watch->after_stencil();
  }
}

}  // namespace parterre::detail
