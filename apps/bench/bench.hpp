// What the groups of rows share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/plain/baselines.hpp"
#include "common/app.hpp"

namespace bench {

namespace pt = parterre;
using pt::Index;
using Work = std::function<void()>;

struct Timing {
  std::string who;
  double seconds;
};

struct Row {
  std::string name;
  /// A rate, or "us".
  std::string unit;
  /// What one run does, in the rate's unit times seconds. For a time, the operations in one run.
  double amount;
  double seconds;
  /// The fastest one counts.
  std::vector<Timing> baselines;
  bool is_right;
};

class Bench {
 public:
  Bench(const pt::Runtime& given, bool quick, int repeats, std::string only);

  /// Whether --only admits a row.
  [[nodiscard]] bool wants(const std::string& name) const { return name.find(only_) != std::string::npos; }

  /// A size for --quick, the CPU, or a GPU.
  [[nodiscard]] Index pick(Index quick, Index cpu, Index gpu) const;
  /// By how much the first extent grows with the ranks: the sizes are for two cores, or one GPU.
  [[nodiscard]] Index stretch() const;

  /// Collective. Runs each once to warm up and then all in turn, and gives the median seconds of each. Every rank gets
  /// the same.
  [[nodiscard]] std::vector<double> time_in_turn(const std::vector<Work>& variants) const;

  /// Collective. Adds the row that `measure` gives, if it is wanted and there is memory for it.
  void add(const std::string& name, const std::function<Row()>& measure);

  void report(apps::Report& report) const;

  const pt::Runtime& runtime;
  const plain::Machine machine;
  const bool is_quick;

 private:
  int repeats_;
  std::string only_;
  std::vector<Row> rows_;
  std::vector<std::string> skipped_;
};

double median(std::vector<double> values);

/// Loops need compiled C++.
inline bool runs_loops(const Bench& bench) { return bench.runtime.backend() != pt::Backend::opencl; }

/// Sets each cell to plain::noise of its position in row-major order.
void fill_with_noise(pt::Array<double, 2>& array);
void fill_with_noise(pt::Array<double, 3>& array);
void fill_with_noise(pt::Array<float, 2>& array);
void fill_with_noise(pt::Array<float, 3>& array);

/// The sum of the cells' bit patterns, as plain::checksum.
std::uint64_t checksum(const pt::Array<double, 2>& array);
std::uint64_t checksum(const pt::Array<double, 3>& array);

/// A row for a solver of heat diffusion or its like, which has newest(), older() and advance(steps).
template <class Solver>
Row race_steps(const Bench& bench, Solver solver, plain::Formula formula, int steps, bool is_fused) {
  fill_with_noise(solver.newest());
  fill_with_noise(solver.older());
  const auto extents = solver.newest().extents();
  const auto baseline = plain::make_stepper(bench.machine, formula, {extents.begin(), extents.end()}, is_fused);
  const auto seconds = bench.time_in_turn({[&] { solver.advance(steps); }, [&] { baseline->advance(steps); }});
  return {"",
          "Gcell/s",
          1e-9 * static_cast<double>(solver.newest().section().size()) * steps,
          seconds[0],
          {{baseline->name(), seconds[1]}},
          checksum(solver.newest()) == baseline->checksum()};
}

pt::Template<2> heat_plane(const Bench& bench);
pt::Template<3> heat_cube(const Bench& bench);
int heat_steps(const Bench& bench);

void measure_copy(Bench& bench);
void measure_heat_loops(Bench& bench);
void measure_stencils(Bench& bench);
void measure_columns(Bench& bench);
void measure_points(Bench& bench);
void measure_halos(Bench& bench);
void measure_reductions(Bench& bench);
void measure_axes(Bench& bench);
void measure_transposes(Bench& bench);
void measure_extras(Bench& bench);
void measure_real_codes(Bench& bench);
/// Writes below `folder`, and leaves nothing there.
void measure_files(Bench& bench, const std::string& folder);

}  // namespace bench
