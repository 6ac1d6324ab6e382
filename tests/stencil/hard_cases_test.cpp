// Memory that arrays share, memory that outlives its use or runs out, and kernels that strain a compiler.
#include <cmath>
#include <parterre/parterre.hpp>

#include "core/array/array_state.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace stencil_hard_cases {

namespace pt = parterre;
using pt::Index;
using Plane = pt::Array<double, 2>;

/// One type for all cases: each cell becomes that of another row, plus the sources.
struct Shift {
  template <class Field>
  auto operator()(Field out, Field in) const {
    auto added = in.local(0.0);
    for (int k = 0; k < sources; ++k)
      added += pt::where(in.index(0) == 5 + 100 * k && in.index(1) == 30 + 7 * k, 1.0 + k, 0.0);
    auto mixed = in.local(in(rows, 0));
    if (spreads) mixed = 0.25 * (in(-1, 0) + in(1, 0) + in(0, -1) + in(0, 1));
    out(0, 0) = mixed + added;
    return trades ? std::tuple(in, out) : std::tuple(out, in);
  }

  int rows = 1;
  int sources = 0;
  bool spreads = false;
  bool trades = false;
};

void fill_with_positions(Plane& u) {
  std::vector<double> values(u.section().size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = static_cast<double>(k);
  u.assign(values);
}

/// Arrays of 4 x 3 cells per rank, in rows of 6 elements of one buffer.
struct Pitched {
  explicit Pitched(const pt::Runtime& runtime)
      : grid(runtime, {Index{4} * runtime.size(), 3}, {pt::balanced(), pt::whole()}),
        buffer(runtime.accelerator(), 80) {}

  [[nodiscard]] Plane at(Index first, const char* name) const {
    const auto span = buffer.subspan(first);
    return Plane::wrap(grid, {span.data(), span.size(), {6, 1}, span.native(), span.native_offset()},
                       {.name = name, .shadow = {1, 0}, .boundary = pt::Boundary::periodic()});
  }

  pt::Template<2> grid;
  pt::DeviceBuffer<double> buffer;
};

TEST(HardCase, WrappedArraysThatOverlapOnOneRankAreARace) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const Pitched memory(runtime);
    Plane in = memory.at(0, "in");
    Plane apart = memory.at(40, "apart");
    const Pitched elsewhere(runtime);
    Plane third = elsewhere.at(runtime.rank() == 1 ? 2 : 40, "third");
    pt::run_stencil(Shift{}, std::tie(apart, in));  // so that there is a plan
    Plane out = memory.at(runtime.rank() == 1 ? 2 : 40, "out");
    EXPECT_ERROR(pt::run_stencil(Shift{}, std::tie(out, in)), "on rank 1", R"(writes array "out")", R"(array "in")",
                 "race");
    EXPECT_ERROR(pt::run_stencil(Shift{}, std::tie(in, out), {.reference = true}), "race");
    pt::run_stencil(Shift{.trades = true}, std::tie(out, third));
    EXPECT_ERROR(pt::run_stencil(Shift{}, std::tie(third, in)), R"(writes array "third")", "race");
  });
}

TEST(HardCase, WrappedArraysMayInterleaveOrUpdateEachCellInPlace) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const Pitched memory(runtime);
    Plane left = memory.at(0, "left");
    Plane right = memory.at(3, "right");
    Plane twin = memory.at(3, "twin");
    fill_with_positions(left);
    pt::run_stencil(Shift{}, std::tie(right, left));
    pt::run_stencil(Shift{}, std::tie(twin, left));
    pt::run_stencil(Shift{.rows = 0}, std::tie(twin, right));
    const std::vector<double> values = right.to_vector();
    for (int k = 0; k < 24; ++k) EXPECT_EQ(values[k], (k + 3) % 24);
    EXPECT_ERROR(pt::run_stencil(Shift{}, std::tie(twin, right)), "race");
  });
}

