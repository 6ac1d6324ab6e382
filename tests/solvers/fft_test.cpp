// Transforms against the sums that define them, in long double.
#include <numbers>
#include <parterre/solvers.hpp>

#include "tests/support/drawn_cells.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"

namespace transforms {

namespace pt = parterre;
using pt::Index;
using pt::Transform;
using support::Draw;
using Exact = std::complex<long double>;
using Complex = std::complex<double>;

/// What cell j of n gives to output k.
Exact entry(Transform kind, Index n, Index j, Index k) {
  const auto angle = [](Index above, Index below) {
    return std::numbers::pi_v<long double> * static_cast<long double>(above % (2 * below)) / below;
  };
  switch (kind) {
    case Transform::none: return j == k ? 1 : 0;
    case Transform::fourier: return std::polar(1.0L, -angle(2 * j * k, n));
    case Transform::hartley: return std::cos(angle(2 * j * k, n)) + std::sin(angle(2 * j * k, n));
    case Transform::cosine1: return n == 1 ? 1 : (2 - int{j % (n - 1) == 0}) * std::cos(angle(j * k, n - 1));
    case Transform::cosine2: return 2 * std::cos(angle((2 * j + 1) * k, 2 * n));
    case Transform::cosine3: return (j == 0 ? 1 : 2) * std::cos(angle(j * (2 * k + 1), 2 * n));
    case Transform::cosine4: return 2 * std::cos(angle((2 * j + 1) * (2 * k + 1), 4 * n));
    case Transform::sine1: return 2 * std::sin(angle((j + 1) * (k + 1), n + 1));
    case Transform::sine2: return 2 * std::sin(angle((2 * j + 1) * (k + 1), 2 * n));
    case Transform::sine3: return (j == n - 1 ? 1 : 2) * std::sin(angle((j + 1) * (2 * k + 1), 2 * n));
    case Transform::sine4: return 2 * std::sin(angle((2 * j + 1) * (2 * k + 1), 4 * n));
  }
  return 0;
}

std::vector<Exact> by_sums(std::vector<Exact> cells, const std::vector<Index>& extents,
                           const std::vector<Transform>& kinds, const std::vector<Index>& kept) {
  Index inner = 1;
  for (auto d = std::ssize(extents) - 1; d >= 0; inner *= kept[d--]) {
    const Index n = extents[d];
    const Index outer = std::ssize(cells) / (n * inner);
    std::vector<Exact> sums(outer * kept[d] * inner);
    for (Index k = 0; k < kept[d]; ++k) {
      for (Index j = 0; j < n; ++j) {
        const Exact weight = entry(kinds[d], n, j, k);
        for (Index line = 0; line < outer * inner; ++line)
          sums[(line / inner * kept[d] + k) * inner + line % inner] +=
              weight * cells[(line / inner * n + j) * inner + line % inner];
      }
    }
    cells = sums;
  }
  return cells;
}

template <class T>
long double distance(const std::vector<T>& found, const std::vector<Exact>& exact) {
  long double error = 0;
  long double norm = 0;
  for (std::size_t k = 0; k < exact.size(); ++k) {
    error += std::norm(Exact(found.at(k)) - exact[k]);
    norm += std::norm(exact[k]);
  }
  return std::sqrt(error / norm);
}

template <class T>
std::vector<T> noise(Index count) {
  Draw draw(static_cast<unsigned>(count));
  std::vector<T> values(count);
  for (T& each : values) {
    each = static_cast<decltype(std::real(each))>(support::draw_real(draw, -1, 1));
    if constexpr (!std::is_floating_point_v<T>)
      each.imag(static_cast<decltype(std::real(each))>(support::draw_real(draw, -1, 1)));
  }
  return values;
}

/// The spectrum, and the field that it gives back.
template <class T, int N, class S>
std::pair<std::vector<S>, std::vector<T>> there_and_back(const pt::Template<N>& grid, const pt::FftOptions& options,
                                                         std::vector<Index>& kept) {
  pt::Fft<T, N, S> fft(grid, options);
  pt::Array<T, N> field(grid, {.shadow = 1});
  pt::Array<S, N> spectrum(fft.spectrum_grid());
  const std::vector<T> given = noise<T>(grid.section().size());
  field.assign(given);
  fft.forward(spectrum, field);
  EXPECT_TRUE(field.to_vector() == given);
  field.fill(0);
  fft.backward(field, spectrum);
  const pt::Point<N> extents = spectrum.extents();
  kept.assign(extents.begin(), extents.end());
  return {spectrum.to_vector(), field.to_vector()};
}

/// Also against the bits of one rank on the host. A long line is too slow for the sums.
template <class T, int N, class S>
void check(const pt::Template<N>& grid, const pt::FftOptions& options, bool has_sums = true) {
  std::vector<Index> kept;
  const auto found = there_and_back<T, N, S>(grid, options, kept);
  if (grid.nodes().rank() != 0) return;
  const pt::Point<N> extents = grid.extents();
  const std::vector<T> given = noise<T>(grid.section().size());
  const std::vector<Exact> exact(given.begin(), given.end());
  const auto limit = 6 * std::numeric_limits<decltype(std::real(T{}))>::epsilon();
  if (has_sums) {
    EXPECT_LT(distance(found.first, by_sums(exact, {extents.begin(), extents.end()}, options.kinds, kept)), limit);
  }
  EXPECT_LT(distance(found.second, exact), 2 * limit);
  EXPECT_TRUE((found == there_and_back<T, N, S>({support::alone_on_host(), extents}, options, kept)));
}

template <class T, int N, class S>
void check_drawn(int seeds, Index max_extent) {
  support::for_each_seed_on_ranks(support::seeds_for_kernels(seeds, 2), [&](const pt::Runtime& runtime, Draw& draw) {
    const support::DrawnTemplate drawn(draw, N, runtime.size(), max_extent);
    pt::FftOptions options{.kinds = std::vector<Transform>(N), .transposed = draw.chance(50)};
    constexpr bool is_real = std::is_floating_point_v<S>;
    for (Transform& kind : options.kinds) {
      kind = !is_real && draw.chance(60) ? Transform::fourier : static_cast<Transform>(draw.between(0, 10));
      if (is_real && kind == Transform::fourier) kind = Transform::hartley;
    }
    if (!std::is_same_v<T, S>) options.kinds[draw.between(0, N - 1)] = Transform::fourier;
    check<T, N, S>(support::make_template<N>(runtime, drawn), options);
  });
}

TEST(Fft, MatchesItsDefinitionOnDrawnShapes) {
  check_drawn<Complex, 3, Complex>(40, 12);
  check_drawn<double, 3, Complex>(40, 12);
  check_drawn<double, 2, double>(40, 40);
  check_drawn<std::complex<float>, 2, std::complex<float>>(20, 40);
  check_drawn<float, 2, std::complex<float>>(20, 40);
  check_drawn<double, 1, Complex>(20, 200);
}

TEST(Fft, TakesEveryKindAtEveryShortLength) {
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    for (Index n = 1; n <= support::seeds_for_kernels(36, 0); ++n) {
      for (int kind = 1; kind <= 10; ++kind) {
        SCOPED_TRACE(std::to_string(n) + " cells, kind " + std::to_string(kind));
        check<Complex, 1, Complex>({runtime, {n}}, {.kinds = {static_cast<Transform>(kind)}});
      }
    }
  });
}

