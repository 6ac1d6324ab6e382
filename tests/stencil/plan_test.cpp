// What run_stencil refuses, chooses, compiles, sends and allocates.
#include <parterre/parterre.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace stencil_plans {

namespace pt = parterre;
using Plane = pt::Array<double, 2>;

/// One type for many mistakes.
struct Flexible {
  template <class Field>
  auto operator()(Field out, Field in) const {
    const std::array both{out, in};
    out(written_at, 0) = rate * (both.at(source)(-reach, 0) + in(1, 0) + in(0, -1) + in(0, 1));
    return std::tuple(both.at(first), both.at(second));
  }

  double rate = 0.25;
  int reach = 1;
  int source = 1;
  int written_at = 0;
  int first = 1;
  int second = 0;
};

struct Pair {
  explicit Pair(const pt::Runtime& runtime, pt::Index shadow = 1, pt::Index side = 40)
      : grid(runtime, {side, side}, {pt::balanced(), pt::whole()}),
        next(grid, {.name = "next", .shadow = {shadow, 1}}),
        u(grid, {.name = "u", .shadow = {shadow, 1}}) {
    u.fill(1);
  }

  void run(const Flexible& kernel, const pt::StencilOptions& options = {}) {
    pt::run_stencil(kernel, std::tie(next, u), options);
  }
  pt::StencilPlan explain(const pt::StencilOptions& options) {
    return pt::explain_stencil(Flexible{}, std::tie(next, u), options);
  }

  pt::Template<2> grid;
  Plane next;
  Plane u;
};

TEST(StencilOnSomeNodes, DoesNothingOnTheOtherRanks) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(pt::Nodes(runtime).section({1, 2}), {3, 3});
    Plane next(grid, {.shadow = 1});
    Plane u(grid, {.shadow = 1});
    u.fill(1);
    pt::run_stencil(Flexible{.rate = 0.5}, std::tie(next, u));
    pt::task(grid.nodes(), [&] { EXPECT_EQ(u.get({1, 1}), 2); });
  });
}

TEST(StencilMistake, InTheKernelNamesTheArrayAndTheFix) {
  for (const int ranks : {1, 2}) {
    support::on_ranks(ranks, [](const pt::Runtime& runtime) {
      Pair pair(runtime);
      EXPECT_ERROR(pair.run({.reach = 2}), "reads array \"u\" at offset -2 in dimension 0", "shadow there is 1",
                   ".shadow = 2 or more");
      EXPECT_ERROR(pair.run({.source = 0}), "array \"next\"", "(-1, 0)", "race", "second array");
      EXPECT_ERROR(pair.run({.written_at = 1}), "writes array \"next\" at the offset (1, 0)", "write at offset 0");
      EXPECT_ERROR(pair.run({.first = 0}), "returns array \"next\" more than once", "exactly once");
      EXPECT_ERROR(pt::run_stencil([](auto out, auto /*in*/) { return std::tuple(out); }, std::tie(pair.next, pair.u)),
                   "does not return array \"u\"");
      EXPECT_ERROR(pt::run_stencil([](auto /*in*/) {}, std::tie(pair.u)), "assigns to no array");
      EXPECT_ERROR(pt::run_stencil([](auto a) { a(0, 0) = a.index(2); }, std::tie(pair.u)), "index(2)", "0 to 1");
      EXPECT_EQ(pt::reduce(pair.u, pt::Sum<double>{}), 40 * 40);
    });
  }
}

