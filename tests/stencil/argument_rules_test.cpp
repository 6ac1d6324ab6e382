// Components, complex cells, profiles and other grids, against worked values and plain loops.
#include <complex>
#include <parterre/parterre.hpp>

#include "tests/stencil/every_way.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/spy.hpp"

namespace stencil_arguments {

namespace pt = parterre;
using pt::Index;
using support::in_every_way;
using Complex = std::complex<double>;
using Complexes = std::vector<Complex>;

constexpr std::array<pt::Point<2>, 4> velocities{{{0, 0}, {1, 0}, {0, -1}, {-1, 0}}};

/// Each component moves with its velocity, round a torus.
struct Streaming {
  static constexpr Index rows = 7;
  static constexpr Index columns = 8;

  explicit Streaming(const pt::Runtime& runtime)
      : grid(runtime, {rows, columns}, {pt::balanced(), pt::whole()}),
        f(grid, velocities.size(), {.shadow = 2}),
        next(grid, velocities.size(), {.shadow = 2}) {
    f.assign(after(0));
  }

  void run(pt::StencilOptions options) {
    const auto stream = [](auto from, auto to) {
      for (int q = 0; q < from.components(); ++q) to[q](0, 0) = from[q](-velocities[q]);
      return std::tuple(to, from);
    };
    options.border = pt::Border::wrap;
    pt::run_stencil(stream, std::tie(f, next), options);
  }

  static int at(Index i, Index j, int q, Index steps) {
    const Index row = (i + steps * (rows - velocities.at(q)[0])) % rows;
    const Index column = (j + steps * (columns - velocities.at(q)[1])) % columns;
    return static_cast<int>(100 * row + 10 * column + q);
  }

  static std::vector<int> after(Index steps) {
    std::vector<int> cells;
    for (const support::Cell& cell : support::cells_of(std::vector<pt::Range>{{0, rows}, {0, columns}, {0, 4}}))
      cells.push_back(at(cell[0], cell[1], static_cast<int>(cell[2]), steps));
    return cells;
  }

