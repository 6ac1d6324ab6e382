// Points against serial lists, and interpolation against Lagrange's formula in long double.
#include <parterre/parterre.hpp>

#include "tests/support/drawn_cells.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/shared_folder.hpp"

namespace points {

namespace pt = parterre;
using pt::Index;
using support::Cell;
using support::Draw;
using support::draw_real;
using support::DrawnTemplate;
using Doubles = std::vector<double>;

pt::Array<double, 2> table_for(const pt::Nodes& nodes, Index rows, Index columns) {
  return pt::Array<double, 2>(pt::Template<2>(pt::Nodes(nodes, {pt::open_extent}), {rows, columns}));
}

template <int N>
void insert_rows(pt::Points<N>& set, const pt::Nodes& nodes, const Doubles& rows, Index columns) {
  auto table = table_for(nodes, std::ssize(rows) / columns, columns);
  table.assign(rows);
  set.insert(table);
}

template <int N>
Doubles rows_of(const pt::Points<N>& set, const pt::Nodes& nodes, Index columns) {
  auto table = table_for(nodes, set.size(), columns);
  set.copy_to(table);
  return table.to_vector();
}

enum class End : std::uint8_t { open, wraps, zero, even_face, odd_cell };

/// An array, and points with one value each.
template <int N>
struct DrawnCase {
  DrawnCase(Draw& draw, int ranks, pt::Interpolation method)
      : drawn(draw, N, ranks, 9),
        taps(method == pt::Interpolation::cubic ? 4 : 2),
        options{.method = method},
        cells(support::draw_values<double>(draw, drawn)) {
    for (const Index extent : drawn.extents) {
      ends.push_back(extent < taps ? End::wraps : static_cast<End>(draw.between(0, 4)));
      options.offset.push_back(draw.chance(70) ? 0 : -0.5);
    }
    for (Index k = draw.between(1, 60); k > 0; --k) {
      for (int d = 0; d < N; ++d) {
        const double x = draw_real(draw, 0, static_cast<double>(drawn.extents[d]));
        rows.push_back((draw.chance(80) ? x : std::floor(2 * x) / 2) - 0.5);
      }
      rows.push_back(draw_real(draw, -1, 1));
    }
  }

  /// The weight of each index of a dimension.
  [[nodiscard]] std::vector<long double> weights(int d, double position) const {
    const Index n = drawn.extents[d];
    const long double x = position - options.offset[d];
    Index first = static_cast<Index>(std::floor(x)) - (taps / 2 - 1);
    if (ends[d] == End::open) first = std::clamp<Index>(first, 0, n - taps);
    std::vector<long double> all(n);
    for (Index i = first; i < first + taps; ++i) {
      long double weight = 1;
      for (Index j = first; j < first + taps; ++j) weight *= i == j ? 1 : (x - j) / static_cast<long double>(i - j);
      Index shown = ends[d] == End::wraps ? (i + 4 * n) % n : i;
      if (ends[d] == End::zero && (i < 0 || i >= n)) continue;
      while (shown < 0 || shown >= n) {
        const Index beyond = ends[d] == End::even_face ? 1 : 0;
        shown = shown < 0 ? -shown - beyond : 2 * (n - 1) + beyond - shown;
        if (ends[d] == End::odd_cell) weight = -weight;
      }
      all[shown] += weight;
    }
    return all;
  }

  struct Results {
    Doubles interpolated, deposited;
    bool operator==(const Results&) const = default;
  };

  [[nodiscard]] Results by_library(const pt::Template<N>& grid) const {
    const std::array kinds{pt::Boundary(), pt::Boundary::periodic(), pt::Boundary::fixed(0),
                           pt::Boundary::even_about_face(), pt::Boundary::odd_about_cell()};
    std::vector<pt::Sides<pt::Boundary>> boundaries;
    std::vector<bool> periodic;
    for (const End end : ends) {
      boundaries.emplace_back(kinds.at(static_cast<int>(end)));
      periodic.push_back(end == End::wraps);
    }
    pt::Array<double, N> array(grid, {.shadow = 4, .boundary = boundaries});
    array.assign(cells);
    pt::Points<N> set(grid, {.values = {"given", "found"}, .periodic = periodic});
    insert_rows(set, grid.nodes(), rows, N + 1);
    pt::interpolate(set, 1, array, options);
    pt::deposit(array, set, 0, options);
    return {rows_of(set, grid.nodes(), N + 2), array.to_vector()};
  }