/// Lines with each radix, a large prime, sparse maps, a single cell on two ranks, and too many cells for shared memory.
TEST(Fft, HasTheBitsOfTheHostOnADevice) {
  support::on_ranks(std::min(support::world_size(), 2), [](const pt::Runtime& runtime) {
    const auto fourier = Transform::fourier;
    check<Complex, 2, Complex>({runtime, {105, 64}}, {.kinds = {fourier, fourier}, .transposed = true});
    check<float, 2, std::complex<float>>({runtime, {22, 17}}, {.kinds = {Transform::sine2, fourier}});
    check<Complex, 2, Complex>({pt::Nodes(runtime), {1, 4096}}, {.kinds = {fourier, fourier}}, false);
  });
}

TEST(Fft, GivesStencilsItsWavenumbers) {
  support::on_ranks(std::min(support::world_size(), 4), [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {12, 10}, {}, {.lower_bounds = {1, -3}});
    pt::Fft<double, 2> fft(grid, {.transposed = true});
    pt::Array<double, 2> u(grid);
    pt::Array<Complex, 2> modes(fft.spectrum_grid());
    const double a = -2 * std::numbers::pi * 5 / 12;
    const double b = 2 * std::numbers::pi * 3 / 10;
    pt::tabulate(u, [=](auto i, auto j) { return sin(a * i + b * j); });
    fft.forward(modes, u);
    const auto along_i = fft.wavenumbers(0);
    const auto along_j = fft.wavenumbers(1);
    pt::run_stencil([](auto m, auto ki, auto kj) { m(0, 0) *= pt::make_complex(0.0 * ki(0), ki(0) + 2 * kj(0)); },
                    std::tie(modes, along_i, along_j));
    fft.backward(u, modes);
    EXPECT_NEAR(u.get({7, 2}), (a + 2 * b) * std::cos(7 * a + 2 * b), 1e-13);
  });
}