  pt::Template<2> grid;
  pt::ComponentArray<int, 2> f;
  pt::ComponentArray<int, 2> next;
};

TEST(StencilComponents, TradeStorageAsAWholeAndCanBeProbed) {
  in_every_way([](const pt::Runtime& runtime, bool reference) {
    Streaming lattice(runtime);
    const pt::Probes probes(lattice.f[1], {{1, 2}});
    lattice.run({.steps = 3, .probes = {probes}, .fuse = 1, .reference = reference});
    EXPECT_EQ(lattice.f.to_vector(), Streaming::after(3));
    EXPECT_EQ(lattice.next.to_vector(), Streaming::after(2));
    EXPECT_EQ(lattice.f[2].get({4, 7}), Streaming::at(4, 7, 2, 3));
    EXPECT_EQ(probes.values(), (std::vector{21, 621, 521}));
  });
}

TEST(StencilComponents, CrossAFaceOnlyWhereTheyAreRead) {
  support::on_ranks_over_mpi(3, [](const pt::Runtime& runtime) {
    Streaming lattice(runtime);
    lattice.run({});
    support::spy().sends = support::spy().longest_send = 0;
    lattice.run({});
    EXPECT_EQ(support::spy().sends, 2);
    EXPECT_EQ(support::spy().longest_send, Streaming::columns * sizeof(int));
  });
}

constexpr auto lean_on_neighbours = [](auto b, auto a) { b(0) = pt::make_complex(real(a(-1)), imag(a(1))); };

TEST(StencilComplex, HasOneBorderForBothParts) {
  in_every_way([](const pt::Runtime& runtime, bool reference) {
    // The components of one array serve as two arguments.
    const auto result = [&](pt::Border border, const pt::Boundaries& boundary = {}) {
      pt::ComponentArray<Complex, 1> pair(pt::Template<1>(runtime, {3}), 2, {.shadow = 1, .boundary = boundary});
      pair[0].assign({{1, 10}, {2, 20}, {3, 30}});
      pair[1].fill({9, 9});
      pt::run_stencil(lean_on_neighbours, std::tie(pair[1], pair[0]), {.border = border, .reference = reference});
      return pair[1].to_vector();
    };
    EXPECT_EQ(result(pt::Border::skip), (Complexes{{9, 9}, {1, 30}, {9, 9}}));
    EXPECT_EQ(result(pt::Border::dst_zero), (Complexes{{0, 0}, {1, 30}, {0, 0}}));
    const auto fixed = pt::Boundary::fixed(Complex(5, 6));
    EXPECT_EQ(result(pt::Border::boundary, pt::Sides{fixed, pt::Boundary::odd_about_face()}),
              (Complexes{{5, 20}, {1, 30}, {2, -30}}));
    EXPECT_EQ(result(pt::Border::boundary, pt::Sides{pt::Boundary::odd_about_cell(), fixed}),
              (Complexes{{-2, 20}, {1, 30}, {2, 6}}));
  });
}

/// For plain numbers and for traced ones. Gives each of the results to `put`.
constexpr auto on_complexes = [](auto z, auto x, auto sum, const auto& put) {
  constexpr Complex c(0.5, -2);
  put(z * c + c * z * z - conj(z) * x + 2.0 * z);
  put((x + z) - (1.0 - z) + (c - x) + (x * c) - -z + +z);
  put(z / c + c / z + x / z + z / 4.0 + c / x);
  put(exp(z) + abs(z) + arg(z) * c + norm(z) - real(z) * imag(z));
  sum += z;
  sum *= c;
  sum -= x;
  sum /= z;
  put(sum);
};

TEST(StencilComplex, ComputesAsCppDoes) {
  in_every_way([](const pt::Runtime& runtime, bool reference) {
    constexpr int size = 11;
    constexpr int formulas = 8;
    const pt::Template<1> grid(runtime, {size});
    pt::Array<Complex, 1> given(grid);
    pt::ComponentArray<Complex, 1> results(grid, formulas);
    pt::Array<std::complex<float>, 1> narrow(grid);
    pt::tabulate(given, [](auto i) { return pt::make_complex(0.25 * i - 1, 0.5); });
    const auto kernel = [](auto z, auto out, auto rounded) {
      const auto x = z.index(0) + 0.5;
      int q = 0;
      on_complexes(z(0), x, z.local(Complex(1, 1)), [&](auto value) { out[q++](0) = value; });
      out[5](0) = pt::where(z(0) == Complex(0, 0.5), 7, pt::where(z(0) != x && x > 6, Complex(0, 1), z(0)));
      out[6](0) = pt::polar(2.0, 0.3 * pt::step()) * z(0) + pt::polar(x, 1.0);
      out[7](0) = pt::polar(1.0, 0.3 * pt::step());
      out[7](0) *= z(0);
      rounded(0) = z(0) / 3;
      rounded(0) += 1;
    };
    pt::run_stencil(kernel, std::tie(given, results, narrow), {.first_step = 2, .reference = reference});
    const Complexes values = results.to_vector();
    const auto rounded = narrow.to_vector();
    for (int i = 0; i < size; ++i) {
      const Complex z(0.25 * i - 1, 0.5);
      Complexes expected;
      on_complexes(z, i + 0.5, Complex(1, 1), [&](Complex value) { expected.push_back(value); });
      const Complex chosen = i > 5 ? Complex(0, 1) : z;
      expected.push_back(i == 4 ? 7 : chosen);
      expected.push_back(std::polar(2.0, 0.6) * z + std::polar(i + 0.5, 1.0));
      expected.push_back(std::polar(1.0, 0.6) * z);
      for (int q = 0; q < formulas; ++q) EXPECT_LT(abs(values[i * formulas + q] - expected[q]), 1e-13) << q;
      EXPECT_EQ(rounded[i], std::complex<float>(z / 3.0) + 1.0F);
    }
  });
}

TEST(StencilProfiles, HaveTheirOwnOffsetsAndBoundaries) {
  in_every_way([](const pt::Runtime& runtime, bool reference) {
    const auto result = [&](const auto& grid, pt::Align across) {
      pt::Array<int, 2> out(grid, {.extents = {4, 3}, .align = {{0}, across}});
      pt::Array<int, 1> rows(grid, {.align = {{0}}, .shadow = 1, .boundary = pt::Boundary::periodic()});
      pt::Array<int, 1> columns(grid, {.extents = {3}, .align = {across}, .shadow = 1});
      rows.assign({100, 200, 300, 400});
      columns.assign({10, 20, 30});
      const auto kernel = [](auto row, auto a, auto column) { a(0, 0) = row(-1) + column(1) + column.index(0); };
      pt::run_stencil(kernel, std::tie(rows, out, columns), {.reference = reference});
      return out.to_vector();
    };
    const std::vector expected{420, 431, 0, 120, 131, 0, 220, 231, 0, 320, 331, 0};
    EXPECT_EQ(result(pt::Template<2>(runtime, {4, 3}, {pt::balanced(), pt::whole()}), {1}), expected);
    EXPECT_EQ(result(pt::Template<2>(runtime, {4, 3}, {pt::whole(), pt::balanced()}), {1}), expected);
    EXPECT_EQ(result(pt::Template<1>(runtime, {4}), pt::collapsed), expected);
  });
}

/// Of three ranks, one has no cell of the middle grid, and two have none of the coarse one.
TEST(StencilGrids, AreReadAtTheirRatios) {
  in_every_way([](const pt::Runtime& runtime, bool reference) {
    const pt::Template<2> finest(runtime, {4, 36}, {pt::balanced(), pt::whole()});
    const auto periodic = pt::Boundary::periodic();
    pt::Array<int, 2> fine(finest, {.shadow = 2, .boundary = periodic});
    pt::Array<int, 2> middle(finest, {.align = {{.stride = 2, .offset = 1}}});
    pt::Array<int, 2> coarse(middle.grid(),
                             {.align = {{.stride = 2, .offset = 1}, {.stride = 3}}, .shadow = 1, .boundary = periodic});
    fine.assign(support::counting(Index{4} * 36));
    coarse.assign({1000, 2000, 3000, 4000, 5000, 6000});
    const auto kernel = [](auto f, auto m, auto c) { m(0, 0) = pt::finer(f)(2, -1) + pt::coarser<2, 3>(c)(0, -1); };
    pt::run_stencil(kernel, std::tie(fine, middle, coarse), {.reference = reference});
    std::vector<int> expected;
    for (int i = 0; i < 2; ++i) {
      for (int j = 0; j < 18; ++j)
        expected.push_back((2 * i + 2) % 4 * 36 + (2 * j + 35) % 36 + 1000 * ((j + 17) % 18 / 3 + 1));
    }
    EXPECT_EQ(middle.to_vector(), expected);
  });
}

}  // namespace stencil_arguments