  void check(const Results& found) const {
    std::vector<long double> deposited(cells.begin(), cells.end());
    // The two sides of <interpolate(u), v> = <u, deposit(v)>.
    long double on_points = 0;
    long double on_cells = 0;
    for (std::size_t k = 0; k < rows.size() / (N + 1); ++k) {
      const double* const row = &rows[k * (N + 1)];
      std::array<std::vector<long double>, N> factors;
      for (int d = 0; d < N; ++d) factors.at(d) = weights(d, row[d]);
      long double value = 0;
      for (const Cell& cell : drawn.cells()) {
        long double weight = 1;
        for (int d = 0; d < N; ++d) weight *= factors.at(d)[cell[d]];
        value += weight * cells[drawn.position(cell)];
        deposited[drawn.position(cell)] += weight * row[N];
      }
      ASSERT_NEAR(found.interpolated[k * (N + 2) + N + 1], static_cast<double>(value), 1e-12) << k;
      on_points += found.interpolated[k * (N + 2) + N + 1] * row[N];
    }
    for (std::size_t k = 0; k < cells.size(); ++k) {
      ASSERT_NEAR(found.deposited[k], static_cast<double>(deposited[k]), 1e-12) << k;
      on_cells += (found.deposited[k] - cells[k]) * cells[k];
    }
    EXPECT_NEAR(static_cast<double>(on_points - on_cells), 0, 1e-12);
  }

  DrawnTemplate drawn;
  Index taps;
  pt::InterpolationOptions options;
  std::vector<End> ends;
  Doubles cells, rows;
};

template <int N>
void check_drawn_cases(pt::Interpolation method, int on_device) {
  support::for_each_seed_on_ranks(
      support::seeds_for_kernels(30, on_device), [&](const pt::Runtime& runtime, Draw& draw) {
        const DrawnCase<N> drawn(draw, runtime.size(), method);
        const auto found = drawn.by_library(support::make_template<N>(runtime, drawn.drawn));
        if (runtime.rank() != 0) return;
        drawn.check(found);
        EXPECT_TRUE(found == drawn.by_library({support::alone_on_host(), support::to_point<N>(drawn.drawn.extents)}));
      });
}

TEST(Points, InterpolateAndDepositAsAdjointsWithTheBitsOfOneRank) {
  check_drawn_cases<1>(pt::Interpolation::linear, 0);
  check_drawn_cases<1>(pt::Interpolation::cubic, 0);
  check_drawn_cases<2>(pt::Interpolation::linear, 6);
  check_drawn_cases<2>(pt::Interpolation::cubic, 0);
  check_drawn_cases<3>(pt::Interpolation::linear, 0);
  check_drawn_cases<3>(pt::Interpolation::cubic, 6);
}

/// Dimension 0 wraps, and points that leave dimension 1 are removed. All numbers are multiples of a quarter, and exact.
TEST(Points, MigrateHoweverFarAndKeepTheirIds) {
  support::for_each_seed_on_ranks(support::seeds_for_kernels(40), [](const pt::Runtime& runtime, Draw& draw) {
    const DrawnTemplate drawn(draw, 2, runtime.size(), 12);
    const auto quarters = [&](Index low, Index high) { return static_cast<double>(draw.between(low, high)) / 4; };
    std::vector<std::array<double, 5>> list;
    Doubles rows;
    for (Index k = 0, count = draw.between(1, 1500); k < count; ++k) {
      rows.insert(rows.end(), {quarters(-2, 4 * drawn.extents[0] - 3), quarters(-2, 4 * drawn.extents[1] - 2),
                               quarters(-200, 200), k == 0 ? 0 : quarters(-4, 4)});
      list.push_back({rows.end()[-4], rows.end()[-3], rows.end()[-2], rows.end()[-1], static_cast<double>(k)});
    }
    pt::Points<2> set(support::make_template<2>(runtime, drawn),
                      {.values = {"u", "v", "label"}, .periodic = {true, false}, .remove_outside = true});
    insert_rows(set, runtime, rows, 4);
    set.update([](auto p) { p.value(2) = p.id(); });
    const auto period = static_cast<double>(drawn.extents[0]);
    for (int step = 0; step < 3; ++step) {
      set.move(0, 2);
      set.update([](auto p) { p.position(0) -= p.value(0); });
      for (auto& [x, y, u, v, id] : list) {
        x += u - period * std::floor((x + u + 0.5) / period);
        y += 2 * v;
      }
      std::erase_if(list, [&](const auto& p) { return p[1] < -0.5 || p[1] > double(drawn.extents[1]) - 0.5; });
    }
    rows.clear();
    Index own = 0;
    for (const auto& p : list) {
      rows.insert(rows.end(), p.begin(), p.end());
      const Cell cell{Index(std::floor(p[0] + 0.5)), std::min(Index(std::floor(p[1] + 0.5)), drawn.extents[1] - 1)};
      own += drawn.owner(cell) == runtime.rank() ? 1 : 0;
    }
    EXPECT_EQ(set.local_size(), own);
    EXPECT_TRUE(rows_of(set, runtime, 5) == rows);
  });
}

TEST(Points, TakeAllComponentsOfFloatsAtOnce) {
  support::on_ranks(std::min(3, support::world_size()), [](const pt::Runtime& runtime) {
    const pt::Template<1> grid(runtime, {4});
    pt::ComponentArray<float, 1> field(grid, 2, {.shadow = 1});
    field.assign({0, 10, 1, 20, 2, 40, 3, 80});
    pt::Points<1> set(grid, {.values = {"a", "b"}});
    set.insert({{2.25}, {0.5}});
    pt::interpolate(set, 0, field);
    EXPECT_EQ(rows_of(set, runtime, 3), (Doubles{2.25, 2.25, 50, 0.5, 0.5, 15}));
    field.fill(0);
    pt::deposit(field, set, 0);
    EXPECT_EQ(field.to_vector(), (std::vector<float>{0.25, 7.5, 0.25, 7.5, 1.6875, 37.5, 0.5625, 12.5}));
  });
}

TEST(Points, NameTheOneThatStraysOnEveryRank) {
  support::on_ranks(std::min(4, support::world_size()), [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {8, 8});
    pt::Array<double, 2> array(grid, {.name = "u"});
    pt::Points<2> set(grid, {.name = "floats", .values = {"u", "v"}});
    EXPECT_ERROR(set.insert({{1, 1}, {7, NAN}}), "id 1 of the points \"floats\" at (7, nan)", "not finite");
    EXPECT_EQ(set.size(), 0);
    insert_rows(set, runtime, {1, 1, 0, 0, 6, 6, 1, 0, 7, 2, 1, 0}, 4);
    EXPECT_ERROR(pt::interpolate(set, 0, array), "array \"u\"", ".shadow = 1");
    EXPECT_ERROR(pt::deposit(array, set, 2), "from number 2", "have 2");
    EXPECT_ERROR(set.update([](auto p) { p.value(2) = 0; }), "2 values");
    EXPECT_ERROR(set.move(0, 1), "id 2", "(8, 2), outside the grid from (-0.5, -0.5) to (7.5, 7.5)", ".periodic");
    EXPECT_ERROR(pt::deposit(array, set, 0), "after a move that failed");
    set.move(0, -4);
    EXPECT_EQ(rows_of(set, runtime, 2), (Doubles{1, 1, 3, 6, 4, 2}));
    EXPECT_ERROR(pt::Points<2>(grid, {.values = {"id"}}), "a value named \"id\"");
  });
}

