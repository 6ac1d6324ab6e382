// Measures Parterre against plain MPI and MPI+CUDA code, in one run.
#include "bench/bench.hpp"

#include <cstdlib>

int main(int argc, char** argv) {
  setenv("OMP_NUM_THREADS", "1", 1);  // NOLINT(concurrency-mt-unsafe): the baselines have one thread, and so must we
  bool quick = false;
  int repeats = 5;
  std::string only;
  std::string folder;
  apps::App app("parterre-bench", "Measures Parterre against plain code. Launch one rank per GPU, or per core.");
  app.flags().flag("--quick", quick, "Small sizes, which check more than they measure");
  app.flags().number("--repeats", repeats, 1, "Timed runs of each side; their medians count");
  app.flags().text("--only", only, "Only the rows that have this in their names");
  app.flags().file("--files", folder, "A folder that all ranks share, in which to measure files too");
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) {
    if (!app.nodes().empty()) apps::reject_usage("each row chooses its own node grid; leave out --nodes");
    bench::Bench bench(runtime, quick, repeats, only);
    const std::array groups{bench::measure_copy,   bench::measure_heat_loops, bench::measure_stencils,
                            bench::measure_halos,  bench::measure_reductions, bench::measure_transposes,
                            bench::measure_extras, bench::measure_real_codes, bench::measure_columns,
                            bench::measure_points, bench::measure_axes};
    apps::Progress progress(runtime, groups.size());
    const double seconds = apps::seconds_for(runtime, [&] {
      for (int done = 0; done < std::ssize(groups); progress.show(++done)) groups.at(done)(bench);
      if (!folder.empty()) bench::measure_files(bench, folder);
    });
    apps::Report report = apps::start_report(runtime, runtime, seconds);
    report.add("repeats", std::int64_t{repeats});
    bench.report(report);
    return report;
  });
}
