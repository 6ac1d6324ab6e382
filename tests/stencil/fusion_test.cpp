// Schemes of several stages and schemes that update in place, fused, against the reference interpreter.
#include "tests/stencil/fdtd.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace stencil_fusion {

namespace pt = parterre;
using pt::Index;
using support::Fdtd;
using Plane = pt::Array<double, 2>;

// Rows of several tiles, so that a device takes the inner body of a pass too.
constexpr Index rows = 46;
constexpr Index columns = 230;
const std::vector<Index> tile{64};

bool is_device(const pt::Runtime& runtime) { return runtime.backend() != pt::Backend::host; }

void on_grid(const std::function<void(const pt::Runtime&, const pt::Template<2>&)>& test, bool over_mpi = false) {
  const int ranks = support::world_size() >= 4 ? 4 : std::min(support::world_size(), 2);
  (over_mpi ? support::on_ranks_over_mpi : support::on_ranks)(ranks, [&](const pt::Runtime& runtime) {
    test(runtime, pt::Template<2>(pt::Nodes(runtime, {std::min(ranks, 2), std::max(ranks / 2, 1)}), {rows, columns}));
  });
}

/// Runs a kernel by the interpreter and as the options say, from the same values, and compares all arrays.
template <class Kernel, class... Arrays>
pt::StencilPlan compare(const Kernel& kernel, const std::tuple<Arrays&...>& arrays, pt::StencilOptions options) {
  const auto outcome = [&](bool by_reference) {
    std::size_t next = 0;
    std::vector<std::vector<double>> all;
    const auto for_each_array = [&](const auto& visit) {
      const auto visit_array = [&](auto& array) {
        if constexpr (requires { array.to_vector(); }) visit(array, array.to_vector());
      };
      std::apply([&](auto&... each) { (visit_array(each), ...); }, arrays);
    };
    for_each_array([&]<class T>(auto& array, std::vector<T> values) {
      for (T& value : values) value = static_cast<T>(++next * 7919 % 1013) / 777;
      array.assign(values);
    });
    options.reference = by_reference;
    pt::run_stencil(kernel, arrays, options);
    for_each_array([&](auto& /*array*/, const auto& values) { all.emplace_back(values.begin(), values.end()); });
    return all;
  };
  const auto expected = outcome(true);
  const auto found = outcome(false);
  const pt::StencilPlan plan = pt::explain_stencil(kernel, arrays, options);
  for (std::size_t k = 0; k < expected.size(); ++k)
    EXPECT_TRUE(found[k] == expected[k]) << "array " << k << " after " << options.steps << " steps at " << plan.reason;
  return plan;
}

TEST(StencilFusion, UpdatesFdtdInPlaceAndLeavesItsArraysWhereTheyWere) {
  on_grid(
      [](const pt::Runtime& runtime, const pt::Template<2>& grid) {
        Fdtd fdtd(grid, rows, columns, 3);
        const void* const storage = fdtd.ez.local().native;
        // An odd and an even number of passes, of which the last has one step.
        for (const Index steps : {7, 4}) {
          const pt::StencilPlan plan =
              compare(Fdtd::kernel(), fdtd.fields(), {.steps = steps, .fuse = 3, .tile = tile});
          EXPECT_EQ(std::pair(plan.fuse, plan.fuse_stages), std::pair(3, true));
          EXPECT_EQ(plan.scratch_bytes > 0, is_device(runtime));
          EXPECT_EQ(fdtd.ez.local().native, storage);
        }
        const auto sends_of = [&](const pt::StencilOptions& options) {
          fdtd.run(options);
          const long before = support::spy().sends;
          fdtd.run(options);
          return support::spy().sends - before;
        };
        const long of_one_pass = sends_of({.steps = 3, .fuse = 3, .tile = tile});
        EXPECT_EQ(of_one_pass > 0, runtime.size() > 1);
        EXPECT_EQ(sends_of({.steps = 7, .fuse = 3, .tile = tile}), 3 * of_one_pass);
        EXPECT_EQ(sends_of({.steps = 7, .fuse = 1, .tile = tile, .fuse_stages = true}), 7 * of_one_pass);
      },
      true);
}