TEST(Points, AreSavedAndLoadedOnOtherRanks) {
  support::on_ranks(support::world_size(), [](const pt::Runtime& runtime) {
    const support::SharedFolder folder(runtime);
    const pt::PointOptions options{.values = {"u", "v"}, .remove_outside = true};
    for (const auto& each :
         {std::pair("p.h5", pt::FileFormat::hdf5), {"p.nc", pt::FileFormat::netcdf}, {"p.npz", pt::FileFormat::npz}}) {
      if (!pt::has_format(each.second)) continue;
      const std::string name = each.first;
      SCOPED_TRACE(name);
      pt::Points<2> saved(pt::Template<2>(runtime, {8, 8}), options);
      pt::save(folder.path + ("none_" + name), saved);
      insert_rows(saved, runtime, {7, 7, 0, -1, 1, 1, 9, 0, 0.25, 3, 5, 0.5, 2, 2, 0, -9}, 4);
      saved.move(0, 1);
      pt::save(folder.path + name, saved);
      pt::Points<2> loaded(pt::Template<2>(pt::Nodes(runtime, {1, runtime.size()}), {8, 8}), options);
      loaded.insert({{0, 0}});
      pt::load(folder.path + name, loaded);
      loaded.insert({{4, 4}});
      auto table = table_for(runtime, 3, 4);
      pt::Array<Index, 1> ids(pt::Template<1>(runtime, {3}));
      loaded.copy_to(table, ids);
      EXPECT_EQ(table.to_vector(), (Doubles{7, 6, 0, -1, 5.25, 3.5, 5, 0.5, 4, 4, 0, 0}));
      EXPECT_EQ(ids.to_vector(), (std::vector<Index>{0, 2, 4}));
      pt::Points<2> other(pt::Template<2>(runtime, {8, 8}), {.values = {"mass"}});
      EXPECT_ERROR(pt::load(folder.path + name, other), "\"mass\"");
      pt::load(folder.path + ("none_" + name), loaded);
      EXPECT_EQ(loaded.size(), 0);
    }
  });
}

