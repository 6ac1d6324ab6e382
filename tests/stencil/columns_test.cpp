// Sweeps against plain loops, and tridiagonal solves against dense elimination in long double.
#include <complex>
#include <parterre/parterre.hpp>

#include "tests/stencil/every_way.hpp"
#include "tests/support/drawn_cells.hpp"
#include "tests/support/errors.hpp"

namespace columns {

namespace pt = parterre;
using pt::Index;
using support::Cell;
using support::Draw;
using support::DrawnTemplate;

/// Of `u = 3 u(behind) - u(twice behind) + u(ahead) + f(beside)`. Beyond the ends lie the values from before the sweep.
std::vector<Index> swept_by_loops(const DrawnTemplate& drawn, int dimension, Index step, pt::Border border,
                                  std::vector<Index> u, const std::vector<Index>& f) {
  const std::vector<Index> before = u;
  std::vector<Cell> cells = drawn.cells();
  if (step < 0) std::ranges::reverse(cells);
  for (const Cell& cell : cells) {
    bool is_inside = true;
    const auto read = [&](const std::vector<Index>& now, const std::vector<Index>& old, int d, Index offset) {
      Cell other = cell;
      other[d] = (cell[d] + offset + 2 * drawn.extents[d]) % drawn.extents[d];
      if (other[d] == cell[d] + offset) return now[drawn.position(other)];
      is_inside = false;
      return border == pt::Border::wrap ? old[drawn.position(other)] : 0;
    };
    const auto along = [&](Index offset) { return read(u, before, dimension, offset * step); };
    const Index value = 3 * along(-1) - along(-2) + along(1) + read(f, f, (dimension + 1) % 3, 1);
    if (is_inside || border != pt::Border::skip) u[drawn.position(cell)] = value;
  }
  return u;
}

TEST(Columns, SweepsReadWhatTheyHaveWritten) {
  support::for_each_seed_on_ranks(support::seeds_for_kernels(150), [](const pt::Runtime& runtime, Draw& draw) {
    const DrawnTemplate drawn(draw, 3, runtime.size(), draw.chance(15) ? 24 : 9);
    const auto dimension = static_cast<int>(draw.between(0, 2));
    const Index step = draw.chance(50) ? 1 : -1;
    const auto border = std::array{pt::Border::skip, pt::Border::src_zero, pt::Border::wrap}.at(draw.between(0, 2));
    const auto first = support::draw_values<Index>(draw, drawn);
    const auto forcing = support::draw_values<Index>(draw, drawn);
    const auto grid = support::make_template<3>(runtime, drawn);
    pt::Array<Index, 3> u(grid, {.shadow = 2});
    pt::Array<Index, 3> f(grid, {.shadow = 1});
    f.assign(forcing);
    const auto offset = [](int d, Index cells) {
      auto point = pt::Point<3>::filled(0);
      point[d] = cells;
      return point;
    };
    const auto kernel = [behind = offset(dimension, -step), far = offset(dimension, -2 * step),
                         ahead = offset(dimension, step), beside = offset((dimension + 1) % 3, 1)](auto a, auto b) {
      a(0, 0, 0) = 3 * a(behind) - a(far) + a(ahead) + b(beside);
    };
    for (const bool reference : {false, true}) {
      u.assign(first);
      pt::run_stencil(step > 0 ? pt::ascending(dimension, kernel) : pt::descending(dimension, kernel), std::tie(u, f),
                      {.border = border, .reference = reference});
      EXPECT_TRUE(u.to_vector() == swept_by_loops(drawn, dimension, step, border, first, forcing)) << reference;
    }
  });
}

TEST(Columns, SweepsAreStagesAndTakeSections) {
  support::in_every_way([](const pt::Runtime& runtime, bool reference) {
    const pt::Template<1> grid(runtime, {7});
    pt::Array<int, 1> u(grid, {.name = "u", .shadow = 1});
    u.fill(1);
    const auto add_up = [](auto a) { a(0) += a(-1); };
    const auto add_down = [](auto a) { a(0) += a(1); };
    pt::run_stencil(pt::stages(pt::ascending(0, add_up), pt::on(grid.section({1, 5}), pt::descending(0, add_down))),
                    std::tie(u), {.reference = reference});
    EXPECT_EQ(u.to_vector(), (std::vector{1, 20, 18, 15, 11, 6, 7}));
    EXPECT_ERROR(pt::run_stencil(pt::ascending(1, add_up), std::tie(u)), "sweeps along dimension 1", "use 0 to 0");
    EXPECT_ERROR(pt::run_stencil(add_up, std::tie(u)), "race", "pt::ascending");
    pt::Array<int, 2> plane(pt::Template<2>(runtime, {4, 4}), {.shadow = 1});
    EXPECT_ERROR(pt::run_stencil(pt::ascending(0, [](auto a) { a(0, 0) = a(-1, 1); }), std::tie(plane)),
                 "(-1, 1), in another column");
  });
}

/// With partial pivoting. Each row ends in its right side.
std::vector<long double> solve_densely(std::vector<std::vector<long double>> rows) {
  const std::size_t n = rows.size();
  for (std::size_t k = 0; k < n; ++k) {
    std::swap(rows[k], *std::max_element(rows.begin() + static_cast<Index>(k), rows.end(),
                                         [&](auto& a, auto& b) { return std::abs(a[k]) < std::abs(b[k]); }));
    for (std::size_t i = 0; i < n; ++i) {
      const long double factor = i == k ? 0 : rows[i][k] / rows[k][k];
      for (std::size_t j = k; j <= n; ++j) rows[i][j] -= factor * rows[k][j];
    }
  }
  std::vector<long double> x(n);
  for (std::size_t k = 0; k < n; ++k) x[k] = rows[k][n] / rows[k][k];
  return x;
}

/// The lower diagonal is a number, the upper one a profile along the columns, and the main one an array.
template <class T>
struct DrawnSystems {
  DrawnSystems(Draw& draw, int ranks)
      : drawn(draw, 3, ranks, draw.chance(15) ? 20 : 7),
        options{.dimension = static_cast<int>(draw.between(0, 2)), .periodic = draw.chance(50)},
        diagonal(support::draw_values<T>(draw, drawn)),
        right(support::draw_values<T>(draw, drawn)),
        upper(drawn.extents[options.dimension]) {
    for (T& each : diagonal) each += each < 0 ? -2 : 2;
    for (T& each : upper) each = static_cast<T>(support::draw_real(draw, -1, 1));
  }

