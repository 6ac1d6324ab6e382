// Usage: stencil_calls
// Prints, as JSON, what the first call of a stencil compiles and how long that takes, and the host time of a repeated
// one-step call on a tiny array beside that of a bare launch. PARTERRE_BACKEND chooses the back end.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <parterre/parterre.hpp>

#include "core/array_state.hpp"
#include "gpu/kernel_texts.hpp"

namespace stencil_calls {

namespace pt = parterre;
namespace detail = parterre::detail;

constexpr int bursts = 51;
// Few enough that no launch waits for room in the queue.
constexpr int calls_per_burst = 200;

constexpr auto average = [](auto next, auto u) {
  next(0, 0, 0) =
      0.125 * (u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1) + 2 * u(0, 0, 0));
  return std::tuple(u, next);
};

struct Cube {
  Cube(const pt::Runtime& runtime, pt::Index side)
      : grid(runtime, {side, side, side}), next(grid, {.shadow = 1}), u(grid, {.shadow = 1}) {
    next.fill(3);
    u.fill(3);
  }

  void advance(pt::Index steps) { pt::run_stencil(average, std::tie(next, u), {.steps = steps}); }

  void check(const pt::Runtime& runtime) const {
    if (u.get({1, 1, 1}) != 3) runtime.abort("a stencil changed a uniform field");
  }

  pt::Template<3> grid;
  pt::Array<double, 3> next;
  pt::Array<double, 3> u;
};

double seconds_for(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Some drivers finish compiling at the first launch, so this is what a first run takes more than a second one.
void measure_first_call(const pt::Runtime& runtime) {
  Cube cube(runtime, 96);
  cube.check(runtime);
  const auto run = [&] {
    cube.advance(33);
    cube.check(runtime);
  };
  const auto before = runtime.accelerator().compile_counts();
  const double first = seconds_for(run);
  const auto after = runtime.accelerator().compile_counts();
  std::printf(R"("first_call_seconds": %.3f, "compiled": %ld, "read_from_cache": %ld, )", first - seconds_for(run),
              static_cast<long>(after.compiled - before.compiled),
              static_cast<long>(after.read_from_cache - before.read_from_cache));
}

/// The CPU launches nothing, so there the whole call counts.
void measure_repeated_calls(const pt::Runtime& runtime) {
  Cube cube(runtime, 4);
  const detail::Context& context = state_of(cube.u)->context();
  detail::KernelHandle empty_kernel;
  if (!context.device->is_host()) {
    const pt::Framework framework = detail::framework_of(runtime.backend());
    const std::string entry = framework == pt::Framework::opencl ? "__kernel" : R"(extern "C" __global__)";
    empty_kernel =
        context.device->build(framework, "", {"an empty kernel", entry + " void empty(int x) {}"}).kernel("empty");
  }
  const auto launch = [&] {
    if (!context.device->is_host()) context.queue->launch_with(empty_kernel, {{1, 1, 1}, {1, 1, 1}}, 0);
  };
  const auto microseconds_of = [&](const auto& call) {
    context.queue->finish();
    return 1e6 / calls_per_burst * seconds_for([&] {
             for (int k = 0; k < calls_per_burst; ++k) call();
           });
  };
  std::vector<double> ours;
  std::vector<double> bare;
  for (int burst = 0; burst < bursts; ++burst) {
    ours.push_back(microseconds_of([&] { cube.advance(1); }));
    bare.push_back(microseconds_of(launch));
  }
  cube.check(runtime);
  std::ranges::sort(ours);
  std::ranges::sort(bare);
  std::printf(R"("call_microseconds": %.2f, "launch_microseconds": %.2f)", ours[bursts / 2], bare[bursts / 2]);
}

}  // namespace stencil_calls

int main(int argc, char** argv) {
  const parterre::Runtime runtime(argc, argv);
  if (runtime.size() > 1) runtime.abort("stencil_calls runs on one rank");
  std::printf("{");
  stencil_calls::measure_first_call(runtime);
  stencil_calls::measure_repeated_calls(runtime);
  std::printf("}\n");
}