TEST(HardCase, ShotsWithNewProbesLeaveNoMemoryBehind) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {16, 80});
    Plane next(grid, {.shadow = 1});
    Plane u(grid, {.shadow = 1});
    fill_with_positions(u);
    std::pair<std::size_t, long> held;
    for (Index shot = 0; shot < 64; ++shot) {
      if (shot == 2) held = {runtime.memory_use().bytes, support::spy().live_heap_blocks};
      const pt::Probes probes(next, {{2, shot}, {14, 79 - shot}});
      pt::run_stencil(Shift{}, std::tie(next, u), {.steps = 2, .probes = {probes}, .fuse = 1});
      const auto first = static_cast<double>(3 * 80 + shot);
      const auto second = static_cast<double>(15 * 80 + 79 - shot);
      EXPECT_EQ(probes.values(), (std::vector{first, second, first, second}));
    }
    EXPECT_EQ(runtime.memory_use().bytes, held.first);
    EXPECT_LT(support::spy().live_heap_blocks - held.second, 32);
    const pt::Probes different(next, {{2, 70}, {3, runtime.rank()}});
    EXPECT_ERROR(pt::run_stencil(Shift{}, std::tie(next, u), {.steps = 2, .probes = {different}, .fuse = 1}),
                 "differ in their probes");
  });
}

TEST(HardCase, PlansKeepNoDestroyedArrayAlive) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const std::size_t before = runtime.memory_use().bytes;
    for (Index rows = 200; rows < 216; ++rows) {
      const pt::Template<2> grid(runtime, {rows, 200});
      Plane next(grid, {.shadow = 1});
      Plane u(grid, {.shadow = 1});
      pt::run_stencil(Shift{}, std::tie(next, u), {.steps = 2, .fuse = 1});
      pt::reflect(u);
      pt::gmove(u, next);
    }
    EXPECT_LT(runtime.memory_use().bytes, before + sizeof(double) * 100 * 200);
  });
}

/// One step of Shift with three sources that spreads, on a square whose edges stay zero.
std::vector<double> spread(const std::vector<double>& u, Index side) {
  std::vector<double> next(u.size());
  for (Index at = side; at < side * (side - 1); ++at) {
    if (at % side > 0 && at % side < side - 1) next[at] = 0.25 * (u[at - side] + u[at + side] + u[at - 1] + u[at + 1]);
  }
  for (Index k = 0; k < 3; ++k) next[(5 + 100 * k) * side + 30 + 7 * k] += static_cast<double>(1 + k);
  return next;
}

// LLVM 15 fails on such comparisons when it vectorises them for AVX-512, so one launch runs this with PoCL's optimiser.
TEST(HardCase, ThreeSourcesRunFused) {
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {400, 400});
    Plane next(grid, {.shadow = 8});
    Plane u(grid, {.shadow = 8});
    pt::run_stencil(Shift{.sources = 3, .spreads = true, .trades = true}, std::tie(next, u),
                    {.steps = 10, .fuse = 4, .tune = pt::Tuning::off});
    std::vector<double> expected(u.section().size());
    for (int step = 0; step < 10; ++step) expected = spread(expected, 400);
    EXPECT_TRUE(u.to_vector() == expected);
  });
}

TEST(HardCase, ThreeSetsOfProbesAddLittleToAFusedKernel) {
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {256, 256});
    Plane next(grid, {.shadow = 4});
    Plane u(grid, {.shadow = 4});
    const Shift kernel{.sources = 3, .spreads = true, .trades = true};
    pt::StencilOptions options{.steps = 5, .fuse = 4, .tune = pt::Tuning::off};
    const std::size_t plain = pt::explain_stencil(kernel, std::tie(next, u), options).source.size();
    const std::array<std::vector<pt::Point<2>>, 3> cells{
        {{{5, 30}, {5, 31}, {5, 30}}, {{106, 37}}, {{205, 43}, {6, 31}}}};
    const std::array probes{pt::Probes(u, cells[0]), pt::Probes(u, cells[1]), pt::Probes(u, cells[2])};
    options.probes = {probes[0], probes[1], probes[2]};
    EXPECT_LE(pt::explain_stencil(kernel, std::tie(next, u), options).source.size(), plain + plain / 8);
    pt::run_stencil(kernel, std::tie(next, u), options);

    std::vector<double> field(u.section().size());
    std::array<std::vector<double>, 3> expected;
    for (int step = 0; step < 5; ++step) {
      field = spread(field, 256);
      for (int set = 0; set < 3; ++set) {
        for (const pt::Point<2>& cell : cells[set]) expected[set].push_back(field[cell[0] * 256 + cell[1]]);
      }
    }
    for (int set = 0; set < 3; ++set) EXPECT_EQ(probes[set].values(), expected[set]);
  });
}

