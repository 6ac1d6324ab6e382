// Runs one kernel file in every framework that has a device, on a distributed array, and compares the results.
// Usage: jacobi_kernel [KERNEL FILE]. The default is the jacobi.kernel beside the program.
#include <cstdio>
#include <filesystem>
#include <parterre/parterre.hpp>
#include <string>

namespace pt = parterre;
using pt::Framework;

int main(int argc, char** argv) {
  pt::Runtime runtime(argc, argv, {.accelerator = {.name = "jacobi", .constants = {{"WEIGHT", 0.25}}}});
  const pt::Accelerator accelerator = runtime.accelerator();
  const std::string path =
      argc > 1 ? argv[1] : std::filesystem::read_symlink("/proc/self/exe").replace_filename("jacobi.kernel");
  const auto say = [&](const std::string& text) { std::fputs(runtime.rank() == 0 ? text.c_str() : "", stdout); };

  pt::Template<2> grid(runtime, {48, 70});
  pt::Array<double, 2> u(grid, {.shadow = 1});
  pt::Array<double, 2> next(grid, {.shadow = 1});
  for (auto* array : {&u, &next}) array->section(0, pt::all).fill(1.0);

  const pt::Arguments arguments{pt::input("u", u), pt::output("next", next)};
  const auto sweeps_in = [&](Framework framework) {
    return [&, kernel = pt::Kernel::from_file(accelerator, path, {.frameworks = {framework}})] {
      for (int sweep = 0; sweep < 40; ++sweep) {
        pt::reflect(u);
        kernel.launch(arguments, {.threads = {grid.local_range(1).count(), grid.local_range(0).count()}});
        std::swap(u, next);
      }
    };
  };

  // diff runs both variants from the same arrays, and then puts those back.
  const pt::Arguments state{pt::output("u", u), pt::input("next", next)};
  const auto in_cpp = sweeps_in(Framework::cpp);
  bool all_equal = true;
  for (const Framework framework : accelerator.frameworks()) {
    if (framework == Framework::cpp || !accelerator.has_device_for(framework)) continue;
    const pt::Diff diff = pt::diff(accelerator, in_cpp, sweeps_in(framework), state);
    say("cpp against " + std::string(to_string(framework)) + ", " + to_string(diff));
    all_equal = all_equal && diff.equal();
  }

  const auto with_a_mistake = [&] {
    in_cpp();
    u.set({31, 7}, u.get({31, 7}) + 0.5);
  };
  say("cpp against a planted difference, " + to_string(pt::diff(accelerator, in_cpp, with_a_mistake, state)));

  in_cpp();
  const double peak = pt::reduce(u.section({1, 48}, pt::all), pt::Max<double>{});
  int compiled = accelerator.compile_counts().compiled;
  MPI_Allreduce(MPI_IN_PLACE, &compiled, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (runtime.rank() == 0) std::printf("peak %.17g, %d kernels compiled\n", peak, compiled);
  return all_equal ? 0 : 1;
}
