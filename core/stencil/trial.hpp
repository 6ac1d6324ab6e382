#pragma once

#include <algorithm>
#include <array>
#include <limits>

namespace parterre::detail {

/// Times the first passes and single steps of a run. Both give the same bits, so the rest can take the faster.
class FusionTrial {
 public:
  void open() { samples_left_ = {samples, samples}; }
  [[nodiscard]] bool is_open() const { return wants(false) || wants(true); }
  [[nodiscard]] bool wants(bool fused) const { return samples_left_.at(fused ? 1 : 0) > 0; }

  void add(bool fused, double seconds_per_step) {
    --samples_left_.at(fused ? 1 : 0);
    best_.at(fused ? 1 : 0) = std::min(best_.at(fused ? 1 : 0), seconds_per_step);
  }

  /// The shortest time per step: alone, and fused.
  std::array<double, 2>& best() { return best_; }

 private:
  // The first of each also loads code and fills halos.
  static constexpr int samples = 3;

  std::array<int, 2> samples_left_{};
  std::array<double, 2> best_{std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
};

}  // namespace parterre::detail