TEST(StencilFusion, TakesTheScratchThatItReportsAndNoMoreThanTheCap) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    if (!is_device(runtime)) return;
    const pt::Template<2> grid(runtime, {rows + 1, columns}, {pt::balanced(), pt::whole()});
    Fdtd first(grid, rows + 1, columns, 1);
    pt::StencilOptions options{.steps = 3, .fuse = 1, .tile = tile, .fuse_stages = true};
    Index most = first.explain(options).scratch_bytes;
    const Index own = most;
    pt::bcast(pt::Nodes(runtime), most);

    // The plan and its exchange buffers are there, so other arrays take nothing but their scratch.
    first.run(options);
    Fdtd second(grid, rows + 1, columns, 1);
    const std::size_t before = runtime.memory_use().bytes;
    second.run(options);
    EXPECT_EQ(runtime.memory_use().bytes - before, own);

    options.max_scratch_bytes = most;
    EXPECT_TRUE(second.explain(options).fuse_stages);
    // Only the first rank, which has a row more, exceeds this.
    options.max_scratch_bytes = most - 1;
    const pt::StencilPlan plan = compare(Fdtd::kernel(), second.fields(), options);
    EXPECT_EQ(std::pair(plan.fuse_stages, plan.scratch_bytes), std::pair(false, Index{0}));
    EXPECT_NE(plan.reason.find("exceed .max_scratch_bytes"), std::string::npos) << plan.reason;
  });
}

TEST(StencilFusion, KeepsScratchOnlyIfTheTunerSettlesOnAPassThatNeedsIt) {
  support::on_communicator(1, [](MPI_Comm communicator) {
    const pt::Runtime runtime(communicator);
    const pt::Template<2> grid(runtime, {rows, columns});
    Fdtd fdtd(grid, rows, columns, 1);
    const auto arrays = static_cast<Index>(runtime.memory_use().bytes);
    const pt::StencilOptions options{.tile = tile, .tune = pt::Tuning::full};
    for (int call = 0; call < 1'000'000 && !fdtd.explain(options).tuning.ends_with("finished"); ++call)
      fdtd.run(options);
    const pt::StencilPlan plan = fdtd.explain(options);
    ASSERT_EQ(plan.candidates.size(), 2);
    EXPECT_NE(plan.candidates[0].fuse_stages, plan.candidates[1].fuse_stages);
    EXPECT_LT(std::abs(static_cast<Index>(runtime.memory_use().bytes) - arrays - plan.scratch_bytes), arrays / 10);
  });
}

TEST(StencilFusion, RunsARungeKuttaStepInOnePassIfTheShadowsAllowIt) {
  on_grid([](const pt::Runtime& /*runtime*/, const pt::Template<2>& grid) {
    const auto slope = [](double kept) {
      return [=](auto u, auto du) { du(0, 0) = kept * du(0, 0) + 0.1 * (u(-1, 0) + u(0, 1) - 2 * u(0, 0)); };
    };
    const auto add = [](double weight) { return [=](auto u, auto du) { u(0, 0) += weight * du(0, 0); }; };
    // The first stage overwrites du, which a deeper pass would not store.
    const auto start = [](auto u, auto du) { du(0, 0) = 0.1 * (u(-1, 0) + u(0, 1) - 2 * u(0, 0)); };
    const auto step =
        pt::stages(start, add(1.0 / 3), slope(-5.0 / 9), add(15.0 / 16), slope(-153.0 / 128), add(8.0 / 15));
    Plane u(grid, {.name = "u", .shadow = 3});
    Plane du(grid, {.name = "du", .shadow = 3});
    const pt::StencilOptions options{.border = pt::Border::wrap, .fuse = 1, .tile = tile, .fuse_stages = true};
    EXPECT_EQ(compare(step, std::tie(u, du), options).reason, "depth 1, stages fused: as .fuse asks");

    Plane narrow(grid, {.name = "narrow", .shadow = 1});
    EXPECT_EQ(pt::explain_stencil(step, std::tie(narrow, du), options).reason,
              "depth 1: limited by the shadow of array \"narrow\"; fusing the stages needs .shadow = 3 in dimension 0");
  });
}

TEST(StencilFusion, FusesStagesUnlessFuseIsOneOrTheRankIsSmall) {
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {128, 1024});
    const auto relax = [](auto next, auto u) {
      next(0, 0) = 0.5 * (u(-1, 0) + u(0, 1));
      return std::tuple(u, next);
    };
    const auto is_fused = [&](const pt::Template<2>& on, int fuse) {
      Plane next(on, {.shadow = 1});
      Plane u(on, {.shadow = 1});
      return pt::explain_stencil(pt::stages(relax, relax), std::tie(next, u), {.fuse = fuse, .tune = pt::Tuning::off})
          .fuse_stages;
    };
    EXPECT_TRUE(is_fused(grid, 0));
    EXPECT_FALSE(is_fused(grid, 1));
    EXPECT_FALSE(is_fused(pt::Template<2>(runtime, {16, 1024}), 0));
  });
}