  [[nodiscard]] std::vector<T> solve(const pt::Template<3>& grid, bool in_place) const {
    pt::Array<T, 3> b(grid, {.shadow = 1});
    pt::Array<T, 1> c(grid, {.align = {{.dimension = options.dimension}}});
    pt::Array<T, 3> d(grid);
    pt::Array<T, 3> x(grid, {.shadow = 2});
    b.assign(diagonal);
    c.assign(upper);
    d.assign(right);
    pt::solve_tridiagonal(in_place ? d : x, lower, b, c, d, options);
    return (in_place ? d : x).to_vector();
  }

  [[nodiscard]] long double error_of(const std::vector<T>& x) const {
    const std::size_t n = upper.size();
    long double error = 0;
    for (Cell cell : drawn.cells()) {
      if (cell[options.dimension] > 0) continue;
      std::vector rows(n, std::vector<long double>(n + 1));
      std::vector<T> found(n);
      for (std::size_t k = 0; k < n; ++k, ++cell[options.dimension]) {
        if (k > 0 || options.periodic) rows[k][(k + n - 1) % n] += lower;
        if (k + 1 < n || options.periodic) rows[k][(k + 1) % n] += upper[k];
        rows[k][k] += diagonal[drawn.position(cell)];
        rows[k][n] = right[drawn.position(cell)];
        found[k] = x[drawn.position(cell)];
      }
      const std::vector<long double> exact = solve_densely(rows);
      for (std::size_t k = 0; k < n; ++k) error = std::max(std::abs(exact[k] - found[k]), error);
    }
    return error;
  }

