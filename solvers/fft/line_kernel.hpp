// The text of a source kernel that runs a plan. A block of threads keeps some lines in shared memory.
#pragma once

#include <string>

#include "solvers/fft/line_plan.hpp"

namespace parterre::detail {

struct LineShape {
  /// `room` is the complex numbers that a block can share.
  LineShape(int length, bool is_strided, Index room, unsigned max_threads);

  int threads;
  int lines;
  /// The complex numbers from one line to the next in a block's memory.
  Index pitch;
  /// Whether neighbouring threads have neighbouring lines, instead of neighbouring cells of one.
  bool is_strided;
  /// False if a line is too long, so that each block has a part of the argument `spill` instead.
  bool is_shared;
};

/// The kernel takes `to`, `from` unless it works in place, the plan's `numbers` and `places`, `spill`, and these
/// integers: `count` of lines, `to_along`, `from_along`, and for each other dimension D `extentD`, `to_acrossD` and
/// `from_acrossD`.
template <class Real>
std::string line_kernel_text(const LineProblem& problem, const LinePlan<Real>& plan, const LineShape& shape,
                             bool is_in_place);

}  // namespace parterre::detail
