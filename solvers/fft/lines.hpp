// The lines of one call, and what runs a plan on them.
#pragma once

#include "solvers/fft/line_plan.hpp"

namespace parterre::detail {

/// Strides count real numbers.
struct LineSide {
  void* data;
  /// From one cell of a line to the next.
  Index along;
  /// How many adjacent numbers of a cell belong to the line: 1 or 2.
  Index parts;
  Dims<Index> across{};
};

struct Lines {
  LineSide to;
  LineSide from;
  /// How many there are in each of the other dimensions.
  Dims<Index> extents{};
};

class LineRunner {
 public:
  virtual ~LineRunner() = default;
  /// `arrays` gives "to", and "from" unless that is the same array.
  virtual void run(const Lines& lines, FunctionRef<Arguments()> arrays) = 0;
};

std::unique_ptr<LineRunner> make_host_runner(const LineProblem& problem, int threads);
std::unique_ptr<LineRunner> make_device_runner(const LineProblem& problem, const Accelerator& device);

}  // namespace parterre::detail
