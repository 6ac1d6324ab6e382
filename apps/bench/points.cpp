// Tracers, and sources within a wave's step.
#include "bench/bench.hpp"
#include "bench/formulas.hpp"
#include "bench/plain/tracers.hpp"
#include "wave/scheme.hpp"

namespace bench {
namespace {

// Enough to hold a sort on each side.
constexpr int tracer_steps = 32;
constexpr double tracer_time = 0.5;

std::array<Index, 3> tracer_box(const Bench& bench) {
  const Index side = bench.pick(12, 128, 128);
  return {side / 2 * bench.runtime.size(), side, side};
}

/// As plain::Tracers.
class Flow {
 public:
  Flow(const Bench& bench, Index count)
      : extents_(tracer_box(bench)),
        grid_(pt::Nodes(bench.runtime, {bench.runtime.size(), 1, 1}), {extents_[0], extents_[1], extents_[2]}),
        velocity_(grid_, 3, {.shadow = 1}),
        tracers_(grid_, {.values = {"w", "v", "u"}, .periodic = {true}}),
        table_(pt::Template<2>(pt::Nodes(bench.runtime, {bench.runtime.size(), 1}), {count, 3})) {
    fill_with_noise(velocity_[0]);
    const auto turn = [](auto v) {
      v[1](0, 0, 0) = 1 - v[0](0, 0, 0);
      v[2](0, 0, 0) = v[0](0, 0, 0) - 0.5;
    };
    pt::run_stencil(turn, std::tie(velocity_));
    fill_with_noise(table_);
    const auto spread = [planes = extents_[0], side = extents_[1]](auto x) {
      x(0, 0) = x(0, 0) * pt::where(x.index(1) == 0, planes, side) - 0.5;
    };
    pt::run_stencil(spread, std::tie(table_));
    tracers_.insert(table_);
  }

  void step() {
    pt::interpolate(tracers_, 0, velocity_);
    tracers_.move(0, tracer_time);
  }

  /// Whether the cells get what the tracers give: their first two velocities add up to 1.
  bool deposits_all() {
    pt::ComponentArray<double, 3> sums(grid_, 2);
    pt::deposit(sums, tracers_, 0);
    return std::abs(pt::reduce(sums, pt::Sum<double>{}) / static_cast<double>(tracers_.size()) - 1) < 1e-9;
  }

  std::uint64_t checksum_of_positions() {
    tracers_.copy_to(table_);
    return checksum(table_);
  }

 private:
  std::array<Index, 3> extents_;
  pt::Template<3> grid_;
  pt::ComponentArray<double, 3> velocity_;
  pt::Points<3> tracers_;
  pt::Array<double, 2> table_;
};

Row race_tracers(const Bench& bench) {
  const Index count = bench.pick(2000, 1'000'000, 1'000'000) * bench.stretch();
  Flow flow(bench, count);
  plain::Tracers loops(bench.machine, tracer_box(bench), count);
  const auto ours = [&] {
    for (int k = 0; k < tracer_steps; ++k) flow.step();
  };
  const auto theirs = [&] {
    loops.sort();
    for (int k = 0; k < tracer_steps; ++k) loops.step(tracer_time);
  };
  const auto seconds = bench.time_in_turn({ours, theirs});
  return {"",
          "Mpoint/s",
          1e-6 * static_cast<double>(count * tracer_steps),
          seconds[0],
          {{"plain MPI", seconds[1]}},
          flow.checksum_of_positions() == loops.checksum()};
}

/// A step with a deposit, against ten of a tenth as many tracers.
Row race_many_tracers(const Bench& bench) {
  const Index count = bench.pick(500, 1'000'000, 1'000'000) * bench.stretch();
  Flow few(bench, count);
  Flow many(bench, 10 * count);
  bool is_right = true;
  const auto step = [&](Flow& flow) {
    flow.step();
    is_right = flow.deposits_all() && is_right;
  };
  const auto seconds = bench.time_in_turn({[&] { step(many); }, [&] { step(few); }});
  return {"", "Mpoint/s", 1e-5 * static_cast<double>(count), seconds[0], {{"a tenth", 10 * seconds[1]}}, is_right};
}

struct NoSources {
  /// Adding it changes no number, so the compiler leaves that out.
  static float at(const auto& /*cells*/) { return -0.0F; }
};

Row race_sources(const Bench& bench) {
  const Index side = bench.pick(24, 256, 512);
  const Index steps = bench.pick(2, 20, 100);
  const pt::Template<3> grid(bench.runtime, {side * bench.stretch(), side, side});
  using Field = pt::Array<float, 3>;
  Field past(grid, {.shadow = 4, .boundary = pt::Boundary::periodic()});
  Field now(grid, {.shadow = 4, .boundary = pt::Boundary::periodic()});
  Field courant(grid);
  Field keep(grid);
  courant.fill(0.0625F);
  keep.fill(1);
  std::vector<pt::Position<3>> positions(300);
  for (int k = 0; k < 3 * std::ssize(positions); ++k)
    positions[k / 3][k % 3] = 2 + plain::noise(k) * static_cast<double>(grid.extents()[k % 3] - 5);
  const pt::Sources<float, 3> sources(now, positions, {std::vector(steps, 16.0F)},
                                      {.method = pt::Interpolation::cubic});
  const auto advance = [&](const auto& source_term, Index count) {
    pt::run_stencil(wave::propagation(source_term), std::tie(past, now, std::as_const(courant), std::as_const(keep)),
                    {.steps = count, .border = pt::Border::src_zero});
  };
  advance(sources, 1);
  const bool is_right = std::abs(pt::reduce(now, pt::ExactSum<float>{}) - 300) < 1e-3;
  const auto seconds = bench.time_in_turn({[&] { advance(sources, steps); }, [&] { advance(NoSources{}, steps); }});
  return {"",
          "Gcell/s",
          1e-9 * static_cast<double>(grid.section().size() * steps),
          seconds[0],
          {{"without", seconds[1]}},
          is_right};
}

}  // namespace

void measure_points(Bench& bench) {
  bench.add("tracer step", [&] { return race_tracers(bench); });
  bench.add("ten times the tracers", [&] { return race_many_tracers(bench); });
  bench.add("wave with 300 sources", [&] { return race_sources(bench); });
}

}  // namespace bench