/// On a grid that is cut in all dimensions it has four stages.
TEST(Fft, WorksInPlaceWithinTwoArraysAndAllocatesOnce) {
  support::on_communicator(std::min(support::world_size(), 6), [](MPI_Comm communicator) {
    const pt::Runtime runtime(communicator);
    const pt::Template<3> grid(pt::Nodes(runtime, {pt::open_extent, 1, runtime.size() % 2 == 0 ? 2 : 1}), {36, 36, 36});
    pt::Array<Complex, 3> field(grid);
    field.set({0, 0, 0}, 3);
    const std::size_t own = runtime.memory_use().bytes;
    pt::Fft<Complex, 3> fft(grid);
    EXPECT_LE(runtime.memory_use().bytes, 3 * own + 65536);
    const auto round_trip = [&] {
      fft.forward(field, field);
      EXPECT_EQ(field.get({5, 35, 17}), 3.0);
      fft.backward(field, field);
      return std::pair(runtime.memory_use().bytes, runtime.memory_use().peak_bytes);
    };
    round_trip();
    EXPECT_EQ(round_trip(), round_trip());
  });
}

TEST(Fft, NamesMistakesAndRunsInATask) {
  support::on_ranks(std::min(support::world_size(), 3), [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {6, 6});
    EXPECT_ERROR((pt::Fft<double, 2, double>(grid)), "fourier in dimension 0", "hartley");
    EXPECT_ERROR((pt::Fft<double, 2>(grid, {.kinds = {Transform::sine1}})), "Fft<T, N, T>");
    EXPECT_ERROR((pt::Fft<double, 2>(grid, {.kinds = std::vector(3, Transform::fourier)})), "3 .kinds");
    EXPECT_ERROR((pt::Fft<double, 2>({runtime, {6, 6}, {pt::cyclic()}})), "cyclic");
    pt::Array<Complex, 2> full(grid, {.name = "full"});
    EXPECT_ERROR((pt::Fft<double, 2>(grid).forward(full, pt::Array<double, 2>(grid))), "\"full\"", "spectrum_grid()");
    pt::task(pt::Nodes(runtime).section({runtime.size() / 2, runtime.size()}),
             [](const pt::Nodes& nodes) { check<Complex, 1, Complex>({nodes, {6}}, {.kinds = {Transform::fourier}}); });
  });
}

}  // namespace transforms
