// The listings about loops, reductions and stencils.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "tests/docs/manual.hpp"

namespace manual {
namespace {

TEST_F(Manual, Loop) {
  pt::reflect(u);  // a loop does not fill the shadow
  auto in = u.read_only_view();
  auto out = next.view();
  pt::forall(grid.section({1, n}, pt::all), [=] PT_KERNEL(Index i, Index j) { out(i, j) = in(i - 1, j); });
  EXPECT_EQ(next.to_vector(), table(n, n, [](Index i, Index j) { return i == 0 ? 0 : numbered(i - 1, j); }));
}

TEST_F(Manual, NamesForTheProfile) {
  auto cells = u.view();
  auto body = [=] PT_KERNEL(Index i, Index j) { cells(i, j) = -cells(i, j); };
  pt::forall(grid, body, {.name = "smooth"});
  pt::reflect(u, {.name = "pressure halo"});
  EXPECT_EQ(cells(6, 6), -606);
}

TEST_F(Manual, FromXcalableMP) {
  pt::Nodes p(runtime);
  pt::Template<1> t(p, {100}, {pt::block()});
  pt::Array<double, 1> a(t);
  auto cells = a.view();
  pt::forall(t, [=] PT_KERNEL(Index i) { cells(i) = static_cast<double>(i); });
  EXPECT_EQ(a.to_vector(), table(1, 100, numbered));
}

TEST_F(Manual, Reductions) {
  const auto inner = grid.section({1, n - 1}, {1, n - 1});
  const double mass = pt::reduce(u, pt::ExactSum<double>{});  // an array, or a section of one
  auto a = u.read_only_view();
  const double largest =
      pt::reduce(inner, pt::Max<double>{}, [=] PT_KERNEL(Index i, Index j) { return pt::abs(a(i, j)); });
  EXPECT_EQ(mass, 101 * 12 * 66);  // 66 is the sum of 0 to 11
  EXPECT_EQ(largest, 1010);

  auto [squares, top] = pt::reduce(grid, std::tuple(pt::Sum<double>{}, pt::FirstMax<double>{}),
                                   [=] PT_KERNEL(Index i, Index j) { return pt::values(a(i, j) * a(i, j), a(i, j)); });
  EXPECT_EQ(squares, 10001 * 12 * 506 + 200 * 66 * 66);  // 506 is the sum of their squares
  EXPECT_EQ(top.value, 1111);
  EXPECT_EQ(top.index, (pt::Point<2>{11, 11}));
}

struct Larger {
  using value_type = double;  // trivially copyable; may be a struct
  static double identity() { return 0; }
  PT_KERNEL double operator()(double a, double b) const { return pt::abs(a) > pt::abs(b) ? a : b; }
  static constexpr const char* expression = "fabs(a) > fabs(b) ? a : b";  // optional
};

TEST_F(Manual, OwnOperator) {
  u.set({7, 2}, -5000);
  EXPECT_EQ(pt::reduce(u, Larger{}), -5000);
}

TEST_F(Manual, ReductionBesideAnExchange) {
  const auto inner = grid.section({1, n - 1}, {1, n - 1});
  auto in = u.read_only_view();
  auto body = [=] PT_KERNEL(Index i, Index j) { return in(i + 1, j) - in(i, j - 1); };
  pt::Reduction residual(inner, pt::Sum<double>{});
  auto halo = pt::reflect_async(u);
  residual.add(inner.expand(-1), body);
  halo.wait();
  residual.add(inner.margin(-1), body);
  const double total = residual.result();  // collective; the next add starts afresh
  EXPECT_EQ(total, 100 * 101);
}

/// The sum of the four neighbours in an n x n table, with indices that wrap around.
double around(const std::vector<double>& cells, Index n, Index i, Index j) {
  const auto at = [&](Index row, Index column) { return cells[(row + n) % n * n + (column + n) % n]; };
  return at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1);
}

bool is_edge(Index n, Index i, Index j) { return std::min(i, j) == 0 || std::max(i, j) == n - 1; }

TEST_F(Manual, Stencil) {
  const double rate = 0.01;
  auto diffuse = [=](auto next, auto u) {
    next(0, 0) = u(0, 0) + rate * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
    return std::tuple(u, next);
  };
  pt::run_stencil(diffuse, std::tie(next, u), {.steps = 200, .border = pt::Border::wrap});

  std::vector<double> cells = table(n, n, numbered);
  for (int step = 0; step < 200; ++step) {
    cells = table(n, n, [&](Index i, Index j) {
      return cells[i * n + j] + rate * (around(cells, n, i, j) - 4 * cells[i * n + j]);
    });
  }
  EXPECT_EQ(u.to_vector(), cells);
}

TEST_F(Manual, Stages) {
  pt::Template<1> line(runtime, {101});
  pt::Array<double, 1> p(line, {.extents = {100}, .shadow = 4});
  pt::Array<double, 1> v(line, {.shadow = 4});
  p.set({50}, 1.0);
  auto accelerate = [](auto p, auto v) { v(0) -= 0.5 * (p(0) - p(-1)); };
  auto compress = [](auto p, auto v) { p(0) -= 0.5 * (v(1) - v(0)); };
  pt::run_stencil(pt::stages(accelerate, compress), std::tie(p, v), {.steps = 150});

  std::vector<double> pressures(100);
  std::vector<double> velocities(101);
  pressures[50] = 1;
  for (int step = 0; step < 150; ++step) {
    for (int i = 1; i < 100; ++i) velocities[i] -= 0.5 * (pressures[i] - pressures[i - 1]);
    for (int i = 0; i < 100; ++i) pressures[i] -= 0.5 * (velocities[i + 1] - velocities[i]);
  }
  EXPECT_EQ(p.to_vector(), pressures);
  EXPECT_EQ(v.to_vector(), velocities);

  // The depths that the manual gives for this shadow.
  const auto depth_of = [&](const auto& first, const auto& second) {
    return pt::explain_stencil(pt::stages(first, second), std::tie(p, v), {.steps = 150, .fuse = 8}).fuse;
  };
  EXPECT_EQ(depth_of(accelerate, compress), 4);
  EXPECT_EQ(depth_of([](auto p, auto v) { v(0) -= p(1) - p(-1); }, [](auto p, auto v) { p(0) -= v(1) - v(-1); }), 2);
}

TEST_F(Manual, Candidates) {
  auto diffuse = [](auto next, auto u) {
    next(0, 0) = 0.25 * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1));
    return std::tuple(u, next);
  };
  pt::Array<double, 2> u(grid, {.name = "u", .shadow = 2});
  pt::Array<double, 2> next(grid, {.name = "next", .shadow = 2});
  const pt::StencilOptions options{.steps = 100, .tile = {8}, .tune = pt::Tuning::full};
  const pt::StencilPlan plan = pt::explain_stencil(diffuse, std::tie(next, u), options);
  if (runtime.rank() == 0) {
    std::printf("%s\n%s\n", plan.reason.c_str(), plan.tuning.c_str());
    for (const pt::StencilCandidate& each : plan.candidates) {
      std::printf("fuse %d, tile", each.fuse);
      for (const Index extent : each.tile) std::printf(" %ld", extent);
      std::printf(", cells_per_thread %d: %g s per step\n", each.cells_per_thread, each.seconds_per_step);
    }
  }

  // The shadow allows two depths, and the tile is forced.
  ASSERT_EQ(plan.candidates.size(), 2);
  EXPECT_EQ(plan.candidates[0].fuse, 2);
  EXPECT_EQ(plan.candidates[1].fuse, 1);
  for (const pt::StencilCandidate& each : plan.candidates) EXPECT_EQ(each.tile, std::vector<Index>{8});
}