TEST(HardCase, AFusedPassRecordsEveryCellOfAComponentInABox) {
  support::on_ranks(support::ranks_for_many_kernels(), [](const pt::Runtime& runtime) {
    const pt::Template<3> grid(runtime, {6, 19, 70});
    pt::ComponentArray<int, 3> next(grid, 2, {.shadow = 2});
    pt::ComponentArray<int, 3> u(grid, 2, {.shadow = 2});
    std::vector<pt::Point<3>> cells;
    std::vector<int> start;
    for (int k = 0; k < 6 * 19 * 70; ++k) {
      cells.emplace_back(k / (19 * 70), k / 70 % 19, k % 70);
      start.insert(start.end(), {-1, k});
    }
    u.assign(start);
    const pt::Probes probes(u[1], cells);
    const auto advance = [](auto out, auto in) {
      out[1](0, 0, 0) = in[1](1, 0, 0);
      return std::tuple(in, out);
    };
    const pt::StencilOptions options{
        .steps = 3, .border = pt::Border::wrap, .probes = {probes}, .fuse = 2, .tile = {16, 64}};
    EXPECT_EQ(pt::explain_stencil(advance, std::tie(next, u), options).fuse, 2);
    pt::run_stencil(advance, std::tie(next, u), options);
    std::vector<int> expected;
    for (int step = 1; step <= 3; ++step) {
      for (int k = 0; k < 6 * 19 * 70; ++k) expected.push_back((k + step * 19 * 70) % (6 * 19 * 70));
    }
    EXPECT_TRUE(probes.values() == expected);
  });
}

TEST(HardCase, AHostThatIsFullNamesWhatWasBeingMadeAndItsSize) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {64, 64});
    Plane next(grid, {.name = "next", .shadow = 1});
    Plane u(grid, {.name = "u", .shadow = 1});
    const pt::Array<char, 1> large(pt::Template<1>(runtime, {Index{17} << 20}), {.name = "large"});
    const std::vector<double> samples(1 << 18);
    const std::vector<pt::Point<2>> cells(1 << 15, {1, 1});
    const pt::Probes probes(next, cells);
    pt::run_stencil(Shift{}, std::tie(next, u), {.steps = 4, .probes = {probes}, .fuse = 1});
    {
      const support::HeapLimit limit(1 << 19);
      EXPECT_ERROR(pt::Table(samples), "2.0 MiB", "a Table of 262144 values");
      EXPECT_ERROR(pt::Probes(u, cells), "MiB", R"(32768 probes of array "u")");
      EXPECT_ERROR(probes.values(), "1.0 MiB", R"(values() of 32768 probes of array "next")");
    }
    const support::HeapLimit limit(runtime.rank() == 1 ? 1 << 19 : SIZE_MAX);
    EXPECT_ERROR(large.to_vector(), "on rank 1", "17.0 MiB", R"(array "large" in to_vector)");
    u.fill(1);
    EXPECT_ERROR(pt::run_stencil(Shift{}, std::tie(next, u), {.steps = 124, .probes = {probes}, .fuse = 1}),
                 "on rank 1", "32.0 MiB", "records of 32768 probes", "124 more steps");
    EXPECT_EQ(next.get({1, 1}), 0);
    const auto plan = [] { return std::vector<char>(1 << 20).size(); };
    EXPECT_ERROR(state_of(u)->group().agree("arguments to gmove", plan), "on rank 1", "out of memory", "gmove", "MiB");
  });
}

// The linker meets the files that have other flags first, and takes from them whatever they share with this one.
TEST(HardCase, TheFlagsOfOtherFilesChangeNoReductionHere) {
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    if (runtime.backend() != pt::Backend::host) GTEST_SKIP() << "a device compiles its own reductions";
    pt::Array<double, 1> a(pt::Template<1>(runtime, {64}));
    std::vector<double> terms(64, 1.0);
    terms.front() = 0x1p53;
    a.assign(terms);
    // The CPU adds so short a row in order, so each 1 is lost.
    EXPECT_EQ(pt::reduce(a, pt::Sum<double>{}), 0x1p53);
    a.set({1}, std::nan(""));
    EXPECT_TRUE(std::isnan(pt::reduce(a, pt::Max<double>{})));
    EXPECT_EQ(pt::reduce(a, pt::FirstMin<double>{}).index[0], 1);
  });
}

}  // namespace stencil_hard_cases