/// Fused steps against single ones, between which Points deposit and interpolate.
TEST(Sources, AndReceiversWorkWithinFusedSteps) {
  support::for_each_seed_on_ranks(support::seeds_for_kernels(25, 2), [](const pt::Runtime& runtime, Draw& draw) {
    constexpr Index steps = 7;
    const DrawnTemplate drawn(draw, 2, runtime.size(), 70);
    const bool wraps = draw.chance(50);
    const pt::InterpolationOptions cubic{.method = pt::Interpolation::cubic};
    std::vector<pt::Position<2>> positions(draw.between(1, 40));
    std::vector<Doubles> signals(positions.size());
    for (std::size_t k = 0; k < positions.size(); ++k) {
      for (int d = 0; d < 2; ++d) positions[k].at(d) = draw_real(draw, -0.5, double(drawn.extents[d]) - 0.5);
      signals[k].resize(draw.between(0, steps));
      for (double& each : signals[k]) each = draw_real(draw, -1, 1);
    }
    const pt::ArrayOptions options{.shadow = 3, .boundary = wraps ? pt::Boundary::periodic() : pt::Boundary::fixed(0)};
    const auto run = [&](const pt::Template<2>& grid, const pt::StencilOptions& how) {
      pt::Array<double, 2> u(grid, options);
      pt::Array<double, 2> next(grid, options);
      const pt::Sources sources(u, positions, signals, cubic);
      const pt::Receivers receivers(u, positions, cubic);
      pt::StencilOptions all = how;
      all.probes = {receivers};
      const auto kernel = [=](auto to, auto from) {
        to(0, 0) = 0.5 * (from(-1, 0) + from(0, 1)) + sources.at(from);
        return std::tuple(from, to);
      };
      pt::run_stencil(kernel, std::tie(next, u), all);
      return std::pair(u.to_vector(), receivers.values());
    };
    const auto found = run(support::make_template<2>(runtime, drawn), {.steps = steps, .fuse = 3});
    if (runtime.rank() != 0) return;
    const pt::Runtime alone = support::alone_on_host();
    const pt::Template<2> grid(alone, support::to_point<2>(drawn.extents));
    EXPECT_TRUE(found == run(grid, {.steps = steps, .fuse = 1}));
    EXPECT_TRUE(found == run(grid, {.steps = steps, .reference = true}));

    pt::Array<double, 2> u(grid, options);
    pt::Array<double, 2> next(grid, options);
    for (std::size_t step = 0; step < steps; ++step) {
      Doubles rows;
      for (std::size_t k = 0; k < positions.size(); ++k)
        rows.insert(rows.end(), {positions[k][0], positions[k][1], step < signals[k].size() ? signals[k][step] : 0});
      pt::Points<2> set(grid, {.values = {"signal"}, .periodic = {wraps}});
      insert_rows(set, grid.nodes(), rows, 3);
      pt::run_stencil([](auto to, auto from) { to(0, 0) = 0.5 * (from(-1, 0) + from(0, 1)); }, std::tie(next, u));
      std::swap(next, u);
      pt::deposit(u, set, 0, cubic);
      pt::interpolate(set, 0, u, cubic);
      rows = rows_of(set, grid.nodes(), 3);
      for (std::size_t k = 0; k < positions.size(); ++k)
        ASSERT_NEAR(found.second.at(step * positions.size() + k), rows[3 * k + 2], 1e-13);
    }
    const Doubles cells = u.to_vector();
    for (std::size_t k = 0; k < cells.size(); ++k) ASSERT_NEAR(found.first[k], cells[k], 1e-13);
  });
}

TEST(Sources, AndReceiversNameAPositionOutside) {
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    const pt::Array<float, 2> u(pt::Template<2>(runtime, {8, 8}), {.name = "u"});
    EXPECT_ERROR(pt::Sources(u, {{1, 1}, {2, 7.75}}, {{1}}), "(2, 7.75) as position 1", "from -0.5 to 7.5");
    EXPECT_ERROR(pt::Sources(u, {{1, 1}}, {{1}, {2}}), "2 signals for 1 position");
    EXPECT_ERROR(pt::Receivers(u, {{NAN, 1}}), "(nan, 1) as position 0");
  });
}

}  // namespace points
