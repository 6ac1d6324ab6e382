// What the applications share: flags, timing, reporting and exit status.
#pragma once

#include <chrono>
#include <functional>
#include <parterre/parterre.hpp>
#include <string>
#include <vector>

#include "common/command_line.hpp"
#include "common/files.hpp"
#include "common/progress.hpp"
#include "common/report.hpp"

namespace apps {

namespace pt = parterre;

class App {
 public:
  App(const std::string& program, const std::string& description);

  CommandLine& flags() { return flags_; }

  /// For an application that runs loops. Adds --block-size and --iterations-per-thread, which set loop_options(), and
  /// keeps OpenCL, which runs no loops, from being chosen automatically.
  void add_loop_flags();
  /// Takes those flags without using them, for an application whose scripts may still pass them.
  void accept_loop_flags();
  /// Adds those and --engine, which sets `engine` to loop or stencil. Stencils run on OpenCL too.
  void add_engine_flags(std::string& engine);
  [[nodiscard]] const pt::LoopOptions& loop_options() const { return loop_options_; }

  /// The extents from --nodes; empty if the grid is to be chosen.
  [[nodiscard]] const std::vector<pt::Index>& nodes() const { return nodes_; }

  template <int N>
  [[nodiscard]] pt::Template<N> make_template(const pt::Runtime& runtime, const pt::Point<N>& extents) const {
    return nodes_.empty() ? pt::Template<N>(runtime, extents) : pt::Template<N>(pt::Nodes(runtime, nodes_), extents);
  }

  /// Parses the flags, starts the runtime, and prints the report of `work` on rank 0. Returns the exit status:
  /// 0 for success, 1 for a failed run or verification, 2 for bad usage.
  int run(int argc, char** argv, const std::function<Report(const pt::Runtime&)>& work);

 private:
  [[nodiscard]] pt::Backend backend() const;

  std::string program_;
  CommandLine flags_;
  std::string backend_ = "auto";
  std::vector<pt::Index> nodes_;
  bool json_ = false;
  bool runs_loops_ = false;
  const std::string* engine_ = nullptr;
  pt::LoopOptions loop_options_;
};

/// The keys that every report starts with.
Report start_report(const pt::Runtime& runtime, const pt::Nodes& nodes, double seconds);

/// Collective. Adds the peak memory of all ranks together: what Parterre allocated, and what the processes held.
void add_memory(Report& report, const pt::Runtime& runtime);

/// Collective. The time from when all ranks are ready until all have finished `work` and what it queued.
template <class Work>
double seconds_for(const pt::Nodes& nodes, const Work& work) {
  pt::barrier(nodes);
  const auto start = std::chrono::steady_clock::now();
  work();
  pt::barrier(nodes);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The same for `steps` steps, which `advance(count)` does, with a progress line.
inline double seconds_for_steps(const pt::Nodes& nodes, int steps, const std::function<void(int)>& advance) {
  Progress progress(nodes, steps);
  return seconds_for(nodes, [&] { progress.run(advance); });
}

[[noreturn]] inline void reject_usage(const std::string& message) { throw pt::Error(pt::Error::Kind::misuse, message); }

/// For an application whose flags imply the number of steps. Throws if that is beyond 10^9; `fix` names the flags.
void check_step_count(double steps, const std::string& fix);

/// `width` in the dimensions that are cut between ranks, and `elsewhere` in the others.
template <int N>
std::vector<pt::Index> where_cut(const pt::Template<N>& grid, pt::Index width, pt::Index elsewhere = 0) {
  std::vector<pt::Index> widths;
  for (const pt::Index parts : grid.parts()) widths.push_back(parts > 1 ? width : elsewhere);
  return widths;
}

}  // namespace apps