TEST(StencilMistake, InTheArraysOrOptionsNamesThemAndTheFix) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    Pair pair(runtime);
    const auto with = [&](Plane other, const pt::StencilOptions& options = {}) {
      pt::run_stencil(Flexible{}, std::tie(other, pair.u), options);
    };
    EXPECT_ERROR(with(Plane(pair.grid, {.name = "wide", .shadow = 2})), "array \"wide\"", "array \"u\"",
                 "same .shadow");
    EXPECT_ERROR(with(Plane(pair.grid, {.shadow = 1, .boundary = pt::Boundary::nearest()})), "same .boundary");
    EXPECT_ERROR(with(Plane(pair.grid, {.extents = {41, 40}, .shadow = 1})), "extents or alignments differ");
    EXPECT_ERROR(with(Plane(pt::Template<2>(runtime, {40, 41}))), "do not lie together", "one template");
    EXPECT_ERROR(with(Plane(pt::Template<2>(runtime, {40, 40}, {pt::cyclic(), pt::whole()}))), "cyclic", "gmove");
    EXPECT_ERROR(pt::run_stencil(Flexible{}, std::tie(pair.u, pair.u)), "array \"u\" twice");
    EXPECT_ERROR(pair.run({}, {.steps = -1}), ".steps is -1");
    EXPECT_ERROR(pair.run({}, {.section = pt::Template<1>(runtime, {4}).section()}), ".section has 1 dimension");
    EXPECT_ERROR(pair.run({}, {.fuse = -2}), ".fuse is -2");
    EXPECT_ERROR(pair.run({}, {.cells_per_thread = -1}), ".cells_per_thread is -1");
    EXPECT_ERROR(pair.run({}, {.tile = {8, 8}}), ".tile is {8, 8}", "but the first");
    const Plane stranger(pair.grid, {.name = "stranger"});
    EXPECT_ERROR(pair.run({}, {.probes = {pt::Probes(stranger, {{0, 0}})}}), "array \"stranger\"", "not among");
    EXPECT_ERROR(pt::Probes(pair.u, {{40, 0}}), "array \"u\"", "40");
    EXPECT_ERROR(pair.run({}, {.fuse = 5 + runtime.rank()}), "ranks 0 and 1 differ");
  });
}

TEST(StencilPlan, TellsWhatLimitsTheDepth) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    Pair pair(runtime, 2);
    const pt::StencilPlan plan = pair.explain({.steps = 9, .fuse = 4});
    EXPECT_EQ(plan.fuse, 2);
    EXPECT_EQ(plan.reason,
              "depth 2: limited by the shadow of array \"next\"; depth 3 needs .shadow = 3 in dimension 0");
    EXPECT_EQ(plan.tile.size(), 1);
    EXPECT_EQ(plan.source.find("pt_pass") != std::string::npos, runtime.backend() != pt::Backend::host);
    EXPECT_TRUE(pair.explain({.steps = 1, .fuse = 4}).reason.starts_with("depth 1: limited by .steps"));
    EXPECT_EQ(pair.explain({.steps = 9}).reason, "depth 1: a rank has too few cells to gain");
  });
}

TEST(StencilPlan, ExchangesOncePerPassAndOnlyWhatHasChanged) {
  support::on_ranks_over_mpi(2, [](const pt::Runtime& runtime) {
    Pair pair(runtime, 2);
    const auto sends_of = [&](const Flexible& kernel, const pt::StencilOptions& options) {
      pair.run(kernel, options);
      const long before = support::spy().sends;
      pair.run(kernel, options);
      return support::spy().sends - before;
    };
    EXPECT_EQ(sends_of({}, {.steps = 9, .fuse = 1}), 9);
    EXPECT_EQ(sends_of({}, {.steps = 9, .fuse = 2}), 5);
    EXPECT_EQ(sends_of({.first = 0, .second = 1}, {.steps = 9, .fuse = 1}), 1);
  });
}

TEST(StencilPlan, CompilesNothingForNewNumbersOrSizes) {
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    Pair pair(runtime);
    Pair larger(runtime, 1, 57);
    pair.run({});
    const auto compiled = runtime.accelerator().compile_counts();
    pair.run({.rate = 0.5});
    larger.run({.rate = 0.125});
    EXPECT_EQ(pair.u.get({9, 9}), 2);
    EXPECT_EQ(larger.u.get({9, 9}), 0.5);
    EXPECT_EQ(runtime.accelerator().compile_counts().compiled, compiled.compiled);
    EXPECT_EQ(runtime.accelerator().compile_counts().read_from_cache, compiled.read_from_cache);
    if (runtime.backend() == pt::Backend::host) return;
    const auto baked = [](auto a) { a(0, 0) *= pt::constant(0.75); };
    EXPECT_NE(pt::explain_stencil(baked, std::tie(pair.u)).source.find("0x1.8p-1"), std::string::npos);
  });
}

TEST(StencilPlan, TakesNoMemoryButTheExchangeBuffers) {
  support::on_communicator(2, [](MPI_Comm communicator) {
    const pt::Runtime runtime(communicator);
    Pair pair(runtime, 2, 300);
    const std::size_t before = runtime.memory_use().peak_bytes;
    pair.run({}, {.steps = 3, .fuse = 2});
    EXPECT_LT(runtime.memory_use().peak_bytes - before, before / 10);
    if (runtime.backend() != pt::Backend::host) return;
    const long allocations = support::spy().heap_allocations;
    pair.run({}, {.steps = 3, .fuse = 2});
    EXPECT_EQ(support::spy().heap_allocations, allocations);
  });
}

}  // namespace stencil_plans