TEST_F(Manual, StencilWithAReduction) {
  const std::vector<double> start = table(n, n, [](Index i, Index j) { return i * i * j; });
  u.assign(start);
  next.assign(start);
  auto sweep = [](auto next, auto u, auto change) {
    next(0, 0) = 0.25 * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1));
    change.feed(abs(next(0, 0) - u(0, 0)));
    return std::tuple(u, next);
  };
  double change = pt::run_stencil(sweep, std::tie(next, u), pt::Max<double>{}, {.steps = 10});

  std::vector<double> newer = start;
  std::vector<double> older = start;
  for (int step = 0; step < 10; ++step) {
    older = table(
        n, n, [&](Index i, Index j) { return is_edge(n, i, j) ? older[i * n + j] : 0.25 * around(newer, n, i, j); });
    std::swap(older, newer);
  }
  const std::vector<double> changes =
      table(n, n, [&](Index i, Index j) { return std::abs(newer[i * n + j] - older[i * n + j]); });
  EXPECT_EQ(u.to_vector(), newer);
  EXPECT_EQ(change, std::ranges::max(changes));
}

TEST_F(Manual, SourcesAndReceivers) {
  constexpr Index side = 48;
  const pt::Template<2> field(runtime, {side, side});
  pt::Array<double, 2> past(field, {.shadow = 1});
  pt::Array<double, 2> now(field, {.shadow = 1});
  pt::Array<double, 2> next(field, {.shadow = 1});
  const std::vector<double> samples{1, -2, 1};
  pt::Table<double> wavelet(samples);
  pt::Probes receivers(now, {{10, 20}, {10, 40}});
  auto wave = [=](auto past, auto now, auto next) {
    auto source = pt::where(now.index(0) == 5 && now.index(1) == 30, pt::lookup(wavelet, pt::step()), 0.0);
    next(0, 0) = 0.5 * (now(-1, 0) + now(1, 0) + now(0, -1) + now(0, 1)) - past(0, 0) + source;
    return std::tuple(now, next, past);
  };
  pt::run_stencil(wave, std::tie(past, now, next), {.steps = 100, .probes = {receivers}});

  std::vector<double> older(side * side);
  std::vector<double> newer(side * side);
  std::vector<double> records;
  for (std::size_t step = 0; step < 100; ++step) {
    older = table(side, side, [&](Index i, Index j) {
      const double source = i == 5 && j == 30 && step < samples.size() ? samples[step] : 0;
      return is_edge(side, i, j) ? 0 : 0.5 * around(newer, side, i, j) - older[i * side + j] + source;
    });
    std::swap(older, newer);
    records.insert(records.end(), {newer[10 * side + 20], newer[10 * side + 40]});
  }
  EXPECT_EQ(receivers.values(), records);
}