  static constexpr double lower = -0.625;
  DrawnTemplate drawn;
  pt::TridiagonalOptions options;
  std::vector<T> diagonal, right, upper;
};

template <class T>
void check_drawn_systems(int seeds) {
  support::for_each_seed_on_ranks(seeds, [](const pt::Runtime& runtime, Draw& draw) {
    const DrawnSystems<T> systems(draw, runtime.size());
    const std::vector<T> x = systems.solve(support::make_template<3>(runtime, systems.drawn), draw.chance(50));
    EXPECT_LT(systems.error_of(x), 16 * std::numeric_limits<T>::epsilon());
    if (runtime.rank() != 0) return;
    EXPECT_TRUE(x == systems.solve({support::alone_on_host(), support::to_point<3>(systems.drawn.extents)}, false));
  });
}

TEST(Tridiagonal, MatchesDenseEliminationWithTheBitsOfOneRank) {
  check_drawn_systems<double>(support::seeds_for_kernels(120, 16));
  check_drawn_systems<float>(support::seeds_for_kernels(30, 1));
}

/// A wave is an eigenvector. There are enough columns for several batches.
TEST(Tridiagonal, SolvesForComplexCells) {
  support::on_ranks(std::min(3, support::world_size()), [](const pt::Runtime& runtime) {
    constexpr Index rows = 8;
    constexpr Index count = 700;
    const double angle = 2 * std::numbers::pi / rows;
    std::vector<std::complex<double>> wave(rows * count);
    for (Index k = 0; k < rows * count; ++k)
      wave[k] = std::polar(1.0 + double(k % count), angle * std::floor(double(k) / count));
    pt::Array<std::complex<double>, 2> x(pt::Template<2>(pt::Nodes(runtime, {runtime.size(), 1}), {rows, count}));
    x.assign(wave);
    pt::solve_tridiagonal(x, -1, 3, -1, x, {.periodic = true});
    const auto found = x.to_vector();
    for (Index k = 0; k < rows * count; ++k)
      ASSERT_LT(std::abs(found[k] * (3 - 2 * std::cos(angle)) / wave[k] - 1.0), 1e-14) << k;
  });
}

TEST(Tridiagonal, NamesAZeroPivotOnEveryRank) {
  support::on_ranks(std::min(4, support::world_size()), [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {9, 40});
    pt::Array<double, 2> x(grid, {.name = "x"});
    pt::Array<double, 2> diagonal(grid);
    diagonal.fill(2);
    diagonal.set({7, 33}, 0);
    diagonal.set({8, 35}, NAN);
    EXPECT_ERROR(pt::solve_tridiagonal(x, 0, diagonal, 1, x), "pivot that is zero", "(7, 33) of array \"x\"");
    diagonal.set({7, 33}, 1);
    EXPECT_ERROR(pt::solve_tridiagonal(x, 0, diagonal, 1, x, {.dimension = 1}), "(8, 35)");
    EXPECT_ERROR(pt::solve_tridiagonal(x, -0.1, 0.2, -0.1, x, {.periodic = true}), "(8, 0)", "regular");
    EXPECT_ERROR(pt::solve_tridiagonal(x, 0, 1, 0, x, {.dimension = 2}), ".dimension is 2", "use 0 to 1");
    EXPECT_ERROR(pt::solve_tridiagonal(x, 0, x, 0, diagonal), "as the solution and as a diagonal");
    const pt::Array<double, 2> shorter(grid, {.name = "shorter", .extents = {9, 39}});
    EXPECT_ERROR(pt::solve_tridiagonal(x, 0, shorter, 0, x), "\"shorter\", whose dimension 1 has other indices");
  });
}

}  // namespace columns
