// The rows of reductions along axes, histograms, exact sums and random numbers.
#include "bench/plain/axes.hpp"

#include <cmath>

#include "bench/bench.hpp"

namespace bench {
namespace {

constexpr int cube_passes = 4;

struct Cubes {
  explicit Cubes(const Bench& bench)
      : side(bench.pick(48, 384, 640)),
        ours(pt::Template<3>(pt::Nodes(bench.runtime), {side * bench.stretch(), side, side})),
        theirs(bench.machine, {side * bench.stretch(), side, side}) {
    fill_with_noise(ours);
  }

  /// What reading all cells `cube_passes` times comes to.
  [[nodiscard]] double gigabytes() const { return 8e-9 * static_cast<double>(ours.section().size()) * cube_passes; }

  Index side;
  pt::Array<double, 3> ours;
  plain::Cube theirs;
};

Work in_passes(const Work& once) {
  return [once] {
    for (int done = 0; done < cube_passes; ++done) once();
  };
}

/// A GPU races a copy that moves as many bytes, and the plain code only checks its result.
Row race_reading(const Bench& bench, const Cubes& cubes, const Work& ours, const Work& theirs, const char* name) {
  if (!bench.machine.on_gpu) {
    const auto seconds = bench.time_in_turn({in_passes(ours), in_passes(theirs)});
    return {"", "GB/s", cubes.gigabytes(), seconds[0], {{name, seconds[1]}}, false};
  }
  const auto half = plain::make_matrix(bench.machine, cubes.ours.extents()[0], cubes.side * cubes.side / 2);
  const auto seconds = bench.time_in_turn({in_passes(ours), in_passes([&] { half->copy(); })});
  theirs();
  return {"", "GB/s", cubes.gigabytes(), seconds[0], {{"cudaMemcpy", seconds[1]}}, false};
}

/// Collective.
template <int N>
bool matches_plain(const Bench& bench, const pt::Array<double, N>& ours, std::span<const double> theirs, Index first) {
  const std::vector<double> all = ours.to_vector();
  const bool is_close =
      std::ranges::equal(theirs, std::span(all).subspan(first, theirs.size()),
                         [](double a, double b) { return std::abs(a - b) <= 1e-10 * std::max(std::abs(a), 1.0); });
  return pt::all_reduce(bench.runtime, is_close, pt::LogicalAnd{});
}

/// Over the dimensions from `First` to `Last`.
template <int First, int Last, class Op>
void add_axis_row(Bench& bench, const std::string& what, const Op& op) {
  const std::string over = std::to_string(First) + (Last > First ? ", " + std::to_string(Last) : "");
  bench.add("axis " + what + " over " + over, [&] {
    Cubes cubes(bench);
    pt::ArrayOptions options;
    for (int d = 0; d < 3; ++d) {
      if (d < First || d > Last) options.align.push_back({.dimension = d});
    }
    pt::Array<double, 2 - Last + First> result(cubes.ours.grid(), options);
    std::span<const double> theirs;
    Row row = race_reading(
        bench, cubes, [&] { pt::reduce_into(result, cubes.ours, op); },
        [&] { theirs = cubes.theirs.reduce(First, Last, what == "max"); },
        what == "exact sum" ? "plain MPI, inexact" : "plain MPI");
    row.is_right = matches_plain(bench, result, theirs, cubes.theirs.first_result());
    return row;
  });
}

Row race_histogram(const Bench& bench) {
  Cubes cubes(bench);
  const pt::HistogramOptions bins{.bins = 256, .low = 0, .high = 1};
  pt::Histogram ours;
  std::vector<Index> theirs;
  Row row = race_reading(
      bench, cubes, [&] { ours = pt::histogram(cubes.ours, bins); },
      [&] { theirs = cubes.theirs.histogram(bins.bins, bins.low, bins.high); }, "plain MPI");
  row.is_right = ours.counts == theirs;
  return row;
}

Row race_exact_sum(const Bench& bench) {
  const Cubes cubes(bench);
  double exact = 0;
  double rounded = 0;
  const auto seconds = bench.time_in_turn({in_passes([&] { exact = pt::reduce(cubes.ours, pt::ExactSum<double>{}); }),
                                           in_passes([&] { rounded = pt::reduce(cubes.ours, pt::Sum<double>{}); })});
  return {"", "GB/s", cubes.gigabytes(), seconds[0], {{"Sum", seconds[1]}}, std::abs(exact / rounded - 1) < 1e-10};
}

/// The three dot products of a step of pipelined conjugate gradients, in one stencil.
Row race_dot_products(const Bench& bench) {
  const Cubes cubes(bench);
  const pt::Array<double, 3>& r = cubes.ours;
  pt::Array<double, 3> u(r.grid());
  pt::Array<double, 3> w(r.grid());
  pt::gmove(u, r);
  w.fill(0.3);
  const auto dots = [](auto a, auto b, auto c, auto ab, auto cb, auto aa) {
    ab.feed(a(0, 0, 0) * b(0, 0, 0));
    cb.feed(c(0, 0, 0) * b(0, 0, 0));
    aa.feed(a(0, 0, 0) * a(0, 0, 0));
  };
  const auto middle_by = [&](auto op) {
    return std::get<1>(pt::run_stencil(dots, std::tie(r, u, w), std::tuple(op, op, op)));
  };
  double exact = 0;
  double rounded = 0;
  const auto seconds = bench.time_in_turn({in_passes([&] { exact = middle_by(pt::ExactSum<double>{}); }),
                                           in_passes([&] { rounded = middle_by(pt::Sum<double>{}); })});
  return {"", "GB/s", 3 * cubes.gigabytes(), seconds[0], {{"Sum", seconds[1]}}, std::abs(exact / rounded - 1) < 1e-10};
}

Row race_random(const Bench& bench, bool is_normal) {
  Cubes cubes(bench);
  const pt::Random random(1);
  const auto seconds = bench.time_in_turn(
      {[&] { is_normal ? pt::fill_normal(cubes.ours, random) : pt::fill_uniform(cubes.ours, random); },
       [&] { cubes.theirs.draw(1, is_normal); }});
  pt::Array<double, 1> sums(cubes.ours.grid(), {.align = {{.dimension = 2}}});
  pt::reduce_into(sums, cubes.ours, pt::Sum<double>{});
  return {"",
          "Gcell/s",
          1e-9 * static_cast<double>(cubes.ours.section().size()),
          seconds[0],
          {{"plain MPI", seconds[1]}},
          matches_plain(bench, sums, cubes.theirs.reduce(0, 1, false), 0)};
}

}  // namespace

void measure_axes(Bench& bench) {
  const pt::Sum<double> sum;
  add_axis_row<0, 0>(bench, "sum", sum);
  add_axis_row<1, 1>(bench, "sum", sum);
  add_axis_row<2, 2>(bench, "sum", sum);
  add_axis_row<0, 1>(bench, "sum", sum);
  add_axis_row<1, 2>(bench, "sum", sum);
  add_axis_row<0, 0>(bench, "max", pt::Max<double>{});
  add_axis_row<2, 2>(bench, "max", pt::Max<double>{});
  const pt::ExactSum<double> exact;
  add_axis_row<0, 0>(bench, "exact sum", exact);
  add_axis_row<2, 2>(bench, "exact sum", exact);
  add_axis_row<0, 1>(bench, "exact sum", exact);
  add_axis_row<1, 2>(bench, "exact sum", exact);
  bench.add("histogram", [&] { return race_histogram(bench); });
  bench.add("exact sum against Sum", [&] { return race_exact_sum(bench); });
  bench.add("three exact dot products", [&] { return race_dot_products(bench); });
  bench.add("random uniform", [&] { return race_random(bench, false); });
  bench.add("random normal", [&] { return race_random(bench, true); });
}

}  // namespace bench