TEST(StencilFusion, LeavesALeapfrogSchemeInTheMemoryThatItWraps) {
  on_grid([](const pt::Runtime& runtime, const pt::Template<2>& grid) {
    constexpr Index gap = 3;
    constexpr double mark = -1;
    const Index pitch = grid.local_extents()[1] + 4 + gap;
    const Index size = (grid.local_extents()[0] + 4) * pitch;
    const pt::Queue queue = runtime.accelerator().queue();
    std::vector<pt::DeviceBuffer<double>> buffers;
    std::vector<Plane> levels;
    for (int k = 0; k < 3; ++k) {
      const auto& buffer = buffers.emplace_back(runtime.accelerator(), size);
      queue.write(buffer, std::vector(size, mark));
      levels.push_back(Plane::wrap(grid, {buffer.data(), size, {pitch, 1}, buffer.native()}, {.shadow = 2}));
    }
    const auto wave = [](auto past, auto now, auto next) {
      next(0, 0) = 0.5 * (now(-1, 0) + now(1, 0) + now(0, -1) + now(0, 1)) - past(0, 0) + 0.01 * past(1, 0);
      return std::tuple(now, next, past);
    };
    const auto storages = [&] {
      return std::array{levels[0].local().native, levels[1].local().native, levels[2].local().native};
    };
    for (const Index steps : {3, 5, 7}) {
      auto expected = storages();
      // NOLINTNEXTLINE(modernize-use-ranges): Clang 15 cannot compile the subrange that ranges::rotate returns.
      std::rotate(expected.begin(), expected.begin() + steps % 3, expected.end());
      const pt::StencilOptions options{.steps = steps, .fuse = 2, .tile = tile};
      pt::run_stencil(wave, std::tie(levels[0], levels[1], levels[2]), options);
      EXPECT_EQ(storages(), expected);
      EXPECT_EQ(compare(wave, std::tie(levels[0], levels[1], levels[2]), options).fuse, 2);
    }
    std::vector<double> values(size);
    for (const auto& buffer : buffers) {
      queue.read(values, buffer);
      for (Index end = pitch; end <= size; end += pitch)
        EXPECT_EQ(std::count(&values[end - gap], &values[end - 1] + 1, mark), gap);
    }
  });
}

TEST(StencilFusion, FusesColoursStridesAndSections) {
  on_grid([](const pt::Runtime& /*runtime*/, const pt::Template<2>& grid) {
    const auto relax = [](auto u, auto strip) {
      u(0, 0) = 0.25 * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1)) + 0.01 * strip(0, 0);
    };
    const auto damp = [](auto u, auto /*strip*/) { u(0, 0) *= 0.75; };
    const auto absorb = [](auto u, auto strip) { strip(0, 0) += u(0, 0); };
    const auto step =
        pt::stages(pt::on(pt::Colour::red, relax), pt::on(pt::Colour::black, relax),
                   pt::on(grid.section({1, rows, 3}, {0, columns, 2}), damp),
                   pt::on(grid.section({0, 1}, pt::all), damp), pt::on(grid.section(pt::all, {0, 75}), absorb));
    Plane u(grid, {.shadow = 4});
    Plane strip(grid, {.shadow = 4});
    EXPECT_EQ(compare(step, std::tie(u, strip), {.steps = 3, .fuse = 2, .tile = tile}).fuse, 2);
  });
}

TEST(StencilFusion, RelocatesAllComponentsTogether) {
  on_grid([](const pt::Runtime& /*runtime*/, const pt::Template<2>& grid) {
    pt::ComponentArray<double, 2> f(grid, 3, {.shadow = 2});
    pt::ComponentArray<double, 2> next(grid, 3, {.shadow = 2});
    const auto stream = [](auto to, auto from) {
      to[0](0, 0) = 0.5 * (from[0](0, 0) + from[1](0, 0));
      to[1](0, 0) = from[2](-1, 0) - from[0](0, 0);
      to[2](0, 0) = from[1](0, 1);
      return std::tuple(from, to);
    };
    const pt::StencilPlan trading = compare(stream, std::tie(next, f), {.steps = 3, .fuse = 2, .tile = tile});
    EXPECT_EQ(std::pair(trading.fuse, trading.scratch_bytes), std::pair(2, Index{0}));

    // Component 2 is only read, and the flux needs a spare copy of component 0 besides.
    pt::Temporary<double> flux;
    const auto step = pt::stages([](auto a, auto across) { across(0, 0) = a[2](0, 0) * (a[0](1, 0) - a[0](0, 0)); },
                                 [](auto a, auto across) {
                                   a[0](0, 0) += 0.1 * (across(0, 0) - across(-1, 0));
                                   a[1](0, 0) += a[2](0, 1);
                                 });
    const void* const storage = f[1].local().native;
    EXPECT_EQ(compare(step, std::tie(f, flux), {.steps = 6, .fuse = 2, .tile = tile}).fuse, 2);
    EXPECT_EQ(f[1].local().native, storage);
  });
}

}  // namespace stencil_fusion
