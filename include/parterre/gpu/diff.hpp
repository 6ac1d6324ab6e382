// Runs two variants from the same inputs, and compares their outputs.
#pragma once

#include <functional>
#include <parterre/gpu/kernel.hpp>
#include <string>
#include <vector>

namespace parterre {

/// The largest of some differences, and the first index that has it; the index is empty if nothing differs.
struct LargestDifference {
  double value = 0;
  std::vector<Index> index{};
};

struct OutputDiff {
  std::string name{};
  Index elements = 0;
  /// -0 differs from +0, by 0. Two NaNs are equal, and a NaN differs from a number by infinity.
  Index differing = 0;
  /// |a - b|.
  LargestDifference absolute{};
  /// |a - b| / max(|a|, |b|).
  LargestDifference relative{};
};

struct Diff {
  std::vector<OutputDiff> outputs{};
  double first_seconds = 0;
  double second_seconds = 0;

  [[nodiscard]] bool equal() const;
};

/// One line for each output, and one with the times.
std::string to_string(const Diff& diff);

// Both forms leave every argument as it was before. With a distributed array among the arguments they are collective:
// its owned cells are compared under their global indices, and the times are those of the slowest rank.

/// The kernels may belong to different accelerators; host arrays must be mapped on that of the first. Each runs twice,
/// and its second run is timed.
Diff diff(const Kernel& first, const Kernel& second, const Arguments& arguments, const LaunchOptions& options = {});

/// `arguments` lists what the callables change, with output() for what is to be compared. Each runs once. A host array
/// stands for the host's memory here, and accelerator.mapped(array) for the device's.
Diff diff(const std::function<void()>& first, const std::function<void()>& second, const Arguments& arguments);

}  // namespace parterre