TEST_F(Manual, SourcesBetweenCells) {
  const pt::Template<2> field(runtime, {48, 48});
  pt::Array<double, 2> past(field, {.shadow = 1});
  pt::Array<double, 2> now(field, {.shadow = 1});
  pt::Array<double, 2> next(field, {.shadow = 1});
  const pt::InterpolationOptions cubic{.method = pt::Interpolation::cubic};
  pt::Sources shots(now, {{5.5, 30}, {7.25, 12.5}}, {{1, -2, 1}, {0, 0, 3}}, cubic);
  pt::Receivers line(now, {{10, 20.5}, {10, 40.5}}, cubic);
  auto wave = [=](auto past, auto now, auto next) {
    next(0, 0) = 0.5 * (now(-1, 0) + now(1, 0) + now(0, -1) + now(0, 1)) - past(0, 0) + shots.at(now);
    return std::tuple(now, next, past);
  };
  pt::run_stencil(wave, std::tie(past, now, next), {.steps = 100, .probes = {line}});

  const std::vector<double> cells = now.section(10, {39, 43}).to_vector();
  EXPECT_NE(cells[1], 0);
  EXPECT_NEAR(line.values().at(199), (9 * (cells[1] + cells[2]) - cells[0] - cells[3]) / 16, 1e-13);
}

}  // namespace
}  // namespace manual
